package slop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// cheapSnapshotBytes is a tree that both sides can send again in a few milliseconds.
	cheapSnapshotBytes = 1 << 20
	// rereadDelay folds a run of actions into one reading, well within a second.
	rereadDelay = 300 * time.Millisecond
	// rereadTimeout keeps an app that ignores queries from delaying a repair.
	rereadTimeout = time.Second
	// calmAfter is how long a subscription must hold before its loss counts as a first one again.
	calmAfter = 10 * time.Second
)

// wholeTree ends the id of a query whose answer may replace the mirror, however late it comes.
const wholeTree = "-all"

// subscribe replaces the subscription, and with it the mirror.
func (c *Client) subscribe(ctx context.Context) error {
	select {
	case c.subscribing <- struct{}{}:
		defer func() { <-c.subscribing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	id := c.newID()
	c.mu.Lock()
	old := []string{c.subscription, c.nextSubscription}
	c.nextSubscription = id
	c.mu.Unlock()
	for _, id := range old {
		if id != "" {
			_ = c.send(ctx, &Request{Type: "unsubscribe", ID: id}) // what fails it fails the next request too
		}
	}
	a, _, err := c.ask(ctx, &Request{Type: "subscribe", ID: id, Path: "/", Depth: new(-1)})
	if err != nil {
		return err
	}
	return cmp.Or(a.snapshotError(), c.Err()) // the tree may have been refused
}

func (a *answer) snapshotError() error {
	switch {
	case a.kind != "snapshot":
		return a.err()
	case a.tree == nil:
		return errors.New("the app's snapshot holds no tree")
	}
	return nil
}

// maintain repairs the mirror for as long as the connection lasts.
func (c *Client) maintain() {
	defer c.survive()
	pause := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second}
	var lastResync time.Time
	var rereadDue <-chan time.Time
	for {
		select {
		case <-c.Done():
			return
		case <-c.reread:
			if rereadDue == nil {
				rereadDue = time.After(rereadDelay)
			}
		case <-rereadDue:
			rereadDue = nil
			ctx, cancel := context.WithTimeout(c.life, rereadTimeout)
			_, _ = c.readAgain(ctx) // a late answer still counts, and the mirror is no worse without one
			cancel()
		case <-c.resync:
			if time.Since(lastResync) > calmAfter {
				pause.Reset()
			} else {
				select {
				case <-time.After(pause.NextBackOff()):
				case <-c.Done():
					return
				}
			}
			ctx, cancel := context.WithTimeoutCause(c.life, AnswerTimeout, errNoAnswer)
			if err := c.subscribe(ctx); err != nil {
				c.end(fmt.Errorf("cannot subscribe again: %w", err))
			}
			cancel()
			lastResync = time.Now()
		}
	}
}

// mayHaveDrifted has the tree read again soon, if that is cheap. No provider
// patches a node's type, some never patch content references, and legacy ones
// never patch order. The caller holds c.mu.
func (c *Client) mayHaveDrifted() {
	if c.cheap() {
		signal(c.reread)
	}
}

// recheck has the tree read again whatever that costs. The caller holds c.mu.
func (c *Client) recheck() {
	if c.cheap() {
		signal(c.reread)
	} else {
		signal(c.resync)
	}
}

func (c *Client) cheap() bool {
	return c.snapshotBytes <= cheapSnapshotBytes && c.tree.size.bytes <= cheapSnapshotBytes
}

// readAgain asks for the whole tree, and returns the version of a query's answer.
func (c *Client) readAgain(ctx context.Context) (counter, error) {
	if c.polled() { // one such provider ignores queries
		return counter{}, c.subscribe(ctx)
	}
	a, _, err := c.ask(ctx, &Request{Type: "query", ID: c.newID() + wholeTree, Path: "/", Depth: new(-1)})
	return a.version, err
}

// Refresh brings the mirror as near to the app as it can before ctx ends. It
// waits for a repair under way, and reads again a tree that is polled, or that
// is cheap and has not been read whole since the given time.
func (c *Client) Refresh(ctx context.Context, since time.Time) error {
	c.mu.Lock()
	behind, revision := c.behind, c.revision
	due := !c.readAt.After(since) && (c.polled() || c.cheap())
	c.mu.Unlock()
	if !behind && due {
		version, err := c.readAgain(ctx)
		if err != nil {
			return err
		}
		c.mu.Lock()
		behind = version.value > c.version.value // it changed without a patch
		c.mu.Unlock()
	}
	if behind {
		return c.wait(ctx, c.Changed(revision))
	}
	return nil
}

// RefreshSoon has a polled tree read again, without waiting for it.
func (c *Client) RefreshSoon() {
	if c.polled() {
		signal(c.reread)
	}
}
