package slop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AnswerTimeout is how long an app may take to send a snapshot, or to read a request.
const AnswerTimeout = 15 * time.Second

var (
	// ErrOutcomeUnknown marks a request that was sent and not answered. It may have run.
	ErrOutcomeUnknown = errors.New("outcome unknown")

	errClosed   = errors.New("the connection was closed")
	errNotRead  = errors.New("the app stopped reading")
	errNoAnswer = fmt.Errorf("the app sent no state for %v", AnswerTimeout)
)

// A Client mirrors one app over one connection, and invokes its actions. It is
// safe for concurrent use.
//
// The mirror goes through the app's states in order, whole patch by whole
// patch. When it can no longer follow, it keeps its last true state, says so,
// and subscribes afresh. A Client never sends an action twice, and never
// reconnects: once Done is closed, make a new one.
type Client struct {
	conn   Conn
	life   context.Context // its cause says why the connection ended
	end    context.CancelCauseFunc
	closed chan struct{}
	outbox chan []byte // unbuffered, so that a sender knows whether its request left

	idPrefix string // other consumers may share the provider's ids
	lastID   atomic.Uint64

	greeted chan struct{}
	hello   Hello // set once, before greeted is closed

	resync, reread chan struct{} // ask the goroutine in maintain for a fresh subscription, or a query
	subscribing    chan struct{} // a lock whose wait can be given up

	mu       sync.Mutex
	awaiting map[string]awaited // by request id
	mirror
}

// An awaited request has been sent, and not answered.
type awaited struct {
	answers chan answer
	before  *Node // the tree when an action was sent
}

// An answer is a message that bears the id of one of our requests.
type answer struct {
	message
	task       *Task
	unreadable error // the message broke off after its id
}

// Connect takes over conn, and returns once the app's tree has arrived. The
// context bounds only that wait. After an error the Client is already hanging
// up, and is good only for Close, which waits for that.
func Connect(ctx context.Context, conn Conn) (*Client, error) {
	c := &Client{
		conn: conn, closed: make(chan struct{}), outbox: make(chan []byte), greeted: make(chan struct{}),
		resync: make(chan struct{}, 1), reread: make(chan struct{}, 1), subscribing: make(chan struct{}, 1),
		idPrefix: rand.Text()[:10] + "-", awaiting: map[string]awaited{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.run()

	err := c.wait(ctx, c.greeted)
	if err != nil {
		err = fmt.Errorf("no hello: %w", err)
	} else if err = c.subscribe(ctx); err != nil {
		err = fmt.Errorf("no snapshot: %w", err)
	}
	if err != nil {
		c.end(err)
	}
	return c, err
}

// Hello returns the app's introduction.
func (c *Client) Hello() Hello { return c.hello }

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err says why the connection ended, and is nil until it has.
func (c *Client) Err() error { return context.Cause(c.life) }

// Close hangs up gently, and waits until the connection is freed.
func (c *Client) Close() {
	c.end(errClosed)
	<-c.closed
}

// run owns the connection and its goroutines.
func (c *Client) run() {
	defer close(c.closed)
	var workers sync.WaitGroup
	workers.Go(c.receiveAll)
	workers.Go(c.sendAll)
	workers.Go(c.maintain)
	<-c.life.Done()
	impatience := time.AfterFunc(drainTimeout, func() { c.conn.Close() })
	workers.Wait()
	impatience.Stop()
	c.conn.Close()
}

// survive keeps a bug of ours, met on one app's data, from ending the others.
func (c *Client) survive() {
	if cause := recover(); cause != nil {
		c.end(fmt.Errorf("internal error: %v", cause))
	}
}

func (c *Client) sendAll() {
	defer c.conn.Hangup()
	stall := time.AfterFunc(AnswerTimeout, func() { c.end(errNotRead) })
	defer stall.Stop()
	for {
		stall.Stop()
		select {
		case line := <-c.outbox:
			stall.Reset(AnswerTimeout)
			if err := c.conn.Send(line); err != nil {
				c.end(plainly(err))
				return
			}
		case <-c.life.Done():
			c.sayGoodbye()
			return
		}
	}
}

// sayGoodbye unsubscribes, because a page never notices that we have left.
func (c *Client) sayGoodbye() {
	c.mu.Lock()
	subscriptions := []string{c.subscription, c.nextSubscription}
	c.mu.Unlock()
	for _, id := range subscriptions {
		if id != "" {
			_ = c.conn.Send([]byte(ValueOf(Request{Type: "unsubscribe", ID: id}))) // it may be gone already
		}
	}
}

func (c *Client) newID() string { return c.idPrefix + strconv.FormatUint(c.lastID.Add(1), 10) }

// send fails only if the request has not left.
func (c *Client) send(ctx context.Context, r *Request) error {
	line, err := json.Marshal(r, lenient, verbatim, jsontext.EscapeForJS(true)) // Node's line reader splits at U+2028
	switch {
	case err != nil:
		return err
	case len(line) > c.conn.MaxSend():
		return &LimitError{fmt.Sprintf("a request of %d bytes", len(line)), c.conn.MaxSend(), "bytes"}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.life.Err() != nil:
		return c.Err()
	}
	select {
	case c.outbox <- line:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.Done():
		return c.Err()
	}
}

// ask sends a request and waits for its answer. If sent is true, the app may have acted on it.
func (c *Client) ask(ctx context.Context, r *Request) (a answer, sent bool, err error) {
	waiter := make(chan answer, 1)
	c.mu.Lock()
	c.forgetRemovals()
	var before *Node
	if r.Type == "invoke" {
		before = c.tree.Root()
	}
	c.awaiting[r.ID] = awaited{waiter, before}
	c.mu.Unlock()
	if err = c.send(ctx, r); err == nil {
		sent = true
		select {
		case a = <-waiter:
			return a, true, a.unreadable
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-c.Done():
			err = c.Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(waiter) > 0 { // an app may answer and exit in one breath
		a = <-waiter
		return a, true, a.unreadable
	}
	delete(c.awaiting, r.ID)
	return a, sent, err
}

func (c *Client) wait(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.Done():
		return c.Err()
	}
}
