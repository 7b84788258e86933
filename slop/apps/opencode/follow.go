package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
)

const (
	// promptTimeout is short because a cancel and a shutdown wait for it. The server answers before it does any work.
	promptTimeout = 5 * time.Second
	stopPause     = 100 * time.Millisecond
)

// timing is a value so that tests can shorten it.
type timing struct {
	patience   time.Duration // for a server that is out of reach
	startGrace time.Duration // for a prompt to begin, which in a cold project takes a while
	stopGrace  time.Duration // the same, while a person waits for a cancel
	errorGrace time.Duration // for the error that explains an idle session
	recheck    time.Duration // between looks when no event asks for one
}

var defaultTiming = timing{
	patience: 15 * time.Minute, startGrace: 2 * time.Minute, stopGrace: 20 * time.Second,
	errorGrace: 2 * time.Second, recheck: 30 * time.Second,
}

// work takes a task through the queue and its turn.
func (a *app) work(ctx context.Context, t *task) error {
	defer func() {
		if ctx.Err() == nil || t.State().Status.Ended() { // else it is only this worker that stops
			a.queue.leave(t.ID)
		}
	}()
	if !a.awaitTurn(ctx, t) {
		return nil
	}
	err := t.Follow(ctx, tasks.Contact{
		Attempt:  func(heard func()) error { return a.follow(ctx, t, heard) },
		Final:    func(err error) bool { return errors.Is(err, errRefused) || remote.Gone(err) },
		Patience: a.timing.patience,
	})
	if err == nil || errors.Is(err, errRefused) {
		return err
	}
	j := t.State().Data
	if remote.Gone(err) && j.Session != "" {
		err = errors.New("OpenCode no longer has the task's session")
	}
	if j.Turn.Sent.IsZero() {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return fmt.Errorf("outcome unknown: %w", err)
}

// follow lasts as long as one stream, and calls heard after each look that succeeds.
// The stream has no replay and is alone in telling some errors, so it opens before the prompt is sent.
func (a *app) follow(ctx context.Context, t *task, heard func()) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stream, err := a.server.events(ctx)
	if err != nil {
		return err
	}
	news := make(chan struct{}, 1)
	reading.Go(func() {
		defer stream.Close()
		stop(a.listen(t, stream, news))
	})
	var (
		due       <-chan time.Time
		idleSince time.Time
	)
	for {
		select {
		case <-news: // the first is the server's word that it has subscribed us
		case <-due:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := a.send(ctx, t); err != nil {
			return err
		}
		again, err := a.look(ctx, t, &idleSince)
		if err != nil {
			return err
		}
		heard()
		due = time.After(again)
	}
}

// A position is how far a turn has come.
type position struct {
	activity
	last  message
	begun bool // OpenCode has begun an answer
}

func (p position) idle() bool { return p.Type == "" }

// position reads in an order that tells the idleness after a turn from that before it.
func (a *app) position(ctx context.Context, j job) (p position, err error) {
	if p.last, err = a.server.lastMessage(ctx, j.Session); err != nil {
		return p, err
	}
	p.begun = p.last.Info.Role == "assistant" && p.last.Info.ID != j.Turn.After
	if p.activity, err = a.server.activity(ctx, j.Session); err == nil && p.begun && p.idle() {
		p.last, err = a.server.lastMessage(ctx, j.Session) // it may have ended between the two
	}
	return p, err
}

// look makes the task agree with the server, and returns when to look again at the latest.
func (a *app) look(ctx context.Context, t *task, idleSince *time.Time) (time.Duration, error) {
	defer lockLooking(t)()
	j := t.State().Data
	p, err := a.position(ctx, j)
	if err != nil {
		return 0, err
	}
	if !p.idle() {
		*idleSince = time.Time{}
		open, err := a.server.openRequests(ctx, j.Session)
		if err == nil {
			t.Update(func(s *state) { showBusy(s, a.server.Redact(p.Message), open) })
		}
		return a.timing.recheck, err
	}
	if idleSince.IsZero() {
		*idleSince = time.Now()
	}
	// Idle is not success. Where nothing says what it is, there may be more to come.
	if explained := j.Turn.Failure != "" || p.begun && p.last.explainsEnd(); !explained {
		if time.Since(*idleSince) < a.timing.errorGrace || !p.begun && time.Since(j.Turn.Sent) < a.timing.startGrace {
			return a.timing.errorGrace, nil
		}
	}
	if !p.begun {
		t.Update(func(s *state) {
			s.Message = ""
			s.Fail(cmp.Or(j.Turn.Failure, "OpenCode never began, and the prompt was not sent again: see its log"))
		})
		return a.timing.recheck, nil
	}
	result := a.result(ctx, j, p.last)
	if ctx.Err() != nil { // the list of files may be short
		return 0, context.Cause(ctx)
	}
	t.Update(func(s *state) {
		s.Result = result
		p.last.end(s)
		s.Error = a.server.Redact(s.Error)
	})
	return a.timing.recheck, nil
}

const retrying = "The model failed, and OpenCode is trying again: "

func showBusy(s *state, modelError string, open []request) {
	s.Status, s.Data.Turn.Request = tasks.Running, current(open, s.Data.Turn.Request)
	if r := s.Data.Turn.Request; r.ID != "" {
		s.Status, s.Question = tasks.Waiting, r.Text
	}
	if modelError != "" {
		s.Message = retrying + modelError
	} else if strings.HasPrefix(s.Message, retrying) {
		s.Message = ""
	}
}

// current picks the request to show, which stays the same for as long as it is open.
func current(open []request, shown request) (pick request) {
	for i, r := range open {
		if i == 0 || r.ID == shown.ID {
			pick = r
		}
	}
	return pick
}
