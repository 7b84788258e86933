package provider

import (
	"slices"

	"openclaw-slop/slop"
)

// A subscription is the part of the tree that one consumer mirrors.
type subscription struct {
	path  string
	depth *int
	sent  *slop.Node
	seq   int
}

// The methods in this file are called with Provider.mu held.

func (s *session) subscribe(r *slop.Request) {
	if len(s.subscriptions) >= maxSubscriptions {
		s.refuse(r.ID, "bad_request", "too many subscriptions: unsubscribe from one")
	} else if view := s.view(r.ID, r.Path, r.Depth); view != nil {
		s.subscriptions[r.ID] = &subscription{path: r.Path, depth: r.Depth, sent: view}
		s.send(message{Type: "snapshot", ID: r.ID, Version: s.version, Seq: s.seq(0), Tree: view})
	}
}

func (s *session) query(r *slop.Request) {
	if r.Window != nil && (len(r.Window) != 2 || slices.Min(r.Window) < 0) {
		s.refuse(r.ID, "bad_request", "the window must be an offset and a count, neither below 0")
	} else if view := s.view(r.ID, r.Path, r.Depth); view != nil {
		s.send(message{Type: "snapshot", ID: r.ID, Version: s.version, Tree: window(view, r.Window)})
	}
}

// catchUp brings every subscription to the present tree. The changes lead to
// it from before, which spares the usual subscription a diff of its own.
func (s *session) catchUp(before *slop.Node, changes []slop.Change) {
	for id, sub := range s.subscriptions {
		view := s.view(id, sub.path, sub.depth)
		if view == nil {
			delete(s.subscriptions, id)
			continue
		}
		own := changes
		if sub.sent != before || view != s.root {
			own = slop.Diff(sub.sent, view)
		}
		sub.sent = view
		if ops, ok := patchOps(own, s.config.Legacy); !ok {
			sub.seq = 0
			s.send(message{Type: "snapshot", ID: id, Version: s.version, Seq: s.seq(0), Tree: view})
		} else if len(ops) > 0 {
			sub.seq++
			s.send(message{Type: "patch", Subscription: id, Version: s.version, Seq: s.seq(sub.seq), Ops: ops})
		}
	}
}

func (s *session) seq(n int) *int {
	if s.config.Legacy {
		return nil
	}
	return &n
}

// view returns the subtree at a path. If there is none, it refuses the request with this id.
func (s *session) view(id, path string, depth *int) *slop.Node {
	at, missing := slop.Root(s.root).Lookup(path)
	switch {
	case missing != "":
		s.refuse(id, "not_found", "there is no node at "+path)
		return nil
	case depth == nil || *depth < 0:
		return at.Node
	}
	return prune(at.Node, *depth)
}

// prune turns the nodes that have children below a depth into stubs.
func prune(n *slop.Node, depth int) *slop.Node {
	switch {
	case n.Children.Len() == 0:
		return n
	case depth == 0:
		return &slop.Node{ID: n.ID, Type: n.Type, Meta: withTotal(n)}
	}
	children := make([]*slop.Node, 0, n.Children.Len())
	for child := range n.Children.All() {
		children = append(children, prune(child, depth-1))
	}
	return n.WithChildren(slop.NewChildren(children...))
}

func window(n *slop.Node, offsetAndCount []int) *slop.Node {
	if offsetAndCount == nil {
		return n
	}
	var children []*slop.Node
	for child := range n.Children.From(offsetAndCount[0]) {
		if len(children) == offsetAndCount[1] {
			break
		}
		children = append(children, child)
	}
	part := n.WithChildren(slop.NewChildren(children...))
	part.Meta = withTotal(n).With("window", slop.ValueOf([]int{offsetAndCount[0], len(children)}))
	return part
}

func withTotal(n *slop.Node) slop.Fields {
	return n.Meta.With("total_children", slop.ValueOf(n.Children.Len()+n.Unsent()))
}
