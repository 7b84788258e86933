package tasks

import (
	"context"
	"sync"
	"time"
)

// firstReadWait is how long a chat that connects waits for a reading. After it the reading comes as a patch.
const firstReadWait = 3 * time.Second

// A poller keeps what an app shows of its server fresh while a chat is
// connected, and leaves the server alone otherwise. It is safe for concurrent use.
type poller struct {
	read   func(context.Context) time.Duration
	wanted chan struct{} // asks Run for a reading

	mu       sync.Mutex // guards the two below
	watchers int
	fresh    chan struct{} // closed once there has been a reading since the first watcher came
}

// newPoller returns a poller of read, which publishes what it finds and returns the pause until the next reading.
func newPoller(read func(context.Context) time.Duration) *poller {
	return &poller{read: read, wanted: make(chan struct{}, 1)}
}

// Run reads until ctx ends.
func (p *poller) Run(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-due:
		case <-p.wanted:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		watched, fresh := p.watchers > 0, p.fresh
		p.mu.Unlock()
		if !watched {
			continue
		}
		due = time.After(p.read(ctx))
		select {
		case <-fresh:
		default:
			close(fresh)
		}
	}
}

// Watch waits briefly for a fresh reading, and keeps them coming until stop is called.
func (p *poller) Watch() (stop func()) {
	p.mu.Lock()
	if p.watchers++; p.watchers == 1 {
		p.fresh = make(chan struct{})
		select {
		case p.wanted <- struct{}{}:
		default:
		}
	}
	fresh := p.fresh
	p.mu.Unlock()
	select {
	case <-fresh:
	case <-time.After(firstReadWait):
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.watchers--
	}
}
