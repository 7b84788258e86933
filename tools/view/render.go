package view

import (
	"fmt"
	"slices"
	"strconv"

	"openclaw-slop/slop"
)

// searchFrom is the number of hidden children from which a cut also suggests a search.
const searchFrom = 100

// A printer writes the entries that a picker chose. Each line starts with its newline.
type printer struct {
	out    []byte
	legend *legend
}

func (p *picker) render() []byte {
	w := printer{out: make([]byte, 0, p.spent+p.spent/8), legend: p.legend}
	for _, e := range p.tops {
		e.sortChildren()
	}
	if p.paged {
		w.page(p.tops[0], p.offset)
	} else {
		w.entries(p.tops, 0)
	}
	return slices.Insert(w.out, 0, p.legend.appendTo(nil)...)
}

func (e *entry) sortChildren() {
	slices.SortFunc(e.children, func(a, b *entry) int { return a.position - b.position })
	for _, child := range e.children {
		if len(child.children) > 0 {
			child.sortChildren()
		}
	}
}

func (w *printer) write(text string) { w.out = append(w.out, text...) }

func (w *printer) newLine(depth int) {
	w.out = append(w.out, '\n')
	for range depth {
		w.out = append(w.out, ' ', ' ')
	}
}

// entries writes like neighbours as tables, and the others as lines.
func (w *printer) entries(list []*entry, depth int) {
	for len(list) > 0 {
		t, n := tableOf(list)
		if t != nil {
			w.table(t, depth)
		} else {
			for _, e := range list[:n] {
				w.line(e, depth)
				w.entries(e.children, depth+1)
				w.more(e, depth+1)
			}
		}
		list = list[n:]
	}
}

// line writes one node: [type] path: name (facts) — "summary"  actions: {…}
func (w *printer) line(e *entry, depth int) {
	w.newLine(depth)
	w.kind(e.node.Type)
	w.out = appendPath(append(w.out, ' '), e.path())
	name := nameOf(e.props)
	if name >= 0 {
		w.write(": ")
		w.out = e.appendValue(w.out, e.props[name], false, appendName)
	}
	summary := slices.IndexFunc(e.hints, func(f slop.Field) bool { return f.Key == "summary" })
	w.facts(e, name, summary)
	if summary >= 0 {
		w.write(" — ")
		w.out = e.appendValue(w.out, e.hints[summary], true, appendJSON)
	}
	if e.actions != nil {
		w.write("  actions: ")
		w.out = w.legend.appendSet(w.out, e.actions)
	}
}

// kind writes a node's type. One that is not in lower case gets quotes, as
// the host's own lines start with the likes of "[System]".
func (w *printer) kind(name string) {
	if w.write("["); startsLower(name) && !opensMarker(name+"]") {
		w.out = appendWord(w.out, name)
	} else {
		w.write(Quote(name, maxWord))
	}
	w.write("]")
}

func appendName(out []byte, v slop.Value, room int) (_ []byte, whole bool) {
	if len(v) <= room && nameAlphabet.spells(v.Text()) {
		return append(out, v.Text()...), true
	}
	return appendJSON(out, v, room)
}

// facts writes an entry's facts in parentheses, but for one property and one hint.
func (w *printer) facts(e *entry, name, summary int) {
	separator := " ("
	list := func(fields slop.Fields, hint bool, skip int, dropped int32, source string) {
		for i, f := range fields {
			if i != skip {
				w.out = append(appendKey(append(w.out, separator...), f.Key, hint), '=')
				w.out, separator = e.appendValue(w.out, f, hint, appendJSON), ", "
			}
		}
		if dropped > 0 {
			w.out, separator = appendCut(append(w.out, separator...), strconv.Itoa(int(dropped))+" more", slop.Join(e.path(), source)), ", "
		}
	}
	list(e.props, false, name, e.dropped.props, propertiesField)
	list(e.hints, true, summary, e.dropped.hints, metaField)
	if separator == ", " {
		w.write(")")
	}
}

// more counts an entry's hidden children, and names the call that starts at the first of them.
func (w *printer) more(e *entry, depth int) {
	if hidden := e.hidden(); hidden > 0 {
		offset := 0
		if spanOf(e.node).start == 0 {
			offset = e.leading(0)
		}
		w.moreFrom(e, depth, hidden, offset)
	}
}

func (w *printer) moreFrom(e *entry, depth, hidden, offset int) {
	w.newLine(depth)
	w.out = appendInt(append(w.out, '('), hidden)
	w.out = appendCall(append(w.out, " more: "...), e.path(), offset)
	if e.node.Children.Len()-len(e.children) >= searchFrom {
		w.write(", or find=…")
	}
	w.write(")")
}

// page writes a node and its children from offset on. It never names a call that leads back to itself.
func (w *printer) page(e *entry, offset int) {
	w.line(e, 0)
	s := spanOf(e.node)
	first := max(offset, s.start)
	note := func(format string, args ...any) { w.out = fmt.Appendf(w.out, "\n  ("+format+")", args...) }
	switch {
	case offset >= s.total:
		if offset > 0 {
			note("nothing at offset %d: it has %s", offset, count(s.total, "child", "children"))
		}
		return
	case offset >= s.end:
		note("%d more of %d, which the app does not send; one of its actions may reach them", s.total-offset, s.total)
		return
	case offset < first:
		note("from offset %d of %d; the app does not send those before", first, s.total)
	case offset > 0:
		note("from offset %d of %d", first, s.total)
	}
	w.entries(e.children, 1)
	if hidden := s.total - first - len(e.children); hidden > 0 {
		w.moreFrom(e, 1, hidden, first+e.leading(first-s.start))
	}
}
