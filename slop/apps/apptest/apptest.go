// Package apptest drives a built-in app as the sidecar does, through a real
// slop.Client. Its helpers fail the test, and what they start ends with it.
package apptest

import (
	"context"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

// patience bounds each wait, so that only a hang reaches it.
const patience = 2 * time.Minute

// Run runs the app until stop is called, which stands for a stop of the sidecar.
func Run(t testing.TB, app interface{ Run(context.Context) }) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { app.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// New makes an app.
func New(t testing.TB, construct apps.Constructor, options apps.Options) apps.App {
	t.Helper()
	app, err := construct(options)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

// A Chat is one chat's connection to an app.
type Chat struct {
	*slop.Client
	t testing.TB
}

type server interface {
	Serve(chat string, stream io.ReadWriteCloser)
}

// Connect opens the app for a chat.
func Connect(t testing.TB, app server, chat string) Chat {
	t.Helper()
	client, err := slop.Connect(t.Context(), slop.Pipe(func(stream io.ReadWriteCloser) { app.Serve(chat, stream) }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return Chat{client, t}
}

// Node returns the node at a path, or nil.
func (c Chat) Node(path string) *slop.Node {
	if at, missing := slop.Root(c.State().Root).Lookup(path); missing == "" {
		return at.Node
	}
	return nil
}

// Await returns the node at a path once it is there and ready.
func (c Chat) Await(path string, ready func(*slop.Node) bool) *slop.Node {
	c.t.Helper()
	for deadline := time.After(patience); ; {
		changed := c.Changed(c.State().Revision)
		if n := c.Node(path); n != nil && ready(n) {
			return n
		}
		select {
		case <-changed:
		case <-deadline:
			c.t.Fatalf("%s never became as awaited: %s", path, c.State().Root.Value())
		}
	}
}

// Try invokes an action, even on a path that the chat does not see.
func (c Chat) Try(path, action string, params slop.Value) (slop.Result, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	at, missing := slop.Root(c.State().Root).Lookup(path)
	if missing != "" {
		at = at.Child(&slop.Node{ID: missing})
	}
	return c.Invoke(ctx, at, action, params, nil)
}

// Do invokes an action that must succeed, and returns its data.
func (c Chat) Do(path, action string, params slop.Value) slop.Value {
	c.t.Helper()
	result, err := c.Try(path, action, params)
	if err != nil {
		c.t.Fatalf("%s on %s: %v", action, path, err)
	}
	return result.Data
}

// Start invokes an action that must be accepted as a task.
func (c Chat) Start(path, action string, params slop.Value) *Task {
	c.t.Helper()
	result, err := c.Try(path, action, params)
	if err != nil || result.Task == nil {
		c.t.Fatalf("%s on %s began no task: %v", action, path, err)
	}
	return &Task{Task: result.Task, Path: "/tasks/" + result.Task.ID, t: c.t}
}

// Watch follows a task that began on another connection.
func (c Chat) Watch(task *Task) *Task {
	return &Task{Task: c.Follow(task.ID, task.Path), Path: task.Path, t: c.t}
}

// A Task is a task as a watching chat sees it.
type Task struct {
	*slop.Task
	Path string

	t    testing.TB
	seen []slop.TaskState
	next int // of seen, where Await goes on
}

// Await returns the first state in which a property has the value, going on
// from the state that it returned last. It fails if the task ends otherwise.
func (task *Task) Await(key, value string) slop.TaskState {
	task.t.Helper()
	for deadline := time.After(patience); ; {
		task.seen = append(task.seen, task.Take()...)
		for ; task.next < len(task.seen); task.next++ {
			if state := task.seen[task.next]; state.Prop(key) == value {
				return state
			} else if state.Ended() && task.next == len(task.seen)-1 {
				task.t.Fatalf("the task ended without %s=%q: %s", key, value, state.Node.Value())
			}
		}
		task.next = max(0, len(task.seen)-1)
		select {
		case <-task.Updated():
		case <-deadline:
			task.t.Fatalf("%s never became %q, only %q", key, value, task.History(key))
		}
	}
}

// History returns the values that a property has had, leaving out repeats and gaps.
func (task *Task) History(key string) (values []string) {
	task.seen = append(task.seen, task.Take()...)
	for _, state := range task.seen {
		if value := state.Prop(key); value != "" {
			values = append(values, value)
		}
	}
	return slices.Compact(values)
}

// Expect fails the test unless History is exactly these values.
func (task *Task) Expect(key string, values ...string) {
	task.t.Helper()
	if got := task.History(key); !slices.Equal(got, values) {
		task.t.Errorf("%s went through %q, not %q", key, got, values)
	}
}
