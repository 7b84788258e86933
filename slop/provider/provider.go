// Package provider serves a tree to SLOP consumers.
//
//	p := provider.New(provider.Config{ID: "lamp", Build: lamp.tree, Handle: lamp.handle})
//	client, err := slop.Connect(ctx, slop.Pipe(p.Serve))
//
// The app hands over whole trees that never change, and the provider sends each
// subscriber the difference. Every tree that differs becomes a patch of its
// own, in order. What a handler publishes is sent before its result. A consumer
// that reads too slowly is disconnected, and delays nobody.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"openclaw-slop/slop"
)

// Config describes an app. Only ID is required.
type Config struct {
	ID          string
	Name        string // the ID if empty
	Description string // for the descriptor

	// Build returns the app's tree. It is called by New, by Refresh and after
	// every action, one call at a time, and must not call the Provider. An app
	// without it calls Publish.
	Build func() *slop.Node
	// Handle runs the actions. Without it they all succeed and do nothing.
	Handle Handler

	// Legacy speaks the 0.1 dialect: no seq, index or move, keys unescaped,
	// params unchecked, and an action's result before its patch.
	Legacy bool
}

// A Handler runs one action, alongside any others. It is called only for an
// action that the node offers, with params that fit its schema. The context
// ends when the consumer leaves. An error that is no *slop.Error is sent as "internal".
type Handler func(ctx context.Context, call Call) (Reply, error)

// A Call is one invocation.
type Call struct {
	Path   string
	Node   *slop.Node // what is at Path
	Action string
	Params slop.Fields
	Caller slop.Caller // zero unless the consumer named one
}

// A Reply is an action's success.
type Reply struct {
	Data     any  // sent as JSON, unless nil
	Accepted bool // the work goes on
}

// Accepted is the reply of an action whose work goes on as the node with this id.
func Accepted(taskID string) Reply {
	return Reply{Data: Props("taskId", taskID), Accepted: true}
}

// Errorf returns an error with one of the protocol's codes: not_found,
// invalid_params, unauthorized, conflict, internal, bad_request or not_supported.
func Errorf(code, format string, args ...any) error {
	return &slop.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A Provider serves one tree to any number of consumers. It is safe for concurrent use.
type Provider struct {
	config Config

	mu       sync.Mutex // also guards each session's subscriptions
	root     *slop.Node
	version  int
	sessions map[*session]struct{}
}

// New returns a provider. Until a tree is built or published, it serves a bare root.
func New(config Config) *Provider {
	p := &Provider{config: config, root: Root(config.ID, config.hello().Name), version: 1, sessions: map[*session]struct{}{}}
	p.Refresh()
	return p
}

// Publish makes root the app's tree. It never waits for a consumer. Its cost
// follows what root does not share with the tree before.
func (p *Provider) Publish(root *slop.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.publish(root)
}

// Refresh publishes what Config.Build returns, if there is one.
func (p *Provider) Refresh() {
	if p.config.Build == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.publish(p.config.Build())
}

func (p *Provider) publish(root *slop.Node) {
	changes := slop.Diff(p.root, root)
	if len(changes) == 0 {
		return
	}
	before := p.root
	p.root = root
	p.version++
	for s := range p.sessions {
		if s.withheld == 0 {
			s.catchUp(before, changes)
		}
	}
}

// Emit sends every consumer an event. The data may be nil.
func (p *Provider) Emit(name string, data any) {
	event := message{Type: "event", Name: name, Data: encode(data)}
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.sessions {
		s.send(event)
	}
}

func (c *Config) hello() slop.Hello {
	return slop.Hello{
		ID: c.ID, Name: cmp.Or(c.Name, c.ID), Version: "0.1", // every generation announces 0.1
		Capabilities: []string{"state", "patches", "affordances", "attention", "windowing", "async", "content_refs"},
	}
}
