// Package bridge reaches apps that run in browser tabs.
//
// The SLOP extension is a WebSocket client of one loopback port, where it
// announces tabs and relays their messages. One consumer hosts that port and
// passes every frame on to all; the others join it. A Bridge joins if it can,
// hosts otherwise, and chooses again whenever its connection ends.
//
// A connection to a tab delivers the tab's messages to us in order, and nobody
// else's. If some may have gone missing, it fetches a fresh snapshot or ends.
// It never sends an action twice, and once it has ended the caller dials again.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"openclaw-slop/slop"
)

var (
	errTabGone    = errors.New("the tab was closed or reloaded, or the browser extension went away")
	errBridgeLost = errors.New("the connection to the browser bridge was lost")
)

// A Role is the part that we play on the bridge.
type Role string

// The roles. RoleNone is a Bridge that is still looking for one.
const (
	RoleHosting Role = "hosting"
	RoleJoined  Role = "joined"
	RoleNone    Role = "none"
	RoleOff     Role = "off"
)

// Status is a Bridge's health at one moment.
type Status struct {
	Role    Role
	Address string // as "127.0.0.1:9339"
	Problem string // what is wrong and how to fix it; empty if nothing is
	Vacant  bool   // the problem is only that we may not host, and nobody else does
}

// A Bridge knows the browser's tabs and connects to them. It is safe for concurrent use.
type Bridge struct {
	config  Config
	log     zerolog.Logger
	changed func()
	limits  limits
	settled chan struct{}
	settle  func()
	crowded func() // reports, once, that a tab was left out

	mu       sync.Mutex // guards the fields below, and the state of every tab and relay
	status   Status
	uplink   *uplink         // nil between two hosts
	tabs     map[string]*tab // by key
	arrivals uint64
	orphans  map[string]string // by key, a subscription that was cut off before it could be ended
}

// An uplink is our way to the bridge's host, who may be us.
type uplink struct {
	send func(*frame) // never blocks
	// tidy marks a host like ours. It counts a relay's users, and says when an extension has left.
	tidy bool
}

// New returns a Bridge that does nothing until it is Run. It calls changed,
// with no lock held, whenever Tabs may differ; changed must not block.
func New(config Config, log zerolog.Logger, changed func()) *Bridge {
	b := &Bridge{
		config: config, log: log, changed: changed, limits: defaultLimits, settled: make(chan struct{}),
		status: Status{Role: RoleNone, Address: config.address()},
		tabs:   map[string]*tab{}, orphans: map[string]string{},
	}
	if config.Mode == modeOff {
		b.status.Role = RoleOff
	}
	b.settle = sync.OnceFunc(func() { close(b.settled) })
	b.crowded = sync.OnceFunc(func() {
		log.Warn().Msgf("the browser bridge lists at most %d apps, and %d from one page: close a tab, then reload the one that is missing",
			b.limits.tabs, b.limits.tabsPerPage)
	})
	return b
}

// Settled is closed once the first attempt to join or host is over, and a
// joined host has had a moment to name its tabs.
func (b *Bridge) Settled() <-chan struct{} { return b.settled }

// Status returns the role that we play now.
func (b *Bridge) Status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status
}

// Dial connects to the tab with an ID: through the relay, or to its URL with
// no token. The context bounds only the wait.
func (b *Bridge) Dial(ctx context.Context, id string) (slop.Conn, error) {
	b.mu.Lock()
	t := b.tabByID(id)
	if t == nil {
		b.mu.Unlock()
		return nil, errTabGone
	}
	if url := t.URL; url != "" {
		b.mu.Unlock()
		return slop.DialWebSocket(ctx, url, "")
	}
	r := b.openRelay(t)
	b.mu.Unlock()

	if err := r.inbox.wait(ctx); err != nil { // the first message is always the hello
		r.Close()
		return nil, fmt.Errorf("no hello from the tab: %w", err)
	}
	return r, nil
}

// attach begins our time with one host.
func (b *Bridge) attach(role Role, up *uplink) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.uplink, b.status = up, Status{Role: role, Address: b.status.Address}
	b.log.Debug().Str("role", string(role)).Str("address", b.status.Address).Msg("on the browser bridge")
}

// detach ends it. If the host can still be reached, pages are told that we leave.
func (b *Bridge) detach(reachable bool) {
	b.mu.Lock()
	hadTabs := len(b.tabs) > 0
	for _, t := range b.tabs {
		for r := range t.relays {
			if reachable {
				r.leave(errBridgeLost)
			}
		}
		b.forget(t, errBridgeLost)
	}
	b.uplink, b.status.Role = nil, RoleNone
	b.mu.Unlock()
	if hadTabs {
		b.changed()
	}
}

// hear takes in one frame from the host.
func (b *Bridge) hear(f *frame) {
	b.mu.Lock()
	changed := b.uplink != nil && b.apply(f)
	b.mu.Unlock()
	if changed {
		b.changed()
	}
}

func (b *Bridge) apply(f *frame) (changed bool) {
	if f.Type == typeAvailable {
		return b.announce(f)
	}
	t := b.tabs[f.Key]
	if t == nil {
		return false
	}
	switch f.Type {
	case typeUnavailable:
		b.forget(t, errTabGone)
		return true
	case typeOpen:
		t.otherUsers++
	case typeClose: // an upstream host lets any consumer close the relay for all
		t.otherUsers = min(t.otherUsers, max(t.otherUsers-1, 0))
		for r := range t.relays {
			r.greet()
		}
	case typeRelay:
		for r := range t.relays {
			r.hear(f)
		}
	}
	return false
}
