package view

import (
	"slices"

	"openclaw-slop/slop"
)

// An entry is a node that a view shows.
type entry struct {
	node *slop.Node
	facts
	actions  *actionSet
	children []*entry // those shown

	parent   string // the parent's path; "" for the node that the view is of
	joined   string // see path
	position int    // among the children that the parent holds
	limit    int    // of one value
	dropped  struct{ props, hints int32 }
}

func (e *entry) path() string {
	if e.joined == "" {
		e.joined = slop.Join(e.parent, e.node.ID)
	}
	return e.joined
}

// cutCost is about the size of a cut's mark, less its path. A value is not cut to save less.
const cutCost = 48

// room returns how many bytes a value may take.
func (e *entry) room(v slop.Value) int {
	if len(v) <= e.limit+cutCost {
		return e.limit + cutCost
	}
	return e.limit
}

// weigh estimates the bytes of the entry's values and keys, and drops the
// facts that would take them past room. Hints go last: they say why the node matters.
func (e *entry) weigh(room int) (values, keys int) {
	keep := func(fields slop.Fields) (slop.Fields, int32) {
		for i, f := range fields {
			value, key := len(f.Value)+1, min(len(f.Key), maxWord)+len(", ")
			if value > e.limit+cutCost {
				value = e.limit + cutCost + len(e.path()) + key
			}
			if values+keys+value+key > room {
				values += cutCost + len(e.path())
				return fields[:i], int32(len(fields) - i)
			}
			values, keys = values+value, keys+key
		}
		return fields, 0
	}
	e.hints, e.dropped.hints = keep(e.hints)
	e.props, e.dropped.props = keep(e.props)
	return values, keys
}

// fairLimit returns the highest limit of one value at which all the entry's facts fit in room.
func (e *entry) fairLimit(room int) int {
	var sizes []int
	for _, f := range slices.Concat(e.props, e.hints) {
		sizes = append(sizes, len(f.Value))
		room -= min(len(f.Key), maxWord) + len("=, ")
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share - cutCost - len(e.path()) - maxWord
		}
		room -= size
	}
	return room + slices.Max(append(sizes, 0))
}

// appendValue appends one of the entry's values, or its start and the call that shows the rest.
func (e *entry) appendValue(out []byte, f slop.Field, hint bool, spell speller) []byte {
	out, whole := spell(out, f.Value, e.room(f.Value))
	if whole {
		return out
	}
	return appendValueCut(out, f.Value, sourceOf(e.node, e.path(), f.Key, hint))
}

func appendValueCut(out []byte, v slop.Value, path string) []byte {
	size := len(v)
	if v.Kind() == '"' {
		size -= len(`""`)
	}
	return appendCut(out, count(size, "byte", "bytes")+" in all", path)
}

// A speller is appendJSON or appendCell.
type speller func(out []byte, v slop.Value, room int) (_ []byte, whole bool)

// hidden returns how many of the node's children are not shown.
func (e *entry) hidden() int { return spanOf(e.node).total - len(e.children) }

// leading returns how many of the children shown follow each other from position from.
func (e *entry) leading(from int) (n int) {
	for n < len(e.children) && e.children[n].position == from+n {
		n++
	}
	return n
}
