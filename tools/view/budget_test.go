package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/slop"
)

func TestEveryShapeFillsItsBudget(t *testing.T) {
	for _, shape := range shapes {
		if strings.Contains(shape.name, "100k") {
			continue
		}
		view := Prompt([]App{{ID: "app", Root: shape.tree()}}, 40_000)
		if len(view) > 40_000 || len(view) < 28_000 || !strings.Contains(view, `marker="m0"`) {
			t.Errorf("%s: %d bytes, starting:\n%.600s", shape.name, len(view), view)
		}
	}
}

func TestAttentionDecidesWhatStays(t *testing.T) {
	metas := map[int]slop.Fields{
		0: fields("salience", 0), 4999: fields("pinned", true), 3210: fields("focus", true),
		2777: fields("urgency", "critical"), 1500: fields("salience", 0.9),
	}
	for _, width := range []int{50, 5000} {
		root := lists(5000, width, with(func(i int, n *slop.Node) { n.Meta = metas[i] }))
		paths := read(t, Prompt([]App{{ID: "app", Root: root}}, 3000)).paths
		for i := range metas {
			if shown := slices.Contains(paths, fmt.Sprintf("/list-%d/item-%d", i/width, i)); shown != (i != 0) {
				t.Errorf("in lists of %d, item %d shown: %v", width, i, shown)
			}
		}
	}
}

func TestAFloodLeavesAnOutlineOfTheRest(t *testing.T) {
	root := lists(3001, 3000, with(func(i int, n *slop.Node) {
		if i < 3000 {
			n.Meta = fields("urgency", "high")
		}
	}))
	if view := Prompt([]App{{ID: "app", Root: root}}, 4000); !slices.Contains(read(t, view).paths, "/list-1/item-3000") {
		t.Errorf("the quiet list is missing from:\n%s", view)
	}
}

func TestAHugeValueCrowdsOutNothingAndCanBeRead(t *testing.T) {
	body := strings.Repeat("0123456789", 20_000)
	root := lists(50, 50, with(func(i int, n *slop.Node) {
		if i == 0 {
			n.Props = n.Props.With("body", slop.ValueOf(body))
		}
	}))
	root.Props = append(fields("blob", body), root.Props...)
	app := App{ID: "app", Root: root}
	view := Prompt([]App{app}, 15_000)
	if !slices.Equal(read(t, view).paths, pathsOf(root)) || !strings.Contains(view, `marker="m0"`) {
		t.Fatalf("something was crowded out of:\n%s", view)
	}
	_, answers := follow(t, app, view, 15_000)
	got := []byte(strings.Repeat("?", len(body)))
	for c, text := range answers {
		if c.path == "/list-0/item-0/properties/body" {
			copy(got[c.offset:], strings.TrimPrefix(strings.Split(text, "\n")[2], linePrefix))
		}
	}
	if string(got) != body {
		t.Errorf("the pages leave out %d bytes", strings.Count(string(got), "?"))
	}
}

func TestANodeAskedForShowsItsValuesWhole(t *testing.T) {
	body := strings.Repeat("word ", 2400)
	app := App{ID: "app", Root: &slop.Node{Type: "document", Props: fields("title", "Notes", "body", body)}}
	if view := Tree(app, slop.Root(app.Root), 0, 15_000); !strings.Contains(view, body) {
		t.Errorf("the body is cut in:\n%s", view)
	}
}

func TestAppsShareTheBudget(t *testing.T) {
	big, small := lists(2000, 100, item), lists(3, 3, item)
	view := Prompt([]App{{ID: "a", Root: big}, {ID: "b", Root: small}, {ID: "c", Root: big}}, 20_000)
	parts := strings.Split(view, "\n### ")[1:]
	if len(parts) != 3 || len(parts[0]) < 8000 || len(parts[2]) < 8000 || !slices.Equal(read(t, parts[1]).paths, pathsOf(small)) {
		t.Errorf("unfair shares in:\n%s", view)
	}
}

func TestTwoHundredApps(t *testing.T) {
	apps := manyApps(200)
	if view := Prompt(apps, 40_000); len(view) > 40_000 || strings.Count(view, `marker="m0"`) != 200 {
		t.Errorf("%d bytes show %d roots, starting:\n%.600s", len(view), strings.Count(view, `marker="m0"`), view)
	}
	view := Prompt(apps, 2000)
	if rest := fmt.Sprintf("(%d more apps: list_apps)", 200-strings.Count(view, "### ")); len(view) > 2000 || !strings.Contains(view, rest) {
		t.Errorf("want %s in:\n%s", rest, view)
	}
}

func TestShuffledActionsGiveTheSameBytes(t *testing.T) {
	view := func(shuffle bool) string {
		root := lists(30, 10, with(func(i int, n *slop.Node) {
			actions := []slop.Action{{Name: "close"}, {Name: "move", Description: fmt.Sprint("to ", i%4)}}
			if shuffle && i%3 == 0 {
				slices.Reverse(actions)
			}
			n.Actions = slop.NewActions(actions...)
		}))
		return Prompt([]App{{ID: "app", Root: root}}, 40_000)
	}
	if a, b := view(false), view(true); a != b {
		t.Errorf("%s\ndiffers from\n%s", a, b)
	}
}

func TestChangesShowOnlyWhatChanged(t *testing.T) {
	long := strings.Repeat("All work and no play. ", 500)
	tree := func(done bool, end string) *slop.Node {
		return lists(500, 500, with(func(i int, n *slop.Node) {
			if n.Meta = fields("salience", len(end)); i == 250 {
				n.Props = fields("done", done, "text", long+end)
			}
		}))
	}
	if got, want := Changes(App{Root: tree(true, "")}, tree(false, ""), 50), "Changed /list-0/item-250: done=false → true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Changes(App{Root: tree(true, "The end.")}, tree(true, ""), 2000); !strings.Contains(got, `play. The end."…(`) || strings.Contains(got, "\n") {
		t.Errorf("want one line that shows where the text differs, got %q", got)
	}
	if got := Changes(App{Root: tree(true, "")}, tree(true, ""), 2000); got != "" {
		t.Errorf("equal trees gave %q", got)
	}
}
