package tools

import (
	"slices"
	"strings"

	"openclaw-slop/slop"
)

// noteShown cancels the wakes for what a result has just shown: a task that has
// ended, or waits for an answer.
func (r *request) noteShown(v *visit, root *slop.Node, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	shown := func(app, task, path string) (slop.TaskState, bool) {
		if app != v.app.ID || path == "" {
			return slop.TaskState{}, false
		}
		at, missing := slop.Root(root).Lookup(path)
		state := slop.TaskState{Path: path, Node: at.Node}
		return state, missing == "" && (state.Ended() || state.Prop("status") == "waiting") && showsStatus(text, task, state.Prop("status"))
	}
	r.chat.wakes = slices.DeleteFunc(r.chat.wakes, func(p *pendingWake) bool {
		state, ok := shown(p.App, p.Task, p.Path)
		cancel := ok && !p.Offered && p.Status == state.Prop("status") && p.Turn.Sender == r.turn.Sender
		if cancel {
			r.saveSoon()
		}
		return cancel
	})
	for _, w := range slices.Clone(r.chat.watches) {
		if state, ok := shown(w.App, w.Task, w.Path); ok && state.Ended() && w.Turn.Sender == r.turn.Sender {
			r.unwatch(r.chat, w)
		}
	}
}

// showsStatus reports whether one line of a text holds both the task's id and its status.
func showsStatus(text, task, status string) bool {
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \n|/:,.=\"()", c) && !strings.ContainsRune(task, c) })
		if slices.Contains(words, task) && strings.Contains(line, status) {
			return true
		}
	}
	return false
}
