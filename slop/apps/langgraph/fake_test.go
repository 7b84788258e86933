package langgraph

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/provider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const apiKey = "s3cret-key"

// A fake answers as the LangGraph dev server does, and the test plays the
// graph. Its shapes are taken from the real server, on which the tests in
// plugin/e2e/langgraph run the same flows.
type fake struct {
	*httptest.Server
	started chan *fakeRun

	mu         sync.Mutex
	changed    *sync.Cond
	assistants []slop.Value
	threads    map[string]*fakeThread
	made       int
	drops      int // each ends the streams that are open
	intercept  func(w http.ResponseWriter, r *http.Request, serve http.Handler)
}

type fakeThread struct {
	runs  []*fakeRun
	state string
}

type fakeRun struct {
	*fake
	thread *fakeThread
	id     string
	body   slop.Fields
	status string
	frames []string
}

func newFake(t testing.TB) *fake {
	f := &fake{started: make(chan *fakeRun, 256), threads: map[string]*fakeThread{}}
	f.changed = sync.NewCond(&f.mu)
	f.addAssistant("a-1", "review", "system")
	mux := f.routes()
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		intercept := f.intercept
		f.mu.Unlock()
		switch {
		case r.Header.Get("X-Api-Key") != apiKey && r.URL.Path != "/info":
			http.Error(w, "Wrong key "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
		case r.Method == http.MethodGet && r.Header.Get("Content-Type") != "":
			http.Error(w, "Malformed JSON in request body", http.StatusBadRequest)
		case intercept != nil:
			intercept(w, r, mux)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { f.dropStreams(); f.Close() })
	return f
}

type exchange struct {
	http.ResponseWriter
	request *http.Request
	body    slop.Fields
	thread  *fakeThread
	run     *fakeRun
}

func (f *fake) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle func(exchange)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			f.mu.Lock()
			defer f.mu.Unlock()
			x := exchange{w, r, slop.Value(body).Fields(), f.threads[r.PathValue("thread")], nil}
			if x.thread == nil && r.PathValue("thread") != "" {
				http.Error(w, "Thread not found", http.StatusNotFound)
				return
			}
			for _, run := range cmp.Or(x.thread, &fakeThread{}).runs {
				if run.id == r.PathValue("run") {
					x.run = run
				}
			}
			if x.run == nil && r.PathValue("run") != "" {
				http.Error(w, "Run not found", http.StatusNotFound)
				return
			}
			handle(x)
		})
	}
	route("POST /assistants/search", func(x exchange) {
		rest := f.assistants[min(x.body.Get("offset").Int(), len(f.assistants)):]
		x.Header().Set("X-Pagination-Total", "1")
		fmt.Fprint(x, slop.Array(rest[:min(x.body.Get("limit").Int(), len(rest))]))
	})
	route("GET /assistants/{id}/schemas", func(x exchange) {
		fmt.Fprint(x, `{"input_schema":{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",`+
			`"properties":{"topic":{"type":"string"},"size":{"$ref":"#/$defs/size"}},"$defs":{"size":{"type":"number"}}}}`)
	})
	route("POST /threads", func(x exchange) {
		f.made++
		f.threads[fmt.Sprint("th-", f.made)] = &fakeThread{state: values(`{}`)}
		fmt.Fprintf(x, `{"thread_id":"th-%d"}`, f.made)
	})
	route("DELETE /threads/{thread}", func(x exchange) { delete(f.threads, x.request.PathValue("thread")) })
	route("GET /threads/{thread}/state", func(x exchange) { fmt.Fprint(x, x.thread.state) })
	route("POST /threads/{thread}/runs", func(x exchange) {
		run := f.addRun(x.thread, x.body)
		f.started <- run
		fmt.Fprint(x, run.json())
	})
	route("GET /threads/{thread}/runs", func(x exchange) {
		var runs []slop.Value
		for _, run := range x.thread.runs {
			runs = append(runs, run.json())
		}
		fmt.Fprint(x, slop.Array(runs[:min(len(runs), cmp.Or(slop.Value(x.request.FormValue("limit")).Int(), 10))]))
	})
	route("GET /threads/{thread}/runs/{run}", func(x exchange) { fmt.Fprint(x, x.run.json()) })
	route("POST /threads/{thread}/runs/{run}/cancel", func(x exchange) {
		if x.run.status == "running" {
			x.run.status = "interrupted"
			f.changed.Broadcast()
		}
		x.WriteHeader(http.StatusNoContent)
	})
	route("GET /threads/{thread}/runs/{run}/stream", f.stream)
	return mux
}

func (f *fake) stream(x exchange) {
	x.Header().Set("Content-Type", "text/event-stream")
	next := len(x.run.frames)
	if last := x.request.Header.Get("Last-Event-ID"); last != "" {
		next = slop.Value(last).Int() + 1
	}
	for drops := f.drops; drops == f.drops; f.changed.Wait() {
		for ; next < len(x.run.frames); next++ {
			fmt.Fprintf(x, "%s\nid: %d\n\n", x.run.frames[next], next)
		}
		if x.run.status != "running" {
			fmt.Fprintf(x, "event: end\ndata: %s\n\n", provider.Props("run_id", x.run.id, "status", x.run.status).Value())
			return
		}
		x.ResponseWriter.(http.Flusher).Flush()
	}
}

func (f *fake) addAssistant(id, graph, creator string) {
	f.assistants = append(f.assistants, provider.Props("assistant_id", id, "graph_id", graph, "name", graph,
		"description", slop.Null, "metadata", provider.Props("created_by", creator)).Value())
}

func (f *fake) addRun(thread *fakeThread, body slop.Fields) *fakeRun {
	f.made++
	run := &fakeRun{f, thread, fmt.Sprintf("run-%09d", f.made), body, "running", []string{frame("metadata", `{"attempt":1}`)}}
	thread.runs = append(thread.runs, run)
	return run
}

func (f *fake) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

func (f *fake) dropStreams() { f.do(func() { f.drops++ }) }

// on has the requests whose method and path end so answered by handle.
func (f *fake) on(method, suffix string, handle func(http.ResponseWriter, *http.Request, http.Handler)) {
	f.do(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) {
				handle(w, r, serve)
			} else {
				serve.ServeHTTP(w, r)
			}
		}
	})
}

func (f *fake) mend() { f.do(func() { f.intercept = nil }) }

func answerWith(status int) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "not now", status) }
}

func (r *fakeRun) json() slop.Value {
	return provider.Props("run_id", r.id, "status", r.status, "created_at", "2027-01-01T00:00:00."+r.id[4:]+"Z").Value()
}

func frame(name, data string) string { return "event: " + name + "\ndata: " + data }

func (r *fakeRun) emit(name string, data ...string) {
	r.do(func() {
		for _, d := range data {
			r.frames = append(r.frames, frame(name, d))
		}
	})
}

func (r *fakeRun) end(status, state string) {
	r.do(func() { r.status, r.thread.state = status, state })
}

func values(json string) string { return `{"values":` + json + `,"next":[],"tasks":[]}` }

func paused(next string, nodes ...string) string {
	return `{"values":{},"next":` + next + `,"tasks":[` + strings.Join(nodes, ",") + `],"checkpoint":{"checkpoint_id":"cp"}}`
}

func asking(node, id, value, result string) string {
	return fmt.Sprintf(`{"name":%q,"error":null,"result":%s,"interrupts":[{"id":%q,"value":%s}]}`, node, result, id, value)
}

var atGate = paused(`["gate"]`, asking("gate", "g1", `{"prompt":"Publish?"}`, "null"))

// A fixture is the app on a fake, with one chat.
type fixture struct {
	*fake
	t       testing.TB
	options apps.Options
	tune    func(*app)
	app     *app
	chat    apptest.Chat
	stop    func()
}

func prepare(t testing.TB) *fixture {
	f := &fixture{fake: newFake(t), t: t, tune: func(*app) {}}
	f.options = apps.Options{
		ID: "flows", StateFile: filepath.Join(t.TempDir(), "flows.json"),
		Settings: apps.Settings{URL: f.URL, Token: apiKey, CallbackToken: "back"},
	}
	return f
}

func setUp(t testing.TB) *fixture { return prepare(t).start() }

func setUpWith(t testing.TB, tune func(*app)) *fixture {
	f := prepare(t)
	f.tune = tune
	return f.start()
}

func (f *fixture) start() *fixture {
	f.app = apptest.New(f.t, New, f.options).(*app)
	f.app.grace = time.Hour // so that a slow machine cannot pass for a run that goes on
	f.tune(f.app)
	f.stop = apptest.Run(f.t, f.app)
	f.chat = apptest.Connect(f.t, f.app, "chat")
	f.chat.Await("/", func(n *slop.Node) bool { return n.Props.Get("server") != `"connecting"` })
	return f
}

func (f *fixture) dispatch() (*apptest.Task, *fakeRun) {
	return f.chat.Start("/workflows/review", "dispatch", `{"input":{"topic":"tea"}}`), <-f.started
}

func (f *fixture) toGate(state string) (*apptest.Task, *fakeRun) {
	task, run := f.dispatch()
	run.end("success", state)
	task.Await("status", "waiting")
	return task, run
}

func (f *fixture) resume(task *apptest.Task, params slop.Value) (*apptest.Task, *fakeRun) {
	return f.chat.Start(task.Path, "resume", params), <-f.started
}

// refused expects an action to fail without a run having begun.
func (f *fixture) refused(path, action string, params slop.Value, want string) {
	f.t.Helper()
	if _, err := f.chat.Try(path, action, params); err == nil || !strings.Contains(err.Error(), want) || len(f.started) > 0 {
		f.t.Errorf("%s: got %v and %d runs, want %q", action, err, len(f.started), want)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

var contains = apptest.Contains
