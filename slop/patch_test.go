package slop

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func readMessage(text string) (*message, error) {
	d, m := borrowDecoder(Value(text)), new(message)
	defer d.release()
	return m, d.read(m)
}

func mustOps(t testing.TB, list string) []Op {
	t.Helper()
	m, err := readMessage(`{"ops":[` + list + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	return m.ops
}

func mustTree(t testing.TB, root *Node, legacy bool) *Tree {
	t.Helper()
	tree, err := NewTree(root, legacy)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// outline spells a tree briefly, as r[a{"k":1} b[c]].
func outline(n *Node) string {
	out := n.ID
	if len(n.Props) > 0 {
		out += string(n.Props.Value())
	}
	if len(n.Meta) > 0 {
		out += "^" + string(n.Meta.Value())
	}
	if n.Content != "" {
		out += "@" + string(n.Content)
	}
	for _, action := range n.Actions.List() {
		out += "!" + action.Name
	}
	var children []string
	for child := range n.Children.All() {
		children = append(children, outline(child))
	}
	if len(children) > 0 {
		out += "[" + strings.Join(children, " ") + "]"
	}
	return out
}

const (
	plainTree = `{"id":"r","children":[{"id":"a","properties":{"k":[1]},"affordances":[{"action":"go"}]},{"id":"0"}]}`
	oddTree   = `{"id":"r","children":[{"id":"s/a"},{"id":"meta"},{"id":"properties"},{"id":""},{"id":"t"},{"id":"t"}]}`
	refused   = "refused"
)

var patchCases = []struct{ name, tree, ops, want, legacy string }{
	{"append", plainTree, `{"op":"add","path":"/n","value":{"id":"n"}}`, `r[a{"k":[1]}!go 0 n]`, ""},
	{"insert", plainTree, `{"op":"add","path":"/n","index":1.0,"value":{"id":"n"}}`, `r[a{"k":[1]}!go n 0]`, ""},
	{"first child", plainTree, `{"op":"add","path":"/0/n","index":null,"value":{"id":"n"}}`, `r[a{"k":[1]}!go 0[n]]`, ""},
	{"a number is an id", plainTree, `{"op":"remove","path":"/0"}`, `r[a{"k":[1]}!go]`, ""},
	{"replace a node", plainTree, `{"op":"replace","path":"/a","value":{"id":"a"}}`, `r[a 0]`, ""},
	{"move", plainTree, `{"op":"move","path":"/a","index":1}`, `r[0 a{"k":[1]}!go]`, ""},
	{"first property", plainTree, `{"op":"add","path":"/0/properties/meta","value":{"a": 1}}`, `r[a{"k":[1]}!go 0{"meta":{"a":1}}]`, ""},
	{"empty key, no value", plainTree, `{"op":"replace","path":"/properties/"}`, `r{"":null}[a{"k":[1]}!go 0]`, ""},
	{"remove properties", plainTree, `{"op":"remove","path":"/a/properties/k"},{"op":"remove","path":"/a/properties/never"}`, `r[a!go 0]`, ""},
	{"all properties", plainTree, `{"op":"replace","path":"/a/properties","value":{"n":2}}`, `r[a{"n":2}!go 0]`, ""},
	{"escapes", plainTree, `{"op":"add","path":"/properties/a~1b~01","value":1}`, `r{"a/b~1":1}[a{"k":[1]}!go 0]`, `r{"a~1b~01":1}[a{"k":[1]}!go 0]`},
	{"deep pointer", plainTree, `{"op":"add","path":"/a/properties/k/-","value":2}`, `r[a{"k":[1,2]}!go 0]`, `r[a{"k":[1],"k/-":2}!go 0]`},
	{"deep in meta", plainTree, `{"op":"add","path":"/meta/w","value":[1,2,3]},{"op":"remove","path":"/meta/w/0"},{"op":"replace","path":"/meta/w/1","value":9}`, `r^{"w":[2,9]}[a{"k":[1]}!go 0]`, ""},
	{"first meta", plainTree, `{"op":"add","path":"/0/meta","value":{"a":1}},{"op":"add","path":"/0/meta/b","value":2}`, `r[a{"k":[1]}!go 0^{"a":1,"b":2}]`, ""},
	{"first action", plainTree, `{"op":"add","path":"/0/affordances","value":[{"action":"x"}]}`, `r[a{"k":[1]}!go 0!x]`, ""},
	{"first action by position", plainTree, `{"op":"add","path":"/0/affordances/0","value":{"action":"x"}}`, `r[a{"k":[1]}!go 0!x]`, ""},
	{"last action", plainTree, `{"op":"remove","path":"/a/affordances"}`, `r[a{"k":[1]} 0]`, ""},
	{"no actions", plainTree, `{"op":"replace","path":"/a/affordances","value":[]},{"op":"add","path":"/content_ref"}`, `r[a{"k":[1]} 0]`, ""},
	{"content", plainTree, `{"op":"add","path":"/content_ref","value":{"u":1}},{"op":"replace","path":"/content_ref/u","value":2}`, `r@{"u":2}[a{"k":[1]}!go 0]`, ""},
	{"all children", plainTree, `{"op":"replace","path":"/children","value":[{"id":"n"}]}`, `r[n]`, ""},
	{"children by position", plainTree, `{"op":"remove","path":"/children/0"},{"op":"add","path":"/children/0","value":{"id":"n"}}`, `r[n 0]`, ""},
	{"add odd ids", plainTree, `{"op":"add","path":"/a/b","value":{"id":"a/b","type":"x"}},{"op":"add","path":"/meta","value":{"id":"meta","type":"x"}}`, `r[a{"k":[1]}!go 0 a/b meta]`, ""},
	{"edit odd ids", oddTree, `{"op":"add","path":"/s/a/properties/k","value":1},{"op":"add","path":"/meta/properties/k","value":2},{"op":"add","path":"//properties/k","value":3}`, `r[s/a{"k":1} meta{"k":2} properties {"k":3} t t]`, ""},

	{"meta beside the child", oddTree, `{"op":"replace","path":"/meta","value":{"a":1}}`, `r^{"a":1}[s/a meta properties  t t]`, ""},
	{"meta or the child", oddTree, `{"op":"remove","path":"/meta"}`, refused, ""},
	{"a property or the child's meta", oddTree, `{"op":"add","path":"/properties/meta","value":{}}`, refused, ""},
	{"one of twins", oddTree, `{"op":"add","path":"/t/properties/k","value":1}`, refused, ""},
	{"a twin", plainTree, `{"op":"add","path":"/a","value":{"id":"a"}}`, refused, ""},
	{"renamed to a twin", plainTree, `{"op":"replace","path":"/0","value":{"id":"a"}}`, refused, ""},
	{"another id", plainTree, `{"op":"add","path":"/n","value":{"id":"m"}}`, refused, ""},
	{"no node", plainTree, `{"op":"add","path":"/n","value":3}`, refused, ""},
	{"no parent", plainTree, `{"op":"add","path":"/x/properties/k","value":1}`, refused, ""},
	{"past the end", plainTree, `{"op":"move","path":"/a","index":2}`, refused, ""},
	{"half an index", plainTree, `{"op":"move","path":"/0","index":0.5}`, refused, ""},
	{"past an array", plainTree, `{"op":"remove","path":"/a/affordances/1"}`, refused, ""},
	{"no index", plainTree, `{"op":"move","path":"/a"}`, refused, ""},
	{"the root", plainTree, `{"op":"replace","path":"","value":{"id":"r"}}`, refused, ""},
	{"unknown op", plainTree, `{"op":"copy","path":"/a/properties/k"}`, refused, ""},
	{"a late failure", plainTree, `{"op":"remove","path":"/0"},{"op":"add","path":"/a/properties/n","value":1},{"op":"remove","path":"/0"}`, refused, ""},
}

// applyChecked checks what holds for any patch: earlier trees stay as they
// were, a refused patch leaves no trace, and the size is kept right.
func applyChecked(t *testing.T, tree *Tree, ops []Op) error {
	t.Helper()
	before := tree.Root()
	text := before.Value()
	err := tree.Apply(ops)
	equal(t, before.Value(), text)
	if err != nil {
		equal(t, tree.Root().Value(), text)
	}
	size := measure(tree.Root())
	equal(t, []int{tree.size.nodes, tree.size.bytes, tree.Root().Size()}, []int{size.nodes, size.bytes, size.nodes})
	return err
}

func TestOps(t *testing.T) {
	for _, c := range patchCases {
		for _, legacy := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, legacy %v", c.name, legacy), func(t *testing.T) {
				tree, want, got := mustTree(t, mustNode(t, c.tree), legacy), c.want, refused
				if legacy && c.legacy != "" {
					want = c.legacy
				}
				if applyChecked(t, tree, mustOps(t, c.ops)) == nil {
					got = outline(tree.Root())
				}
				equal(t, got, want)
			})
		}
	}
}

func TestTwinsInAWideListAreNeverGuessed(t *testing.T) {
	nodes := []*Node{{ID: "twin"}}
	for i := range 3 * runLength {
		nodes = append(nodes, &Node{ID: fmt.Sprint(i)})
	}
	tree := mustTree(t, &Node{Children: NewChildren(append(nodes, &Node{ID: "twin"})...)}, false)
	for i := range runLength { // which splits the first twin's run
		equal(t, tree.Apply([]Op{{Op: "add", Path: fmt.Sprint("/n", i), Index: new(0), Value: Value(fmt.Sprintf(`{"id":"n%d"}`, i))}}), nil)
	}
	equal(t, tree.Root().Children.Get("twin") == nodes[0], true)
	equal(t, errors.Is(tree.Apply([]Op{{Op: "remove", Path: "/twin"}}), errAmbiguous), true)
}

func nested(depth int) string {
	return strings.Repeat(`{"id":"n","children":[`, depth) + `{"id":"n"}` + strings.Repeat("]}", depth)
}

func TestPatchesCannotPassTheLimits(t *testing.T) {
	add := func(path string) []Op { return []Op{{Op: "add", Path: path, Value: `{"id":"x"}`}} }
	tree := mustTree(t, mustNode(t, nested(MaxDepth)), false)
	failsWith(t, applyChecked(t, tree, add(strings.Repeat("/n", MaxDepth)+"/x")), "limit of 256 levels")
	equal(t, applyChecked(t, tree, add(strings.Repeat("/n", MaxDepth-1)+"/x")), nil)
	tree.size.nodes = MaxNodes
	failsWith(t, tree.Apply(add("/x")), "limit of 1000000 nodes")
	tree.size.bytes = MaxTreeBytes
	failsWith(t, tree.Apply(add("/properties/k")), "limit of 256 MiB")
}

func FuzzPatch(f *testing.F) {
	for _, c := range patchCases {
		f.Add(c.tree, c.ops, c.legacy != "")
	}
	f.Fuzz(func(t *testing.T, treeText, opsText string, legacy bool) {
		root, treeErr := ParseNode(Value(treeText))
		m, opsErr := readMessage(`{"ops":[` + opsText + `]}`)
		if treeErr != nil || opsErr != nil {
			return
		}
		tree := mustTree(t, root, legacy)
		_ = applyChecked(t, tree, m.ops)
		equal(t, len(Diff(tree.Root(), mustNode(t, string(tree.Root().Value())))), 0)
	})
}

func FuzzLookup(f *testing.F) {
	f.Add("a", "b", "/a/b")
	f.Add("s/a", "", "s//~/")
	f.Fuzz(func(t *testing.T, parent, child, path string) {
		leaf := &Node{ID: child}
		root := &Node{Children: NewChildren(&Node{ID: parent, Children: NewChildren(leaf)})}
		if at, missing := Root(root).Lookup(Join(Join("/", parent), child)); missing != "" || at.Node != leaf {
			t.Fatalf("its own path leads to %q, less %q", at.Path, missing)
		}
		if _, missing := Root(root).Lookup(path); !strings.HasSuffix(path, missing) {
			t.Fatalf("%q is no end of the path", missing)
		}
	})
}
