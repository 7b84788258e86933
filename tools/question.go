package tools

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
	"openclaw-slop/tools/view"
)

const (
	// maxQuestion is the host's limit on a description, in code points.
	maxQuestion = 512
	// minShownValue is the least of a long parameter that is worth showing.
	minShownValue = 24
	maxLabel      = 40
	uncut         = 1 << 30
)

// A Question asks the owner to approve a call's dangerous steps.
type Question struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	// Woken is set in a woken turn, for which the host's own hook cannot ask.
	Woken bool       `json:"woken,omitzero"`
	Route slop.Value `json:"route,omitzero"`
}

// ask words the question, or refuses the call: nobody should approve a target
// that they were not shown.
func ask(app *discovery.App, turn Turn, targets []call.Target, others int) (*Question, error) {
	q := &Question{Title: "Allow a dangerous action?", Woken: turn.woken, Route: turn.Route}
	if len(targets) > 1 {
		q.Title = fmt.Sprintf("Allow %d dangerous actions?", len(targets))
	}
	head := "In " + code(title(app))
	if app.Tab {
		head = "In the browser tab " + code(title(app))
	}
	if !turn.Owner && turn.Sender != "" {
		head += ", for " + code(view.Text(turn.Sender, maxName))
	}
	if others > 0 {
		head += fmt.Sprintf(", among %d steps", len(targets)+others)
	}
	fits := func(targets []call.Target, labels bool, valueLimit int) bool {
		q.Description = head + ":" + describeSteps(targets, labels, valueLimit)
		return utf8.RuneCountInString(q.Description) <= maxQuestion
	}
	if fits(targets, true, uncut) || fits(targets, false, uncut) {
		return q, nil
	}
	if len(targets) > 1 {
		n := 1
		for fits(targets[:n+1], false, uncut) {
			n++
		}
		return nil, fmt.Errorf("nothing was sent: the owner's approval cannot show %d dangerous steps at once. Send a batch with at most %d of them", len(targets), n)
	}
	for limit := maxQuestion; limit >= minShownValue; limit = limit * 7 / 8 {
		if fits(targets, false, limit) {
			return q, nil
		}
	}
	return nil, fmt.Errorf("nothing was sent: the path and parameters do not fit the %d characters of the owner's approval. Send fewer parameters, or ask the user to do it in the app", maxQuestion)
}

// describeSteps writes a line for each run of steps that differ only in their target.
func describeSteps(targets []call.Target, labels bool, valueLimit int) string {
	var out strings.Builder
	for len(targets) > 0 {
		first := targets[0]
		n := slices.IndexFunc(targets, func(t call.Target) bool { return t.Action.Name != first.Action.Name || t.Value != first.Value })
		if n < 0 {
			n = len(targets)
		}
		paths := make([]string, n)
		for i, t := range targets[:n] {
			paths[i] = code(view.Path(t.At.Path))
			if label := labelOf(t.At.Node); labels && label != "" {
				paths[i] += " (" + code(view.Text(label, maxLabel)) + ")"
			}
		}
		fmt.Fprintf(&out, "\n%s on %s%s", code(view.Text(first.Action.Name, uncut)), strings.Join(paths, ", "), describeParams(first.Value, valueLimit))
		targets = targets[n:]
	}
	return out.String()
}

// labelOf returns what a person would know a node by.
func labelOf(n *slop.Node) string {
	for _, key := range []string{"title", "label", "name", "subject", "text"} {
		if label := n.Props.Get(key).Text(); label != "" {
			return label
		}
	}
	return ""
}

func describeParams(params slop.Value, limit int) string {
	var parts []string
	for _, field := range params.Fields() {
		whole, shown := view.Data(field.Value, uncut), view.Data(field.Value, limit)
		part := code(view.Text(field.Key, uncut) + "=" + shown)
		if shown != whole {
			part += fmt.Sprintf(" (%d more characters NOT SHOWN)", utf8.RuneCountInString(whole)-utf8.RuneCountInString(shown)+1)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return ""
	}
	return " with " + strings.Join(parts, ", ")
}

// shellSigns undoes the escapes that guard a view's tables and tags where a
// person needs to read a command, and no tag can come of it.
var shellSigns = strings.NewReplacer(`\\`, `\\`, `\u007c`, "|", `\u003c `, "< ")

// code sets inert text in a code span, since chat apps render Markdown and HTML
// in an approval. It escapes what the host would, so that the length holds.
func code(text string) string {
	var out strings.Builder
	for _, c := range shellSigns.Replace(text) {
		if c == '`' || !unicode.IsPrint(c) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return "`" + out.String() + "`"
}
