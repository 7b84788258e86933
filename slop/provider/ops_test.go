package provider

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"openclaw-slop/slop"
)

func randomTree(r *rand.Rand, id string, depth int) *slop.Node {
	n := &slop.Node{ID: id, Type: "item"}
	for _, key := range []string{"a", "b/c", "~1", ""} {
		if r.IntN(2) == 0 {
			n.Props = append(n.Props, Props(key, r.IntN(2))...)
		}
	}
	if r.IntN(2) == 0 {
		n.Meta, n.Content = Props("salience", r.IntN(2)), Props("size", r.IntN(2)).Value()
		n.Actions = slop.NewActions(slop.Action{Name: fmt.Sprint(r.IntN(2))})
	}
	var children []*slop.Node
	for _, i := range r.Perm(6)[:r.IntN(3*depth+1)] {
		children = append(children, randomTree(r, fmt.Sprint(i), depth-1))
	}
	n.Children = slop.NewChildren(children...)
	return n
}

func TestOpsTurnOneTreeIntoTheOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		legacy := i%2 == 0
		before, after := randomTree(r, "r", 2), randomTree(r, "r", 2)
		ops, ok := patchOps(slop.Diff(before, after), legacy)
		tree, _ := slop.NewTree(before, legacy)
		if err := tree.Apply(ops); !ok || err != nil {
			t.Fatalf("%v, %v: %v", ok, err, ops)
		}
		left := slop.Diff(tree.Root(), after)
		if legacy { // which conveys no order
			left = slices.DeleteFunc(left, func(c slop.Change) bool { return c.Reordered && c.Before.SameFields(c.After) })
		}
		if len(left) > 0 {
			t.Fatalf("got  %s\nwant %s", tree.Root().Value(), after.Value())
		}
	}
}

func TestWhatOpsCannotSayComesAsASnapshot(t *testing.T) {
	var items []*slop.Node
	for i := range 2 * maxMoves {
		items = append(items, &slop.Node{ID: fmt.Sprint(i), Type: "item"})
	}
	p := New(Config{ID: "p"})
	client := connect(t, slop.Pipe(p.Serve), nil)
	for _, change := range []func(){
		func() {},
		func() { slices.Reverse(items) },
		func() { items[0] = &slop.Node{ID: items[0].ID, Type: "group"} },
		func() { items = items[1:] },
	} {
		change()
		revision, want := client.State().Revision, Root("p", "p", items...)
		p.Publish(want)
		<-client.Changed(revision)
		if got := client.State().Root; got.Value() != want.Value() {
			t.Fatalf("got  %s\nwant %s", got.Value(), want.Value())
		}
	}
}
