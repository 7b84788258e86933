//go:build e2e

package owner

import (
	"sync/atomic"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

// A Hold keeps the other agent at work, by holding its model's answer back.
type Hold struct {
	rig.Step
	released           chan struct{}
	reached, abandoned atomic.Bool
}

// NewHold returns a step that answers as then does, once it is released.
func NewHold(then rig.Step) *Hold {
	h := &Hold{released: make(chan struct{})}
	h.Step = rig.Func(func(request rig.Request) rig.Step {
		h.reached.Store(true)
		select {
		case <-h.released:
		case <-request.Context.Done():
			h.abandoned.Store(true)
		}
		return then
	})
	return h
}

// Release lets the model answer.
func (h *Hold) Release() { close(h.released) }

// AwaitReached waits until the agent has called its model.
func (h *Hold) AwaitReached(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the agent to call its model", h.reached.Load)
}

// AwaitAbandoned waits until the agent has hung up on its model, which shows that its run has stopped.
func (h *Hold) AwaitAbandoned(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the agent to hang up on its model", h.abandoned.Load)
}
