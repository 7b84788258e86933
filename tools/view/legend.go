package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"openclaw-slop/slop"
)

// A legend holds the actions of the nodes in one view, to give each signature once.
//
// A set of actions gets a letter where a table's rows differ in theirs, or
// where one of its names has several signatures. Letters name sets and never
// single actions, so an action is only ever spelled by its true name.
type legend struct {
	room int // for the signatures of one set

	byPointer  map[*slop.Actions]*actionSet
	byMeaning  map[string]*actionSet
	signatures map[offer][]*actionSet // of the sets in use
	variants   map[string]int         // how many signatures each name has
	lettered   []*actionSet
}

// An offer is one action as it is shown.
type offer struct{ name, signature string }

type actionSet struct {
	offers   []offer
	names    string // as in "{add, export}"
	used     bool
	letter   string
	inColumn bool // some row gives only the letter, so the legend must spell it out
}

func newLegend(room int) *legend {
	return &legend{
		room: room, byPointer: map[*slop.Actions]*actionSet{}, byMeaning: map[string]*actionSet{},
		signatures: map[offer][]*actionSet{}, variants: map[string]int{},
	}
}

// setOf returns the set that an entry's node offers, or nil.
func (l *legend) setOf(e *entry) *actionSet {
	actions := e.node.Actions
	if actions.List() == nil {
		return nil
	}
	set := l.byPointer[actions]
	if set == nil {
		if set = l.byMeaning[actions.Key()]; set == nil {
			set = newActionSet(actions.List(), slop.Join(e.path(), actionsField), l.room)
			l.byMeaning[actions.Key()] = set
		}
		l.byPointer[actions] = set
	}
	return set
}

// minSignature keeps an ordinary signature whole in the smallest of views.
const minSignature = 200

func newActionSet(actions []*slop.Action, path string, room int) *actionSet {
	set, names, limit := &actionSet{}, []byte("{"), max(room/2, minSignature)
	for i, a := range actions {
		if i > 0 {
			names = append(names, ", "...)
		}
		text, whole := signature(a, limit)
		if !whole {
			text = string(appendCut([]byte(text+" "), count(len(slop.ValueOf(a)), "byte", "bytes")+" in all", path))
		}
		if room -= len(text); room < 0 {
			names = appendCut(names, strconv.Itoa(len(actions)-i)+" more", path)
			break
		}
		set.offers = append(set.offers, offer{a.Name, text})
		names = appendWord(names, a.Name)
	}
	set.names = string(names) + "}"
	return set
}

// cost estimates what using a set adds to the view.
func (l *legend) cost(set *actionSet) int {
	if set == nil || set.used {
		return 0
	}
	bytes := len(set.names) + len("\n  AA=")
	for _, o := range set.offers {
		if l.signatures[o] == nil {
			bytes += len(o.signature) + len("\n  in AA: ")
		}
	}
	return bytes
}

func (l *legend) use(set *actionSet) {
	if set == nil || set.used {
		return
	}
	set.used = true
	for _, o := range set.offers {
		if l.signatures[o] == nil {
			l.variants[o.name]++
		}
		l.signatures[o] = append(l.signatures[o], set)
	}
}

// letter returns a set's letter: A to Z, then AA and so on, in the order of first use.
func (l *legend) letter(set *actionSet) string {
	if set.letter == "" {
		l.lettered = append(l.lettered, set)
		for n := len(l.lettered); n > 0; n = (n - 1) / 26 {
			set.letter = string(rune('A'+(n-1)%26)) + set.letter
		}
	}
	return set.letter
}

// appendSet appends a set's names, after its letter if one of them has several signatures.
func (l *legend) appendSet(out []byte, set *actionSet) []byte {
	if slices.ContainsFunc(set.offers, func(o offer) bool { return l.variants[o.name] > 1 }) {
		out = append(append(out, l.letter(set)...), '=')
	}
	return append(out, set.names...)
}

// appendTo appends the legend. The nodes must have been written, as that gives out the letters.
func (l *legend) appendTo(out []byte) []byte {
	if len(l.signatures) == 0 && len(l.lettered) == 0 {
		return out
	}
	for _, sets := range l.signatures {
		slices.SortFunc(sets, byLetter)
	}
	out = append(out, "\nActions:"...)
	for _, o := range slices.SortedFunc(maps.Keys(l.signatures), l.compare) {
		out = append(out, "\n  "...)
		if l.variants[o.name] > 1 {
			separator := "in "
			for _, set := range l.signatures[o] {
				out, separator = append(append(out, separator...), set.letter...), ", "
			}
			out = append(out, ": "...)
		}
		out = append(out, o.signature...)
	}
	for _, set := range l.lettered {
		if set.inColumn {
			out = append(out, "\n  "+set.letter+"="+set.names...)
		}
	}
	return out
}

func (l *legend) compare(a, b offer) int {
	if a.name != b.name {
		return strings.Compare(a.name, b.name)
	}
	return byLetter(l.signatures[a][0], l.signatures[b][0])
}

func byLetter(a, b *actionSet) int {
	return cmp.Or(len(a.letter)-len(b.letter), strings.Compare(a.letter, b.letter))
}
