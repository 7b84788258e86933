package main

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"openclaw-slop/plugin"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parent := os.Getppid()
	in := &endingReader{polledStdin(), func() { go untilOrphaned(ctx, parent, cancel) }}
	plugin.Serve(ctx, in, os.Stdout, plugin.Options{Version: version, Kinds: kinds, Logs: os.Stderr})
	return nil
}

// polledStdin hands the socket that Node gives us to Go's poller. A thread blocked
// in a read would leave each request waiting for another thread to wake. A terminal
// or a shell's pipe may be shared, so its mode is left alone.
func polledStdin() *os.File {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().Type() == os.ModeSocket && syscall.SetNonblock(syscall.Stdin, true) == nil {
		return os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
	}
	return os.Stdin
}

// untilOrphaned tells a shell's pipe, whose replies are awaited after its end,
// from a gateway that was killed, whose successor needs our port and state.
func untilOrphaned(ctx context.Context, parent int, orphaned func()) {
	for ctx.Err() == nil && os.Getppid() == parent {
		time.Sleep(50 * time.Millisecond)
	}
	orphaned()
}

// An endingReader calls ended when its input has.
type endingReader struct {
	io.Reader
	ended func()
}

func (r *endingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		r.ended()
	}
	return n, err
}
