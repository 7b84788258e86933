package langgraph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
)

var (
	errNeverBegan = errors.New("the run never began, and was not sent again: dispatch it anew")
	errForgotten  = errors.New("the server no longer has the run")
)

// work follows a task's thread until the task ends.
func (a *app) work(ctx context.Context, t *task) error {
	ctx, stop := context.WithCancel(ctx)
	var heeding sync.WaitGroup
	defer heeding.Wait()
	defer stop()
	heeding.Go(func() { a.heed(ctx, t) })

	err := t.Follow(ctx, tasks.Contact{Patience: a.patience, Final: final, Attempt: func(heard func()) error {
		err := a.follow(ctx, t, heard)
		if len(t.State().Data.Gates) == 0 || final(err) {
			return err
		}
		tasks.Sleep(ctx, a.gateInterval) // a gate outlasts any outage
		return nil
	}})
	switch {
	case err == nil, errors.Is(err, errNeverBegan):
		return err
	case errors.Is(err, errForgotten), remote.Gone(err):
		err = errForgotten
	}
	return fmt.Errorf("outcome unknown: %w", err)
}

func final(err error) bool {
	_, tooLarge := errors.AsType[*slop.LimitError](err)
	return tooLarge || remote.Gone(err) || errors.Is(err, errNeverBegan) || errors.Is(err, errForgotten)
}

// follow streams the thread's latest run, and settles the task if that has ended.
func (a *app) follow(ctx context.Context, t *task, heard func()) error {
	f := t.State().Data
	if f.Thread == "" {
		return errNeverBegan
	}
	r, err := a.server.latestRun(ctx, f.Thread)
	switch {
	case err != nil:
		return err
	case r.ID == "" && f.Run != "":
		return errForgotten
	case r.ID == "":
		return errNeverBegan
	}
	if t.Update(func(s *state) { adopt(s, r) }); r.active() { // an outcome that cannot be read is still an outage
		heard()
	}
	if len(t.State().Data.Gates) == 0 {
		if status := a.stream(ctx, t, f.Thread, r.ID); status != "" {
			r.Status = status
		} else if r, err = a.server.run(ctx, f.Thread, r.ID); err != nil {
			return err
		}
	}
	if r.active() {
		return nil
	}
	thread, err := a.server.state(ctx, f.Thread)
	if err != nil {
		return err
	}
	t.Update(func(s *state) {
		settle(s, r.Status, thread)
		s.Error = a.server.Redact(s.Error)
	})
	return nil
}

// adopt makes r the run that the task follows.
func adopt(s *state, r run) {
	f := &s.Data
	if len(f.Gates) > 0 && f.Run != r.ID || s.Status == tasks.Pending && r.Status == "running" {
		s.Status, f.Gates = tasks.Running, nil
	}
	if f.Run != r.ID {
		f.Run, f.Attempt, f.Frames, f.Failure, f.Refused = r.ID, 0, 0, "", false
	}
}

// stream applies the run's frames that are new. It returns the run's final
// status, or nothing if the stream ended without one, for whatever reason.
func (a *app) stream(ctx context.Context, t *task, thread, run string) (status string) {
	stream, err := a.server.join(ctx, thread, run)
	if err != nil {
		return ""
	}
	defer stream.Close()
	skip := 0
	for frame, err := range stream.Events() {
		if err != nil {
			break
		}
		if frame.Name != "end" && skip > 0 {
			skip--
			continue
		}
		data, _ := slop.ParseValue(frame.Data)
		switch frame.Name {
		case "end":
			return data.Fields().Get("status").Text()
		case "metadata": // the first frame of each replay
			t.Update(func(s *state) {
				if attempt := data.Fields().Get("attempt").Int(); attempt != s.Data.Attempt { // the server has restarted
					s.Data.Attempt, s.Data.Frames = attempt, 0
				}
				if skip = s.Data.Frames; s.Status == tasks.Pending {
					s.Status = tasks.Running
				}
			})
		default:
			t.Update(func(s *state) {
				s.Data.Frames++
				applyFrame(s, frame.Name, data)
			})
		}
	}
	return ""
}

// settle gives the task the outcome of a run that has ended. The run's status
// does not tell it: a paused run is a "success", a cancelled one "interrupted".
func settle(s *state, status string, thread threadState) {
	f := &s.Data
	failure, gates := cmp.Or(f.Failure, thread.failure()), thread.gates()
	// A refused answer is a failed run that leaves the thread as it was.
	refused := status == "error" && failure == "" && (f.Refused || len(thread.open()) > 0)
	if f.Gates == nil { // else the task is being settled again
		s.Message = ""
	}
	asking := f.Asking
	f.Asking, f.Gates = "", nil
	switch {
	case status == "interrupted":
		s.Status, s.Message = tasks.Cancelled, "The run was cancelled on the server."
	case status != "success" && !refused:
		s.Fail(cmp.Or(failure, fmt.Sprintf("the run ended as %.40q, and the server gave no reason", status)))
	case f.Ending != nil:
		f.Ending.end(s, thread.Values)
	case len(gates) > 0:
		s.Status, s.Question, f.Gates = tasks.Waiting, question(gates), gates
		s.Message = cmp.Or(asking, s.Message)
	default:
		s.Status, s.Result = tasks.Done, thread.Values
	}
	if refused {
		s.Message = "The reply was not used: its gate had been answered already."
	}
}
