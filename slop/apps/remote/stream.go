package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"
)

// An Event is one server-sent event.
type Event struct {
	Name string // empty if the server gave none
	Data string
}

// A Stream is an open answer of server-sent events, for one goroutine.
type Stream struct {
	client   *Client
	ctx      context.Context
	cancel   context.CancelCauseFunc
	body     io.ReadCloser
	timeout  time.Duration
	watchdog *time.Timer
}

// Open returns once the server has begun its stream. The request's Timeout
// bounds that wait, and then each silence; a heartbeat counts as speech. The
// caller closes the stream, which also ends with ctx.
func (c *Client) Open(ctx context.Context, r Request) (*Stream, error) {
	s := &Stream{client: c, timeout: r.timeout()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.watchdog = time.AfterFunc(s.timeout, func() { s.cancel(silence(s.timeout)) })
	defer s.watchdog.Stop()
	response, err := c.send(s.ctx, r, "text/event-stream")
	if err != nil {
		s.cancel(nil)
		return nil, err
	}
	s.body = response.Body
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		s.Close()
		return nil, fmt.Errorf(`%s did not answer %s with a stream of events: check the app's "url"`, c.server, r.Path)
	}
	return s, nil
}

// Events yields the events, and an error last if the stream broke. A stream
// that merely closes yields no error, which does not mean that the work succeeded.
func (s *Stream) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for event, err := range sse.Read(readerFunc(s.read), &sse.ReadConfig{MaxEventSize: MaxBodyBytes}) {
			if errors.Is(err, bufio.ErrTooLong) {
				err = s.client.tooLarge("an event")
			} else if err != nil {
				err = s.client.broken(s.ctx, err)
			}
			if !yield(Event{event.Type, event.Data}, err) {
				return
			}
		}
	}
}

// Close hangs up.
func (s *Stream) Close() {
	s.body.Close()
	s.cancel(nil)
}

func (s *Stream) read(p []byte) (int, error) {
	s.watchdog.Reset(s.timeout)
	defer s.watchdog.Stop()
	return s.body.Read(p)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
