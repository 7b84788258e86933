package view

import (
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
)

// An App is what there is to show of one app.
type App struct {
	ID, Name string
	Root     *slop.Node // nil if it has sent no state yet
	Events   []slop.Event
	Notice   string // one line, already inert, shown under the heading
}

const (
	maxEvents    = 5
	maxEventData = 400

	noState = "\n(no state yet)"
	noRoom  = "\n(too large to show)"
)

func (a App) heading() string {
	out := nameAlphabet.append([]byte("### "), a.Name, maxWord)
	if a.Name == "" {
		out = appendWord([]byte("### "), a.ID)
	}
	out = append(appendPath(append(out, " ("...), a.ID), ')')
	if a.Notice != "" {
		out = append(append(out, '\n'), a.Notice...)
	}
	return string(out)
}

// Tree returns the app's heading and the subtree at a place. The node's own
// values show whole where the budget allows. Its children start at offset,
// which counts all that the app has, not only those in a window.
func Tree(app App, at slop.Place, offset, budget int) string {
	if offset = max(offset, 0); offset > 0 || at.Path != "/" {
		app.Events = nil
	}
	text, _ := app.show(&scene{top: at, paged: true, offset: offset}, budget, noRoom)
	return text
}

// show returns the heading, the scene and the last events; or, if the scene
// cannot fit, the heading and an excuse. Partial says that more room would show more.
func (a App) show(s *scene, budget int, excuse string) (text string, partial bool) {
	heading := a.heading()
	if s.top.Node == nil {
		return within(budget, heading+noState, heading), len(heading+noState) > budget
	}
	events := Events(a.Events, (budget-len(heading))/6)
	if events != "" {
		events = "\n" + events
	}
	picture, ok := s.draw(budget - len(heading) - len(events))
	if !ok {
		return within(budget, heading+excuse, heading), true
	}
	var out strings.Builder // one copy of a long text, where + would make two
	out.Grow(len(heading) + len(picture.text) + len(events))
	out.WriteString(heading)
	out.Write(picture.text)
	out.WriteString(events)
	return out.String(), picture.partial
}

// Events returns the last few events that fit, oldest first, or "".
func Events(events []slop.Event, budget int) string {
	var lines []string
	heading := func(shown int) string {
		if shown == len(events) {
			return "Events:"
		}
		return fmt.Sprintf("Events (the last %d of %d):", shown, len(events))
	}
	size := 0
	for _, event := range slices.Backward(events[max(0, len(events)-maxEvents):]) {
		line := string(appendWord(fmt.Appendf(nil, "\n  #%d ", event.Number), event.Name))
		room := budget - size - len(heading(len(lines)+1)) - len(line)
		if event.Data != "" && event.Data != slop.Null {
			line += " " + Data(event.Data, max(min(room-len(" "), maxEventData), leastLimit))
		}
		if size+len(line)+len(heading(len(lines)+1)) > budget {
			break
		}
		lines, size = append(lines, line), size+len(line)
	}
	if len(lines) == 0 {
		return ""
	}
	slices.Reverse(lines)
	return heading(len(lines)) + strings.Join(lines, "")
}
