package gateway

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var contains = apptest.Contains

func TestSettings(t *testing.T) {
	f := newFake(t, responses)
	for _, suffix := range []string{"", "/", "/v1", "/v1/"} {
		options := f.options()
		options.URL, options.Agent = f.URL+suffix, "Main"
		if err := apptest.New(t, New, options).Check(t.Context()); err != nil {
			t.Errorf("with %q: %v", suffix, err)
		}
	}
	_, err := New(apps.Options{Settings: apps.Settings{URL: f.URL, Agent: "a/b"}})
	contains(t, err, "the agent must")
}

func TestFailedStartLeavesNoTask(t *testing.T) {
	on, off := newFake(t, responses), newFake(t)
	for _, c := range []struct {
		settings   apps.Settings
		check, ask string
	}{
		{apps.Settings{URL: on.URL, Token: "wrong"}, `check the app's "token"`, `check the app's "token"`},
		{apps.Settings{URL: on.URL, Token: token, Agent: "nobody"}, `one of ["default","main"]`, "Unknown agent"},
		{apps.Settings{URL: on.URL + "/elsewhere", Token: token}, `check the app's "url"`, `check the app's "url"`},
		{apps.Settings{URL: off.URL, Token: token}, enableResponses, enableResponses},
	} {
		h := open(t, apps.Options{ID: "work", Settings: c.settings})
		root := h.Await("/", func(n *slop.Node) bool { return n.Props.Get("status").Text() == "unavailable" })
		contains(t, root.Props.Get("error").Text(), c.check)
		_, err := h.Try("/", "ask", `{"message":"Hello"}`)
		contains(t, err, c.ask)
		if h.Node("/tasks").Children.Len() > 0 {
			t.Errorf("%s: a task is left", c.ask)
		}
	}
}

// The gateway refuses a field that it does not know, and OpenAI's shapes for files.
func TestRequest(t *testing.T) {
	f := newFake(t, responses, completions)
	h := open(t, f.options())
	workspace := workspaceWith(t, map[string]string{"notes.md": "Hi", "a.gif": "GIF89a"})
	params := slop.Value(`{"message":"Look","files":["notes.md","a.gif"],"urls":["https://example.com/a.PNG?x=1","https://example.com/a"]}`)
	if err := askAs(t, h.Chat, slop.Caller{Workspace: workspace}, params); err != nil {
		t.Fatal(err)
	}
	r := f.next()
	want := `{"input":[{"content":[{"type":"input_text","text":"Look"},` +
		`{"type":"input_file","source":{"type":"base64","media_type":"text/markdown","filename":"notes.md","data":"SGk="}},` +
		`{"type":"input_image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlh"}},` +
		`{"type":"input_image","source":{"type":"url","url":"https://example.com/a.PNG?x=1"}},` +
		`{"type":"input_file","source":{"type":"url","url":"https://example.com/a"}}],"role":"user","type":"message"}],` +
		`"model":"openclaw/default","stream":true,"user":"` + r.user() + `"}`
	if string(r.body) != want {
		t.Errorf("sent %s\nnot  %s", r.body, want)
	}
	for name := range r.header {
		if strings.HasPrefix(name, "X-Openclaw") {
			t.Errorf("%s would override the body", name)
		}
	}
	for params, want := range map[slop.Value]string{
		`{"message":" "}`:                           "empty",
		`{"message":"x","scope":"cron:1"}`:          "must be one of",
		`{"message":"x","files":["notes.md"]}`:      "no workspace",
		`{"message":"x","urls":["file:///a.json"]}`: "urls[0]",
	} {
		_, err := h.Try("/", "ask", params)
		contains(t, err, want)
	}
	if len(f.runs) > 0 {
		t.Error("a refused question was sent")
	}
}

func TestAnswer(t *testing.T) {
	f := newFake(t, responses, completions)
	task := open(t, f.options()).ask()
	r := f.next()
	if r.path != responses {
		t.Errorf("text went to %s, which has another conversation than files have", r.path)
	}
	r.send(`{"type":"response.created"}`, delta("It is "), delta(token))
	task.Await("message", "It is [token]")
	r.send(delta(" today"), completed, "[DONE]")
	task.Await("result", "It is [token] today")
	task.Expect("milestone", "asked")
}

func TestLongAnswer(t *testing.T) {
	f := newFake(t, responses)
	task := open(t, f.options()).ask()
	r := f.next()
	for range 10_000 {
		r.send(delta("語語語語"))
	}
	r.send(delta("end"))
	task.Await("message", "…"+strings.Repeat("語", (progressBytes-3)/3)+"end")
	r.send(completed)
	contains(t, task.Await("status", "done").Prop("result"), "語… (cut)")
}

func TestOnlyCompletionIsSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		endpoint string
		frames   []string
		want     string
	}{
		"failed": {responses, []string{delta("Half"), `{"type":"response.failed","response":{"error":{"message":"bad ` + token + `"}}}`, "[DONE]"}, "(bad [token])"},
		"incomplete": {
			responses,
			[]string{delta("Half"), `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`, "[DONE]"},
			"cut short (max_output_tokens)",
		},
		"closed":       {responses, []string{delta("Half"), "[DONE]"}, "closed before the answer was complete"},
		"broken":       {responses, []string{delta("Half"), ""}, "lost the connection"},
		"chat: error":  {completions, []string{chunk("Half", "null"), `{"error":{"message":"internal error"}}`, "[DONE]"}, "(internal error)"},
		"chat: length": {completions, []string{chunk("Half", "null"), chunk("", `"length"`), "[DONE]"}, "cut short (length)"},
		"chat: closed": {completions, []string{chunk("Half", "null")}, "closed before"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, c.endpoint)
			task := open(t, f.options()).ask()
			r := f.next()
			r.send(c.frames...)
			close(r.frames)
			contains(t, task.Await("status", "failed").Node.Props.Value(), c.want, "Half")
			if len(f.runs) > 0 {
				t.Error("the question was sent again")
			}
		})
	}
}

func TestCompletionsOnly(t *testing.T) {
	f := newFake(t, completions)
	h := open(t, f.options())
	task := h.ask()
	r := f.next()
	contains(t, r.body, `{"messages":[{"content":"Hello","role":"user"}],"model":"openclaw/default","stream":true,"user":"slop-chat-`)
	r.send(`{"choices":[{"delta":{"role":"assistant"}}]}`, chunk("Hi", "null"), `{"choices":[]}`, chunk("!", `"stop"`), "[DONE]")
	task.Await("result", "Hi!")

	_, err := h.Try("/", "ask", `{"message":"Look","urls":["https://example.com/a.png"]}`)
	contains(t, err, "files and urls need /v1/responses", enableResponses)
}

func TestCancelHangsUp(t *testing.T) {
	f := newFake(t, responses)
	h := open(t, f.options())
	task := h.ask()
	r := f.next()
	contains(t, h.Do(task.Path, "cancel", ""), "cancelled")
	receive(t, r.ended)
}

func TestRestartFailsTheTask(t *testing.T) {
	f := newFake(t, responses)
	options := f.options()
	options.StateFile = filepath.Join(t.TempDir(), "work.json")
	h := open(t, options)
	task := h.ask()
	r := f.next()
	h.Close()
	r.send(delta("Still here"))
	apptest.Connect(t, h.app, "agent:main:main").Watch(task).Await("message", "Still here")
	h.stop()
	receive(t, r.ended)
	contains(t, open(t, options).Watch(task).Await("status", "failed").Prop("error"), "restarted", "not asked again")
	if len(f.runs) > 0 {
		t.Error("the question was sent again")
	}
}

func TestConversations(t *testing.T) {
	f := newFake(t, responses)
	options := f.options()
	options.StateFile = filepath.Join(t.TempDir(), "work.json")
	h := open(t, options)
	conversation := func(chat, sender, scope string) string {
		params := slop.ValueOf(map[string]string{"message": "Hi", "scope": scope, "user": "chosen", "sessionKey": "chosen"})
		if err := askAs(t, apptest.Connect(t, h.app, chat), slop.Caller{Sender: sender}, params); err != nil {
			t.Fatal(err)
		}
		r := f.next()
		if body := string(r.body); strings.Contains(body, "chosen") || strings.Contains(body, "telegram") {
			t.Errorf("the gateway was told too much: %s", body)
		}
		return r.user()
	}
	chat, user := conversation("a", "telegram:1", "chat"), conversation("a", "telegram:1", "user")
	h.stop()
	h = open(t, options)
	if conversation("a", "telegram:2", "chat") != chat || conversation("b", "telegram:1", "user") != user {
		t.Error("a conversation did not last")
	}
	distinct := map[string]bool{chat: true, user: true}
	distinct[conversation("b", "telegram:1", "chat")] = true
	distinct[conversation("a", "telegram:2", "user")] = true
	distinct[conversation("telegram:1", "", "chat")] = true
	h = open(t, f.options()) // another OpenClaw
	distinct[conversation("a", "telegram:1", "chat")] = true
	if len(distinct) != 6 {
		t.Errorf("six conversations have the names %v", distinct)
	}
}

func TestSlowRefusalFailsTheTask(t *testing.T) {
	fetched := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == responses {
			<-fetched
		}
		http.Error(w, `{"error":{"message":"invalid request"}}`, http.StatusBadRequest)
	}))
	defer server.Close()
	release := sync.OnceFunc(func() { close(fetched) })
	defer release()
	h := open(t, apps.Options{ID: "work", Settings: apps.Settings{URL: server.URL}})
	h.app.(*app).refusalWait = 0
	params := slop.Value(`{"message":"Look","urls":["https://example.com/a"]}`)
	refused, cancelled := h.Start("/", "ask", params), h.Start("/", "ask", params)
	contains(t, h.Do(cancelled.Path, "cancel", ""), "cancelled")
	release()
	contains(t, refused.Await("status", "failed").Prop("error"), "invalid request", "unable to fetch or read an attachment")
}
