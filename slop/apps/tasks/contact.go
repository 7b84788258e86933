package tasks

import (
	"context"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// LostContact begins the message of a task whose server does not answer.
	LostContact = "Lost contact, and trying again: "

	firstPause = 200 * time.Millisecond
	lastPause  = 10 * time.Second
)

// A Contact is how a worker stays in touch with its server.
type Contact struct {
	// Attempt follows the work for as long as one connection lasts. It calls
	// heard whenever the server answers, and returning nil counts as that too.
	Attempt func(heard func()) error
	// Final reports whether an error would only come again.
	Final func(error) bool
	// Patience is how long one outage may last.
	Patience time.Duration
}

// Follow makes attempts, with growing pauses, and shows an outage in the task's
// message. It returns an error that is final or has outlasted the patience, or
// nil once ctx has ended.
func (t *Task[D]) Follow(ctx context.Context, c Contact) error {
	pause := &backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: lastPause, RandomizationFactor: 0.2}
	var lost time.Time // when the outage began
	heard := func() {
		if lost = (time.Time{}); strings.HasPrefix(t.State().Message, LostContact) {
			t.Update((*State[D]).regainContact)
		}
	}
	for {
		began := time.Now()
		err := c.Attempt(heard)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			heard()
		case c.Final(err), !lost.IsZero() && time.Since(lost) > c.Patience:
			return err
		default:
			if lost.IsZero() {
				lost = time.Now()
			}
			t.Update(func(s *State[D]) { s.Message = LostContact + err.Error() })
		}
		if time.Since(began) > lastPause { // a server that answers but drops each stream is not hammered
			pause.Reset()
		}
		if !Sleep(ctx, pause.NextBackOff()) {
			return nil
		}
	}
}

func (s *State[D]) regainContact() {
	if strings.HasPrefix(s.Message, LostContact) {
		s.Message = ""
	}
}

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
