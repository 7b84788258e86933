package tools

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"openclaw-slop/slop"
)

const (
	// grantLife is how long a woken turn may wait in the host's queue and run.
	grantLife = 2 * time.Hour
	// wakeTimeout bounds the host's answer to a wake, not the turn.
	wakeTimeout = time.Minute
	// maxQueuedTurns bounds the turns of one chat that wait in the host. Behind
	// them, each task's newest news replaces its older.
	maxQueuedTurns = 20
	relayTries     = 3
)

// A Wake starts a turn in a chat.
type Wake struct {
	Key     string     `json:"key"` // the same in every attempt, and the id of the run
	Chat    string     `json:"chat"`
	Message string     `json:"message"`
	Route   slop.Value `json:"route,omitzero"` // of the turn that began the task
	// Plain is the news for a person, sent if the turn fails.
	Plain string `json:"plain"`
	// Status is the task's, and empty for a milestone. The host has no use for it.
	Status string `json:"-"`
}

// A Waker is the host's side of a wake. Both methods may be repeated.
type Waker interface {
	// Wake returns once the host has accepted the turn.
	Wake(ctx context.Context, wake Wake) error
	// Relay waits for that turn to end, and sends its reply along the route.
	// The host itself would send it to whoever wrote last.
	Relay(ctx context.Context, wake Wake) error
}

// A pendingWake is a wake whose reply has not been relayed yet.
type pendingWake struct {
	Key     string `json:"key"`
	Message string `json:"message"`
	Plain   string `json:"plain"`
	Turn    Turn   `json:"turn"` // that began the task
	App     string `json:"app"`
	Task    string `json:"task"`
	Path    string `json:"path,omitzero"`
	Status  string `json:"status,omitzero"`  // that it reports; empty for a milestone
	Offered bool   `json:"offered,omitzero"` // the host may have it

	accepted bool // not saved: a gateway that restarts forgets its queue
}

func (p *pendingWake) wake() Wake {
	return Wake{Key: p.Key, Chat: p.Turn.Chat, Message: p.Message, Route: p.Turn.Route, Plain: p.Plain, Status: p.Status}
}

// queueWake adds a wake behind the chat's others. The caller holds s.mu.
func (s *Service) queueWake(c *chat, w *watch, status string, n notice) {
	if len(c.wakes) > maxQueuedTurns {
		behind := slices.DeleteFunc(c.wakes[maxQueuedTurns:], func(p *pendingWake) bool { return !p.Offered && p.App == w.App && p.Task == w.Task })
		c.wakes = c.wakes[:maxQueuedTurns+len(behind)]
	}
	c.wakes = append(c.wakes, &pendingWake{
		Key: "slop-wake-" + rand.Text(), Message: n.message, Plain: n.plain,
		Turn: w.Turn, App: w.App, Task: w.Task, Path: w.Path, Status: status,
	})
	s.saveSoon()
	s.startDelivery(c)
}

func (s *Service) startDelivery(c *chat) {
	if !c.delivering && len(c.wakes) > 0 && s.life.Err() == nil {
		c.delivering = true
		s.workers.Go(func() { s.deliver(c) })
	}
}

// deliver offers a chat's wakes to the host in order, each until it is accepted.
func (s *Service) deliver(c *chat) {
	pause := &backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	for p := s.nextWake(c); p != nil; p = s.nextWake(c) {
		s.save() // the key must outlive us before the host sees it
		ctx, cancel := context.WithTimeout(s.life, wakeTimeout)
		err := s.waker.Wake(ctx, p.wake())
		cancel()
		if err == nil {
			pause.Reset()
			s.mu.Lock()
			p.accepted = true
			s.mu.Unlock()
			s.workers.Go(func() { s.relay(c, p) })
			continue
		}
		if s.life.Err() == nil {
			s.log.Warn().Str("chat", c.key).Err(err).Msg("the host did not accept a wake: trying again")
		}
		select {
		case <-time.After(pause.NextBackOff()):
		case <-s.life.Done():
		}
	}
}

// nextWake waits for the chat's calls to end, and grants its next wake. With none left, delivery ends.
func (s *Service) nextWake(c *chat) *pendingWake {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.calls > 0 {
		c.quiet = make(chan struct{})
		quiet := c.quiet
		s.mu.Unlock()
		select {
		case <-quiet:
		case <-time.After(wakeTimeout): // a chat that is never quiet must still be told
		case <-s.life.Done():
		}
		s.mu.Lock()
	}
	i := slices.IndexFunc(c.wakes, func(p *pendingWake) bool { return !p.accepted })
	if i < 0 || i >= maxQueuedTurns || s.life.Err() != nil {
		c.delivering = false
		s.tidy(c)
		return nil
	}
	p := c.wakes[i]
	p.Offered = true
	s.grants[p.Key] = grant{p.Turn, time.Now().Add(grantLife)}
	return p
}

func (s *Service) relay(c *chat, p *pendingWake) {
	ctx, cancel := context.WithTimeout(s.life, grantLife)
	defer cancel()
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, s.waker.Relay(ctx, p.wake()) },
		backoff.WithMaxTries(relayTries), backoff.WithMaxElapsedTime(grantLife))
	if s.life.Err() != nil && err != nil {
		return // our successor sees to it
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.grants, p.Key)
	} else {
		s.log.Error().Str("chat", c.key).Err(err).Msg("the chat was woken, but its reply was not sent")
	}
	c.wakes = slices.DeleteFunc(c.wakes, func(other *pendingWake) bool { return other == p })
	s.startDelivery(c)
	s.tidy(c)
	s.saveSoon()
}
