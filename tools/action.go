package tools

import (
	"context"
	"errors"
	"fmt"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
)

const (
	// patchWait is how long a patch may trail its action's result.
	patchWait = 100 * time.Millisecond
	// strayPatchWait is twice what a React app takes.
	strayPatchWait = 30 * time.Millisecond
)

func readActions(c Call) (batch call.Batch, acts bool, err error) {
	switch c.Tool {
	case "app_action":
		batch, err = call.ReadAction(c.Arguments)
	case "app_action_batch":
		batch, err = call.ReadBatch(c.Arguments)
	default:
		return batch, false, nil
	}
	return batch, true, err
}

// An outcome is how one step ended.
type outcome struct {
	step    call.Step
	target  call.Target // zero if the step was refused before it had one
	result  slop.Result
	err     error
	refused bool   // by us: err is inert, and nothing was sent
	watch   *watch // of the task that it began
}

// label says in one word how the step ended.
func (o *outcome) label() string {
	_, failed := errors.AsType[*slop.Error](o.err)
	switch {
	case o.err == nil && o.result.Accepted:
		return "accepted"
	case o.err == nil:
		return "ok"
	case failed && !o.refused:
		return "failed"
	case errors.Is(o.err, slop.ErrOutcomeUnknown) && !o.refused:
		return "unknown"
	}
	return "refused"
}

// A runner runs the steps of one call in order.
type runner struct {
	*request
	*visit
	quiet    map[string]bool // actions that were seen to leave their target alone
	answered time.Time       // when the last step was
}

func (r *request) act(ctx context.Context, batch call.Batch, single bool) (Result, error) {
	began := time.Now()
	v, err := r.open(ctx, batch.App, connectedOnly)
	if err != nil {
		return Result{}, err
	}
	defer v.link.Release()
	run := runner{request: r, visit: v, quiet: map[string]bool{}}
	if state := v.client.State(); state.Polled {
		v.checkDrift(ctx, began)
	}
	before := v.client.State()
	outcomes := make([]outcome, 0, len(batch.Steps))
	for i, step := range batch.Steps {
		outcomes = append(outcomes, run.step(ctx, i, step, i == len(batch.Steps)-1))
		last := &outcomes[i]
		// What follows a step of unknown outcome could overtake it.
		if last.err != nil && (!batch.ContinueOnError || last.label() == "unknown" || ctx.Err() != nil) {
			break
		}
	}
	return run.report(ctx, report{outcomes, batch.Steps, single, before}), nil
}

func (r *runner) step(ctx context.Context, index int, step call.Step, last bool) outcome {
	began := time.Now()
	actionCtx, cancel := context.WithTimeoutCause(ctx, r.config.ActionTimeout, timeoutError(r.config.ActionTimeout))
	defer cancel()
	o := outcome{step: step}
	approval := "none"
	state, target, err := r.aim(actionCtx, step)
	if o.target = target; err == nil {
		approval, err = r.permit(r.app, index, o.target)
	}
	if o.err, o.refused = err, err != nil; !o.refused {
		var caller *slop.Caller
		if r.app.BuiltIn {
			caller = &slop.Caller{Sender: r.turn.Sender, Workspace: r.turn.Workspace}
		}
		o.result, o.err = r.client.Invoke(actionCtx, o.target.At, o.target.Action.Name, o.target.Value, caller)
		r.answered = time.Now()
	}
	r.record(r.turn, r.app.ID, o.path(), step.Action, approval, o.label(), time.Since(began))
	if o.result.Task != nil {
		o.watch = r.adopt(r.visit, step.Action, o.result.Task)
	}
	if o.err == nil && step.Action != readContent {
		r.settle(ctx, target, state.Revision, last)
	}
	return o
}

func (o *outcome) path() string {
	if o.target.At.Node != nil {
		return o.target.At.Path
	}
	return o.step.Path
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("the app did not answer within %v", time.Duration(e))
}

// current returns a state that can be trusted to say what is dangerous.
func (r *runner) current(ctx context.Context) (slop.State, error) {
	state := r.client.State()
	if !state.Behind {
		return state, nil
	}
	if err := r.client.Refresh(ctx, time.Time{}); err != nil {
		return state, fmt.Errorf("its state is out of date, and could not be read again: %s", reason(err))
	}
	return r.client.State(), nil
}

// aim checks a step. What it lacks may be on its way, as a late effect of the step before.
func (r *runner) aim(ctx context.Context, step call.Step) (slop.State, call.Target, error) {
	for {
		state, err := r.current(ctx)
		if err != nil {
			return state, call.Target{}, err
		}
		target, err := call.Aim(ctx, r.client, state, step)
		if !errors.Is(err, call.ErrAbsent) || !r.awaitPatch(ctx, state.Revision, r.answered.Add(patchWait)) {
			return state, target, err
		}
	}
}

// awaitPatch reports whether the mirror passed a revision before the deadline.
func (r *runner) awaitPatch(ctx context.Context, revision uint64, deadline time.Time) bool {
	if !time.Now().Before(deadline) {
		return false
	}
	select {
	case <-r.client.Changed(revision):
		return true
	case <-time.After(time.Until(deadline)):
	case <-r.client.Done():
	case <-ctx.Done():
	}
	return false
}

// settle gives an action's effect the time to arrive. A patch that leaves the
// target alone may be a clock's tick, so it only shortens the wait. Within a
// batch, an action that has once left its target alone is not waited for again.
func (r *runner) settle(ctx context.Context, target call.Target, revision uint64, last bool) {
	action, deadline := target.Action.Name, r.answered.Add(patchWait)
	state := r.client.State()
	for !state.Behind {
		if state.Revision != revision {
			if now, missing := slop.Root(state.Root).Lookup(target.At.Path); missing != "" || now.Node != target.At.Node {
				return
			}
			if soon := time.Now().Add(strayPatchWait); soon.Before(deadline) {
				deadline = soon
			}
		}
		if r.quiet[action] && !last || !r.awaitPatch(ctx, state.Revision, deadline) {
			break
		}
		state = r.client.State()
	}
	r.quiet[action] = true
	if state.Polled || state.Behind || state.Legacy && last && state.Revision == revision { // a legacy app sends no patch for a change of order
		r.checkDrift(ctx, r.answered)
	}
}

// record writes the one log line of an action. It holds no parameter values.
func (s *Service) record(turn Turn, app, path, action, approval, outcome string, took time.Duration) {
	s.log.Info().Str("chat", turn.Chat).Str("sender", turn.who()).Str("app", app).
		Str("path", clip(path, maxPath)).Str("action", clip(action, maxID)).
		Str("approval", approval).Str("outcome", outcome).Dur("duration", took).Msg("action")
}
