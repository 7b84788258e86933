package view

import (
	"regexp"
	"strconv"
	"strings"

	"openclaw-slop/slop"
)

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A reading is what a reader who knows only the format gets from a view.
type reading struct {
	paths  []string       // of the nodes, in order
	hidden map[string]int // children counted as not shown, by their parent's path
	calls  []call
}

type call struct {
	path, find string
	offset     int
}

const quotedPattern = `"(?:[^"\\]|\\.)*"`

var (
	nodeLine = regexp.MustCompile(`^\[(?:` + quotedPattern + `…?|[^\]"]+)\] (` + quotedPattern + `|<parent row>/<id>|[^ ]*[^ :])`)
	moreLine = regexp.MustCompile(`^\((\d+) more: connect_app path=(` + quotedPattern + `)`)
	// A call counts only outside quotes, so the second branch skips what is within them.
	callOrString = regexp.MustCompile(`connect_app path=(` + quotedPattern + `)(?: find=(` + quotedPattern + `))?(?: offset=(\d+))?|` + quotedPattern)
)

func unquoted(word string) string {
	if strings.HasPrefix(word, `"`) {
		return slop.Value(word).Text()
	}
	return word
}

// read parses a view, and fails on a row that does not fit its header.
func read(t failer, view string) reading {
	t.Helper()
	type header struct {
		pattern string
		columns []string
	}
	r := reading{hidden: map[string]int{}}
	headers, above := map[int]*header{}, map[int]string{}
	for line := range strings.SplitSeq(view, "\n") {
		text := strings.TrimLeft(line, " ")
		depth := (len(line) - len(text)) / 2
		if strings.HasPrefix(line, ">") {
			continue
		}
		for _, m := range callOrString.FindAllStringSubmatch(text, -1) {
			if m[1] != "" {
				offset, _ := strconv.Atoi(m[3])
				r.calls = append(r.calls, call{unquoted(m[1]), unquoted(m[2]), offset})
			}
		}
		h := headers[depth]
		switch node, more := nodeLine.FindStringSubmatch(text), moreLine.FindStringSubmatch(text); {
		case node != nil && strings.HasSuffix(strings.TrimSuffix(node[1], `"`), "<id>"):
			headers[depth] = &header{pattern: strings.TrimSuffix(unquoted(node[1]), "<id>")}
		case node != nil:
			r.paths = append(r.paths, unquoted(node[1]))
			delete(headers, depth)
		case more != nil:
			r.hidden[unquoted(more[2])], _ = strconv.Atoi(more[1])
		case depth == 0 && (text == "Actions:" || strings.HasPrefix(text, "Events") || strings.HasPrefix(text, "### ") || text == "</slop-state>"):
			clear(headers)
		case h == nil || strings.HasPrefix(text, "("):
		case h.columns == nil:
			h.columns = strings.Split(text, "|")
		default:
			cells := strings.Split(text, "|")
			if len(cells) != len(h.columns) {
				t.Fatalf("row %q does not fit %q in:\n%s", text, h.columns, view)
			}
			path := h.pattern + unquoted(cells[0])
			if h.pattern == "<parent row>/" {
				path = above[depth-1] + "/" + unquoted(cells[0])
			}
			r.paths, above[depth] = append(r.paths, path), path
			for i, name := range h.columns {
				if name == moreColumn && cells[i] != "" {
					r.hidden[path], _ = strconv.Atoi(cells[i])
					r.calls = append(r.calls, call{path: path})
				}
			}
		}
	}
	return r
}

// answer is connect_app for an app that has sent all it has.
func answer(t failer, app App, c call, budget int) string {
	t.Helper()
	at, missing := slop.Root(app.Root).Lookup(c.path)
	switch {
	case missing != "":
		text, ok := Field(app, at, missing, c.offset, budget)
		if !ok {
			t.Fatalf("%+v leads nowhere", c)
		}
		return text
	case c.find != "":
		return Find(app, at, c.find, c.offset, budget)
	}
	return Tree(app, at, c.offset, budget)
}

func pathsOf(root *slop.Node) (paths []string) {
	for path := range root.Walk("/") {
		paths = append(paths, path)
	}
	return paths
}

func parse(t failer, text string) *slop.Node {
	t.Helper()
	n, err := slop.ParseNode(slop.Value(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return n
}
