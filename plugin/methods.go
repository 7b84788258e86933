package plugin

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"

	"openclaw-slop/slop/apps"
	"openclaw-slop/tools"
)

// methodTable is the sidecar's interface. docs/rpc.md describes it.
func (s *server) methodTable() map[string]method {
	return map[string]method{
		"initialize":          inOrder(typed(s.initialize)),
		"ping":                inOrder(typed(s.ping)),
		"cancel":              inOrder(typed(s.cancel)),
		"approval":            inOrder(typed(s.approval)),
		"session_end":         inOrder(typed(s.endSession)),
		"call":                typed(s.call),
		"before_tool_call":    typed(s.beforeToolCall),
		"before_prompt_build": typed(s.beforePromptBuild),
		"command":             typed(s.command),
		"event":               typed(s.event),
	}
}

type initializeParams struct {
	Config jsontext.Value `json:"config"`
	Host   Host           `json:"host"`
}

func (s *server) initialize(_ context.Context, params initializeParams) (any, error) {
	if s.core != nil {
		return nil, errors.New("initialize must be the first request, and come once")
	}
	config, err := ParseConfig(params.Config, s.Kinds)
	if s.refusal = err; err != nil {
		return nil, err
	}
	s.start(config, params.Host)
	return map[string]any{"version": s.Version, "tools": jsontext.Value(tools.Definitions)}, nil
}

func (s *server) start(config Config, host Host) {
	s.secrets.learn(config.tokens())
	s.core = NewCore(config, host, s.Kinds, s, s.log)
}

func (*server) ping(context.Context, struct{}) (any, error) { return struct{}{}, nil }

// A ToolResult is a tool's result as OpenClaw takes it.
type ToolResult struct {
	Content []Content `json:"content"`
	Details struct {
		OK bool `json:"ok"`
	} `json:"details"`
}

// Content is one text or image of a ToolResult.
type Content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	MIMEType string `json:"mimeType,omitzero"`
	Data     string `json:"data,omitzero"`
}

func (s *server) call(ctx context.Context, call tools.Call) (any, error) {
	result := s.core.Tools.Run(ctx, call)
	out := &ToolResult{Content: []Content{{Type: "text", Text: s.secrets.redact(result.Text)}}}
	out.Details.OK = result.OK
	if image := result.Image; image != nil {
		out.Content = append(out.Content, Content{Type: "image", MIMEType: image.MIME, Data: image.Base64})
	}
	return out, nil
}

func (s *server) beforeToolCall(ctx context.Context, call tools.Call) (any, error) {
	verdict := s.core.Tools.Review(ctx, call)
	verdict.Block = s.secrets.redact(verdict.Block)
	if q := verdict.Question; q != nil {
		q.Description = s.secrets.redact(q.Description)
	}
	return verdict, nil
}

type approvalParams struct {
	Chat     string `json:"chat"`
	CallID   string `json:"callId"`
	Decision string `json:"decision"`
}

func (s *server) approval(_ context.Context, params approvalParams) (any, error) {
	s.core.Tools.Decide(params.Chat, params.CallID, params.Decision)
	return struct{}{}, nil
}

// PromptParams ask for what a turn's prompt gains.
type PromptParams struct {
	Turn tools.Turn `json:"turn"`
	// Part is "system" or "state", which the host asks for apart, or empty for both.
	Part string `json:"part,omitzero"`
}

// An Injection is what a turn's prompt gains, as OpenClaw takes it.
type Injection struct {
	System string `json:"appendSystemContext,omitzero"`
	State  string `json:"prependContext,omitzero"`
}

func (s *server) beforePromptBuild(ctx context.Context, params PromptParams) (any, error) {
	var out Injection
	if params.Part != "state" {
		out.System = s.secrets.redact(s.core.Tools.Overview(params.Turn))
	}
	if params.Part != "system" {
		out.State = s.secrets.redact(s.core.Tools.State(ctx, params.Turn))
	}
	return out, nil
}

type sessionEndParams struct {
	Chat   string `json:"chat"`
	Reason string `json:"reason"`
}

func (s *server) endSession(_ context.Context, params sessionEndParams) (any, error) {
	s.core.Tools.EndSession(params.Chat, params.Reason)
	return struct{}{}, nil
}

type commandParams struct {
	Turn      tools.Turn `json:"turn"`
	Arguments string     `json:"arguments"`
}

func (s *server) command(ctx context.Context, params commandParams) (any, error) {
	return map[string]string{"text": s.secrets.redact(s.core.Tools.Command(ctx, params.Turn, params.Arguments))}, nil
}

type eventParams struct {
	Authorization string `json:"authorization"`
	Body          []byte `json:"body"` // base64
}

type eventResult struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
}

// event gives a posted event to the built-in app whose token it bears.
func (s *server) event(_ context.Context, params eventParams) (any, error) {
	best := eventResult{http.StatusServiceUnavailable, `{"error":"no app has a callbackToken"}`}
	for _, id := range slices.Sorted(maps.Keys(s.core.BuiltIn)) {
		receiver, ok := s.core.BuiltIn[id].(apps.Receiver)
		if !ok {
			continue
		}
		switch status, body := receiver.Receive(params.Authorization, params.Body); status {
		case http.StatusServiceUnavailable:
		case http.StatusUnauthorized:
			if best.Status != http.StatusNotFound {
				best = eventResult{status, body}
			}
		case http.StatusNotFound: // two apps may share a token
			best = eventResult{status, body}
		default:
			return eventResult{status, body}, nil
		}
	}
	return best, nil
}

// Wake asks the entry to start a turn.
func (s *server) Wake(ctx context.Context, wake tools.Wake) error {
	return s.callEntry(ctx, "wake", wake)
}

// Relay asks the entry to send that turn's reply.
func (s *server) Relay(ctx context.Context, wake tools.Wake) error {
	return s.callEntry(ctx, "relay", wake)
}

func (s *server) callEntry(ctx context.Context, method string, wake tools.Wake) error {
	wake.Message, wake.Plain = s.secrets.redact(wake.Message), s.secrets.redact(wake.Plain)
	err := s.conn.Call(ctx, method, wake, nil)
	if errors.Is(err, jsonrpc2.ErrClosed) { // we are about to stop, and our successor tries again
		<-ctx.Done()
	}
	return err
}
