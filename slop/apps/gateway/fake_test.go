package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
)

const (
	token    = "open-sesame"
	patience = 2 * time.Minute

	responses   = "/v1/responses"
	completions = "/v1/chat/completions"
)

// A fake answers as OpenClaw 2026.9.6 does in plugin/e2e/gateway. A test plays the agent.
type fake struct {
	*httptest.Server
	t    *testing.T
	runs chan *run
}

// A run is one request. Closing frames ends its stream, and an empty frame breaks it.
type run struct {
	path   string
	header http.Header
	body   slop.Value
	frames chan string
	ended  <-chan struct{}
}

func newFake(t *testing.T, endpoints ...string) *fake {
	f := &fake{t: t, runs: make(chan *run, 100)}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		model, listing := slop.Value(body).Fields().Get("model").Text(), r.URL.Path == "/v1/models"
		switch {
		case listing && len(endpoints) == 0:
			fmt.Fprint(w, "<!doctype html>")
		case !listing && !slices.Contains(endpoints, r.URL.Path):
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer "+token:
			http.Error(w, `{"error":{"message":"Unauthorized","type":"unauthorized"}}`, http.StatusUnauthorized)
		case listing:
			fmt.Fprint(w, `{"object":"list","data":[{"id":"openclaw"},{"id":"openclaw/default"},{"id":"openclaw/main"}]}`)
		case model != "openclaw/default" && model != "openclaw/main":
			http.Error(w, `{"error":{"message":"Unknown agent.","type":"invalid_request_error"}}`, http.StatusBadRequest)
		default:
			f.stream(w, &run{r.URL.Path, r.Header, slop.Value(body), make(chan string, 100), r.Context().Done()})
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) stream(w http.ResponseWriter, r *run) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	f.runs <- r
	for {
		w.(http.Flusher).Flush()
		select {
		case frame, open := <-r.frames:
			if !open {
				return
			}
			if frame == "" {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprintf(w, "data: %s\n\n", frame)
		case <-r.ended:
			return
		}
	}
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return value
}

func (f *fake) next() *run { return receive(f.t, f.runs) }

func (r *run) send(frames ...string) {
	for _, frame := range frames {
		r.frames <- frame
	}
}

func (r *run) user() string { return r.body.Fields().Get("user").Text() }

func delta(text string) string {
	return fmt.Sprintf(`{"type":"response.output_text.delta","delta":%s}`, slop.ValueOf(text))
}

func chunk(text, finish string) string {
	return fmt.Sprintf(`{"choices":[{"index":0,"delta":{"content":%q},"finish_reason":%s}]}`, text, finish)
}

const completed = `{"type":"response.completed","response":{"status":"completed"}}`

func (f *fake) options() apps.Options {
	return apps.Options{ID: "work", Settings: apps.Settings{URL: f.URL, Token: token}}
}

// A harness is the running app with one chat.
type harness struct {
	apptest.Chat
	app  apps.App
	stop func()
}

func open(t *testing.T, options apps.Options) harness {
	app := apptest.New(t, New, options)
	stop := apptest.Run(t, app)
	return harness{apptest.Connect(t, app, "agent:main:main"), app, stop}
}

func (h harness) ask() *apptest.Task { return h.Start("/", "ask", `{"message":"Hello"}`) }

func askAs(t *testing.T, chat apptest.Chat, caller slop.Caller, params slop.Value) error {
	_, err := chat.Invoke(t.Context(), slop.Root(chat.Node("/")), "ask", params, &caller)
	return err
}
