package slop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// AnswerTimeout is how long an app may take to send a snapshot, or to read a request.
const AnswerTimeout = 15 * time.Second

var (
	// ErrOutcomeUnknown marks a request that was sent and not answered. It may have run.
	ErrOutcomeUnknown = errors.New("outcome unknown")

	errHungUp   = errors.New("the app closed the connection")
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
	awaiting map[string]chan answer // by request id
	mirror
}

// An answer is a message that bears the id of one of our requests.
type answer struct {
	message
	task *Task
}

// Connect takes over conn, and returns once the app's tree has arrived. The
// context bounds only that wait. After an error the Client is already hanging
// up, and is good only for Close, which waits for that.
func Connect(ctx context.Context, conn Conn) (*Client, error) {
	c := &Client{
		conn: conn, closed: make(chan struct{}), outbox: make(chan []byte), greeted: make(chan struct{}),
		resync: make(chan struct{}, 1), reread: make(chan struct{}, 1), subscribing: make(chan struct{}, 1),
		idPrefix: rand.Text()[:10] + "-", awaiting: map[string]chan answer{},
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

func (c *Client) receiveAll() {
	defer c.survive()
	var (
		d       = new(decoder)
		m       message
		limited limitedReader
	)
	for {
		r, err := c.conn.Receive()
		if errors.Is(err, io.EOF) {
			err = errHungUp
		}
		if err != nil {
			c.end(err)
			return
		}
		if c.life.Err() != nil {
			continue // draining
		}
		limited = limitedReader{Reader: r}
		err = d.read(&limited, &m)
		if limited.count > largeMessage {
			d = new(decoder) // lets go of its buffer
		}
		if tooLarge, ok := errors.AsType[*LimitError](err); ok {
			c.end(tooLarge)
		} else if err == nil {
			c.handle(&m, limited.count)
		} else if limited.first == '{' { // anything else is an app's stray print
			c.lostMessage()
		}
	}
}

const largeMessage = 1 << 20

type limitedReader struct {
	io.Reader
	count int
	first byte
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.count == 0 && n > 0 {
		l.first = p[0]
	}
	if l.count += n; l.count > MaxMessageBytes {
		return 0, errMessageSize
	}
	return n, err
}

func (c *Client) handle(m *message, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dispatch(m, size)
}

// dispatch ignores what is not ours: on the browser bridge we also hear other
// consumers, and ourselves.
func (c *Client) dispatch(m *message, size int) {
	switch m.kind {
	case "patch":
		c.onPatch(m)
	case "snapshot":
		c.onSnapshot(m, size)
		c.deliver(m)
	case "result", "error":
		c.onRefusal(m)
		c.deliver(m)
	case "event":
		c.onEvent(m)
	case "batch":
		for i := range m.batch {
			c.dispatch(&m.batch[i], size)
		}
	case "hello":
		select {
		case <-c.greeted:
		default:
			c.hello = m.hello()
			close(c.greeted)
		}
	}
}

func (c *Client) deliver(m *message) {
	waiter, ok := c.awaiting[m.id]
	if !ok {
		return
	}
	a := answer{message: *m}
	if id := m.data.taskID(); m.status == "accepted" && id != "" {
		a.task = c.follow(id, "") // here, so that the very next patch is seen
	}
	delete(c.awaiting, m.id)
	waiter <- a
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
				c.end(err)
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
	line, err := json.Marshal(r, lenient, verbatim)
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
	c.awaiting[r.ID] = waiter
	c.mu.Unlock()
	if err = c.send(ctx, r); err == nil {
		sent = true
		select {
		case a = <-waiter:
			return a, true, nil
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-c.Done():
			err = c.Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(waiter) > 0 { // an app may answer and exit in one breath
		return <-waiter, true, nil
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
