package view

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"openclaw-slop/slop"
)

// A query is terms that a node must all match.
type query struct {
	pairs []pair
	words [][]byte // folded

	scratch []byte
}

// A pair is a key=value term.
type pair struct {
	key   string
	value []byte // folded
}

// parseQuery splits text at the spaces that are not in double quotes. A term
// with an "=" after its start, outside quotes, is a pair.
func parseQuery(text string) *query {
	q, quoted := &query{}, false
	terms := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && unicode.IsSpace(r)
	})
	unquote := func(s string) string { return Unescape(strings.ReplaceAll(s, `"`, "")) }
	for _, term := range terms {
		if key, value, ok := strings.Cut(term, "="); ok && key != "" && strings.Count(key, `"`)%2 == 0 {
			q.pairs = append(q.pairs, pair{unquote(key), appendFolded(nil, unquote(value))})
		} else if word := unquote(term); word != "" {
			q.words = append(q.words, appendFolded(nil, word))
		}
	}
	return q
}

func (q *query) terms() int { return len(q.pairs) + len(q.words) }

func (q *query) matches(n *slop.Node) bool {
	for _, p := range q.pairs {
		if !q.hasPair(n, p) {
			return false
		}
	}
	if len(q.words) == 0 {
		return true
	}
	text := appendFolded(q.scratch[:0], n.ID)
	for _, f := range n.Props {
		text = appendFoldedValue(append(text, 0), f.Value)
	}
	for _, f := range n.Meta {
		if isHint(f) {
			text = appendFoldedValue(append(text, 0), f.Value)
		}
	}
	if n.Content != "" {
		ref := n.Content.Fields()
		text = appendFoldedValue(append(text, 0), ref.Get("summary"))
		text = appendFoldedValue(append(text, 0), ref.Get("preview"))
	}
	q.scratch = text
	return !slices.ContainsFunc(q.words, func(word []byte) bool { return !bytes.Contains(text, word) })
}

func (q *query) hasPair(n *slop.Node, p pair) bool {
	key, hint := strings.CutPrefix(p.key, "@")
	return q.hasField(n.Props, p.key, p.value) || q.hasField(n.Meta, key, p.value) || !hint && q.isOwn(n, p)
}

// isOwn matches the keys that every node has.
func (q *query) isOwn(n *slop.Node, p pair) bool {
	switch {
	case strings.EqualFold(p.key, "id"):
		return q.isText(n.ID, p.value)
	case strings.EqualFold(p.key, "type"):
		return q.isText(n.Type, p.value)
	case strings.EqualFold(p.key, "action"):
		return slices.ContainsFunc(n.Actions.List(), func(a *slop.Action) bool { return q.isText(a.Name, p.value) })
	}
	return false
}

// hasField also follows a dotted key into objects.
func (q *query) hasField(fields slop.Fields, key string, want []byte) bool {
	for _, f := range fields {
		if strings.EqualFold(f.Key, key) && q.isValue(f.Value, want) {
			return true
		}
		if f.Value.Kind() == '{' {
			if outer, inner, ok := strings.Cut(key, "."); ok && strings.EqualFold(f.Key, outer) && q.hasField(f.Value.Fields(), inner, want) {
				return true
			}
		}
	}
	return false
}

// isValue reports whether v, or an element of it, is spelled as want.
func (q *query) isValue(v slop.Value, want []byte) bool {
	equal := func(v slop.Value) bool {
		q.scratch = appendFoldedValue(q.scratch[:0], v)
		return bytes.Equal(q.scratch, want)
	}
	return equal(v) || v.Kind() == '[' && bytes.Contains(q.scratch, want) && slices.ContainsFunc(v.Items(), equal)
}

func (q *query) isText(text string, want []byte) bool {
	q.scratch = appendFolded(q.scratch[:0], text)
	return bytes.Equal(q.scratch, want)
}

// appendFoldedValue appends a value without its quotes and escapes, in one letter case.
func appendFoldedValue(out []byte, v slop.Value) []byte {
	for text := range pieces(v) {
		out = appendFolded(out, text)
	}
	return out
}

func appendFolded(out []byte, text string) []byte {
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf:
			out = utf8.AppendRune(out, unicode.ToLower(unicode.ToUpper(r))) // the detour joins σ and ς
		case 'A' <= r && r <= 'Z':
			out = append(out, byte(r)+'a'-'A')
		default:
			out = append(out, byte(r))
		}
	}
	return out
}
