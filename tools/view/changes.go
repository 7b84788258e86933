package view

import (
	"cmp"
	"strings"

	"openclaw-slop/slop"
)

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
			added = append(added, listed{c.After, c.Path, parentOf(c.Path, c.After)})
		case c.After == nil || c.Reordered || !looksSame(c.Before, c.After):
			others = append(others, c)
		}
	}
	for room := min(budget, noLimit); ; {
		text, rest := writeChanges(others, added, max(room, 0))
		text = strings.TrimPrefix(text+rest.line(), "\n")
		if len(text) <= budget || room <= 0 {
			return within(budget, text)
		}
		room = min(room-len(rest.line()), room-room/8-1)
	}
}

func writeChanges(others []slop.Change, added []listed, room int) (text string, rest leftOut) {
	w := changeWriter{limit: max(room/8/min(len(others)+1, 8), leastLimit), room: max(room/3, maxWord), signed: map[string]bool{}}
	end := room
	if len(added) > 0 {
		end -= min(room/2, room/8*len(added))
	}
	for _, c := range others {
		if rest.count > 0 || !w.change(c, end) {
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
	return string(w.out), rest
}

func parentOf(path string, n *slop.Node) string {
	return cmp.Or(strings.TrimSuffix(path, "/"+slop.Segment(n.ID)), "/")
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
		c.Path = parentOf(c.Path, c.Before)
	}
	l.add(c.Path)
}

func (l *leftOut) add(path string) {
	if l.count++; l.count == 1 {
		l.path = path
	}
	for l.path != "/" && !strings.HasPrefix(path+"/", l.path+"/") {
		l.path = cmp.Or(l.path[:strings.LastIndexByte(l.path, '/')], "/")
	}
}

func (l *leftOut) line() string {
	if l.count == 0 {
		return ""
	}
	return string(appendCall([]byte("\n("+count(l.count, "more change", "more changes")+": "), l.path, 0)) + ")"
}
