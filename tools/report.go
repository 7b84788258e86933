package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
	"openclaw-slop/tools/view"
)

// A report is what one call did.
type report struct {
	outcomes []outcome
	steps    []call.Step // with those that did not run
	single   bool
	before   slop.State
}

func (r *runner) report(ctx context.Context, rep report) Result {
	tasks := r.awaitQuickTasks(ctx, rep.outcomes)
	after := r.client.State()
	var effects string
	result := r.fit(func() (result Result) {
		result, effects = r.write(rep, tasks, after)
		return result
	})
	r.noteShown(r.visit, after.Root, effects)
	return result
}

// write words the outcomes, then what changed. What changed gets the room that
// the outcomes leave, and at least a third.
func (r *runner) write(rep report, tasks map[*watch]string, after slop.State) (result Result, effects string) {
	result = Result{OK: !slices.ContainsFunc(rep.outcomes, func(o outcome) bool { return o.err != nil })}
	room := r.budget * 2 / 3
	switch first := &rep.outcomes[0]; {
	case rep.single && first.err == nil && first.step.Action == readContent:
		if content, ok := r.content(first); ok {
			return content, ""
		}
		fallthrough
	case rep.single:
		result.Text = r.describe(first, " in "+title(r.app), tasks[first.watch], room)
	default:
		result.Text = r.describeBatch(rep, tasks, room)
	}
	if slices.ContainsFunc(rep.outcomes, func(o outcome) bool { return o.label() != "refused" }) {
		effects = r.effects(rep.before, after, result.OK, r.budget-len(result.Text)-1)
	}
	result.Text = lines(result.Text, effects)
	return result, effects
}

func (r *runner) effects(before, after slop.State, ok bool, budget int) string {
	app := r.view(after)
	events := slices.DeleteFunc(slices.Clone(after.Events), func(e slop.Event) bool {
		return len(before.Events) > 0 && e.Number <= before.Events[len(before.Events)-1].Number
	})
	var tail string
	if len(events) > 0 {
		tail = view.Events(events, budget/4)
	}
	if err := r.client.Err(); err != nil {
		tail = lines(tail, "The app is down ("+reason(err)+"). Reconnecting.")
	} else if after.Behind {
		tail = lines(tail, "An update was lost, so more may have changed: connect_app shows the state.")
	}
	const heading = "Changes:"
	switch changes := view.Changes(app, before.Root, budget-len(tail)-len(heading)-2); {
	case changes != "":
		return lines(heading, changes, tail)
	case ok && tail == "":
		return "No change in its state so far."
	}
	return tail
}

// describe writes one step's outcome, its task and its data.
func (r *runner) describe(o *outcome, where, task string, budget int) string {
	text := lines(headline(o, where), task)
	if data := o.result.Data; hasData(o) {
		const label = "Data: "
		if shown := view.Data(data, budget); len(text)+len(label)+len(shown) < budget-len(label) {
			return lines(text, label+shown)
		}
		return lines(text, "Data:", r.firstPage(string(data), budget-len(text)-len(label)-2))
	}
	return text
}

func hasData(o *outcome) bool {
	data := o.result.Data
	return !slices.Contains([]slop.Value{"", slop.Null, "{}"}, data) && (o.watch == nil || len(data.Fields()) > 1)
}

func headline(o *outcome, where string) string {
	what := fmt.Sprintf("%s on %s%s", view.Text(o.step.Action, maxName), view.BriefPath(o.path()), where)
	var text string
	switch label := o.label(); {
	case o.refused:
		return fmt.Sprintf("Not sent: %s. %s", what, sentence(o.err.Error()))
	case label == "refused":
		return fmt.Sprintf("Not sent: %s. %s", what, sentence(reason(o.err)))
	case label == "unknown":
		cause := strings.TrimPrefix(reason(o.err), slop.ErrOutcomeUnknown.Error()+": ")
		return fmt.Sprintf("Outcome unknown: %s was sent, but %s. It may have run: check with connect_app before you try again.", what, cause)
	case label == "failed":
		return fmt.Sprintf("Failed: %s. The app said %s. Look again with connect_app before you repeat it.", what, view.Quote(o.err.Error(), 2000))
	case label == "accepted" && o.watch == nil:
		text = fmt.Sprintf("Accepted: %s. It goes on in the app, which named no task to watch. Do not send it again.", what)
	case label == "accepted":
		text = fmt.Sprintf("Accepted: %s.", what)
	default:
		text = fmt.Sprintf("Done: %s.", what)
	}
	if nulls := o.target.Nulls; len(nulls) > 0 {
		text += " Left out, because the app takes no null there: " + view.Text(strings.Join(nulls, ", "), maxPath) + "."
	}
	if left := o.target.LeftOut; len(left) > 0 {
		text += " Left out, though marked as required: " + view.Text(strings.Join(left, ", "), maxPath) + "."
	}
	return text
}

func (r *runner) describeBatch(rep report, tasks map[*watch]string, budget int) string {
	done := 0
	for _, o := range rep.outcomes {
		if o.err == nil {
			done++
		}
	}
	head := fmt.Sprintf("%d of %d steps succeeded in %s.", done, len(rep.steps), title(r.app))
	if ran := len(rep.outcomes); ran < len(rep.steps) {
		head += " Did not run: " + stepRange(ran, len(rep.steps)) + "."
	}
	var items, failures []string
	for i := 0; i < len(rep.outcomes); i++ {
		o, first := &rep.outcomes[i], i
		if isPlain(o) {
			for i+1 < len(rep.outcomes) && isPlain(&rep.outcomes[i+1]) {
				i++
			}
		}
		if i-first >= 3 {
			items = append(items, fmt.Sprintf("%d-%d. Done.", first+1, i+1))
			continue
		}
		i = first
		item := lines(fmt.Sprintf("%d. %s", i+1, headline(o, "")), tasks[o.watch])
		if o.step.Action == readContent && o.result.Data.Fields().Get("encoding") == `"base64"` {
			item += " Its content is binary: app_action shows it."
		} else if hasData(o) {
			item += " Data: " + view.Data(o.result.Data, maxOverflow)
		}
		if items = append(items, item); o.err != nil {
			failures = append(failures, item)
		}
	}
	if text, left := fitting(items, budget-len(head)); left == 0 {
		return lines(head, text)
	}
	first, _ := fitting(failures, budget/3) // these must not hide on a later page
	return lines(head, first, "Every step:", r.firstPage(lines(items...), budget-len(head)-len(first)-20))
}

// isPlain reports whether there is nothing to say of a step but that it was done.
func isPlain(o *outcome) bool {
	return o.label() == "ok" && !hasData(o) && len(o.target.LeftOut)+len(o.target.Nulls) == 0
}

func stepRange(from, to int) string {
	if to-from == 1 {
		return fmt.Sprintf("step %d", to)
	}
	return fmt.Sprintf("steps %d-%d", from+1, to)
}
