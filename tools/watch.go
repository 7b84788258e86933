package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
)

// quickTask is how long an action's own result waits for its task to end.
const quickTask = 2 * time.Second

// A watch follows one task for one chat, and wakes the chat with its news.
// Service.mu guards the saved part; the rest is for one goroutine at a time:
// first the call that began the task, then the watch's own.
type watch struct {
	savedWatch

	life context.Context
	stop context.CancelFunc
	link *discovery.Link // keeps the app connected

	client     *slop.Client
	task       *slop.Task     // nil while the app is down
	last       slop.TaskState // guarded like the saved part
	milestones milestones
}

// told is what a chat knows of a task.
type told struct {
	Status    string `json:"status,omitzero"`
	Question  string `json:"question,omitzero"`
	Decision  string `json:"decision,omitzero"`
	Milestone string `json:"milestone,omitzero"`
}

// maxTold bounds each saved text. Two that agree so far count as the same.
const maxTold = 4000

func toldOf(state slop.TaskState) told {
	text := func(key string) string { return clip(state.Prop(key), maxTold) }
	return told{text("status"), text("question"), text("decision"), cmp.Or(text("milestone"), text("message"))}
}

// urgent reports whether a state always wakes a chat that was told t.
func (t told) urgent(state slop.TaskState) bool {
	now := toldOf(state)
	return state.Ended() ||
		now.Status == "waiting" && (t.Status != "waiting" || now.Question != t.Question) ||
		now.Decision != "" && now.Decision != t.Decision
}

// adopt begins to watch a task that an action has just named. It is saved
// at once, so that a crash before the result still ends in a wake.
func (r *request) adopt(v *visit, action string, task *slop.Task) *watch {
	r.mu.Lock()
	defer r.mu.Unlock()
	saved := savedWatch{App: v.app.ID, AppName: v.app.Name, Task: task.ID, Action: action, Turn: r.turn.origin()}
	if i := slices.IndexFunc(r.chat.watches, func(w *watch) bool { return w.App == saved.App && w.Task == saved.Task }); i >= 0 {
		saved.Told = r.chat.watches[i].Told // the action goes on with a task, as an answer does
		r.unwatch(r.chat, r.chat.watches[i])
	}
	w := r.addWatch(r.chat, saved)
	w.client, w.task = v.client, task
	r.saveSoon()
	return w
}

func (s *Service) addWatch(c *chat, saved savedWatch) *watch {
	w := &watch{savedWatch: saved, link: s.registry.Open(saved.App, c.key)}
	w.life, w.stop = context.WithCancel(s.life)
	c.watches = append(c.watches, w)
	return w
}

func (s *Service) unwatch(c *chat, w *watch) {
	w.stop()
	c.watches = slices.DeleteFunc(c.watches, func(other *watch) bool { return other == w })
	s.saveSoon()
}

// awaitQuickTasks gives the call's tasks a moment to end, says how each stands,
// and leaves the others to their watches.
func (r *runner) awaitQuickTasks(ctx context.Context, outcomes []outcome) map[*watch]string {
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.watch != nil }) {
		return nil
	}
	patience, cancel := context.WithTimeout(ctx, quickTask)
	defer cancel()
	texts := map[*watch]string{}
	for _, o := range outcomes {
		if w := o.watch; w != nil {
			states := w.awaitQuick(patience)
			texts[w] = r.handOver(w, states, ctx.Err() == nil)
		}
	}
	return texts
}

// awaitQuick returns the task's states until it ends, needs an answer, or ctx ends.
func (w *watch) awaitQuick(ctx context.Context) (states []slop.TaskState) {
	for {
		states = append(states, w.task.Take()...)
		if slices.ContainsFunc(states, func(s slop.TaskState) bool { return s.Ended() || s.Prop("status") == "waiting" && w.Told.urgent(s) }) {
			return states
		}
		select {
		case <-w.task.Updated():
		case <-ctx.Done():
			w.task.TrustOldEnding()
			return append(states, w.task.Take()...)
		case <-w.client.Done():
			return append(states, w.task.Take()...)
		}
	}
}

// handOver words the states for the call's result, and starts the watch. If
// nobody will read the result, the states are news like any later ones.
func (r *request) handOver(w *watch, states []slop.TaskState, heard bool) (text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if heard {
		text = r.tell(w, states)
	} else {
		r.observe(r.chat, w, states)
	}
	r.workers.Go(func() { r.follow(r.chat, w) })
	return text
}

func (r *request) tell(w *watch, states []slop.TaskState) string {
	var decisions []string
	for _, state := range states {
		if w.last = state; state.Node == nil {
			continue
		}
		now := toldOf(state)
		if w.Told.Decision != now.Decision && now.Decision != "" {
			decisions = append(decisions, now.Decision)
		}
		w.Path, w.Told = state.Path, now
		if state.Ended() {
			r.unwatch(r.chat, w)
			break
		}
	}
	r.saveSoon()
	return taskResult(w, decisions, r.budget/10)
}

// Watching reports whether a chat has a task whose news is still to come.
func (s *Service) Watching(chatKey string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chats[chatKey]
	return c != nil && len(c.watches)+len(c.wakes) > 0
}
