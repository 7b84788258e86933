package provider

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/slop"
)

const (
	// maxBacklogBytes is how far a consumer may fall behind before it is disconnected.
	maxBacklogBytes = 64 << 20
	// maxCalls bounds the handlers of one consumer. Waiting for a free one would hide its leaving.
	maxCalls = 1024
	// maxSubscriptions bounds what one consumer adds to the cost of a change.
	maxSubscriptions = 256
	// flushTimeout is how long a consumer that has hung up gets to read its last messages.
	flushTimeout = 2 * time.Second
)

// A message is anything that a provider sends.
type message struct {
	Type         string      `json:"type"`
	ID           string      `json:"id,omitzero"`
	Subscription string      `json:"subscription,omitzero"`
	Provider     *slop.Hello `json:"provider,omitzero"`
	Version      int         `json:"version,omitzero"`
	Seq          *int        `json:"seq,omitzero"`
	Tree         *slop.Node  `json:"tree,omitzero"`
	Ops          []slop.Op   `json:"ops,omitzero"`
	Status       string      `json:"status,omitzero"`
	Name         string      `json:"name,omitzero"`
	Data         slop.Value  `json:"data,omitzero"`
	Error        *slop.Error `json:"error,omitzero"`
}

// A transport frames messages. Closing it fails a read or write under way.
type transport struct {
	read  func() ([]byte, error)
	write func(messages []slop.Value) error
	close func() error
}

// A session is one consumer's connection.
type session struct {
	*Provider
	transport transport
	queued    chan struct{} // has a value when there may be a backlog; closed by serve

	// Guarded by Provider.mu.
	subscriptions map[string]*subscription
	withheld      int // legacy actions under way, whose patches follow their results
	backlog       []slop.Value
	backlogBytes  int
	dropped       bool
}

// serve returns once the consumer has left and its handlers have returned.
func (p *Provider) serve(t transport) {
	s := &session{Provider: p, transport: t, queued: make(chan struct{}, 1), subscriptions: map[string]*subscription{}}
	p.mu.Lock()
	p.sessions[s] = struct{}{}
	s.send(message{Type: "hello", Provider: new(p.config.hello())})
	p.mu.Unlock()

	var writer sync.WaitGroup
	writer.Go(s.writeAll)
	s.readAll()

	p.mu.Lock()
	delete(p.sessions, s)
	p.mu.Unlock()
	close(s.queued)
	impatience := time.AfterFunc(flushTimeout, func() { _ = t.close() })
	defer impatience.Stop()
	writer.Wait()
}

func (s *session) readAll() {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	slots := make(chan struct{}, maxCalls)
	for {
		line, err := s.transport.read()
		if err != nil {
			return
		}
		var r slop.Request
		err = json.Unmarshal(line, &r, jsontext.AllowInvalidUTF8(true))
		if err != nil || r.Type != "invoke" || len(slots) == maxCalls {
			s.answer(&r, err)
			continue
		}
		slots <- struct{}{}
		handlers.Go(func() {
			defer func() { <-slots }()
			s.invoke(ctx, &r)
		})
	}
}

// answer deals with every request but an invoke that can be run.
func (s *session) answer(r *slop.Request, unreadable error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case unreadable != nil:
		s.refuse(r.ID, "bad_request", "cannot read the request: "+unreadable.Error())
	case r.Type == "invoke":
		s.refuse(r.ID, "conflict", "too many actions are under way: wait for one")
	case r.Type == "subscribe":
		s.subscribe(r)
	case r.Type == "unsubscribe":
		delete(s.subscriptions, r.ID)
	case r.Type == "query":
		s.query(r)
	default:
		s.refuse(r.ID, "bad_request", "the type must be subscribe, unsubscribe, query or invoke")
	}
}

func (s *session) refuse(id, code, why string) {
	s.send(message{Type: "error", ID: id, Error: &slop.Error{Code: code, Message: why}})
}

// send queues a message. The caller holds Provider.mu.
func (s *session) send(m message) {
	switch {
	case s.dropped:
	case s.backlogBytes > maxBacklogBytes:
		s.dropped, s.backlog = true, nil
		_ = s.transport.close() // which ends the session
	default:
		text := slop.ValueOf(m)
		s.backlog = append(s.backlog, text)
		s.backlogBytes += len(text)
		select {
		case s.queued <- struct{}{}:
		default:
		}
	}
}

func (s *session) writeAll() {
	defer func() { _ = s.transport.close() }()
	for range s.queued {
		s.mu.Lock()
		messages := s.backlog
		s.backlog, s.backlogBytes = nil, 0
		s.mu.Unlock()
		if s.transport.write(messages) != nil {
			return
		}
	}
}
