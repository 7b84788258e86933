package tasks

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// saveInterval is how much mere progress a crash may lose.
	saveInterval = 5 * time.Second
	keepFor      = 24 * time.Hour
	maxEnded     = 256
)

// Run picks up the tasks that were unfinished at the last stop, and saves and
// prunes until ctx ends. It then stops the workers, and leaves their tasks for
// the next run.
func (h *Hub[D]) Run(ctx context.Context) {
	if h.config.Stopped != nil {
		defer h.config.Stopped()
	}
	if h.poller != nil {
		h.workers.Go(func() { h.poller.Run(ctx) })
	}
	for _, t := range h.loaded {
		t.acting.Lock()
		if t.stop == nil { // else an action came first
			t.carryOn()
		}
		t.acting.Unlock()
	}
	h.loaded = nil
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-h.unsaved:
		case <-ticker.C:
		case <-ctx.Done():
			h.mu.Lock()
			h.end()
			h.mu.Unlock()
			h.workers.Wait()
			running = false
		}
		h.prune()
		if err := h.save(); err != nil {
			h.log.Error().Err(err).Msg("a restart would lose the latest changes")
		}
	}
}

func (h *Hub[D]) load() {
	states, err := h.file.Load()
	if err != nil {
		h.log.Error().Err(err).Msg("cannot pick up the app's tasks")
	}
	for _, state := range states {
		t := &Task[D]{ID: state.ID, hub: h, state: state}
		t.changed()
		h.tasks = append(h.tasks, t)
		if !state.Status.Ended() {
			h.loaded = append(h.loaded, t)
		}
	}
	h.saved = h.revision
}

func (h *Hub[D]) saveSoon() {
	select {
	case h.unsaved <- struct{}{}:
	default:
	}
}

// save returns once every change so far is on disk. Callers who wait together share one write.
func (h *Hub[D]) save() error {
	h.mu.Lock()
	wanted := h.revision
	h.mu.Unlock()
	h.saving.Lock()
	defer h.saving.Unlock()
	if h.saved >= wanted {
		return nil
	}
	h.mu.Lock()
	revision, states := h.revision, make([]State[D], len(h.tasks))
	for i, t := range h.tasks {
		states[i] = t.state
	}
	h.mu.Unlock()
	if err := h.file.Save(states); err != nil {
		return fmt.Errorf("cannot save the app's tasks: %w", err)
	}
	h.saved = revision
	return nil
}

func (h *Hub[D]) prune() {
	h.mu.Lock()
	defer h.mu.Unlock()
	ended := h.ended()
	slices.SortStableFunc(ended, func(a, b *Task[D]) int { return a.state.Ended.Compare(b.state.Ended) })
	excess := ended[:max(0, len(ended)-maxEnded)]
	h.remove(func(t *Task[D]) bool {
		return t.state.Status.Ended() && (time.Since(t.state.Ended) > keepFor || slices.Contains(excess, t))
	})
}

// ended returns the tasks that have ended. The caller holds h.mu.
func (h *Hub[D]) ended() []*Task[D] {
	return slices.DeleteFunc(slices.Clone(h.tasks), func(t *Task[D]) bool { return !t.state.Status.Ended() })
}

// remove drops the tasks that match. The caller holds h.mu.
func (h *Hub[D]) remove(match func(*Task[D]) bool) {
	before := len(h.tasks)
	if h.tasks = slices.DeleteFunc(h.tasks, match); len(h.tasks) == before {
		return
	}
	h.revision++
	h.saveSoon()
	for name := range h.chats {
		h.show(name)
	}
}

// Unfinished returns the tasks of all chats that have not ended, oldest first.
func (h *Hub[D]) Unfinished() (states []State[D]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.tasks {
		if !t.state.Status.Ended() {
			states = append(states, t.state)
		}
	}
	return states
}
