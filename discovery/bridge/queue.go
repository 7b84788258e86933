package bridge

import (
	"context"
	"errors"
	"sync"
)

// frameOverhead is about what a frame costs beyond its text, so that tiny ones count too.
const frameOverhead = 256

var errBacklog = errors.New("messages on the browser bridge came faster than they were read")

// A queue holds frames for one reader, so that no writer ever waits. It loses
// none silently: past its limit it ends.
type queue struct {
	limit int
	wake  chan struct{}

	mu     sync.Mutex
	frames []*frame
	bytes  int
	err    error // what the reader gets after the last frame
}

func newQueue(limit int) *queue { return &queue{limit: limit, wake: make(chan struct{}, 1)} }

// push reports false if the reader is too far behind, which ends the queue.
func (q *queue) push(f *frame) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.signal()
	switch {
	case q.err != nil:
	case q.bytes > q.limit:
		q.frames, q.err = nil, errBacklog
		return false
	default:
		q.frames = append(q.frames, f)
		q.bytes += len(f.raw) + frameOverhead
	}
	return true
}

// end takes no more frames. The first cause stands.
func (q *queue) end(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.err = cause
	}
	q.signal()
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// wait returns nil once there is a frame to pop.
func (q *queue) wait(ctx context.Context) error {
	for {
		q.mu.Lock()
		ready, err := len(q.frames) > 0, q.err
		q.mu.Unlock()
		switch {
		case ready:
			return nil
		case err != nil:
			return err
		}
		select {
		case <-q.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// pop waits for the next frame, or for the queue's end.
func (q *queue) pop() (*frame, error) {
	if err := q.wait(context.Background()); err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.frames) == 0 { // it has just overflowed
		return nil, q.err
	}
	f := q.frames[0]
	q.frames[0], q.frames = nil, q.frames[1:]
	q.bytes -= len(f.raw) + frameOverhead
	return f, nil
}
