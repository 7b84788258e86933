package slop

import (
	"cmp"
	"iter"
	"strings"
)

// emptyID spells an empty id in a path, where it would otherwise vanish and
// leave the node with its parent's path.
const emptyID = "~"

// Join returns the path of a child.
func Join(parent, id string) string {
	if parent == "/" {
		parent = ""
	}
	return parent + "/" + Segment(id)
}

// Segment returns an id as a path spells it.
func Segment(id string) string { return cmp.Or(id, emptyID) }

// A Place is a node and where it is.
type Place struct {
	Path string // as Join spells it
	Node *Node

	route    string // as the app spells it; "" for the root
	nameless bool   // an id on the way is empty, so the app may take the route for another node's
}

// Root returns the place of a tree's root.
func Root(n *Node) Place { return Place{Path: "/", Node: n} }

// Child returns the place of one of the node's children.
func (p Place) Child(n *Node) Place {
	return Place{Path: Join(p.Path, n.ID), Node: n, route: p.route + "/" + n.ID, nameless: p.nameless || n.ID == ""}
}

// Lookup follows a path down from p, as far as it exists. It returns the last
// node that it reached, and the part of the path that is not there.
func (p Place) Lookup(path string) (last Place, missing string) {
	rest := strings.TrimPrefix(path, "/")
	if rest == "" {
		return p, ""
	}
	if strings.HasSuffix(rest, "/") { // the id "dir/" must not be taken for "dir"
		if child := p.Node.Children.Get(rest); child != nil {
			return p.Child(child), ""
		}
	}
	last, missing = p, rest
	for id, below := range p.Node.Children.spellings(rest) {
		child := p.Node.Children.Get(id)
		if child == nil && id == emptyID {
			child = p.Node.Children.Get("")
		}
		if child == nil {
			continue
		}
		if reached, left := p.Child(child).Lookup(below); len(left) < len(missing) {
			last, missing = reached, left
		}
		if missing == "" {
			break
		}
	}
	return last, missing
}

// spellings yields each way to read the start of a path as the id of a child,
// with the rest of the path. There is only one, unless ids hold slashes.
func (c *Children) spellings(path string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for end := range len(path) {
			if path[end] == '/' && (!yield(path[:end], path[end:]) || c == nil || !c.odd) {
				return
			}
		}
		yield(path, "")
	}
}

func isField(segment string) bool {
	switch segment {
	case "properties", "meta", "affordances", "content_ref", "children":
		return true
	}
	return false
}
