package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"openclaw-slop/slop"
)

// maxOrder is how many ids show a new order.
const maxOrder = 30

// Changes returns what turned before into app.Root, or "" if nothing that a
// view shows has changed or either tree is nil.
func Changes(app App, before *slop.Node, budget int) string {
	if before == nil || app.Root == nil || before == app.Root {
		return ""
	}
	var added []listed
	var others []slop.Change
	for _, c := range slop.Diff(before, app.Root) {
		switch {
		case c.Before == nil:
			parent := strings.TrimSuffix(c.Path, "/"+slop.Segment(c.After.ID))
			added = append(added, listed{c.After, c.Path, max(parent, "/")})
		case c.After == nil || c.Reordered || !looksSame(c.Before, c.After):
			others = append(others, c)
		}
	}
	rest := leftOut{}
	for _, item := range added {
		rest.add(item.parent)
	}
	for _, c := range others {
		rest.addChange(c)
	}
	room := min(budget, noLimit) - len(rest.line()) - maxWord // what is left out may lie deeper than the whole

	rest = leftOut{}
	w := changeWriter{limit: max(room/8/max(1, min(len(others), 8)), leastLimit), room: room / 3, signed: map[string]bool{}}
	own := room
	if len(added) > 0 {
		own /= 2
	}
	for _, c := range others {
		if rest.count > 0 || !w.change(c, own) {
			rest.addChange(c)
		}
	}
	if len(added) > 0 {
		const heading = "\nAdded:"
		scene := scene{listed: added}
		picture, ok := scene.draw(room - len(w.out) - len(heading))
		if ok {
			w.out = append(append(w.out, heading...), picture.text...)
		}
		for _, item := range added[picture.listed:] {
			rest.add(item.parent)
		}
	}
	text := string(w.out) + rest.line()
	if len(text) > budget+len("\n") {
		rest.path = "/"
		text = string(w.out) + rest.line()
	}
	return within(budget, strings.TrimPrefix(text, "\n"))
}

// looksSame reports whether a node differs only in what no view shows, such as its salience.
func looksSame(a, b *slop.Node) bool {
	x, y := factsOf(a, true), factsOf(b, true)
	return a.Type == b.Type && x.props.Equal(y.props) && x.hints.Equal(y.hints) && a.Actions.Equal(b.Actions) && !totalChanged(a, b)
}

// totalChanged reports a change in the number of children that no added or removed node may explain.
func totalChanged(a, b *slop.Node) bool {
	return a.Unsent() != b.Unsent() && spanOf(a).total != spanOf(b).total
}

// leftOut counts the changes that are not shown, and finds the subtree that holds them all.
type leftOut struct {
	count int
	path  string
}

func (l *leftOut) addChange(c slop.Change) {
	if c.After == nil {
		c.Path = max(strings.TrimSuffix(c.Path, "/"+slop.Segment(c.Before.ID)), "/")
	}
	l.add(c.Path)
}

func (l *leftOut) add(path string) {
	if l.count++; l.count == 1 {
		l.path = path
	}
	for l.path != "/" && path != l.path && !(strings.HasPrefix(path, l.path) && path[len(l.path)] == '/') {
		l.path = max(l.path[:strings.LastIndexByte(l.path, '/')], "/")
	}
}

func (l *leftOut) line() string {
	if l.count == 0 {
		return ""
	}
	return string(appendCall([]byte("\n("+count(l.count, "more change", "more changes")+": "), l.path, 0)) + ")"
}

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
		w.out = append(appendWord(append(appendWord(append(w.out, '['), c.Before.Type), "] → ["...), c.After.Type), ']')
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
		w.write("\n  lost actions: " + clip(string(lost[len(", "):]), max(w.room, maxWord)))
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
