package slop

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"time"
)

// A Conn carries messages to and from one app. One goroutine may Receive while
// another Sends; Hangup and Close may be called at any time.
type Conn interface {
	// Receive waits for the next message. The reader lasts until the next call.
	Receive() (io.Reader, error)
	// Send writes one message, which holds no line break.
	Send(message []byte) error
	// MaxSend is the size of the largest message that the app is sure to take.
	MaxSend() int
	// Hangup tells the app that nothing more will be sent. Receive goes on
	// until the app has hung up too.
	Hangup()
	// Close frees the connection, and fails any Receive or Send under way.
	Close() error
}

// drainTimeout is how long an app gets to hang up. Closing with its messages
// unread, or before it has said hello, kills a TypeScript provider.
const drainTimeout = 2 * time.Second

// DialUnix connects to an app's socket.
func DialUnix(ctx context.Context, path string) (Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	return newLineConn(socket, MaxLineBytes, socket.(*net.UnixConn).CloseWrite), nil
}

// Pipe connects to a provider in this process, which serve runs until the
// stream ends. Closing the connection waits for it.
func Pipe(serve func(io.ReadWriteCloser)) Conn {
	ours, theirs := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		defer theirs.Close()
		serve(theirs)
	}()
	return newLineConn(stream{ours, ours, func() error {
		defer func() { <-served }()
		return ours.Close()
	}}, MaxFrameBytes, ours.Close)
}

type stream struct {
	io.Reader
	io.Writer
	close func() error
}

func (s stream) Close() error { return s.close() }

// A lineConn frames messages as lines.
type lineConn struct {
	io.ReadWriteCloser
	line       lineReader
	maxSend    int
	closeWrite func() error
}

func newLineConn(s io.ReadWriteCloser, maxSend int, closeWrite func() error) *lineConn {
	return &lineConn{s, lineReader{in: bufio.NewReaderSize(s, 64<<10), ended: true}, maxSend, closeWrite}
}

func (c *lineConn) Receive() (io.Reader, error) {
	if !c.line.ended {
		if _, err := io.Copy(io.Discard, &c.line); err != nil {
			return nil, err
		}
	}
	if _, err := c.line.in.Peek(1); err != nil {
		return nil, err
	}
	c.line.ended = false
	return &c.line, nil
}

func (c *lineConn) Send(message []byte) error {
	_, err := c.Write(append(message, '\n'))
	return err
}

func (c *lineConn) MaxSend() int { return c.maxSend }
func (c *lineConn) Hangup()      { _ = c.closeWrite() } // if it fails, so does Receive

// A lineReader reads up to the next line break, without holding the line.
type lineReader struct {
	in    *bufio.Reader
	ended bool
}

func (l *lineReader) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if _, err := l.in.Peek(1); err != nil {
		l.ended = true
		return 0, err
	}
	ready, _ := l.in.Peek(min(len(p)+1, l.in.Buffered()))
	if end := bytes.IndexByte(ready, '\n'); end >= 0 {
		l.ended = true
		_, _ = l.in.Discard(end + 1) // it is buffered
		return copy(p, ready[:end]), nil
	}
	return l.in.Discard(copy(p, ready))
}
