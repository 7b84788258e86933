package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"openclaw-slop/slop"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
	// oversizedRetry spares both sides a tree that will be refused again.
	oversizedRetry = 5 * time.Minute
	// steadyAfter is how long a connection must last before retries start quickly again.
	steadyAfter = 2 * time.Second
)

var (
	// ErrNotRunning is why a link is down when no descriptor or tab announces its app.
	ErrNotRunning = errors.New("it is not running: start it")

	errSlow     = fmt.Errorf("the app did not answer within %v: restart it", slop.AnswerTimeout)
	errReleased = errors.New("the app was disconnected")
)

type linkKey struct{ id, chat string }

func keyOf(id string, app *App, chat string) linkKey {
	if app != nil && app.BuiltIn {
		return linkKey{id, chat}
	}
	return linkKey{id: id}
}

// A Link is the one connection to an app, shared by all who opened it. It
// reconnects until the last of them has released it.
type Link struct {
	registry *Registry
	key      linkKey
	life     context.Context
	end      context.CancelCauseFunc
	hurry    chan struct{} // cuts short the pause before the next attempt
	users    int           // guarded by registry.mu

	mu       sync.Mutex
	app      *App // as last announced; nil if never seen
	client   *slop.Client
	err      error              // why the last attempt or connection ended
	attempts int                // that have ended
	dialled  *App               // by the attempt or connection in hand
	abandon  context.CancelFunc // ends that
	changed  chan struct{}      // closed when an attempt ends
}

// Open returns the link to an app, which need not exist yet. It does not wait.
// The caller must Release it.
func (r *Registry) Open(id, chat string) *Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	app := r.Catalog().Get(id)
	key := keyOf(id, app, chat)
	l := r.links[key]
	if l == nil {
		l = &Link{registry: r, key: key, app: app, hurry: make(chan struct{}, 1), changed: make(chan struct{})}
		l.life, l.end = context.WithCancelCause(r.life)
		r.links[key] = l
		if r.life.Err() == nil {
			r.workers.Go(l.supervise)
		}
	}
	l.users++
	return l
}

// Release undoes one Open.
func (l *Link) Release() {
	r := l.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(r.links, l.key)
		delete(r.failures, l.key.id)
		if s := l.Status(); s.Err != nil && s.App != nil {
			r.failures[l.key.id] = failure{s.App, s.Err, time.Now()}
		}
		l.end(errReleased)
	}
}

// A failure is the last that is known of an app whose link was released while down.
type failure struct {
	app *App
	err error
	at  time.Time
}

// failureMemory is how long a failure is taken to hold, unless the app announces itself anew.
const failureMemory = time.Minute

// Trouble says why an app cannot be reached, as far as is known without dialling.
func (r *Registry) Trouble(app *App, chat string) error {
	r.mu.Lock()
	link, last := r.links[keyOf(app.ID, app, chat)], r.failures[app.ID]
	r.mu.Unlock()
	switch {
	case link != nil:
		return link.Status().Err
	case app.same(last.app) && time.Since(last.at) < failureMemory:
		return last.err
	case app.socket != "":
		return checkSocket(app.socket)
	}
	return nil
}

// Status is a link at one moment.
type Status struct {
	App    *App         // nil if it has not been seen since the link was opened
	Client *slop.Client // the last one, whose state is stale unless Up; nil if there has been none
	Up     bool
	Err    error // why it is down; nil during the first attempt
}

// Status returns the link as it is now, without waiting.
func (l *Link) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status()
}

func (l *Link) status() Status {
	s := Status{App: l.app, Client: l.client, Err: l.err}
	if s.Client != nil && s.Err == nil {
		s.Err = s.Client.Err()
		s.Up = s.Err == nil
	}
	return s
}

// Client returns the live client. If there is none it waits for one attempt,
// which starts at once.
func (l *Link) Client(ctx context.Context) (*slop.Client, error) { return l.await(ctx, true) }

// Await returns the live client, however many attempts that takes.
func (l *Link) Await(ctx context.Context) (*slop.Client, error) { return l.await(ctx, false) }

func (l *Link) await(ctx context.Context, once bool) (*slop.Client, error) {
	for first := -1; ; {
		l.mu.Lock()
		s, attempts, changed := l.status(), l.attempts, l.changed
		if first < 0 && !s.Up && once {
			first = attempts
			l.retryNow()
		}
		l.mu.Unlock()
		switch {
		case s.Up:
			return s.Client, nil
		case once && attempts > first:
			return nil, s.Err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-l.life.Done():
			return nil, errReleased
		}
	}
}

func (l *Link) retryNow() {
	select {
	case l.hurry <- struct{}{}:
	default:
	}
}

// announce tells the link that its app's descriptor, or tab, is new.
func (l *Link) announce(app *App) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.app = app
	if app.same(l.dialled) && l.status().Up { // the attempt was quicker than the news
		return
	}
	if l.dialled != nil && l.dialled.address != app.address {
		l.abandon()
	}
	l.retryNow()
}

func (l *Link) supervise() {
	pause := &backoff.ExponentialBackOff{InitialInterval: firstRetry, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: lastRetry}
	for {
		began := time.Now()
		err := l.connectAndHold()
		if time.Since(began) > steadyAfter {
			pause.Reset()
		}
		wait := pause.NextBackOff()
		if _, oversized := errors.AsType[*slop.LimitError](err); oversized {
			wait = oversizedRetry
		}
		select {
		case <-l.life.Done():
			return
		case <-l.hurry:
			pause.Reset()
		case <-time.After(wait):
		}
	}
}

// connectAndHold makes one attempt, and returns why it or its connection ended.
func (l *Link) connectAndHold() error {
	ctx, abandon := context.WithCancel(l.life)
	defer abandon()
	l.mu.Lock()
	app := l.registry.Catalog().Get(l.key.id)
	l.dialled, l.abandon = app, abandon
	l.mu.Unlock()

	client, err := l.connect(ctx, app)
	if err != nil && ctx.Err() != nil {
		return err // those who wait are served by the attempt at the new address
	}
	l.record(app, client, err)
	if err != nil {
		return err
	}
	select {
	case <-client.Done():
		l.registry.log.Info().Str("app", l.key.id).Err(client.Err()).Msg("connection lost")
	case <-ctx.Done():
	}
	l.registry.workers.Go(client.Close) // a frozen app must not delay its successor
	<-client.Done()
	return client.Err()
}

func (l *Link) connect(ctx context.Context, app *App) (*slop.Client, error) {
	if app == nil {
		return nil, ErrNotRunning
	}
	ctx, cancel := context.WithTimeoutCause(ctx, slop.AnswerTimeout, errSlow)
	defer cancel()
	conn, err := app.dial(ctx, l.key.chat)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, errors.New("nothing listens at its address (connection refused): start the app again")
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	}
	client, err := slop.Connect(ctx, conn)
	if err == nil && !app.Tab && l.registry.Hides(client.Hello().ID) { // a stale descriptor, and a port used again
		err = errors.New("another app answers at its address: start the app again")
	}
	if err != nil && app.Transport == "stdio" {
		err = fmt.Errorf("%w: run the command in apps.%s.command by hand to see why", err, app.ID)
	}
	if err != nil {
		l.registry.workers.Go(client.Close)
		return nil, err
	}
	return client, nil
}

func (l *Link) record(app *App, client *slop.Client, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if client != nil {
		l.client, l.app = client, cmp.Or(l.app, app)
	}
	if app.same(l.registry.Catalog().Get(l.key.id)) {
		select { // this attempt answers whoever asked for one meanwhile
		case <-l.hurry:
		default:
		}
	}
	l.err = err
	l.attempts++
	close(l.changed)
	l.changed = make(chan struct{})
}
