package slop

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func failsWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func mustNode(t testing.TB, text string) *Node {
	t.Helper()
	n, err := ParseNode(Value(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestValuesArriveAsSent(t *testing.T) {
	const props = `{"z":9007199254740993,"a":1.50,"line":"a` + "\u2028" + `b","lone":"\ud800","deep":{"y":[1e400],"x":null},"":0}`
	n := mustNode(t, `{"id":"n","type":"item","properties":`+strings.ReplaceAll(props, ",", ", ")+`}`)
	equal(t, n.Props.Value(), props)
	equal(t, ValueOf(n.Props), props)
	equal(t, n.Props.Get("lone").Text(), "\uFFFD")
}

func TestInvalidBytesAreReplaced(t *testing.T) {
	n := mustNode(t, "{\"id\":\"a\xff\",\"properties\":{\"k\xff\":[\"v\xff\"]}}")
	equal(t, n.Value(), "{\"id\":\"a\uFFFD\",\"type\":\"\",\"properties\":{\"k\uFFFD\":[\"v\uFFFD\"]}}")
}

func TestValueAccessors(t *testing.T) {
	for _, c := range []struct {
		v    Value
		kind byte
		text string
		n    int
	}{
		{"", 0, "", 0},
		{Null, 'n', "", 0},
		{"true", 't', "true", 0},
		{`"7"`, '"', "7", 0},
		{`"a\nb"`, '"', "a\nb", 0},
		{"-7", '0', "-7", -7},
		{"3.0", '0', "3.0", 3},
		{"1e3", '0', "1e3", 1000},
		{"2.5", '0', "2.5", 0},
		{"1e99", '0', "1e99", 0},
		{`{"a":1}`, '{', `{"a":1}`, 0},
	} {
		equal(t, []any{c.v.Kind(), c.v.Text(), c.v.Int()}, []any{c.kind, c.text, c.n})
	}
	equal(t, Value(`[1,"a",[2]]`).Items(), []Value{"1", `"a"`, "[2]"})
	for _, bad := range []string{"", "{", "1 2", "NaN", "{'a':1}"} {
		if v, ok := ParseValue(bad); ok {
			t.Errorf("%q was read as %s", bad, v)
		}
	}
}

func TestFieldsWithLeavesTheOriginal(t *testing.T) {
	f := Value(`{"a":1,"b":2}`).Fields()
	equal(t, f.With("a", "").Value(), `{"b":2}`)
	equal(t, f.With("a", "3").With("c", "4").Value(), `{"a":3,"b":2,"c":4}`)
	equal(t, f.Value(), `{"a":1,"b":2}`)
	equal(t, f.Equal(Value(`{"b":2,"a":1}`).Fields()), true)
	equal(t, f.Equal(Value(`{"b":1,"a":2}`).Fields()), false)
}

func TestAnOddNodeSpoilsNothingElse(t *testing.T) {
	root := mustNode(t, `{"id":"r","children":[null,7,{"id":"","properties":[1],"meta":"x","children":null,"content_ref":3},
		{"id":5,"affordances":[null,{"action":"go","params":null},{"label":"nameless"}],"extra":{}},{"id":"fine","affordances":{}}]}`)
	equal(t, paths(root), []string{"/", "/~", "/5", "/fine"})
	equal(t, root.Children.Get("5").Actions.List(), []*Action{{Name: "go"}})
}

func paths(root *Node) (all []string) {
	for path := range root.Walk("/") {
		all = append(all, path)
	}
	return all
}

func TestLookup(t *testing.T) {
	root := mustNode(t, `{"id":"r","children":[{"id":"src","children":[{"id":"b"}]},{"id":"src/a.go","children":[{"id":""}]},{"id":"/etc"},{"id":"src/"}]}`)
	for path, want := range map[string][2]string{
		"": {"/", ""}, "src/b/": {"/src/b", ""}, "/src/a.go": {"/src/a.go", ""}, "/src/a.go/~": {"/src/a.go/~", ""},
		"//etc": {"//etc", ""}, "/src/c/d": {"/src", "c/d"}, "/r": {"/", "r"}, "/src/": {"/src/", ""},
	} {
		at, missing := Root(root).Lookup(path)
		equal(t, [2]string{at.Path, missing}, want)
	}
}

func TestAttention(t *testing.T) {
	root := mustNode(t, `{"id":"r","meta":{"total_children":9},"children":[{"id":"low","meta":{"salience":-3}},{"id":"plain"},
		{"id":"salient","meta":{"salience":7}},{"id":"urgent","meta":{"urgency":"low","salience":0}},
		{"id":"focus","meta":{"focus":true}},{"id":"holder","children":[{"id":"pin","meta":{"pinned":true}}]}]}`)
	for i := 1; i < root.Children.Len(); i++ {
		if a, b := root.Children.At(i-1), root.Children.At(i); a.Peak() >= b.Peak() {
			t.Errorf("%s ranks no lower than %s", a.ID, b.ID)
		}
	}
	var above []int
	for position := range root.Children.Above(func() Attention { return Ordinary }) {
		above = append(above, position)
	}
	equal(t, above, []int{2, 3, 4, 5})
	equal(t, []int{root.Size(), root.Unsent()}, []int{8, 3})
}

func TestShuffledActionsAreEqual(t *testing.T) {
	a := internActions(`[{"action":"b"},{"action":"a","params":{"type":"object","required":["x","y"]}}]`)
	b := internActions(`[{"action": "a", "params": {"type": "object", "required": ["y", "x"]}}, {"action": "b"}]`)
	equal(t, a.Equal(b), true)
	equal(t, a.Equal(internActions(`[{"action":"b"}]`)), false)
	equal(t, internActions(`[ ]`).Equal(nil), true)
}

func TestDoubtfulActionsAreDangerous(t *testing.T) {
	set := internActions(`[{"action":"twin"},{"action":"twin","dangerous":true},{"action":"text","dangerous":"yes"},{"action":"safe","dangerous":null}]`)
	for name, want := range map[string]bool{"twin": true, "text": true, "safe": false} {
		equal(t, set.Get(name).Dangerous, want)
	}
}

// sketch spells what was read of a schema.
func sketch(s *Schema) string {
	if s == nil {
		return "nil"
	}
	parts := slices.Clone(s.Types)
	if len(s.Enum) > 0 {
		parts = append(parts, string(Array(s.Enum)))
	}
	if s.Items != nil {
		parts = append(parts, "of "+sketch(s.Items))
	}
	for _, option := range s.Options {
		parts = append(parts, "or "+sketch(option))
	}
	for _, p := range s.Properties {
		parts = append(parts, "("+p.Name+map[bool]string{false: "?"}[p.Required]+": "+sketch(p.Schema)+")")
	}
	return strings.Join(parts, " ")
}

var schemas = map[Value]string{
	`null`: "nil",
	`{}`:   "",
	`{"type":"object","required":null,"properties":{"a":null,"b":true}}`:                        "object (a?: ) (b?: )",
	`{"properties":{"z":{"type":["string","null"]},"a":{"const":1}},"required":["z"]}`:          "(z: string null) (a?: [1])",
	`{"type":"object","properties":{"t":{"type":"array","items":{"enum":["x",2]}}}}`:            `object (t?: array of ["x",2])`,
	`{"type":"object","properties":{"u":{"anyOf":[{"type":"integer"},{"type":"wrong"},null]}}}`: "object (u?: or integer or  or )",
	`{"title":"string","type":"string","n":{"type":"number"}}`:                                  "object (title?: string) (type?: string) (n?: number)",
	`{"properties":{"type":{"type":"string"}}}`:                                                 "(type?: string)",
}

func TestParseSchema(t *testing.T) {
	for text, want := range schemas {
		equal(t, sketch(ParseSchema(text)), want)
	}
}

func FuzzSchema(f *testing.F) {
	for text := range schemas {
		f.Add(string(text))
	}
	f.Add(strings.Repeat(`{"type":"object","items":`, 20) + "{}" + strings.Repeat("}", 20))
	f.Fuzz(func(t *testing.T, text string) {
		v, ok := ParseValue(text)
		if !ok || v.Kind() != '{' {
			return
		}
		if normal, ok := ParseValue(ParseSchema(v).JSON); !ok || !utf8.ValidString(string(normal)) {
			t.Fatalf("the normal form is no JSON: %s", ParseSchema(v).JSON)
		}
		set := internActions(`[{"action":"a","params":` + v + `}]`)
		if set.Get("a") == nil && len(v) < 1000 { // a longer one may be nested past the decoder's limit
			t.Fatal("its params spoiled an action")
		}
	})
}
