package view

import (
	"slices"
	"strings"

	"openclaw-slop/slop"
)

const (
	// liftFrom is the number of rows from which a value that all have moves into the header.
	liftFrom = 4

	// moreColumn counts the children of a row that shows none. Its space keeps it apart from any hint.
	moreColumn = "more children"
)

func (w *printer) table(t *table, depth int) {
	w.header(t, depth, idPattern(t.rows[0].parent))
	for _, row := range t.rows {
		w.row(t, row, depth)
		if len(row.children) == 0 {
			continue
		}
		if !t.nested.headed {
			w.header(t.nested, depth+1, "<parent row>/<id>")
		}
		for _, child := range row.children {
			w.row(t.nested, child, depth+1)
		}
		w.more(row, depth+1)
	}
}

// idPattern returns the path of any child of parent.
func idPattern(parent string) string {
	if parent == "/" {
		parent = ""
	}
	path := string(appendPath(nil, parent+"/"))
	if last := len(path) - 1; path[last] == '"' {
		return path[:last] + `<id>"`
	}
	return path + "<id>"
}

// header writes what the rows have in common, and then the names of the columns.
func (w *printer) header(t *table, depth int, pattern string) {
	t.headed = true
	w.newLine(depth)
	w.kind(t.rows[0].node.Type)
	w.write(" " + pattern)
	w.commonFacts(t)
	w.commonActions(t)
	t.counted = slices.ContainsFunc(t.rows, func(e *entry) bool { return len(e.children) == 0 && e.hidden() > 0 })
	if t.counted {
		w.write("  (" + moreColumn + ": connect_app path=<row>)")
	}

	w.newLine(depth)
	w.write("id")
	for i := range t.props {
		t.props[i].ending = t.commonEnding(i)
	}
	w.columnNames(t.props, false)
	w.columnNames(t.hints, true)
	if t.counted {
		w.write("|" + moreColumn)
	}
	if t.lettered {
		w.write("|actions")
	}
}

func (w *printer) commonFacts(t *table) {
	if len(t.rows) < liftFrom {
		return
	}
	separator := " (all: "
	lift := func(c columns, hint bool) {
		for i := range c {
			if len(c[i].first) > t.rows[0].limit ||
				slices.ContainsFunc(t.rows, func(e *entry) bool { return c.valueIn(e.fields(hint), i) != c[i].first }) {
				continue
			}
			w.out = append(appendKey(append(w.out, separator...), c[i].key, hint), '=')
			w.out, _ = appendJSON(w.out, c[i].first, noLimit)
			c[i].lifted, separator = true, ", "
		}
	}
	lift(t.props, false)
	lift(t.hints, true)
	if separator == ", " {
		w.write(")")
	}
}

func (f *facts) fields(hint bool) slop.Fields {
	if hint {
		return f.hints
	}
	return f.props
}

func (w *printer) commonActions(t *table) {
	first := t.rows[0].actions
	t.lettered = slices.ContainsFunc(t.rows, func(e *entry) bool { return e.actions != first })
	if !t.lettered && first != nil {
		w.out = w.legend.appendSet(append(w.out, "  actions: "...), first)
	}
}

// timeEndings are the ends of a timestamp that say nothing, yet cost a third of its tokens.
var timeEndings = []string{":00:00.000Z", ":00:00Z", ":00.000Z", ":00Z", ".000Z"}

// commonEnding returns the longest of timeEndings that all values in a column have, if they are timestamps.
func (t *table) commonEnding(i int) string {
	const hour = len(`"2006-01-02T15`)
	for _, ending := range timeEndings {
		lacks := func(e *entry) bool {
			v := t.props.valueIn(e.props, i)
			start, ok := strings.CutSuffix(string(v), ending+`"`)
			return v != "" && (!ok || len(start) < hour || len(start) > hour+len(":04:05") || start[hour-3] != 'T' || strings.Trim(start[1:], "0123456789-T:") != "")
		}
		if len(t.rows) >= liftFrom && !slices.ContainsFunc(t.rows, lacks) {
			return ending
		}
	}
	return ""
}

func (w *printer) columnNames(c columns, hint bool) {
	for _, col := range c {
		if col.lifted {
			continue
		}
		if w.write("|"); !hint && (col.key == "id" || col.key == "actions") {
			w.write(propertiesField + ".")
		}
		if w.out = appendKey(w.out, col.key, hint); col.ending != "" {
			w.write(`+"` + col.ending + `"`)
		}
	}
}

func (w *printer) row(t *table, e *entry, depth int) {
	w.newLine(depth)
	if id := slop.Segment(e.node.ID); id == "id" || !startsLower(id) && strings.Contains(id, ":") {
		w.write(Quote(id, maxPath)) // or the row would read as a header, or as the host's "System:"
	} else {
		w.out = appendPath(w.out, id)
	}
	w.cells(t.props, e, false)
	w.cells(t.hints, e, true)
	if t.counted {
		if w.write("|"); len(e.children) == 0 && e.hidden() > 0 {
			w.out = appendInt(w.out, e.hidden())
		}
	}
	if t.lettered {
		if w.write("|"); e.actions != nil {
			e.actions.inColumn = true
			w.write(w.legend.letter(e.actions))
		}
	}
}

func (w *printer) cells(c columns, e *entry, hint bool) {
	out, fields := w.out, e.fields(hint)
	for i := range c {
		if !c[i].lifted {
			out = append(out, '|')
			switch v := c.valueIn(fields, i); {
			case v == "":
			case c[i].ending != "":
				out = append(out, v[1:len(v)-1-len(c[i].ending)]...)
			default:
				out = e.appendValue(out, slop.Field{Key: c[i].key, Value: v}, hint, appendCell)
			}
		}
	}
	w.out = out
}
