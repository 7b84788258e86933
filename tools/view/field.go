package view

import (
	"fmt"
	"strings"

	"openclaw-slop/slop"
)

// Field returns one part of a node whole, in pages, from a byte offset. It
// answers the paths that cuts name. Field is what follows the node's path:
// "properties", "meta", "properties/<key>", "meta/<key>", "content_ref" or
// "affordances". It reports false if the node has no such part.
func Field(app App, at slop.Place, field string, offset, budget int) (string, bool) {
	text, ok := fieldText(at.Node, field)
	if !ok {
		return "", false
	}
	path := slop.Join(at.Path, field)
	offset = min(max(offset, 0), len(text))
	head := string(appendPath([]byte(app.heading()+"\n"), path)) + ", " + count(len(text), "byte", "bytes")
	if offset > 0 {
		head += fmt.Sprintf(", from offset %d", offset)
	}
	head += ":\n"
	more := func(left, next int) string {
		return string(appendCall(fmt.Appendf(nil, "\n(%d more bytes: ", left), path, next)) + ")"
	}
	page, next := Page(text, offset, budget-len(head)-len(more(len(text), len(text))))
	switch {
	case next > 0:
		return head + page + more(len(text)-next, next), true
	case page == "" && offset < len(text):
		return within(budget, app.heading()+noRoom), true
	}
	return within(budget, strings.TrimSuffix(head+page, "\n")), true
}

func fieldText(n *slop.Node, field string) (text string, ok bool) {
	name, key, keyed := strings.Cut(field, "/")
	var fields slop.Fields
	switch {
	case name == propertiesField:
		fields = n.Props
	case name == metaField:
		fields = n.Meta
	case field == contentField:
		return string(n.Content), n.Content != ""
	case field == actionsField:
		var lines []string
		for _, a := range n.Actions.List() {
			line, _ := signature(a, noLimit)
			lines = append(lines, line)
		}
		return strings.Join(lines, "\n"), len(lines) > 0
	default:
		return "", false
	}
	if !keyed {
		return string(fields.Value()), true
	}
	v := fields.Get(key)
	if v == "" && key == slop.Segment("") {
		v = fields.Get("")
	}
	if v.Kind() == '"' {
		return v.Text(), true
	}
	return string(v), v != ""
}
