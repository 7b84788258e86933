package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/slop"
)

func fields(pairs ...any) (f slop.Fields) {
	for pair := range slices.Chunk(pairs, 2) {
		f = append(f, slop.Field{Key: pair[0].(string), Value: slop.ValueOf(pair[1])})
	}
	return f
}

var (
	words       = strings.Fields("fix review update deploy login cache report billing search export mobile invoice timeout layout sync")
	itemActions = slop.NewActions(
		slop.Action{Name: "toggle", Label: "Toggle done"},
		slop.Action{Name: "edit", Label: "Edit item", Params: slop.ParseSchema(`{"type":"object","required":["title"],"properties":{` +
			`"title":{"type":"string","description":"New title"},"priority":{"type":"string","enum":["low","medium","high"]}}}`)},
		slop.Action{Name: "delete", Label: "Delete item", Dangerous: true},
	)
)

func item(i int) *slop.Node {
	var title []string
	for k, m := range []int{1, 7, 11, 4} {
		title = append(title, words[(i*m+i>>k)%len(words)])
	}
	return &slop.Node{
		ID: fmt.Sprint("item-", i), Type: "item", Actions: itemActions,
		Props: fields("title", strings.Join(title, " "), "done", i%3 == 0, "priority", []string{"low", "medium", "high"}[i%3], "count", i%97),
	}
}

// with returns item, changed.
func with(change func(i int, n *slop.Node)) func(int) *slop.Node {
	return func(i int) *slop.Node {
		n := item(i)
		change(i, n)
		return n
	}
}

// lists returns a tree of items in collections of width.
func lists(items, width int, item func(int) *slop.Node) *slop.Node {
	var all []*slop.Node
	for start := 0; start < items; start += width {
		var children []*slop.Node
		for i := start; i < min(start+width, items); i++ {
			children = append(children, item(i))
		}
		all = append(all, &slop.Node{
			ID: fmt.Sprint("list-", len(all)), Type: "collection",
			Props: fields("label", fmt.Sprint("List ", len(all))), Children: slop.NewChildren(children...),
		})
	}
	return &slop.Node{
		ID: "bench", Type: "root", Props: fields("label", "bench", "marker", "m0", "pings", 0),
		Actions: slop.NewActions(slop.Action{Name: "ping"}), Children: slop.NewChildren(all...),
	}
}

var longText = slop.ValueOf(strings.Repeat("A line of \"prose\", déjà vu.\n", 400))

var shapes = []struct {
	name string
	tree func() *slop.Node
}{
	{"1k", func() *slop.Node { return lists(1000, 100, item) }},
	{"10k", func() *slop.Node { return lists(10_000, 100, item) }},
	{"100k", func() *slop.Node { return lists(100_000, 100, item) }},
	{"wide-100k", func() *slop.Node { return lists(100_000, 100_000, item) }},
	{"salient-100k", func() *slop.Node {
		return lists(100_000, 100_000, with(func(i int, n *slop.Node) { n.Meta = fields("salience", float64(i%100)/100) }))
	}},
	{"deep-10k", func() *slop.Node {
		return lists(40, 40, with(func(_ int, n *slop.Node) {
			for i := range 250 {
				n.Children = slop.NewChildren(item(i).WithChildren(n.Children))
			}
		}))
	}},
	{"unlike-10k", func() *slop.Node {
		return lists(10_000, 100, with(func(i int, n *slop.Node) { n.Type, n.Props = words[i%7], fields(fmt.Sprint("key", i), i) }))
	}},
	{"long-strings-1k", func() *slop.Node {
		return lists(1000, 100, with(func(_ int, n *slop.Node) { n.Props = n.Props.With("body", longText) }))
	}},
	{"own-schema-10k", func() *slop.Node {
		return lists(10_000, 100, with(func(i int, n *slop.Node) {
			n.Actions = slop.NewActions(slop.Action{Name: "edit", Params: slop.ParseSchema(slop.Value(fmt.Sprintf(`{"field%d":"string"}`, i)))})
		}))
	}},
}

// patched runs a benchmark on each shape. Next patches one item, and returns the app before and after.
func patched(b *testing.B, run func(b *testing.B, next func() (before *slop.Node, after App))) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			tree, err := slop.NewTree(shape.tree(), false)
			if err != nil {
				b.Fatal(err)
			}
			n := 0
			tree.Root().Size() // a connection pays for this once
			b.ReportAllocs()
			run(b, func() (*slop.Node, App) {
				before := tree.Root()
				n++
				if err := tree.Apply([]slop.Op{{Op: "add", Path: "/list-0/item-7/properties/count", Value: slop.ValueOf(n)}}); err != nil {
					b.Fatal(err)
				}
				return before, App{ID: "bench", Name: "bench", Root: tree.Root()}
			})
		})
	}
}

func BenchmarkPrompt(b *testing.B) {
	patched(b, func(b *testing.B, next func() (*slop.Node, App)) {
		var view string
		for b.Loop() {
			_, app := next()
			view = Prompt([]App{app}, 40_000)
		}
		b.ReportMetric(float64(len(view)), "bytes-shown")
	})
}

func BenchmarkPromptOf200Apps(b *testing.B) {
	apps := manyApps(200)
	for b.Loop() {
		Prompt(apps, 40_000)
	}
}

func manyApps(n int) (apps []App) {
	root := lists(100, 100, item)
	for i := range n {
		apps = append(apps, App{ID: fmt.Sprint("app-", i), Name: fmt.Sprint("App ", i), Root: root})
	}
	return apps
}

func BenchmarkFind(b *testing.B) {
	patched(b, func(b *testing.B, next func() (*slop.Node, App)) {
		_, app := next()
		for b.Loop() {
			Find(app, slop.Root(app.Root), "priority=HIGH deploy", 0, 15_000)
		}
	})
}

func BenchmarkChanges(b *testing.B) {
	patched(b, func(b *testing.B, next func() (*slop.Node, App)) {
		for b.Loop() {
			before, app := next()
			Changes(app, before, 15_000)
		}
	})
}
