package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
)

const (
	// quickTask is how long an action's own result waits for its task to end.
	quickTask = 2 * time.Second
	// lateNodeGrace is how long a task's node may take to appear, or be away.
	lateNodeGrace = 10 * time.Second
	// An app that is down for this long has gone for good.
	localAppGrace  = 30 * time.Second
	remoteAppGrace = 5 * time.Minute
)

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
	return taskResult(w, decisions)
}

// follow watches a task across connections, until it ends or the watch is stopped.
func (s *Service) follow(c *chat, w *watch) {
	defer w.link.Release()
	defer func() {
		if w.task != nil {
			w.task.Close()
		}
	}()
	for w.life.Err() == nil {
		if w.task == nil && !s.rejoin(c, w) {
			return
		}
		s.followConnection(c, w)
	}
}

func (s *Service) rejoin(c *chat, w *watch) bool {
	grace := localAppGrace
	if app := s.registry.Catalog().Get(w.App); app != nil && (strings.HasPrefix(app.Transport, "ws") || strings.HasPrefix(app.Transport, "http")) {
		grace = remoteAppGrace
	}
	ctx, cancel := context.WithTimeout(w.life, grace)
	defer cancel()
	client, err := w.link.Await(ctx)
	if err != nil {
		s.giveUp(c, w, "its app went away and has not come back")
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.client, w.task, w.last = client, client.Follow(w.Task, w.Path), slop.TaskState{}
	return true
}

// pollTask is how often a task is looked for in an app that sends no patches.
const pollTask = 2 * time.Second

func (s *Service) followConnection(c *chat, w *watch) {
	var missing, poll <-chan time.Time
	if w.client.State().Polled {
		poll = time.Tick(pollTask)
	}
	for {
		ended := w.client.Err() != nil // read first, so that the last states are taken too
		s.mu.Lock()
		s.observe(c, w, w.task.Take())
		present := w.last.Node != nil
		s.mu.Unlock()
		switch {
		case ended:
			w.task.Close()
			w.task = nil
			return
		case present:
			missing = nil
		case missing == nil:
			missing = time.After(lateNodeGrace)
		}
		select {
		case <-w.life.Done():
			return
		case <-w.task.Updated():
		case <-w.client.Done():
		case <-poll:
			w.client.RefreshSoon()
		case <-missing:
			s.giveUp(c, w, "it is not in the app's state, and did not say how it ended")
		case <-w.milestones.due():
			s.mu.Lock()
			s.flushMilestones(c, w)
			s.mu.Unlock()
		}
	}
}

// observe wakes the chat for each state that is news. The caller holds s.mu.
func (s *Service) observe(c *chat, w *watch, states []slop.TaskState) {
	for _, state := range states {
		if w.life.Err() != nil {
			return
		}
		if w.last = state; state.Node == nil {
			continue
		}
		now := toldOf(state)
		w.Path = state.Path
		switch {
		case state.Ended():
			s.queueWake(c, w, now.Status, taskWake(w, state, nil))
			s.unwatch(c, w)
		case w.Told.urgent(state):
			s.queueWake(c, w, now.Status, taskWake(w, state, w.milestones.take()))
			w.Told = now
		default:
			w.Told.Status, w.Told.Question, w.Told.Decision = now.Status, now.Question, now.Decision
			if s.config.Wake.Milestones {
				w.milestones.offer(s.config.Wake, w.Told.Milestone, now.Milestone)
			}
		}
	}
}

func (s *Service) flushMilestones(c *chat, w *watch) {
	if texts := w.milestones.release(s.config.Wake); len(texts) > 0 && w.life.Err() == nil {
		w.Told.Milestone = texts[len(texts)-1]
		s.queueWake(c, w, "", milestoneWake(w, texts))
	}
}

func (s *Service) giveUp(c *chat, w *watch, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.life.Err() == nil {
		s.queueWake(c, w, "unknown", lostWake(w, why))
		s.unwatch(c, w)
	}
}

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
