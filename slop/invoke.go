package slop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

var errNameless = errors.New("the app gave this node, or one above it, an empty id, so the action could reach another node that offers it")

// A Result is an app's word that an action succeeded, or has begun.
type Result struct {
	Data     Value
	Accepted bool  // the work goes on
	Task     *Task // follows that work, if the app named it; the caller closes it
}

// Invoke runs an action once. The error is an *Error if the app refused or
// failed, and wraps ErrOutcomeUnknown if the action was sent and not answered.
// After any other error, nothing was sent.
func (c *Client) Invoke(ctx context.Context, at Place, action string, params Value, caller *Caller) (Result, error) {
	if at.nameless && c.offeredWithoutEmptyIDs(at, action) {
		return Result{}, errNameless
	}
	path := cmp.Or(at.route, "/")
	if own := "/" + c.hello.ID; c.hello.ID != "" && strings.HasPrefix(path, own+"/") {
		path = own + path // SDKs strip their own id once from the front
	}
	a, sent, err := c.ask(ctx, &Request{
		Type: "invoke", ID: c.newID(), Path: path, Action: action, Params: cmp.Or(params, "{}"), Caller: caller,
	})
	if sent {
		c.mu.Lock()
		c.mayHaveDrifted()
		c.mu.Unlock()
	}
	switch {
	case err != nil && sent:
		return Result{}, fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	case err != nil:
		return Result{}, err
	case a.status == "ok" || a.status == "accepted":
		return Result{Data: a.data, Accepted: a.status == "accepted", Task: a.task}, nil
	case a.status == "error" || a.failure != "":
		return Result{}, a.err()
	}
	return Result{}, fmt.Errorf("%w: the app answered with the status %.40q", ErrOutcomeUnknown, a.status)
}

// offeredWithoutEmptyIDs reports whether the action also exists where an app
// that drops a path's empty segments would look for it.
func (c *Client) offeredWithoutEmptyIDs(at Place, action string) bool {
	ids := strings.FieldsFunc(at.route, func(r rune) bool { return r == '/' })
	other, missing := Root(c.State().Root).Lookup(strings.Join(ids, "/"))
	return missing == "" && other.Node.Actions.Get(action) != nil
}

// Query asks the app for a subtree that its snapshot left as a stub or a
// window. The window, an offset and a count, may be nil.
func (c *Client) Query(ctx context.Context, at Place, window []int) (Place, error) {
	a, _, err := c.ask(ctx, &Request{Type: "query", ID: c.newID(), Path: cmp.Or(at.route, "/"), Depth: new(-1), Window: window})
	if err == nil {
		err = a.snapshotError()
	}
	if err != nil {
		return at, err
	}
	if a.tree.ID != at.Node.ID { // legacy TypeScript answers a missing path with its root
		return at, &Error{Code: "not_found", Message: "the app no longer has that node"}
	}
	at.Node = a.tree
	return at, nil
}
