package slop

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// An Op is one step of a patch.
type Op struct {
	Op    string `json:"op"` // add, remove, replace or move
	Path  string `json:"path"`
	Index *int   `json:"index,omitzero"`
	Value Value  `json:"value,omitzero"`
}

var (
	errNoTarget  = errors.New("its target does not exist")
	errAmbiguous = errors.New("its path has more than one reading")
	errTwin      = errors.New("two children would share an id")
	errMalformed = errors.New("it is malformed")
)

// A Tree is a tree under patches. It is not safe for concurrent use, but the
// nodes that Root returns are.
type Tree struct {
	root   *Node
	legacy bool
	size   footprint
	edit   editor

	// onChild, if set, hears of each subtree that an op adds or removes.
	onChild func(path string, n *Node, added bool)
}

// NewTree starts from a snapshot. Legacy providers do not escape keys in paths.
func NewTree(root *Node, legacy bool) (*Tree, error) {
	t := &Tree{root: root, legacy: legacy, size: measure(root), edit: editor{newEpoch(), newEpoch()}}
	return t, t.size.check()
}

// Root returns the tree as it is now. Later patches leave it untouched.
func (t *Tree) Root() *Node {
	if t.root.epoch == t.edit.epoch {
		t.edit.epoch = newEpoch()
	}
	return t.root
}

// Apply applies a patch whole, or not at all.
func (t *Tree) Apply(ops []Op) error {
	before, size := t.root, t.size
	if len(ops) > 1 { // a single op fails before it changes anything
		before = t.Root()
	}
	for i := range ops {
		if err := t.apply(&ops[i]); err != nil {
			t.root, t.size, t.edit = before, size, editor{newEpoch(), newEpoch()}
			return fmt.Errorf("cannot %.20q at %.200q: %w", ops[i].Op, ops[i].Path, err)
		}
	}
	return nil
}

// apply walks down an op's path, making each node editable on the way.
func (t *Tree) apply(op *Op) error {
	rest, ok := strings.CutPrefix(op.Path, "/")
	if !ok {
		return errMalformed
	}
	t.root = t.edit.node(t.root)
	n := t.root
	for depth := 1; ; depth++ {
		segment, below, deeper := strings.Cut(rest, "/")
		onField := isField(segment)
		switch id, tail, isChild, err := op.oddChild(n.Children, rest); {
		case err != nil:
			return err
		case isChild:
			segment, below, deeper, onField = id, strings.TrimPrefix(tail, "/"), tail != "", false
		}
		if onField && (segment != "children" || !deeper) {
			return t.applyToField(op, n, depth, segment, below, deeper)
		}
		siblings := t.edit.children(n)
		if onField { // inside children, a segment is a position
			segment, below, deeper = strings.Cut(below, "/")
			position, ok := arrayIndex(segment, siblings.Len(), op.Op == "add" && !deeper)
			if !ok {
				return errNoTarget
			}
			if op.Op == "add" && !deeper {
				return t.addChild(&Op{Path: op.Path, Index: &position, Value: op.Value}, siblings, depth, nil)
			}
			segment = siblings.At(position).ID
		}
		if op.Op == "add" && !deeper {
			return t.addChild(op, siblings, depth, &segment)
		}
		at, err := t.edit.find(siblings, segment)
		switch {
		case err != nil:
			return err
		case !deeper:
			return t.applyToChild(op, siblings, at, depth)
		}
		n, rest = t.edit.child(siblings, at), below
	}
}

// addChild inserts the op's node, which must have the given id if there is one.
func (t *Tree) addChild(op *Op, siblings *Children, depth int, id *string) error {
	child, err := ParseNode(op.Value)
	switch {
	case err != nil:
		return err
	case id != nil && child.ID != *id:
		return errMalformed
	case t.edit.has(siblings, child.ID):
		return errTwin
	}
	position, ok := op.position(siblings.Len())
	if !ok {
		return errNoTarget
	}
	if err := t.exchange(op.Path, depth, nil, child); err != nil {
		return err
	}
	t.edit.insert(siblings, position, child)
	return nil
}

func (t *Tree) applyToChild(op *Op, siblings *Children, at place, depth int) error {
	old := siblings.node(at)
	switch op.Op {
	case "remove":
		return t.exchange(op.Path, depth, t.edit.remove(siblings, at), nil)
	case "move":
		position, ok := op.position(siblings.Len() - 1)
		if !ok || op.Index == nil {
			return errNoTarget
		}
		t.edit.insert(siblings, position, t.edit.remove(siblings, at))
		return nil
	case "replace":
		child, err := ParseNode(op.Value)
		if err != nil {
			return err
		}
		if child.ID != old.ID && t.edit.has(siblings, child.ID) {
			return errTwin
		}
		if err := t.exchange(op.Path, depth, old, child); err != nil {
			return err
		}
		position := siblings.positionOf(at)
		t.edit.remove(siblings, at)
		t.edit.insert(siblings, position, child)
		return nil
	}
	return errMalformed
}

// position returns where the op puts a node among so many others.
func (op *Op) position(others int) (int, bool) {
	if op.Index == nil {
		return others, true
	}
	return *op.Index, *op.Index >= 0 && *op.Index <= others
}

// exchange accounts for one subtree taking the place of another. Either may be nil.
func (t *Tree) exchange(path string, depth int, removed, added *Node) error {
	var out, in footprint
	if removed != nil {
		out = measure(removed)
	}
	if added != nil {
		in = measure(added)
	}
	if err := t.resize(footprint{in.nodes - out.nodes, in.bytes - out.bytes, depth + in.depth}); err != nil {
		return err
	}
	if t.onChild != nil {
		t.onChild(path, cmp.Or(added, removed), added != nil)
	}
	return nil
}

// resize accounts for growth, unless it would pass a limit.
func (t *Tree) resize(growth footprint) error {
	size := footprint{t.size.nodes + growth.nodes, t.size.bytes + growth.bytes, growth.depth}
	if err := size.check(); err != nil {
		return err
	}
	t.size = size
	return nil
}

// arrayIndex reads a JSON Pointer segment as a position in an array.
func arrayIndex(segment string, length int, inserting bool) (int, bool) {
	if segment == "-" {
		return length, inserting
	}
	i, err := strconv.Atoi(segment)
	return i, err == nil && i >= 0 && (i < length || inserting && i == length)
}
