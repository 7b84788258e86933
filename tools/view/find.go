package view

import (
	"fmt"

	"openclaw-slop/slop"
)

// Limits on a query, which is tried on every node and quoted in the result.
const (
	maxQueryBytes = 500
	maxQueryTerms = 20
)

// leastRow is the size of the smallest row, which bounds how many matches a budget can show.
const leastRow = len("\nx")

// Find returns the app's heading and the nodes at or under a place that match
// the query, in document order from the match at offset.
//
// A node must match every term, in any letter case. A word or "quoted phrase"
// is part of its id or of a value. In key=value the whole value, or an element
// of it, is equal; key is a property, a hint, id, type or action.
func Find(app App, under slop.Place, query string, offset, budget int) string {
	head := app.heading()
	if under.Node == nil {
		return within(budget, head+noState, head)
	}
	q := parseQuery(query[:min(len(query), maxQueryBytes)])
	if len(query) > maxQueryBytes || q.terms() == 0 || q.terms() > maxQueryTerms {
		return within(budget, head+fmt.Sprintf("\n(find takes 1 to %d words or key=value terms, in at most %d bytes)", maxQueryTerms, maxQueryBytes), head)
	}
	s := search{query: q, skip: max(offset, 0), keep: budget / leastRow}
	s.visit(under.Node, "", under.Path)

	head += s.summary(under.Path, query)
	more := func(shown int) string {
		left := s.matched - s.skip - shown
		if left <= 0 {
			return ""
		}
		call := appendCall(fmt.Appendf(nil, "\n(%d more: ", left), under.Path, 0)
		return string(fmt.Appendf(call, " find=%s offset=%d)", Quote(query, noLimit), s.skip+shown))
	}
	if len(s.found) == 0 {
		return within(budget, head+s.caveat(), app.heading())
	}
	const offsetDigits = 8
	scene := scene{listed: s.found, flat: true}
	picture, ok := scene.draw(budget - len(head) - len(more(0)) - offsetDigits - len(s.caveat()))
	if !ok {
		return within(budget, head+noRoom, app.heading())
	}
	return head + string(picture.text) + more(picture.listed) + s.caveat()
}

type search struct {
	*query
	skip, keep int

	matched int
	found   []listed

	unsent, holders int // children that the app has not sent, and of how many nodes
	firstHolder     string
	firstUnsent     int // the offset there
}

// visit searches n's subtree. Its path may be "" if its parent's is given, since few paths are ever needed.
func (s *search) visit(n *slop.Node, parent, known string) {
	path := func() string {
		if known == "" {
			known = slop.Join(parent, n.ID)
		}
		return known
	}
	if s.matches(n) {
		if s.matched++; s.matched > s.skip && len(s.found) < s.keep {
			s.found = append(s.found, listed{n, known, parent})
		}
	}
	if unsent := n.Unsent(); unsent > 0 {
		if s.holders == 0 {
			if s.firstHolder = path(); spanOf(n).start == 0 {
				s.firstUnsent = n.Children.Len()
			}
		}
		s.unsent, s.holders = s.unsent+min(unsent, 1<<30), s.holders+1
	}
	if n.Children.Len() == 0 {
		return
	}
	s.visitChildren(n.Children, path())
}

// visitChildren is apart from visit so that a leaf pays nothing for the loop's closure.
func (s *search) visitChildren(children *slop.Children, parent string) {
	for child := range children.All() {
		s.visit(child, parent, "")
	}
}

func (s *search) summary(under, query string) string {
	out := fmt.Appendf(nil, "\n%s for %s", count(s.matched, "match", "matches"), Quote(query, maxWord))
	if under != "/" {
		out = appendPath(append(out, " under "...), under)
	}
	switch {
	case s.matched == 0:
		out = append(out, ". One node must hold every word, and key=value must equal a whole value."...)
	case s.skip >= s.matched:
		out = fmt.Appendf(out, ", none at offset %d.", s.skip)
	case s.skip > 0:
		out = fmt.Appendf(out, ", from offset %d:", s.skip)
	default:
		out = append(out, ':')
	}
	return string(out)
}

func (s *search) caveat() string {
	if s.holders == 0 {
		return ""
	}
	out := fmt.Appendf(nil, "\n(not searched: %s that the app has not sent, of %s; the first: ",
		count(s.unsent, "child", "children"), count(s.holders, "node", "nodes"))
	return string(appendCall(out, s.firstHolder, s.firstUnsent)) + ")"
}
