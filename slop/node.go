package slop

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"
)

// A Node is one element of an app's tree. Whoever builds a Node must not
// change it after handing it on.
type Node struct {
	ID       string // unique among its siblings only
	Type     string
	Props    Fields
	Meta     Fields
	Content  Value // the content reference, an object
	Actions  *Actions
	Children *Children

	epoch  epoch         // see Tree
	digest atomic.Uint64 // a cached digest, or 0
}

// Unsent returns how many children the app has beyond those in the tree: the
// node is then a stub or a window.
func (n *Node) Unsent() int {
	return max(0, n.Meta.Get("total_children").Int()-n.Children.Len())
}

// Walk yields n, which is at path, and its descendants in document order.
func (n *Node) Walk(path string) iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) { n.walk(path, yield) }
}

func (n *Node) walk(path string, yield func(string, *Node) bool) bool {
	if !yield(path, n) {
		return false
	}
	for child := range n.Children.All() {
		if !child.walk(Join(path, child.ID), yield) {
			return false
		}
	}
	return true
}

// WithChildren returns a copy of n that has other children.
func (n *Node) WithChildren(children *Children) *Node {
	return &Node{
		ID: n.ID, Type: n.Type, Props: slices.Clone(n.Props), Meta: slices.Clone(n.Meta),
		Content: n.Content, Actions: n.Actions, Children: children,
	}
}

// SameFields reports whether two nodes are equal apart from their children.
func (n *Node) SameFields(other *Node) bool {
	return n.ID == other.ID && n.Type == other.Type && n.Content == other.Content &&
		n.Props.Equal(other.Props) && n.Meta.Equal(other.Meta) && n.Actions.Equal(other.Actions)
}

// Value returns the subtree as it is written on the wire.
func (n *Node) Value() Value { return Value(n.appendJSON(nil)) }

// MarshalJSON writes the subtree.
func (n *Node) MarshalJSON() ([]byte, error) { return n.appendJSON(nil), nil }

func (n *Node) appendJSON(out []byte) []byte {
	fields := Fields{{"id", ValueOf(n.ID)}, {"type", ValueOf(n.Type)}}
	if len(n.Props) > 0 {
		fields = append(fields, Field{"properties", n.Props.Value()})
	}
	if len(n.Meta) > 0 {
		fields = append(fields, Field{"meta", n.Meta.Value()})
	}
	out = append(out, fields.put("affordances", n.Actions.JSON()).put("content_ref", n.Content).Value()...)
	if n.Children.Len() == 0 {
		return out
	}
	out = append(out[:len(out)-1], `,"children":[`...)
	for child := range n.Children.All() {
		out = append(child.appendJSON(out), ',')
	}
	return append(out[:len(out)-1], "]}"...)
}

// ParseNode reads a subtree from its JSON.
func ParseNode(v Value) (*Node, error) {
	d := borrowDecoder(v)
	defer d.release()
	switch n, err := d.node(0); {
	case err != nil:
		return nil, err
	case n == nil:
		return nil, errors.New("a node is not a JSON object")
	default:
		return n, nil
	}
}
