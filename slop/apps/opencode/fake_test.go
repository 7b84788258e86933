package opencode

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
)

const (
	password = "open-sesame"
	project  = "/work/my project"
	patience = 2 * time.Minute
)

type object = map[string]any

// A fake answers as OpenCode 1.19.5 does in plugin/e2e/opencode. A test plays the agent, step by step.
type fake struct {
	*httptest.Server
	t       *testing.T
	prompts chan *session

	mu        sync.Mutex // guards the rest, and the sessions
	sessions  map[string]*session
	requests  map[string][]object // by kind
	streams   []chan string
	calls     []string
	serial    int
	intercept map[string]http.HandlerFunc // by the path's last segment
}

type session struct {
	f          *fake
	id, parent string
	prompt     slop.Value // the latest
	messages   []object
	status     object // nil while idle
}

func newFake(t *testing.T) *fake {
	f := &fake{
		t: t, prompts: make(chan *session, 100), sessions: map[string]*session{},
		requests: map[string][]object{}, intercept: map[string]http.HandlerFunc{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /event", f.stream)
	for pattern, handle := range map[string]func(*http.Request, *session) (int, any){
		"GET /global/health":              func(*http.Request, *session) (int, any) { return 200, object{"healthy": true, "version": "1.19.5"} },
		"GET /file":                       f.list,
		"POST /session":                   func(*http.Request, *session) (int, any) { return 200, object{"id": f.newSession("").id} },
		"GET /session/status":             f.statuses,
		"GET /session/{id}":               func(_ *http.Request, s *session) (int, any) { return 200, object{"id": s.id, "parentID": s.parent} },
		"GET /session/{id}/message":       f.messages,
		"POST /session/{id}/prompt_async": f.prompt,
		"POST /session/{id}/abort":        f.abort,
		"GET /permission":                 func(*http.Request, *session) (int, any) { return 200, f.requests[permission] },
		"GET /question":                   func(*http.Request, *session) (int, any) { return 200, f.requests[question] },
		"POST /permission/{ask}/reply":    f.reply,
		"POST /question/{ask}/{verb}":     f.reply,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			status, body := 404, any(object{"name": "NotFoundError", "data": object{"message": "Session not found"}})
			if s := f.sessions[r.PathValue("id")]; s != nil || r.PathValue("id") == "" {
				status, body = handle(r, s)
			}
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "opencode" || given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.URL.Query().Get("directory") == "" {
			t.Errorf("%s names no directory", r.URL.Path)
		}
		f.mu.Lock()
		intercept := f.intercept[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]
		f.mu.Unlock()
		if intercept != nil {
			intercept(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) newID(prefix string) string {
	f.serial++
	return fmt.Sprintf("%s_%d", prefix, f.serial)
}

func (f *fake) newSession(parent string) *session {
	s := &session{f: f, id: f.newID("ses"), parent: parent}
	f.sessions[s.id] = s
	return s
}

func (f *fake) list(r *http.Request, _ *session) (int, any) {
	if r.URL.Query().Get("directory") != project {
		return 500, object{"name": "UnknownError", "data": object{"message": "Unexpected server error."}}
	}
	return 200, []object{}
}

func (f *fake) statuses(*http.Request, *session) (int, any) {
	all := object{}
	for id, s := range f.sessions {
		if s.status != nil {
			all[id] = s.status
		}
	}
	return 200, all
}

func (f *fake) messages(r *http.Request, s *session) (int, any) {
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	return 200, s.messages[max(0, len(s.messages)-limit):]
}

// record notes a call that changes something, and returns its body.
func (f *fake) record(r *http.Request) slop.Value {
	body, _ := io.ReadAll(r.Body)
	f.calls = append(f.calls, strings.TrimSpace(r.URL.Path+" "+string(body)))
	return slop.Value(body)
}

func (f *fake) prompt(r *http.Request, s *session) (int, any) {
	if len(f.streams) == 0 {
		f.t.Error("a prompt came before its stream was open")
	}
	s.prompt = f.record(r)
	f.prompts <- s
	return 204, nil
}

// abort leaves the session's requests listed, and does nothing to a prompt that has not begun.
func (f *fake) abort(r *http.Request, s *session) (int, any) {
	f.record(r)
	if s.status != nil && s.status["type"] != "retry" {
		s.info()["error"] = object{"name": "MessageAbortedError", "data": object{"message": "Aborted"}}
	}
	s.setStatus(nil)
	s.setStatus(nil)
	return 200, true
}

func (f *fake) reply(r *http.Request, _ *session) (int, any) {
	kind := strings.Split(r.URL.Path, "/")[1]
	i := slices.IndexFunc(f.requests[kind], func(o object) bool { return o["id"] == r.PathValue("ask") })
	if i < 0 {
		return 404, object{"_tag": "PermissionNotFoundError", "message": "Permission request not found"}
	}
	f.record(r)
	f.emit(kind+".replied", object{"sessionID": f.requests[kind][i]["sessionID"]})
	f.requests[kind] = slices.Delete(f.requests[kind], i, i+1)
	return 200, true
}

func (f *fake) stream(w http.ResponseWriter, r *http.Request) {
	frames := make(chan string, 1000)
	frames <- `{"type":"server.connected","properties":{}}`
	f.do(func() { f.streams = append(f.streams, frames) })
	defer f.do(func() { f.streams = slices.DeleteFunc(f.streams, func(c chan string) bool { return c == frames }) })
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case frame, open := <-frames:
			if !open {
				return
			}
			fmt.Fprintf(w, "data: %s\n\n", frame)
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func (f *fake) emit(kind string, properties object) {
	for _, frames := range f.streams {
		frames <- string(slop.ValueOf(object{"type": kind, "properties": properties}))
	}
}

// unseen closes the streams and makes a change of which no event tells.
func (f *fake) unseen(change func()) {
	f.do(func() {
		for _, frames := range f.streams {
			close(frames)
		}
		f.streams = nil
		change()
	})
}

// next returns the session of the next prompt, which has not begun.
func (f *fake) next() *session {
	f.t.Helper()
	select {
	case s := <-f.prompts:
		return s
	case <-time.After(patience):
		f.t.Fatal("no prompt came")
		return nil
	}
}

// called returns the recorded calls that contain text.
func (f *fake) called(text string) (calls []string) {
	f.do(func() {
		calls = slices.DeleteFunc(slices.Clone(f.calls), func(call string) bool { return !strings.Contains(call, text) })
	})
	return calls
}

// These need f.mu.

func (s *session) info() object { return s.messages[len(s.messages)-1]["info"].(object) }

func (s *session) add(role string, parts ...object) object {
	s.messages = append(s.messages, object{"info": object{"id": s.f.newID("msg"), "role": role, "path": object{"root": project}}, "parts": parts})
	return s.info()
}

func (s *session) setStatus(status object) {
	if s.status = status; status == nil {
		status = object{"type": "idle"}
	}
	s.f.emit("session.status", object{"sessionID": s.id, "status": status})
}

func (s *session) complain(text string) {
	s.f.emit("session.error", object{"sessionID": s.id, "error": object{"name": "UnknownError", "data": object{"message": text}}})
}

func (s *session) conclude(text string) {
	s.add("assistant", object{"type": "reasoning", "text": "Hmm"}, object{"type": "text", "text": text})["finish"] = "stop"
	s.setStatus(nil)
}

// These take it.

func (s *session) begin() *session {
	s.f.do(func() {
		s.add("user")
		s.setStatus(object{"type": "busy"})
		s.add("assistant")
	})
	return s
}

func (s *session) finish(text string) { s.f.do(func() { s.conclude(text) }) }

func (s *session) ask(kind string, request object) (id string) {
	s.f.do(func() {
		id = s.f.newID(kind[:3])
		request["id"], request["sessionID"] = id, s.id
		s.f.requests[kind] = append(s.f.requests[kind], request)
		s.f.emit(kind+".asked", request)
	})
	return id
}

func (s *session) askToRun(command string) string {
	return s.ask(permission, object{"permission": "bash", "patterns": []string{"part"}, "metadata": object{"command": command}})
}

// A harness is the running app with one chat.
type harness struct {
	apptest.Chat
	app  *app
	stop func()
}

func (f *fake) options() apps.Options {
	return apps.Options{ID: "coder", Settings: apps.Settings{URL: f.URL, Token: password, Directory: project}}
}

func open(t *testing.T, options apps.Options, adjust ...func(*timing)) harness {
	a := apptest.New(t, New, options).(*app)
	a.timing.recheck = time.Hour // so that a missed event shows
	for _, change := range adjust {
		change(&a.timing)
	}
	stop := apptest.Run(t, a)
	return harness{apptest.Connect(t, a, "chat"), a, stop}
}

func brisk(t *timing) { t.errorGrace = 10 * time.Millisecond }

func (h harness) run(prompt string) *apptest.Task {
	return h.Start("/", "run", slop.ValueOf(object{"prompt": prompt}))
}

func (h harness) awaitQueue(running, queued int) {
	h.Await("/", func(n *slop.Node) bool {
		return n.Props.Get("running").Int() == running && n.Props.Get("queued").Int() == queued
	})
}

func about(request string, more ...any) slop.Value {
	params := object{"request": request}
	for i := 0; i < len(more); i += 2 {
		params[more[i].(string)] = more[i+1]
	}
	return slop.ValueOf(params)
}
