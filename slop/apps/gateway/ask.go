package gateway

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	// maxSilence bounds the wait for more of an answer. The gateway sends no
	// heartbeat, and nothing while its agent uses tools.
	maxSilence = time.Hour
	// refusalWait is how long ask waits to hear that the question was taken. The
	// gateway first fetches the URLs, so a refusal may come later, and then fails the task.
	refusalWait = 15 * time.Second
)

// An exchange is what a task keeps, which is nothing that outlives the process.
type exchange struct {
	Request *request `json:"-"` // until the worker takes it
}

// A request is a question on its way. Its other fields are set once opened is closed.
type request struct {
	opened chan struct{}
	stream *remote.Stream
	decode decoder
	err    error
}

// A question is what is sent.
type question struct {
	conversation string
	message      string
	attachments  []part
}

// A part is one piece of a message, as /v1/responses takes it.
type part struct {
	Type   string `json:"type"` // input_text, input_image or input_file
	Text   string `json:"text,omitzero"`
	Source source `json:"source,omitzero"`
}

type source struct {
	Type      string `json:"type"` // base64 or url
	URL       string `json:"url,omitzero"`
	MediaType string `json:"media_type,omitzero"`
	Filename  string `json:"filename,omitzero"`
	Data      []byte `json:"data,omitzero"`
}

func (a *app) ask(_ context.Context, chat string, call provider.Call) (provider.Reply, error) {
	q, err := a.compose(chat, call)
	if err != nil {
		return provider.Reply{}, err
	}
	r := &request{opened: make(chan struct{})}
	return a.Start(chat, q.message, exchange{r}, func(ctx context.Context, t *task) error {
		// Without a milestone, a chat that wants milestones would be woken by each piece of the answer.
		t.Update(func(s *state) { s.Milestone = "asked" })
		go func() {
			defer close(r.opened)
			r.stream, r.decode, r.err = a.send(ctx, q)
		}()
		select {
		case <-r.opened:
			return r.err
		case <-time.After(a.refusalWait):
			return nil
		}
	})
}

func (a *app) compose(chat string, call provider.Call) (q question, err error) {
	if q.message = call.Params.Get("message").Text(); strings.TrimSpace(q.message) == "" {
		return q, provider.Errorf("invalid_params", "the message is empty")
	}
	links, err := linkParts(texts(call.Params.Get("urls")))
	if err != nil {
		return q, provider.Errorf("invalid_params", "%v", err)
	}
	files, err := fileParts(call.Caller.Workspace, texts(call.Params.Get("files")))
	if err != nil {
		return q, provider.Errorf("invalid_params", "%v", err)
	}
	q.attachments = slices.Concat(files, links)
	scope, owner := "chat", chat
	if call.Params.Get("scope").Text() == "user" {
		scope, owner = "user", call.Caller.Sender
	}
	q.conversation, err = a.conversations.name(scope, owner)
	return q, err
}

func texts(list slop.Value) (all []string) {
	for _, item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}

// send always tries /v1/responses first, even for text: each endpoint keeps
// its own conversation under the same name.
func (a *app) send(ctx context.Context, q question) (*remote.Stream, decoder, error) {
	open := func(path, key string, messages ...any) (*remote.Stream, error) {
		body := map[string]any{"model": "openclaw/" + a.agent, "stream": true, "user": q.conversation, key: messages}
		return a.client.Open(ctx, remote.Request{Method: http.MethodPost, Path: path, Body: body, Timeout: maxSilence})
	}
	content := append([]part{{Type: "input_text", Text: q.message}}, q.attachments...)
	stream, err := open("/v1/responses", "input", map[string]any{"type": "message", "role": "user", "content": content})
	if !switchedOff(err) {
		return stream, decodeResponse, explain(err, q)
	}
	if len(q.attachments) > 0 {
		return nil, nil, fmt.Errorf("files and urls need /v1/responses, but %w, and %s", err, enableResponses)
	}
	stream, err = open("/v1/chat/completions", "messages", map[string]any{"role": "user", "content": q.message})
	if switchedOff(err) {
		return nil, nil, fmt.Errorf("%w, and %s", err, enableResponses)
	}
	return stream, decodeCompletion, explain(err, q)
}

func switchedOff(err error) bool {
	status := remote.Status(err)
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

// explain adds what the gateway's refusal leaves out.
func explain(err error, q question) error {
	switch {
	case err == nil:
		return nil
	case remote.Status(err) == http.StatusBadRequest && len(q.attachments) > 0:
		return fmt.Errorf("%w: it may be unable to fetch or read an attachment, and its log says which", err)
	case !remote.NotRun(err):
		return fmt.Errorf("%w. The agent may have begun, and was not asked again", err)
	}
	return err
}

// work reads the answer. Its return hangs up, which ends the other side's run.
func (a *app) work(_ context.Context, t *task) error {
	r := t.State().Data.Request
	if r == nil {
		return fmt.Errorf("this gateway restarted before the answer came, %s", runLost)
	}
	<-r.opened // the request has the worker's context
	if r.err == nil {
		defer r.stream.Close()
	}
	t.Update(func(s *state) { s.Status, s.Data.Request = tasks.Running, nil })
	if r.err != nil {
		return r.err
	}
	return a.listen(t, r.stream, r.decode)
}
