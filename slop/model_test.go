package slop

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // unless the command line gives another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// A model is a tree kept in the plainest way.
type model struct {
	id       string
	value    int // of its one property, or 0
	children []*model
}

func (m *model) clone() *model {
	copied := &model{id: m.id, value: m.value}
	for _, child := range m.children {
		copied.children = append(copied.children, child.clone())
	}
	return copied
}

func (m *model) node() *Node {
	n := &Node{ID: m.id, Type: "item"}
	if m.value != 0 {
		n.Props = Fields{{"v", ValueOf(m.value)}}
	}
	var children []*Node
	for _, child := range m.children {
		children = append(children, child.node())
	}
	n.Children = NewChildren(children...)
	return n
}

func (m *model) index(id string) int {
	return slices.IndexFunc(m.children, func(c *model) bool { return c.id == id })
}

// matches also checks that each child is found by its id.
func (m *model) matches(n *Node) bool {
	if n.ID != m.id || n.Props.Get("v").Int() != m.value || n.Children.Len() != len(m.children) {
		return false
	}
	for i, child := range m.children {
		if found := n.Children.Get(child.id); found != n.Children.At(i) || !child.matches(found) {
			return false
		}
	}
	return true
}

// An author changes a model at random, and writes the ops that say so.
type author struct {
	*rapid.T
	odd     bool
	made    int
	removed []string
}

func (a *author) upTo(n int) int { return rapid.IntRange(0, n).Draw(a.T, "n") }

func (a *author) newChild(parent *model) *model {
	a.made++
	id := fmt.Sprint(a.made)
	if choices := a.removed; a.upTo(3) == 0 {
		if a.odd {
			choices = []string{"", "meta", "properties", "children", "1/2", "x/y", "x", "y", "~1"}
		}
		if len(choices) > 0 {
			if again := choices[a.upTo(len(choices)-1)]; parent.index(again) < 0 {
				id = again
			}
		}
	}
	return &model{id: id}
}

func (a *author) tree() *model {
	root := &model{id: "root"}
	for range rapid.SampledFrom([]int{0, 3, runLength, 3*runLength + 5}).Draw(a.T, "width") {
		a.made++
		root.children = append(root.children, &model{id: fmt.Sprint(a.made)})
	}
	return root
}

func (a *author) change(parent *model) (ops []Op) {
	path := ""
	for len(parent.children) > 0 && a.upTo(3) == 3 {
		parent = parent.children[a.upTo(len(parent.children)-1)]
		path += "/" + parent.id
	}
	kind, times := a.upTo(5), 1
	if !a.odd && a.upTo(9) == 9 {
		times = runLength + 10 // enough to split a run, or to empty one
	}
	at := a.upTo(len(parent.children))
	if a.upTo(1) == 1 { // small numbers are drawn the most
		at = len(parent.children) - at
	}
	for ; times > 0 && (kind == 0 || len(parent.children) == 0); times-- {
		child := a.newChild(parent)
		parent.children = slices.Insert(parent.children, at, child)
		ops = append(ops, Op{Op: "add", Path: path + "/" + child.id, Index: new(at), Value: child.node().Value()})
	}
	for ; times > 0 && len(parent.children) > 0; times-- {
		at = min(at, len(parent.children)-1)
		child := parent.children[at]
		op := Op{Path: path + "/" + child.id}
		switch kind {
		case 1:
			op.Op, parent.children, a.removed = "remove", slices.Delete(parent.children, at, at+1), append(a.removed, child.id)
		case 2:
			op.Op, op.Index = "move", new(a.upTo(len(parent.children)-1))
			parent.children = slices.Insert(slices.Delete(parent.children, at, at+1), *op.Index, child)
		case 3:
			*child = model{id: child.id, value: 1 + a.upTo(5)}
			op.Op, op.Value = "replace", child.node().Value()
		default:
			child.value, times = 1+a.upTo(5), 1
			op = Op{Op: "replace", Path: op.Path + "/properties/v", Value: ValueOf(child.value)}
		}
		ops = append(ops, op)
	}
	return ops
}

// A version is a tree that a reader took, and what it held then.
type version struct {
	root *Node
	want *model
}

// history patches a tree at random. Only odd ids may make it refuse a sound patch.
func history(t *rapid.T, odd bool) []version {
	a := &author{T: t, odd: odd}
	now := a.tree()
	tree, _ := NewTree(now.node(), odd)
	versions := []version{{tree.Root(), now}}
	for range 1 + a.upTo(25) {
		next, ops := now.clone(), []Op(nil)
		for range 1 + a.upTo(2) {
			ops = append(ops, a.change(next)...)
		}
		spoiled := a.upTo(6) == 6
		if spoiled {
			ops = append(ops, Op{Op: "remove", Path: "/never"})
		}
		switch err := tree.Apply(ops); {
		case err == nil && !spoiled:
			now = next
		case err == nil || !spoiled && !odd:
			t.Fatalf("spoiled: %v, error: %v", spoiled, err)
		}
		if a.upTo(2) == 0 { // otherwise the next patch edits in place
			versions = append(versions, version{tree.Root(), now})
			tree.Root().Size() // fills the caches that a later edit must not keep
		}
	}
	return append(versions, version{tree.Root(), now})
}

func TestPatchesMatchAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for i, v := range history(t, rapid.Bool().Draw(t, "odd ids")) {
			if !v.want.matches(v.root) || v.root.Size() != measure(v.root).nodes {
				t.Fatalf("version %d is %s, want %s", i, outline(v.root), outline(v.want.node()))
			}
		}
	})
}

// plainDiff is Diff without its short cuts.
func plainDiff(path string, before, after *model) (changes []string) {
	var kept []int
	for _, child := range after.children {
		if i := before.index(child.id); i >= 0 {
			kept = append(kept, i)
		}
	}
	if reordered := !slices.IsSorted(kept); reordered || before.value != after.value {
		changes = append(changes, fmt.Sprint("changed ", path, " ", reordered))
	}
	for i, child := range before.children {
		if !slices.Contains(kept, i) {
			changes = append(changes, "removed "+Join(path, child.id))
		}
	}
	for position, child := range after.children {
		if i := before.index(child.id); i >= 0 {
			changes = append(changes, plainDiff(Join(path, child.id), before.children[i], child)...)
		} else {
			changes = append(changes, fmt.Sprint("added ", Join(path, child.id), " ", position))
		}
	}
	return changes
}

func spellChanges(changes []Change) (lines []string) {
	for _, c := range changes {
		switch {
		case c.Before == nil:
			lines = append(lines, fmt.Sprint("added ", c.Path, " ", c.Position))
		case c.After == nil:
			lines = append(lines, "removed "+c.Path)
		default:
			lines = append(lines, fmt.Sprint("changed ", c.Path, " ", c.Reordered))
		}
	}
	return lines
}

func TestDiffMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		versions := history(t, false)
		for i, before := range versions {
			after := versions[(i+1)%len(versions)] // the last is compared with the first
			want := plainDiff("/", before.want, after.want)
			for _, root := range []*Node{after.root, after.want.node()} { // sharing much with before, and nothing
				if got := spellChanges(Diff(before.root, root)); !slices.Equal(got, want) {
					t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			}
		}
	})
}
