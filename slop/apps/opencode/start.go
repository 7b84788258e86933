package opencode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

// maxPromptBytes bounds a prompt, which is saved while its task is queued.
const maxPromptBytes = 128 << 10

// errRefused marks a prompt that OpenCode has not taken.
var errRefused = errors.New("the prompt was not taken")

func (a *app) run(_ context.Context, chat string, call provider.Call) (provider.Reply, error) {
	first, err := newTurn(call)
	if err != nil {
		return provider.Reply{}, err
	}
	j := job{Agent: call.Params.Get("agent").Text(), Turn: first}
	if text := call.Params.Get("model").Text(); text != "" {
		if j.Model.Provider, j.Model.ID, _ = strings.Cut(text, "/"); j.Model.Provider == "" || j.Model.ID == "" {
			return provider.Reply{}, provider.Errorf("invalid_params", "the model must be written provider/model, or left out")
		}
	}
	return a.Start(chat, first.Prompt, j, func(ctx context.Context, t *task) error { return a.enqueue(ctx, t, first) })
}

func (a *app) followUp(t *task, call provider.Call) (provider.Reply, error) {
	next, err := newTurn(call)
	if err != nil {
		return provider.Reply{}, err
	}
	return t.Continue(func(ctx context.Context, t *task) error { return a.enqueue(ctx, t, next) })
}

func newTurn(call provider.Call) (turn, error) {
	prompt := call.Params.Get("prompt").Text()
	switch {
	case strings.TrimSpace(prompt) == "":
		return turn{}, provider.Errorf("invalid_params", "the prompt is empty")
	case len(prompt) > maxPromptBytes:
		return turn{}, provider.Errorf("invalid_params", "the prompt is larger than %d KiB: name files in it instead of quoting them", maxPromptBytes>>10)
	}
	return turn{Prompt: prompt, Queued: time.Now()}, nil
}

// enqueue checks the server first, so that a wrong setting fails the action and leaves no task.
func (a *app) enqueue(ctx context.Context, t *task, next turn) error {
	if err := a.Check(ctx); err != nil {
		return err
	}
	if err := t.Remember(func(j *job) { j.Turn = next }); err != nil {
		return err
	}
	a.queue.join(t.ID)
	return nil
}

// awaitTurn reports false if ctx ended first. A task whose prompt was sent never waits.
func (a *app) awaitTurn(ctx context.Context, t *task) bool {
	for t.State().Data.Turn.Sent.IsZero() {
		// It replaces an earlier turn's. Without one, a chat that wants milestones would be woken by each tool call.
		t.Update(func(s *state) { s.Milestone = "accepted" })
		ok, moved := a.queue.mayRun(t.ID)
		if ok {
			break
		}
		t.Update(func(s *state) { s.Status, s.Message = tasks.Pending, "Queued until another task ends" })
		select {
		case <-moved:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// send sends the turn's prompt, unless that was ever tried. If the answer is
// lost, the session tells what became of it.
func (a *app) send(ctx context.Context, t *task) error {
	s := t.State()
	j := s.Data
	if !j.Turn.Sent.IsZero() {
		return nil
	}
	var err error
	if j.Session == "" {
		j.Session, err = a.server.createSession(ctx, s.Label)
	} else {
		j.Turn.After, err = a.reopen(ctx, j.Session)
	}
	if err != nil {
		return err
	}
	// Once it is on record, the prompt goes out even if the task is being stopped.
	if err = t.Remember(func(saved *job) {
		saved.Session, saved.Turn = j.Session, turn{Queued: j.Turn.Queued, Sent: time.Now(), After: j.Turn.After}
	}); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	t.Update(func(s *state) { s.Status, s.Message = tasks.Running, "" })
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), promptTimeout)
	defer stop()
	if err := a.server.prompt(ctx, j); remote.NotRun(err) {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return nil
}

// reopen readies a session for another prompt, and returns the id of its last message.
func (a *app) reopen(ctx context.Context, session string) (string, error) {
	p, err := a.position(ctx, job{Session: session})
	if err == nil && p.idle() {
		err = a.server.clearRequests(ctx, session)
	}
	return p.last.Info.ID, err
}

// cancel aborts the session, unless its turn has ended by itself, whose outcome then stands.
func (a *app) cancel(ctx context.Context, t *task) error {
	if j := t.State().Data; !j.Turn.Sent.IsZero() {
		if err := a.stop(ctx, t, j); err != nil && !remote.Gone(err) {
			return err
		}
	}
	t.Update(func(s *state) { s.Status, s.Message, s.Data.Turn = tasks.Cancelled, "", turn{} })
	a.queue.leave(t.ID)
	return nil
}

func (a *app) stop(ctx context.Context, t *task, j job) error {
	ctx, stop := context.WithTimeoutCause(ctx, remote.AnswerTimeout, errors.New("it has not stopped yet"))
	defer stop()
	for aborted := false; ; {
		p, err := a.position(ctx, j)
		switch {
		case err != nil:
			return err
		case !p.idle():
			if err := a.server.abort(ctx, j.Session); err != nil {
				return err
			}
			aborted = true
		case p.begun:
			result := a.result(ctx, j, p.last)
			t.Update(func(s *state) {
				if s.Result = result; !aborted && p.last.succeeded() {
					s.Status, s.Message = tasks.Done, ""
				}
			})
			return a.server.clearRequests(ctx, j.Session)
		case aborted || j.Turn.Failure != "" || time.Since(j.Turn.Sent) > a.timing.stopGrace:
			return nil
		}
		// A prompt that was taken but has not begun would survive an abort.
		tasks.Sleep(ctx, stopPause)
	}
}
