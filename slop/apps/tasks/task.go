package tasks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

// maxUnfinished bounds an app's workers, and its connections with them.
const maxUnfinished = 256

var errStopping = errors.New("the app is stopping: try again in a moment")

// A Task is one piece of long work. It is safe for concurrent use.
type Task[D any] struct {
	ID string

	hub    *Hub[D]
	acting sync.Mutex // held during the task's start and each of its actions; taken before hub.mu

	// Guarded by hub.mu.
	state   State[D]
	node    *slop.Node
	stop    context.CancelFunc // ends the latest worker
	stopped chan struct{}      // closed when that has returned
}

// Start adds a Pending task to a chat, saves it, calls begin, starts the worker
// and returns the reply "accepted". If begin fails, the task is removed again
// and the action fails. Begin may be nil. It gets the worker's context, so what
// it opens can be handed to Work.
func (h *Hub[D]) Start(chat string, label string, data D, begin Step[D]) (provider.Reply, error) {
	// 50 random bits are short enough for a model to copy, and do not collide.
	t := &Task[D]{ID: "t-" + strings.ToLower(rand.Text()[:10]), hub: h}
	t.state = State[D]{ID: t.ID, Chat: chat, Started: time.Now(), Label: label, Status: Pending, Data: data}
	t.acting.Lock()
	defer t.acting.Unlock()
	err := h.add(t)
	if err == nil {
		err = h.save()
	}
	if err == nil {
		err = t.launch(begin)
	}
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.remove(func(other *Task[D]) bool { return other == t })
		return provider.Reply{}, err
	}
	return provider.Accepted(t.ID), nil
}

func (h *Hub[D]) add(t *Task[D]) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.checkRoom(); err != nil {
		return err
	}
	h.tasks = append(h.tasks, t)
	t.changed()
	return nil
}

// checkRoom reports whether one more task may be unfinished. The caller holds h.mu.
func (h *Hub[D]) checkRoom() error {
	if len(h.tasks)-len(h.ended()) >= maxUnfinished {
		return provider.Errorf("conflict", "%d tasks are unfinished, which is the limit: wait for one, or cancel one", maxUnfinished)
	}
	return nil
}

// State returns the task as it is now.
func (t *Task[D]) State() State[D] {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	return t.state
}

// Update changes the task and publishes it, unless it has ended. The change
// runs with the Hub locked, so it must call nothing. It is saved in the
// background: at once if it wakes the chat, else within a few seconds.
func (t *Task[D]) Update(change func(*State[D])) {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	if t.state.Status.Ended() {
		return
	}
	before := t.state
	if change(&t.state); t.state.Status != before.Status {
		t.state.regainContact() // or nobody is trying any more
	}
	t.changed()
	if s := &t.state; s.Status != before.Status || s.Question != before.Question || s.Decision != before.Decision {
		t.hub.saveSoon()
	}
	if t.state.Status.Ended() && t.stop != nil {
		t.stop()
	}
}

// Remember changes the task's Data, even after its end, and returns once that is on disk.
func (t *Task[D]) Remember(change func(*D)) error {
	t.hub.mu.Lock()
	change(&t.state.Data)
	t.changed()
	t.hub.mu.Unlock()
	return t.hub.save()
}

// changed publishes the state. The caller holds hub.mu.
func (t *Task[D]) changed() {
	t.state.tidy()
	var extras Extras
	if show := t.hub.config.Show; show != nil {
		extras = show(t.state)
	}
	t.node = t.state.node(extras)
	t.hub.revision++
	t.hub.show(t.state.Chat)
}

// Continue takes a task up again, whether it waits or has ended. Only Act may
// call it. It stops the worker and calls begin, as Start does. If that
// succeeds the task is Running, without its old outcome, under a new worker,
// and the reply is "accepted". If not, the task goes on as it was.
//
// A task whose worker should carry on needs no Continue: Update it to Running
// and return provider.Accepted.
func (t *Task[D]) Continue(begin Step[D]) (provider.Reply, error) {
	h := t.hub
	t.halt()
	h.mu.Lock()
	err, ended := h.checkRoom(), t.state.Status.Ended()
	h.mu.Unlock()
	if err != nil && ended {
		return provider.Reply{}, err
	}
	err = t.launch(func(ctx context.Context, t *Task[D]) error {
		if err := begin(ctx, t); err != nil {
			return err
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if s := &t.state; ended || !s.Status.Ended() { // an ending during begin stands
			s.Status, s.Progress, s.Message, s.Error, s.Result = Running, 0, "", "", ""
			if !slices.Contains(h.tasks, t) { // it was pruned during begin
				h.tasks = append(h.tasks, t)
			}
			t.changed()
			h.saveSoon()
		}
		return nil
	})
	if err != nil {
		t.carryOn()
		return provider.Reply{}, err
	}
	return provider.Accepted(t.ID), nil
}

func (t *Task[D]) act(ctx context.Context, call provider.Call) (provider.Reply, error) {
	t.acting.Lock()
	defer t.acting.Unlock()
	h := t.hub
	h.mu.Lock()
	offered, status := t.node.Actions.Get(call.Action) != nil && slices.Contains(h.tasks, t), t.state.Status
	h.mu.Unlock()
	switch {
	case !offered: // an action before this one has changed the task
		return provider.Reply{}, provider.Errorf("conflict", "the task is %s by now, and no longer offers %s", status, call.Action)
	case call.Action != cancelAction.Name:
		return h.config.Act(ctx, t, call)
	}
	t.halt()
	if h.config.Cancel != nil && !t.State().Status.Ended() {
		if err := h.config.Cancel(h.life, t); err != nil { // the chat's leaving must not cut it in half
			t.carryOn()
			return provider.Reply{}, fmt.Errorf("the task was not cancelled: %w", err)
		}
	}
	t.Update(func(s *State[D]) { s.Status = Cancelled })
	return provider.Reply{Data: provider.Props("status", t.State().Status)}, nil
}

// launch calls begin, if there is one, and then starts the worker. The caller
// holds t.acting, and no worker is running.
func (t *Task[D]) launch(begin Step[D]) error {
	h := t.hub
	h.mu.Lock()
	if h.life.Err() != nil {
		h.mu.Unlock()
		return errStopping
	}
	ctx, stop := context.WithCancel(h.life)
	stopped := make(chan struct{})
	t.stop, t.stopped = stop, stopped
	h.workers.Add(1)
	h.mu.Unlock()
	finish := func() { stop(); close(stopped); h.workers.Done() }

	if begin != nil {
		if err := t.try(ctx, begin); err != nil {
			finish()
			return err
		}
	}
	go func() {
		defer finish()
		if err := t.try(ctx, h.config.Work); err != nil && ctx.Err() == nil {
			t.Update(func(s *State[D]) { s.Fail(err.Error()) })
		}
	}()
	return nil
}

// try keeps a bug in one task from ending the process.
func (t *Task[D]) try(ctx context.Context, step Step[D]) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return step(ctx, t)
}

// halt stops the worker and waits for it. The caller holds t.acting.
func (t *Task[D]) halt() {
	t.hub.mu.Lock()
	stop, stopped := t.stop, t.stopped
	t.hub.mu.Unlock()
	if stop != nil {
		stop()
		<-stopped
	}
}

// carryOn gives an unfinished task a fresh worker. The caller holds t.acting.
func (t *Task[D]) carryOn() {
	t.halt()
	if !t.State().Status.Ended() {
		_ = t.launch(nil) // it fails only when the app stops, and the next run picks the task up
	}
}
