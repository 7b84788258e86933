package tasks

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/provider"
	"openclaw-slop/slop/statefile"
)

// Config is an app's side of a Hub. Name, Handle and Work are required.
type Config[D any] struct {
	Name string
	// Version is that of D's saved form. A file with another is set aside.
	Version int

	// Handle runs an action outside /tasks.
	Handle func(ctx context.Context, chat string, call provider.Call) (provider.Reply, error)

	// Work is the task's worker: one at a time runs, after Start, Continue, a
	// restart or a failed Cancel. It ends the task with Update, or returns an
	// error, which fails it. Returning nil leaves the task as it is. The context
	// ends with the task, with the app, and before Cancel or Continue. Work must
	// then return at once, and its error is ignored.
	Work Step[D]
	// Cancel stops the work on the other side, after the worker has returned.
	// Unless it fails, or ends the task itself, the task is then Cancelled.
	Cancel Step[D]

	// Show is called on each change, with the Hub locked: it must be quick and call nothing.
	Show func(State[D]) Extras
	// Act runs an action that Show offers. A task's actions run one at a time.
	Act func(ctx context.Context, task *Task[D], call provider.Call) (provider.Reply, error)

	// Poll reads the app's server while a chat is connected. It publishes what
	// it finds, and returns the pause until the next reading.
	Poll func(context.Context) time.Duration
	// Stopped is called last in Run, to free what the workers used.
	Stopped func()
}

// A Step is something that an app does for a task.
type Step[D any] func(ctx context.Context, task *Task[D]) error

// A Hub holds one app's tasks and serves its chats. It is safe for concurrent use.
type Hub[D any] struct {
	config Config[D]
	id     string
	log    zerolog.Logger
	poller *poller // nil without Config.Poll

	life    context.Context // ends when Run does
	end     context.CancelFunc
	workers sync.WaitGroup
	unsaved chan struct{} // has a value when there is a change to save at once
	loaded  []*Task[D]    // unfinished at the last stop, until Run picks them up

	saving sync.Mutex // taken before mu; guards the two below
	file   statefile.File[[]State[D]]
	saved  int // the revision in the file

	mu       sync.Mutex // guards the rest, and each task's state, node and worker
	root     *slop.Node
	tasks    []*Task[D] // oldest first
	chats    map[string]*chat
	revision int
}

// A chat is the provider of one chat that is connected.
type chat struct {
	provider *provider.Provider
	streams  int
}

// NewHub returns a hub with the tasks of the state file already in their chats' trees.
func NewHub[D any](options apps.Options, config Config[D]) *Hub[D] {
	h := &Hub[D]{
		config: config, id: options.ID, log: options.Log, unsaved: make(chan struct{}, 1),
		file: statefile.File[[]State[D]]{Path: options.StateFile, Version: config.Version},
		root: provider.Root(options.ID, config.Name), chats: map[string]*chat{},
	}
	h.life, h.end = context.WithCancel(context.Background())
	if config.Poll != nil {
		h.poller = newPoller(config.Poll)
	}
	h.load()
	return h
}

// Publish sets the tree that all chats share. The hub adds /tasks to it.
func (h *Hub[D]) Publish(root *slop.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.root = root
	for name := range h.chats {
		h.show(name)
	}
}

// Serve speaks SLOP with one chat until the stream ends.
func (h *Hub[D]) Serve(name string, stream io.ReadWriteCloser) {
	if h.poller != nil {
		defer h.poller.Watch()()
	}
	h.mu.Lock()
	c := h.chats[name]
	if c == nil {
		c = &chat{provider: provider.New(provider.Config{
			ID: h.id, Name: h.config.Name,
			Handle: func(ctx context.Context, call provider.Call) (provider.Reply, error) {
				return h.handle(ctx, name, call)
			},
		})}
		h.chats[name] = c
		h.show(name)
	}
	c.streams++
	h.mu.Unlock()

	c.provider.Serve(stream)

	h.mu.Lock()
	defer h.mu.Unlock()
	if c.streams--; c.streams == 0 {
		delete(h.chats, name)
	}
}

// Task returns the task with this id, of any chat, or nil.
func (h *Hub[D]) Task(id string) *Task[D] {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.tasks, func(t *Task[D]) bool { return t.ID == id }); i >= 0 {
		return h.tasks[i]
	}
	return nil
}

// handle gets only calls on nodes of the chat's own tree, so on no other chat's task.
func (h *Hub[D]) handle(ctx context.Context, chat string, call provider.Call) (provider.Reply, error) {
	id, onTask := strings.CutPrefix(call.Path, "/tasks/")
	if !onTask {
		return h.config.Handle(ctx, chat, call)
	}
	if t := h.Task(id); t != nil {
		return t.act(ctx, call)
	}
	return provider.Reply{}, provider.Errorf("not_found", "the task is gone")
}

// show publishes a chat's tree, if it is connected. The caller holds h.mu.
func (h *Hub[D]) show(name string) {
	c := h.chats[name]
	if c == nil {
		return
	}
	var own []*slop.Node
	for _, t := range slices.Backward(h.tasks) {
		if t.state.Chat == name {
			own = append(own, t.node)
		}
	}
	list := &slop.Node{ID: "tasks", Type: "collection", Children: slop.NewChildren(own...)}
	c.provider.Publish(h.root.WithChildren(slop.NewChildren(append(slices.Collect(h.root.Children.All()), list)...)))
}
