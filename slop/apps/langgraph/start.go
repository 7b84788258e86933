package langgraph

import (
	"context"
	"errors"
	"fmt"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

func (a *app) dispatch(_ context.Context, chat string, call provider.Call) (provider.Reply, error) {
	w, ok := a.catalog.find(call.Node.ID)
	if !ok {
		return provider.Reply{}, provider.Errorf("not_found", "the server no longer has this workflow")
	}
	input := call.Params.Get("input")
	return a.Start(chat, w.id+" "+string(input), flow{Assistant: w.ID}, func(ctx context.Context, t *task) error {
		// Without a milestone, a chat that wants milestones would be woken by each status message.
		t.Update(func(s *state) { s.Milestone = "dispatched" })
		thread, err := a.server.createThread(ctx, metadata(t.State()))
		if err != nil {
			return err
		}
		if thread == "" {
			return errors.New(`the server made no thread: check the app's "url"`)
		}
		if err = t.Remember(func(f *flow) { f.Thread = thread }); err == nil {
			err = a.startRun(ctx, t, provider.Props("input", input))
		}
		if err != nil {
			_ = a.server.deleteThread(ctx, thread) // so that a request still on its way starts nothing
		}
		return err
	})
}

// metadata is what graphs written for openclaw-langgraph-bridge expect to find.
func metadata(s state) slop.Fields {
	return provider.Props("openclaw_flow_id", s.ID, "openclaw_session_key", s.Chat)
}

// startRun sends one request, and fails only if no run began. When the answer
// is lost it asks the server, and if that fails too, leaves it to the worker.
func (a *app) startRun(ctx context.Context, t *task, work slop.Fields) error {
	s := t.State()
	err := a.server.createRun(ctx, s.Data.Thread, s.Data.Assistant, metadata(s), work)
	switch {
	case err == nil:
		return nil
	case remote.NotRun(err):
		return err
	}
	if latest, listErr := a.server.latestRun(ctx, s.Data.Thread); listErr == nil && latest.ID == s.Data.Run {
		return fmt.Errorf("no run began: %w", err)
	}
	return nil
}

// cancel stops the thread's run. The server accepts that for a run that has
// ended, whose own outcome then stands.
func (a *app) cancel(ctx context.Context, t *task) error {
	f := t.State().Data
	if f.Thread == "" {
		return nil
	}
	r, err := a.server.latestRun(ctx, f.Thread)
	switch {
	case remote.Gone(err), err != nil && len(f.Gates) > 0, err == nil && r.ID == "":
		return nil // nothing is running
	case err != nil:
		return err
	case r.active():
		if err := a.server.cancel(ctx, f.Thread, r.ID); err != nil {
			return err
		}
		if r, err = a.server.run(ctx, f.Thread, r.ID); err != nil {
			return err
		}
	}
	if r.active() || r.Status == "interrupted" {
		return nil
	}
	thread, err := a.server.state(ctx, f.Thread)
	if err != nil {
		return err
	}
	t.Update(func(s *state) {
		adopt(s, r)
		if settle(s, r.Status, thread); !s.Status.Ended() {
			s.Status = tasks.Cancelled // in the same step, or the gate would wake the chat
		}
	})
	return nil
}
