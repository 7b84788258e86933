// Package langgraph is the built-in app that runs the workflows of a LangGraph server.
//
// Each dispatch is a task with a thread of its own, and the thread is the truth:
// a run's stream supplies progress, but the outcome is always read from the
// server. So a dropped stream, a restart on either side and a gate answered
// elsewhere all take the same path. Nothing is sent twice.
package langgraph

import (
	"context"
	"errors"
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const name = "LangGraph"

// A flow is what a task keeps about its thread.
type flow struct {
	Assistant string `json:"assistant"`
	Thread    string `json:"thread"`

	// The run that is followed, and how much of its stream has been dealt with.
	Run     string `json:"run"`
	Attempt int    `json:"attempt"`
	Frames  int    `json:"frames"`
	Failure string `json:"failure,omitzero"` // from its error frame
	Refused bool   `json:"refused,omitzero"` // it was an answer to a gate that was no longer open

	Gates []gate `json:"gates,omitzero"` // open, once the run has paused

	// What the graph's own events have said.
	Announced []uint32 `json:"announced,omitzero"` // checksums of decisions and questions
	Asking    string   `json:"asking,omitzero"`
	Ending    *event   `json:"ending,omitzero"`

	noticed chan struct{} // tells the worker that Asking or Ending was set
}

type (
	task  = tasks.Task[flow]
	state = tasks.State[flow]
)

type app struct {
	*tasks.Hub[flow]
	server        server
	catalog       *catalog
	callbackToken string

	// grace is how long a hitl or terminal event waits for its run to pause or
	// end. The chat is then woken once, with the gate or the final values.
	grace time.Duration
	// patience is how long the server may be out of reach before a running task
	// gives up. A task at a gate never does.
	patience time.Duration
	// gateInterval is how soon a gate that was answered elsewhere is noticed.
	gateInterval time.Duration
}

// New is the app's apps.Constructor. The app is also an apps.Receiver.
func New(options apps.Options) (apps.App, error) {
	client, err := remote.New(name, options.Settings, "X-Api-Key", options.Token)
	if err != nil {
		return nil, err
	}
	if options.CallbackToken != strings.TrimSpace(options.CallbackToken) {
		return nil, errors.New("the callbackToken must not begin or end with white space, which a header cannot carry")
	}
	a := &app{
		server: server{client}, callbackToken: options.CallbackToken,
		grace: 5 * time.Second, patience: 15 * time.Minute, gateInterval: time.Minute,
	}
	a.Hub = tasks.NewHub(options, tasks.Config[flow]{
		Name: name, Version: 1, Handle: a.dispatch, Work: a.work, Cancel: a.cancel, Show: show, Act: a.act,
		Poll: func(ctx context.Context) time.Duration { return a.catalog.read(ctx) }, Stopped: client.Close,
	})
	a.catalog = newCatalog(options, a.server, a.Publish)
	return a, nil
}

func (a *app) Description() string { return "Runs the workflows of a LangGraph server" }

// Check lists the workflows, because /info answers without a key.
func (a *app) Check(ctx context.Context) error {
	defer a.server.Close()
	return a.catalog.check(ctx)
}

var (
	inspectAction = slop.Action{Name: "inspect", Description: "Read the workflow's whole state", Idempotent: true}
	resumeAction  = slop.Action{
		Name: "resume", Description: "Give the user's answer to the question", Dangerous: true, Estimate: "async",
		Params: provider.Params(
			"reply", `{"description":"approve, block_revise: <feedback>, block_abort, extend, or whatever the question asks for"}`,
			"gate?", `{"type":"string","description":"one of the task's gates; needed if there are several"}`),
	}
)

func show(s state) tasks.Extras {
	if s.Status != tasks.Waiting || len(s.Data.Gates) == 0 {
		return tasks.Extras{Actions: []slop.Action{inspectAction}}
	}
	return tasks.Extras{Props: provider.Props("gates", gateIDs(s.Data.Gates)), Actions: []slop.Action{inspectAction, resumeAction}}
}

func (a *app) act(ctx context.Context, t *task, call provider.Call) (provider.Reply, error) {
	if call.Action == resumeAction.Name {
		return a.resume(t, call)
	}
	f := t.State().Data
	thread, err := a.server.state(ctx, f.Thread)
	if err != nil {
		return provider.Reply{}, err
	}
	return provider.Reply{Data: provider.Props(
		"values", thread.Values, "next", thread.Next, "interrupts", thread.open(), "thread", f.Thread, "run", f.Run)}, nil
}
