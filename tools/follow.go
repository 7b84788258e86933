package tools

import (
	"context"
	"time"

	"openclaw-slop/slop"
)

const (
	// lateNodeGrace is how long a task's node may take to appear, or be away.
	lateNodeGrace = 10 * time.Second
	// An app that is down for this long has gone for good.
	localAppGrace  = 30 * time.Second
	remoteAppGrace = 5 * time.Minute
	// pollTask is how often a task is looked for in an app that sends no patches.
	pollTask = 2 * time.Second
)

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
	if app := s.registry.Catalog().Get(w.App); app != nil && app.Networked {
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
