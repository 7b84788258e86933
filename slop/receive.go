package slop

import (
	"errors"
	"fmt"
	"io"
	"syscall"
)

// largeMessage is the size past which the buffers that a message needed are let go.
const largeMessage = 1 << 20

var errHungUp = errors.New("the app closed the connection")

// plainly gives one name to the many ways in which an app's exit shows.
func plainly(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return errHungUp
	}
	return err
}

// An inbox is the memory that one message after another is read into.
type inbox struct {
	decoder decoder
	text    limitedReader
	message message
}

func (c *Client) receiveAll() {
	defer c.survive()
	in := new(inbox)
	for {
		r, err := c.conn.Receive()
		if err != nil {
			c.end(plainly(err))
			return
		}
		if c.life.Err() != nil {
			continue // draining
		}
		if c.receive(in, r); in.text.count > largeMessage {
			in = new(inbox)
		}
	}
}

// receive handles one line or frame, which as a rule holds one message.
func (c *Client) receive(in *inbox, r io.Reader) {
	in.text = limitedReader{Reader: r}
	in.decoder.reset(&in.text)
	for in.decoder.json.PeekKind() == '{' { // anything else is an app's stray print
		err := in.decoder.read(&in.message)
		if tooLarge, ok := errors.AsType[*LimitError](err); ok {
			c.end(tooLarge)
			return
		}
		if c.handle(&in.message, in.text.count, err); err != nil {
			return
		}
	}
}

type limitedReader struct {
	io.Reader
	count int
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.count += n; l.count > MaxMessageBytes {
		return 0, errMessageSize
	}
	return n, err
}

func (c *Client) handle(m *message, size int, unreadable error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if unreadable == nil {
		c.dispatch(m, size)
		return
	}
	c.deliver(answer{message: message{id: m.id}, unreadable: fmt.Errorf("the app's answer is not JSON: %w", unreadable)})
	if c.tree != nil && (m.kind == "" || m.kind == "patch" || m.kind == "batch" || m.id == c.subscription) {
		c.fallBehind()
	}
}

// dispatch ignores what is not ours: on the browser bridge we also hear other
// consumers, and ourselves.
func (c *Client) dispatch(m *message, size int) {
	switch m.kind {
	case "patch":
		c.onPatch(m)
	case "snapshot":
		c.onSnapshot(m, size)
		c.deliver(answer{message: *m})
	case "result", "error":
		c.onRefusal(m)
		c.deliver(answer{message: *m})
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

func (c *Client) deliver(a answer) {
	waiter, ok := c.awaiting[a.id]
	if !ok {
		return
	}
	if id := a.data.taskID(); a.status == "accepted" && id != "" {
		a.task = c.follow(id, "", waiter.before) // here, so that the very next patch is seen
	}
	delete(c.awaiting, a.id)
	waiter.answers <- a
}
