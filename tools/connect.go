package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
	"openclaw-slop/tools/view"
)

const (
	// freshFor is how long a tree that was read whole is trusted to have no drift.
	freshFor = time.Second
	// driftWait bounds a reading that is only a precaution.
	driftWait = 250 * time.Millisecond
	// windowSize is how many children are asked for at once. No more fit a result.
	windowSize = 1000
)

func (r *request) connectApp(ctx context.Context, arguments slop.Value) (Result, error) {
	look, err := call.ReadLook(arguments)
	if err != nil {
		return Result{}, err
	}
	began := time.Now()
	v, err := r.open(ctx, look.App, anyApp)
	if err != nil {
		return Result{}, err
	}
	defer v.link.Release()
	if path := strings.Trim(look.Path, "/"); strings.HasPrefix(path, overflowPrefix) {
		return r.laterPage(v, path, look.Offset)
	}
	ctx, cancel := context.WithTimeout(ctx, slop.AnswerTimeout)
	defer cancel()
	state, unanswered := v.refresh(ctx, began)
	app := v.view(state)
	if app.Notice == "" && unanswered != nil {
		app.Notice = "The app did not answer (" + reason(unanswered) + "); the state below may be stale."
	}
	hint := r.injectionHint()
	result := r.fit(func() Result {
		text, err := v.show(ctx, app, look, r.budget-len(hint)-1)
		if err != nil {
			return failure(fmt.Errorf("in %s, %w", title(v.app), err))
		}
		return success(lines(text, hint))
	})
	r.noteShown(v, state.Root, result.Text)
	return result, nil
}

// refresh returns the app's state, read again if it may be out of date. The
// error says that a reading which was needed failed.
func (v *visit) refresh(ctx context.Context, now time.Time) (slop.State, error) {
	var err error
	if state := v.client.State(); state.Polled || state.Behind {
		err = v.client.Refresh(ctx, now)
	} else {
		v.checkDrift(ctx, now.Add(-freshFor))
	}
	return v.client.State(), err
}

func (v *visit) checkDrift(ctx context.Context, since time.Time) {
	ctx, cancel := context.WithTimeout(ctx, driftWait)
	defer cancel()
	_ = v.client.Refresh(ctx, since) // the patches so far stand without it
}

func (v *visit) show(ctx context.Context, app view.App, look call.Look, budget int) (string, error) {
	at, err := call.Locate(ctx, v.client, app.Root, look.Path)
	if missing, ok := errors.AsType[*call.MissingError](err); ok {
		if text, ok := view.Field(app, missing.Last, missing.Missing, look.Offset, budget); ok {
			return text, nil
		}
	}
	if err != nil {
		return "", err
	}
	if look.Find != "" {
		return view.Find(app, at, look.Find, look.Offset, budget), nil
	}
	at, remark := v.complete(ctx, at, look.Offset)
	return lines(view.Tree(app, at, look.Offset, budget-len(remark)-1), remark), nil
}

// complete asks the app for the children that a stub or a window lacks at an offset.
func (v *visit) complete(ctx context.Context, at slop.Place, offset int) (_ slop.Place, remark string) {
	total := at.Node.Children.Len() + at.Node.Unsent()
	if at.Node.Unsent() == 0 || offset >= total {
		return at, ""
	}
	answer, err := v.client.Query(ctx, at, nil)
	if err == nil && answer.Node.Unsent() == 0 {
		return answer, ""
	}
	if err == nil {
		var window slop.Place
		// An app that cannot fetch more slices what it already sent, or ignores the window.
		window, err = v.client.Query(ctx, at, []int{offset, min(windowSize, total-offset)})
		if err == nil && bringsNew(window.Node, answer.Node) {
			if window.Node.Meta.Get("window") == "" {
				window.Node = window.Node.WithChildren(window.Node.Children)
				window.Node.Meta = window.Node.Meta.With("window", slop.ValueOf([]int{offset, window.Node.Children.Len()}))
			}
			return window, ""
		}
	}
	if err != nil {
		return at, "(Asked for the rest, the app failed: " + reason(err) + ")"
	}
	return answer, fmt.Sprintf("(Asked for the other %d, the app sent no more. One of its actions may load or search them.)", answer.Node.Unsent())
}

func bringsNew(answer, known *slop.Node) bool {
	for child := range answer.Children.All() {
		if known.Children.Get(child.ID) == nil {
			return true
		}
	}
	return false
}

// injectionHint says, once, that the prompt will not show the state.
func (s *Service) injectionHint() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.Uninjected == "" || s.warned {
		return ""
	}
	s.warned = true
	return "Note: " + s.config.Uninjected + " Call connect_app whenever you need the current state."
}

func (r *request) disconnectApp(arguments slop.Value) (Result, error) {
	look, err := call.ReadLook(arguments)
	if err != nil {
		return Result{}, err
	}
	app, err := r.resolve(look.App, connectedOnly)
	if err != nil {
		return Result{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settingsOf(app).AutoConnect {
		r.chat.dismissed[app.ID] = true
		r.saveSoon()
	}
	conn := r.chat.connections[app.ID]
	if conn == nil {
		return success("This chat had not connected " + title(app) + "."), nil
	}
	r.detach(r.chat, conn)
	return success("Disconnected " + title(app) + " from this chat."), nil
}
