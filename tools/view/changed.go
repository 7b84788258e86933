package view

import (
	"fmt"
	"unicode/utf8"

	"openclaw-slop/slop"
)

// maxOrder is how many ids show a new order.
const maxOrder = 30

// A changeWriter writes the nodes that were changed or removed.
type changeWriter struct {
	printer
	limit  int             // of one value
	room   int             // for one node's values, or its new signatures
	signed map[string]bool // the signatures written so far
}

// change writes one change, unless that would take the text past end.
func (w *changeWriter) change(c slop.Change, end int) bool {
	start := len(w.out)
	if c.After == nil {
		w.removed(c)
	} else {
		if !looksSame(c.Before, c.After) {
			w.changed(c)
		}
		if c.Reordered {
			w.reordered(c)
		}
	}
	if len(w.out) > end {
		w.out = w.out[:start]
		return false
	}
	return true
}

func (w *changeWriter) removed(c slop.Change) {
	w.out = appendPath(append(w.out, "\nRemoved "...), c.Path)
	if i := nameOf(c.Before.Props); i >= 0 {
		w.write(": " + Data(c.Before.Props[i].Value, maxWord))
	}
	if below := c.Before.Size() - 1; below > 0 {
		w.write(" (and " + count(below, "node", "nodes") + " under it)")
	}
}

func (w *changeWriter) reordered(c slop.Change) {
	w.out = appendPath(append(w.out, "\nReordered "...), c.Path)
	separator, shown := ": ", 0
	for child := range c.After.Children.All() {
		if shown == maxOrder {
			w.out = fmt.Appendf(w.out, " (%d more: ", c.After.Children.Len()-shown)
			w.out = append(appendCall(w.out, c.Path, spanOf(c.After).start+shown), ')')
			break
		}
		w.out = appendWord(append(w.out, separator...), slop.Segment(child.ID))
		separator, shown = ", ", shown+1
	}
}

func (w *changeWriter) changed(c slop.Change) {
	w.out = appendPath(append(w.out, "\nChanged "...), c.Path)
	start, separator, left := len(w.out), ": ", 0
	next := func() {
		w.write(separator)
		separator = ", "
	}
	if c.Before.Type != c.After.Type {
		next()
		w.kind(c.Before.Type)
		w.write(" → ")
		w.kind(c.After.Type)
	}
	was, now := factsOf(c.Before, false), factsOf(c.After, false)
	for _, hint := range []bool{false, true} {
		for _, d := range differences(was.fields(hint), now.fields(hint)) {
			if len(w.out)-start > w.room {
				left++
				continue
			}
			next()
			w.out = append(appendKey(w.out, d.key, hint), '=')
			w.values(d, sourceOf(c.After, c.Path, d.key, hint))
		}
	}
	if left > 0 {
		next()
		w.out = appendCut(w.out, fmt.Sprint(left, " more"), c.Path)
	}
	if totalChanged(c.Before, c.After) {
		next()
		w.out = fmt.Appendf(w.out, "%d → %d children", spanOf(c.Before).total, spanOf(c.After).total)
	}
	if len(w.out) == start && c.Before.Actions.Equal(c.After.Actions) {
		w.write(": its content") // all that is left is what the brief of a content reference omits
	}
	w.actions(c)
}

type difference struct {
	key      string
	was, now slop.Value
}

func differences(was, now slop.Fields) (list []difference) {
	old := make(map[string]slop.Value, len(was))
	for _, f := range was {
		old[f.Key] = f.Value
	}
	for _, f := range now {
		if old[f.Key] != f.Value {
			list = append(list, difference{f.Key, old[f.Key], f.Value})
		}
		delete(old, f.Key)
	}
	for _, f := range was {
		if old[f.Key] != "" {
			list = append(list, difference{f.Key, f.Value, ""})
		}
	}
	return list
}

// values writes "old → new". Long strings start shortly before their first difference.
func (w *changeWriter) values(d difference, source string) {
	was, now, lead := d.was, d.now, ""
	if was.Kind() == '"' && now.Kind() == '"' && max(len(was), len(now)) > w.limit {
		a, b := was.Text(), now.Text()
		if skip := sharedStart(a, b, w.limit/4); skip > 0 {
			was, now, lead = slop.ValueOf(a[skip:]), slop.ValueOf(b[skip:]), ellipsis
		}
	}
	spell := func(v slop.Value) (whole bool) {
		if v == "" {
			w.write("(unset)")
			return true
		}
		w.out, whole = appendJSON(append(w.out, lead...), v, w.limit)
		return whole
	}
	if !spell(was) {
		w.write(ellipsis)
	}
	if w.write(" → "); !spell(now) || lead != "" {
		w.out = appendValueCut(w.out, d.now, source)
	}
}

// sharedStart returns the length of the start that two texts share, less some context.
func sharedStart(a, b string, context int) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	for n = max(n-context, 0); n > 0 && !utf8.RuneStart(a[n]); {
		n--
	}
	return n
}

// actions writes those that a node lost, and those that it gained or that are now called otherwise.
func (w *changeWriter) actions(c slop.Change) {
	was, now := c.Before.Actions, c.After.Actions
	if was.Equal(now) {
		return
	}
	var lost []byte
	for _, a := range was.List() {
		if now.Get(a.Name) == nil {
			lost = appendWord(append(lost, ", "...), a.Name)
		}
	}
	if len(lost) > 0 {
		w.write("\n  lost actions: " + clip(string(lost[len(", "):]), w.room))
	}
	var gained []*slop.Action
	for _, a := range now.List() {
		if old := was.Get(a.Name); old == nil || slop.ValueOf(old) != slop.ValueOf(a) {
			gained = append(gained, a)
		}
	}
	set := newActionSet(gained, slop.Join(c.Path, actionsField), w.room)
	for _, o := range set.offers {
		verb := "gained"
		if was.Get(o.name) != nil {
			verb = "changed"
		}
		if w.write("\n  " + verb + " action: "); w.signed[o.signature] {
			w.out = appendWord(w.out, o.name)
		} else {
			w.write(o.signature)
			w.signed[o.signature] = true
		}
	}
	if left := len(gained) - len(set.offers); left > 0 {
		w.out = appendCut(append(w.out, "\n  "...), count(left, "more action", "more actions"), slop.Join(c.Path, actionsField))
	}
}
