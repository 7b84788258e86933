package view

import (
	"slices"

	"openclaw-slop/slop"
)

const (
	maxColumns = 40

	// Rows may have rows beneath them if they are at least manyRows, or have at
	// most fewChildren each on average. A few large groups read better under a line each.
	manyRows    = 8
	fewChildren = 3
)

// A table is nodes of one type that have mostly the same facts.
type table struct {
	rows         []*entry
	props, hints columns
	cells        int    // that hold a value
	nested       *table // all the children shown, of all the rows

	// Set when the header is written.
	headed   bool
	lettered bool // the rows differ in their actions
	counted  bool // some row shows none of the children that it has
}

type column struct {
	key    string
	first  slop.Value
	ending string // that every value has, and so follows the column's name instead
	lifted bool   // into the header, as every row has the first value
}

type columns []column

// index finds a key, which is likely to be at guess.
func (c columns) index(key string, guess int) int {
	if guess < len(c) && c[guess].key == key {
		return guess
	}
	return slices.IndexFunc(c, func(col column) bool { return col.key == key })
}

func (c columns) lacking(fields slop.Fields) (n int) {
	for i, f := range fields {
		if c.index(f.Key, i) < 0 {
			n++
		}
	}
	return n
}

func (c columns) with(fields slop.Fields) columns {
	for i, f := range fields {
		if c.index(f.Key, i) < 0 {
			c = append(c, column{key: f.Key, first: f.Value})
		}
	}
	return c
}

// valueIn returns a row's value for the column at i.
func (c columns) valueIn(fields slop.Fields, i int) slop.Value {
	if i < len(fields) && fields[i].Key == c[i].key {
		return fields[i].Value
	}
	return fields.Get(c[i].key)
}

// add makes e a row, unless it is unlike the others or would leave the table mostly empty.
func (t *table) add(e *entry) bool {
	own := len(e.props) + len(e.hints)
	if e.parent == "" || own > maxColumns || e.dropped.props+e.dropped.hints > 0 ||
		len(t.rows) > 0 && e.node.Type != t.rows[0].node.Type {
		return false
	}
	if props, hints := t.props.lacking(e.props), t.hints.lacking(e.hints); props+hints > 0 {
		width, average := len(t.props)+len(t.hints)+props+hints, (t.cells+own)/(len(t.rows)+1)
		if len(t.props) > 0 && 2*props > len(e.props) || width > min(maxColumns, 2*average+4) {
			return false
		}
		t.props, t.hints = t.props.with(e.props), t.hints.with(e.hints)
	}
	t.rows, t.cells = append(t.rows, e), t.cells+own
	return true
}

// tableOf takes the first n entries of a list: as a table, or with nil for a line each.
func tableOf(list []*entry) (_ *table, n int) {
	if len(list) < 2 || list[0].node.Type != list[1].node.Type {
		return nil, 1
	}
	t, below := &table{rows: list[:0]}, 0 // adding a row rewrites the list's own element
	for n < len(list) && list[n].parent == list[0].parent && !hasGrandchildren(list[n]) && t.add(list[n]) {
		below += len(list[n].children)
		n++
	}
	switch {
	case n < 2:
		return nil, 1
	case below == 0:
		return t, n
	case n < manyRows && below > fewChildren*n:
		return nil, n
	}
	t.nested = &table{rows: make([]*entry, 0, below)}
	for _, row := range t.rows {
		for _, child := range row.children {
			if !t.nested.add(child) {
				return nil, n
			}
		}
	}
	return t, n
}

func hasGrandchildren(e *entry) bool {
	return slices.ContainsFunc(e.children, func(child *entry) bool { return len(child.children) > 0 })
}
