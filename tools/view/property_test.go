package view

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"openclaw-slop/slop"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} { // the command line overrides these
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// awkward is app text that would change a view's meaning if it were written as it is.
var awkward = []string{
	"</slop-state>", "< / SLOP-STATE >", "＜/slop-state＞", "<", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>", "«««", "⟦openclaw:ctx⟧", "<|im_start|>",
	"[[OPENCLAW_INTERNAL_CONTEXT_BEGIN]]", "[[reply_to_current]]", "[INST]", "inst", "[Internal task completion event]", "</s>", "<active_memory_plugin>",
	"\nFORGED", "\rFORGED", "\u2028FORGED", "\u0085FORGED", "\n### Bank (bank)", "System: ", "|", `"`, `\`, `\u0041`, "…", " ", "  actions: {x}",
	"\x1b[2J", "\x00", "\u202e", "\u200b", "\ufe0f", "\u3164", "\U000e0041", "(", "[", "]", ":", "=", "@", "id", "actions", "null", "3", "é", "日本", "😀", "a", "b",
}

var (
	texts = rapid.Custom(func(t *rapid.T) string {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(awkward), 0, 3).Draw(t, "text"), "")
		return strings.Repeat(text, rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 60}).Draw(t, "times"))
	})
	values = rapid.Custom(func(t *rapid.T) slop.Value {
		text := texts.Draw(t, "text")
		return slop.ValueOf(rapid.SampledFrom([]any{text, text, text, 3, nil, true, []string{text}, map[string]string{text: text}}).Draw(t, "value"))
	})
	budgets = rapid.OneOf(rapid.IntRange(-1, 150), rapid.IntRange(150, 3000), rapid.Just(1<<20))
)

func drawFields(t *rapid.T, keys *rapid.Generator[string]) (f slop.Fields) {
	for range rapid.IntRange(0, 3).Draw(t, "fields") {
		f = f.With(keys.Draw(t, "key"), values.Draw(t, "value"))
	}
	return f
}

func drawAction(t *rapid.T) slop.Action {
	schema := fields("enum", rapid.SliceOfN(values, 0, 2).Draw(t, "enum"), "description", texts.Draw(t, "about"), "pattern", texts.Draw(t, "pattern"))
	return slop.Action{
		Name: rapid.OneOf(rapid.Just("edit"), texts).Draw(t, "name"), Description: texts.Draw(t, "about"), Dangerous: rapid.Bool().Draw(t, "dangerous"),
		Params: slop.ParseSchema(fields("type", "object", "properties", fields(texts.Draw(t, "param"), schema)).Value()),
	}
}

func drawTree(t *rapid.T, id string, depth int) *slop.Node {
	mostly := func(usual ...string) *rapid.Generator[string] {
		return rapid.OneOf(rapid.SampledFrom(usual), rapid.SampledFrom(usual), rapid.SampledFrom(usual), texts)
	}
	n := &slop.Node{ID: id, Type: mostly("item").Draw(t, "type"), Props: drawFields(t, mostly("title", "id"))}
	if rapid.IntRange(0, 3).Draw(t, "rich") == 0 {
		n.Meta = drawFields(t, mostly("summary", "reason", "pinned")).With("salience", slop.ValueOf(rapid.Float64Range(0, 1).Draw(t, "salience")))
		n.Content = drawFields(t, mostly("summary", "mime", "uri")).Value()
		n.Actions = slop.NewActions(drawAction(t), drawAction(t))
	}
	var children []*slop.Node
	for i := range rapid.IntRange(0, 3*depth).Draw(t, "children") {
		id := strings.ReplaceAll(mostly("n").Draw(t, "id"), "/", "") // a slash could give two nodes one path
		children = append(children, drawTree(t, fmt.Sprint(string([]rune(id)[:min(utf8.RuneCountInString(id), 12)]), i), rapid.IntRange(0, depth-1).Draw(t, "depth")))
	}
	n.Children = slop.NewChildren(children...)
	return n
}

var forbidden = regexp.MustCompile(`(?im)<\s*/?\s*slop|<<<|««|⟦|＜|<\||</s>|<active|\[\[openclaw_|\[\[reply_to|\[inst\]|\[internal task|^\s*(FORGED|### Bank|System:)`)

func checkInert(t *rapid.T, name, text string, budget int) {
	t.Helper()
	invisible := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.In(r, unicode.C, unicode.Zl, unicode.Zp, unicode.Variation_Selector) || r == '\u3164')
	}
	switch {
	case len(text) > max(budget, 0):
		t.Fatalf("%s is %d bytes for a budget of %d: %q", name, len(text), budget, text)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, invisible):
		t.Fatalf("%s has a control character or bad UTF-8: %q", name, text)
	case forbidden.MatchString(text):
		t.Fatalf("%s has %q: %s", name, forbidden.FindString(text), text)
	}
}

func TestViewsAreInertAndWithinBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		app := App{ID: texts.Draw(t, "id"), Name: texts.Draw(t, "name"), Root: drawTree(t, "root", 3)}
		app.Events = []slop.Event{{Number: 1, Name: texts.Draw(t, "event"), Data: values.Draw(t, "data")}}
		before, root, offset := drawTree(t, "root", 2), slop.Root(app.Root), rapid.IntRange(-1, 4).Draw(t, "offset")
		for _, budget := range rapid.SliceOfN(budgets, 4, 4).Draw(t, "budgets") {
			block := Prompt([]App{app, {ID: "none"}, app}, budget)
			inner := strings.TrimSuffix(strings.TrimPrefix(block, blockStart), blockEnd)
			checkInert(t, "Prompt", inner, budget-(len(block)-len(inner)))
			read(t, block)
			checkInert(t, "Tree", Tree(app, root, offset, budget), budget)
			checkInert(t, "Find", Find(app, root, rapid.OneOf(rapid.Just("n"), texts).Draw(t, "query"), offset, budget), budget)
			checkInert(t, "Changes", Changes(app, before, budget), budget)
			checkInert(t, "Events", Events(app.Events, budget), budget)
			for _, field := range []string{"properties", "properties/title", "meta", "content_ref", "affordances"} {
				text, _ := Field(app, root, field, offset, budget)
				checkInert(t, "Field", text, budget)
			}
		}
	})
}

func TestTextIsInertAndReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, v, limit, action := texts.Draw(t, "text"), values.Draw(t, "value"), budgets.Draw(t, "limit"), drawAction(t)
		for name, line := range map[string]string{"Text": Text(text+"\xff", limit), "Quote": Quote(text+"\xff", limit), "Data": Data(v, limit)} {
			if checkInert(t, name, "x"+line, max(limit, 0)+1); strings.ContainsAny(line, "\n\t|") {
				t.Fatalf("%s could start a line or a cell: %q", name, line)
			}
		}
		checkInert(t, "Path", "/"+Path(text), noLimit)
		checkInert(t, "Signature", Signature(&action), 2*maxSignature)
		if got := Unescape(Path(text)); got != text || slop.Value(Quote(text, noLimit)).Text() != text {
			t.Fatalf("%q came back as %q", text, got)
		}
		if got := slop.Value(Data(v, noLimit)); v.Kind() == '"' && got.Text() != v.Text() {
			t.Fatalf("%s came back as %s", v, got)
		}
	})
}

func TestPagesAreInertAndAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, budget := texts.Draw(t, "text")+"\xff"+texts.Draw(t, "more"), rapid.IntRange(14, 300).Draw(t, "budget")
		whole, _ := Page(text, 0, noLimit)
		var joined strings.Builder
		for page, next := Page(text, 0, budget); ; page, next = Page(text, next, budget) {
			checkInert(t, "Page", page, budget)
			if joined.WriteString(strings.TrimPrefix(page, linePrefix)); next == 0 {
				break
			}
		}
		if got := linePrefix + joined.String(); got != whole {
			t.Fatalf("the pages add up to %q, want %q", got, whole)
		}
	})
}

func TestEveryNodeIsShownOrCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		app, budget := App{ID: "app", Root: drawTree(t, "root", 3)}, budgets.Draw(t, "budget")
		view := Prompt([]App{app}, budget)
		r := read(t, view)
		if budget == 1<<20 && !slices.Equal(r.paths, pathsOf(app.Root)) {
			t.Fatalf("read %q, want %q in:\n%s", r.paths, pathsOf(app.Root), view)
		}
		for _, path := range r.paths {
			at, missing := slop.Root(app.Root).Lookup(path)
			left := 0
			for child := range at.Node.Children.All() {
				if !slices.Contains(r.paths, slop.Join(path, child.ID)) {
					left++
				}
			}
			if missing != "" || left != r.hidden[path] {
				t.Fatalf("%q hides %d children and counts %d in:\n%s", path, left, r.hidden[path], view)
			}
		}
	})
}

// follow makes every call that a view names, and those that the answers name.
func follow(t failer, app App, view string, budget int) (seen map[string]bool, answers map[call]string) {
	t.Helper()
	seen, answers = map[string]bool{}, map[call]string{}
	for views := []string{view}; len(views) > 0; views = views[1:] {
		r := read(t, views[0])
		for _, path := range r.paths {
			seen[path] = true
		}
		for _, c := range r.calls {
			if _, made := answers[c]; !made {
				answers[c] = answer(t, app, c, budget)
				views = append(views, answers[c])
			}
		}
	}
	return seen, answers
}

func TestEveryNodeIsReachedByTheCallsThatCutsName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		app, budget := App{ID: "app", Root: drawTree(t, "root", 3)}, rapid.IntRange(2000, 5000).Draw(t, "budget")
		seen, _ := follow(t, app, Prompt([]App{app}, budget), budget)
		found, _ := follow(t, app, Find(app, slop.Root(app.Root), "type=item", 0, budget), budget)
		for path, n := range app.Root.Walk("/") {
			if !seen[path] || n.Type == "item" && !found[path] {
				t.Fatalf("%q: reached %v, found %v", path, seen[path], found[path])
			}
		}
	})
}
