package main

import (
	"context"
	"io"
	"os"
	"time"

	"openclaw-slop/plugin"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parent := os.Getppid()
	in := &endingReader{os.Stdin, func() { go untilOrphaned(ctx, parent, cancel) }}
	plugin.Serve(ctx, in, os.Stdout, plugin.Options{Version: version, Kinds: kinds, Logs: os.Stderr})
	return nil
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
