// Package demo is a kanban board that shows what a SLOP app can do: typed
// parameters, a dangerous action, content behind a reference, and a slow export
// that runs as a task. All chats share the board, which lives in memory. Each
// sees only its own exports.
package demo

import (
	"context"
	"io"
	"sync"

	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	name        = "Demo Board"
	description = "A kanban board to try the tools on"
)

type app struct {
	*tasks.Hub[export]
	id string

	mu    sync.Mutex // guards board
	board board
}

// New is the app's apps.Constructor.
func New(options apps.Options) (apps.App, error) { return newApp(options), nil }

func newApp(options apps.Options) *app {
	a := &app{id: options.ID, board: newBoard()}
	a.Hub = tasks.NewHub(options, tasks.Config[export]{Name: name, Version: 1, Handle: a.handle, Work: a.export})
	a.Publish(a.board.tree(a.id))
	return a
}

// Listen runs a board as any outside app would: on a socket, announced in a
// providers folder, until stop is called. Its consumers count as one chat.
func Listen(dir, id string) (stop func(), err error) {
	a := newApp(apps.Options{ID: id})
	listener, err := provider.Listen(dir, provider.Config{ID: id, Name: name, Description: description},
		func(stream io.ReadWriteCloser) { a.Serve("", stream) })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { a.Run(ctx) })
	return func() {
		listener.Close()
		cancel()
		running.Wait()
	}, nil
}

func (a *app) Description() string { return description }

func (a *app) Check(context.Context) error { return nil }

func (a *app) handle(_ context.Context, chat string, call provider.Call) (provider.Reply, error) {
	if call.Action == "export" {
		return a.startExport(chat, call)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	data, err := a.board.act(call)
	a.Publish(a.board.tree(a.id))
	return provider.Reply{Data: data}, err
}
