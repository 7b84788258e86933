// Package plugin is the host's side of the sidecar: JSON-RPC 2.0 on a pair of
// streams, the methods that the entry calls, and the configuration.
package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime/debug"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/jsonrpc2"

	"openclaw-slop/slop/apps"
)

// Options is what the program gives the plugin.
type Options struct {
	Version string
	Kinds   map[string]apps.Constructor // the built-in apps
	Logs    io.Writer                   // takes one JSON object a line
}

// A method answers one request.
type method struct {
	run func(ctx context.Context, params jsontext.Value) (any, error)
	// inOrder methods are quick, and run on the read loop so that nothing overtakes them.
	inOrder bool
}

// A server accepts requests in order, and answers them concurrently.
type server struct {
	Options
	life    context.Context
	log     zerolog.Logger
	logs    *logBuffer
	secrets *redactor
	stream  *lineStream
	methods map[string]method
	calls   sync.WaitGroup

	// handling is held while the read loop handles a request. It sets conn and
	// core, once, before any call that uses them starts.
	handling sync.Mutex
	conn     *jsonrpc2.Conn
	core     *Core
	refusal  error // of the configuration: the defaults must not stand in for it

	mu      sync.Mutex
	cancels map[string]context.CancelCauseFunc // by request id
}

var errCancelled = errors.New("the call was cancelled")

// Serve answers requests until in ends and its replies are written, or until
// ctx ends, which cancels the calls in flight.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) {
	newServer(ctx, in, out, options).serve()
}

func newServer(ctx context.Context, in io.Reader, out io.Writer, options Options) *server {
	s := &server{Options: options, life: ctx, secrets: new(redactor), cancels: map[string]context.CancelCauseFunc{}}
	s.logs = &logBuffer{out: bufio.NewWriterSize(options.Logs, 64<<10)}
	s.log = newLogger(s.logs, s.secrets)
	s.stream = newLineStream(in, out, s.calls.Wait)
	s.methods = s.methodTable()
	return s
}

func (s *server) serve() {
	defer s.logs.flush()
	conn := jsonrpc2.NewConn(s.life, s.stream, s, jsonrpc2.SetLogger(log.New(s.log, "", 0)))
	<-conn.DisconnectNotify()
	s.handling.Lock() // never unlocked: the read loop may still be blocked in a read
	s.calls.Wait()
	if s.core != nil {
		s.core.Close()
	}
}

// Handle runs on the read loop.
func (s *server) Handle(_ context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	s.handling.Lock()
	defer s.handling.Unlock()
	if s.conn == nil {
		s.conn = conn
	}
	id, params := s.stream.current.ID, s.stream.current.Params
	m, ok := s.methods[request.Method]
	if !ok {
		s.stream.reply(id, nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("there is no method %.80q", request.Method)})
		return
	}
	if s.core == nil && request.Method != "initialize" {
		if s.refusal != nil {
			s.stream.reply(id, nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: s.refusal.Error()})
			return
		}
		s.start(DefaultConfig(), Host{Granted: true}) // a shell need not shake hands
	}
	if m.inOrder {
		s.answer(s.life, id, m, params)
		return
	}
	ctx, cancel := context.WithCancelCause(s.life)
	s.mu.Lock()
	s.cancels[string(id)] = cancel
	s.mu.Unlock()
	s.calls.Go(func() {
		defer cancel(nil)
		s.answer(ctx, id, m, params)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.cancels, string(id))
	})
}

func (s *server) answer(ctx context.Context, id jsontext.Value, m method, params jsontext.Value) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error().Str("stack", string(debug.Stack())).Msgf("a call panicked: %v", cause)
			s.stream.reply(id, nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: "internal error in the plugin: the gateway's log has the details"})
		}
	}()
	result, err := m.run(ctx, params)
	if err != nil {
		s.stream.reply(id, nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: s.secrets.redact(err.Error())})
		return
	}
	s.stream.reply(id, result, nil)
}

// typed makes a method of a function whose params have a type.
func typed[P any](run func(context.Context, P) (any, error)) method {
	return method{run: func(ctx context.Context, raw jsontext.Value) (any, error) {
		var params P
		if raw != nil {
			if err := json.Unmarshal(raw, &params, wire); err != nil {
				return nil, fmt.Errorf("invalid params: %w", err)
			}
		}
		return run(ctx, params)
	}}
}

func inOrder(m method) method {
	m.inOrder = true
	return m
}

type cancelParams struct {
	ID jsontext.Value `json:"id"`
}

func (s *server) cancel(_ context.Context, params cancelParams) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[string(params.ID)]; cancel != nil && params.ID != nil {
		cancel(errCancelled)
	}
	return struct{}{}, nil
}
