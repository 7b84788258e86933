package view

import (
	"cmp"
	"slices"
	"strings"

	"openclaw-slop/slop"
)

// The parts of a node, as a path names them after the node's own path.
const (
	propertiesField = "properties"
	metaField       = "meta"
	contentField    = "content_ref"
	actionsField    = "affordances"
)

// facts are what a view says of one node.
type facts struct {
	props slop.Fields
	hints slop.Fields // from meta and the content reference; shown with an "@"
}

// factsOf returns a node's facts, with its content reference whole or in brief.
func factsOf(n *slop.Node, whole bool) facts {
	f := facts{props: n.Props}
	for _, field := range n.Meta {
		if isHint(field) {
			f.hints = append(f.hints, field)
		}
	}
	content := n.Content
	switch {
	case whole && content != "":
		f.hints = append(f.hints, slop.Field{Key: contentField, Value: content})
	case !whole:
		// Some apps keep the reference among the properties.
		if inline := n.Props.Get(contentField); content == "" && inline.Kind() == '{' {
			content, f.props = inline, n.Props.With(contentField, "")
		}
		if content != "" {
			f.hints = appendBrief(f.hints, content.Fields())
		}
	}
	return f
}

// isHint reports whether a member of meta is worth its tokens. Salience and
// windows act through what is shown, and the SDKs never maintain "changed".
func isHint(f slop.Field) bool {
	switch f.Key {
	case "salience", "total_children", "window", "changed":
		return false
	case "focus", "pinned":
		return f.Value.Bool()
	case "urgency":
		return f.Value != `"none"` && f.Value != slop.Null
	}
	return f.Value != slop.Null && f.Value != `""`
}

// appendBrief appends what a model needs to decide whether to read some content.
func appendBrief(hints, ref slop.Fields) slop.Fields {
	uri := ref.Get("uri")
	if strings.HasPrefix(string(uri), `"slop:`) || strings.HasPrefix(string(uri), `"data:`) {
		uri = "" // the one says no more than the path, and the other is the content
	}
	about := cmp.Or(ref.Get("summary"), ref.Get("preview"), `""`)
	for _, f := range []slop.Field{{Key: "content", Value: about}, {Key: "mime", Value: ref.Get("mime")}, {Key: "size", Value: ref.Get("size")}, {Key: "uri", Value: uri}} {
		if f.Value != "" {
			hints = append(hints, f)
		}
	}
	return hints
}

// sourceOf returns the path that shows one fact of the node at path whole.
func sourceOf(n *slop.Node, path, key string, hint bool) string {
	field := propertiesField
	if hint {
		if field = metaField; n.Meta.Get(key) == "" {
			if n.Content == "" {
				return slop.Join(path, propertiesField+"/"+contentField)
			}
			return slop.Join(path, contentField)
		}
	}
	if len(key) <= maxWord {
		field += "/" + slop.Segment(key)
	}
	return slop.Join(path, field)
}

// appendKey appends the name of a fact.
func appendKey(out []byte, key string, hint bool) []byte {
	if hint {
		out = append(out, '@')
	}
	return keyAlphabet.append(out, key, maxWord)
}

// nameOf returns the position of the property that names a node, or -1.
func nameOf(props slop.Fields) int {
	for _, key := range []string{"label", "title"} {
		if i := slices.IndexFunc(props, func(f slop.Field) bool { return f.Key == key }); i >= 0 && props[i].Value.Kind() == '"' {
			return i
		}
	}
	return -1
}

// A span is where the children that a node holds lie among all that its app has.
type span struct{ start, end, total int }

func spanOf(n *slop.Node) span {
	s := span{end: n.Children.Len()}
	if len(n.Meta) > 0 {
		if window := n.Meta.Get("window").Items(); len(window) > 0 && s.end > 0 {
			s.start = min(max(window[0].Int(), 0), 1<<30)
		}
		s.end += s.start
		s.total = n.Meta.Get("total_children").Int()
	}
	s.total = max(s.total, s.end)
	return s
}
