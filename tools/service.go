// Package tools is what the model gets: the five tools and the prompt block,
// with the chats, approvals and watched tasks behind them.
//
// Every entry point first asks who is calling. Whatever an app wrote passes
// through package view before it enters a text.
package tools

import (
	"context"
	_ "embed"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/slop/statefile"
	"openclaw-slop/tools/view"
)

// Definitions is the five tools as JSON. The entry reads the same file,
// because the host wants them before any process may start.
//
//go:embed definitions.json
var Definitions []byte

// Config is how the tools behave. Every field must be set.
type Config struct {
	PromptBudget  int
	ActionTimeout time.Duration
	Idle          time.Duration
	Approvals     Policy
	AllowSenders  []string
	Wake          WakeConfig
	Apps          map[string]AppConfig // by id
	StateFile     string               // empty to keep nothing
	// Uninjected, unless empty, says why the host does not call the prompt hook.
	Uninjected string
}

// AppConfig is the settings of one app.
type AppConfig struct {
	AutoConnect bool
	Approvals   Policy // empty for the general one
}

// A Service runs the tools for all chats. It is safe for concurrent use.
type Service struct {
	config   Config
	registry *discovery.Registry
	waker    Waker
	log      zerolog.Logger

	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	standby []*discovery.Link // to the apps that connect by themselves

	saving  sync.Mutex // guards file; taken before mu
	file    statefile.File[savedState]
	unsaved chan struct{}

	mu       sync.Mutex // guards what follows, and every chat, connection and watch
	chats    map[string]*chat
	tickets  map[ticketKey]*ticket
	grants   map[string]grant // by run id
	overview overview
	warned   bool // that state is not injected
}

// Start restores the saved chats and resumes their tasks. The caller must Close the Service.
func Start(config Config, registry *discovery.Registry, waker Waker, log zerolog.Logger) *Service {
	s := &Service{
		config: config, registry: registry, waker: waker, log: log,
		file: statefile.File[savedState]{Path: config.StateFile, Version: stateVersion}, unsaved: make(chan struct{}, 1),
		chats: map[string]*chat{}, tickets: map[ticketKey]*ticket{}, grants: map[string]grant{},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	for id, app := range config.Apps {
		if known := registry.Catalog().Get(id); app.AutoConnect && (known == nil || !known.BuiltIn) {
			s.standby = append(s.standby, registry.Open(id, ""))
		}
	}
	s.restore()
	s.workers.Go(s.keepSaved)
	return s
}

// Close stops watching, saves, and lets go of every app. No call may be under way.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.workers.Wait()
	if len(s.unsaved) > 0 {
		s.save()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.chats {
		s.clear(c)
	}
	for _, link := range s.standby {
		link.Release()
	}
}

// A Call is one use of a tool.
type Call struct {
	Turn      Turn       `json:"turn"`
	ID        string     `json:"callId"` // the host's, the same in Review and in Run
	Tool      string     `json:"tool"`
	Arguments slop.Value `json:"arguments"`
}

// A Result is what the model is shown for a Call.
type Result struct {
	OK    bool
	Text  string
	Image *Image
}

// An Image is a picture for the model.
type Image struct {
	MIME   string
	Base64 string
}

func success(text string) Result { return Result{OK: true, Text: text} }

func failure(err error) Result { return Result{Text: sentence(err.Error())} }

// Run runs a tool. The result fits what the host keeps for the turn's model.
func (s *Service) Run(ctx context.Context, call Call) Result {
	ticket := s.takeTicket(call)
	if ticket != nil {
		call.Turn.Run, call.Turn.Trigger = ticket.run, ticket.trigger
	}
	turn, ok := s.admit(call.Turn)
	if !ok {
		return failure(errNotAllowed)
	}
	chat := s.enter(turn.Chat)
	defer s.leave(chat)
	r := &request{Service: s, turn: turn, chat: chat, ticket: ticket, budget: turn.resultBudget()}
	result, err := r.run(ctx, call)
	if err != nil {
		result = failure(err)
	}
	result.Text = clip(result.Text, r.budget)
	return result
}

// A request is one admitted call under way.
type request struct {
	*Service
	turn   Turn
	chat   *chat
	ticket *ticket // nil if the call was not reviewed
	budget int     // for the result's text
}

func (r *request) run(ctx context.Context, call Call) (Result, error) {
	switch call.Tool {
	case "list_apps":
		return r.fit(r.listApps), nil
	case "connect_app":
		return r.connectApp(ctx, call.Arguments)
	case "disconnect_app":
		return r.disconnectApp(call.Arguments)
	}
	batch, acts, err := readActions(call)
	switch {
	case !acts:
		return Result{}, fmt.Errorf("there is no tool %s", view.Quote(call.Tool, 80))
	case err != nil:
		return Result{}, err
	}
	return r.act(ctx, batch, call.Tool == "app_action")
}
