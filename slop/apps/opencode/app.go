// Package opencode is the built-in app that hands coding tasks to an OpenCode server.
//
// Each task is a session of its own, and the session is the truth: the event
// stream supplies progress and says when to look, but open requests and the
// outcome are always read from the server. So a dropped stream, a restart on
// either side and a request answered elsewhere all take the same path. No
// prompt is sent twice.
package opencode

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	name = "OpenCode"

	defaultCapacity = 5

	// While a chat is connected the server is checked this often, and sooner after a failure.
	checkInterval = time.Minute
	retryInterval = 5 * time.Second
)

// absolutePath is not this machine's notion of one: the server may run on another.
var absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:[\\/])`)

// A job is what a task keeps.
type job struct {
	Agent   string `json:"agent,omitzero"`
	Model   model  `json:"model,omitzero"`
	Session string `json:"session,omitzero"`
	Turn    turn   `json:"turn"`

	// looking keeps a reply from crossing a look at the server, which would
	// show an answered request as open. It is taken before the Hub's locks.
	looking *sync.Mutex
}

// A turn is one prompt and its answer.
type turn struct {
	Prompt  string    `json:"prompt,omitzero"` // until it is sent
	Queued  time.Time `json:"queued"`
	Sent    time.Time `json:"sent,omitzero"`    // set before it is
	After   string    `json:"after,omitzero"`   // the session's last message before it
	Failure string    `json:"failure,omitzero"` // the first error on the stream
	Request request   `json:"request,omitzero"` // the one shown while the task waits
}

type (
	task  = tasks.Task[job]
	state = tasks.State[job]
)

type app struct {
	*tasks.Hub[job]
	id     string
	server server
	queue  *queue
	timing timing

	mu     sync.Mutex // guards status, and keeps the root's versions in order
	status slop.Fields
}

// New is the app's apps.Constructor.
func New(options apps.Options) (apps.App, error) {
	credentials := base64.StdEncoding.EncodeToString([]byte("opencode:" + options.Token))
	client, err := remote.New(name, options.Settings, "Authorization", "Basic "+credentials)
	switch {
	case err != nil:
		return nil, err
	case !absolutePath.MatchString(options.Directory):
		return nil, errors.New("the directory must be the absolute path of the project on OpenCode's machine")
	case options.MaxConcurrentTasks < 0:
		return nil, errors.New("maxConcurrentTasks must be at least 1")
	}
	a := &app{
		id: options.ID, server: server{client, options.Directory}, timing: defaultTiming,
		status: provider.Props("status", "connecting"),
	}
	a.Hub = tasks.NewHub(options, tasks.Config[job]{
		Name: name, Version: 1, Handle: a.run, Work: a.work, Cancel: a.cancel, Show: show, Act: a.act,
		Poll: a.checkHealth, Stopped: client.Close,
	})
	a.queue = newQueue(cmp.Or(options.MaxConcurrentTasks, defaultCapacity), a.showRoot)
	unfinished := a.Unfinished()
	slices.SortStableFunc(unfinished, func(s, t state) int { return s.Data.Turn.Queued.Compare(t.Data.Turn.Queued) })
	for _, s := range unfinished {
		a.queue.join(s.ID)
	}
	a.showRoot()
	return a, nil
}

func (a *app) Description() string { return "Hands coding tasks to OpenCode" }

// Check tests the address, the password and the directory, and shows what it found.
func (a *app) Check(ctx context.Context) error {
	defer a.server.Close()
	version, err := a.server.check(ctx)
	if ctx.Err() != nil {
		return err
	}
	status := provider.Props("status", "ready", "version", version)
	if err != nil {
		status = provider.Props("status", "unavailable", "error", err.Error())
	}
	a.mu.Lock()
	a.status = status
	a.mu.Unlock()
	a.showRoot()
	return err
}

func (a *app) checkHealth(ctx context.Context) time.Duration {
	if a.Check(ctx) != nil {
		return retryInterval
	}
	return checkInterval
}

var rootActions = slop.NewActions(slop.Action{
	Name: "run", Description: "Start a coding task. OpenCode sees only the prompt and the directory", Estimate: "async",
	Params: provider.Params(
		"prompt", "string",
		"agent?", `{"type":"string","description":"such as build or plan"}`,
		"model?", `{"type":"string","description":"as provider/model"}`),
})

func (a *app) showRoot() {
	a.mu.Lock()
	defer a.mu.Unlock()
	running, queued := a.queue.count()
	root := provider.Root(a.id, name)
	root.Props = slices.Concat(root.Props, a.status, provider.Props(
		"directory", a.server.directory, "running", running, "queued", queued, "capacity", a.queue.capacity))
	root.Actions = rootActions
	a.Publish(root)
}

var followUpAction = slop.Action{
	Name: "follow_up", Description: "Continue this task, with all that OpenCode has learnt in it", Estimate: "async",
	Params: provider.Params("prompt", "string"),
}

func show(s state) tasks.Extras {
	switch r := s.Data.Turn.Request; {
	case s.Status == tasks.Waiting:
		return tasks.Extras{Props: provider.Props("request", r.ID), Actions: r.actions()}
	case s.Status.Ended() && s.Data.Session != "":
		return tasks.Extras{Actions: []slop.Action{followUpAction}}
	}
	return tasks.Extras{}
}

func (a *app) act(ctx context.Context, t *task, call provider.Call) (provider.Reply, error) {
	if call.Action == followUpAction.Name {
		return a.followUp(t, call)
	}
	return a.reply(ctx, t, call)
}
