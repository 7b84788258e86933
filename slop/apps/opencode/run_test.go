package opencode

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var contains = apptest.Contains

func TestSettings(t *testing.T) {
	for want, settings := range map[string]apps.Settings{
		"the url must":       {Directory: "/p"},
		"the directory must": {URL: "http://127.0.0.1", Directory: "~/p"},
		"maxConcurrentTasks": {URL: "http://127.0.0.1", Directory: `C:\p`, MaxConcurrentTasks: -1},
	} {
		_, err := New(apps.Options{Settings: settings})
		contains(t, err, want)
	}
}

func TestFailedStartLeavesNoTask(t *testing.T) {
	f := newFake(t)
	for want, change := range map[string]func(*apps.Options){
		`check the app's "token"`:     func(o *apps.Options) { o.Token = "wrong" },
		`check the app's "url"`:       func(o *apps.Options) { o.URL += "/elsewhere" },
		`check the app's "directory"`: func(o *apps.Options) { o.Directory = "/missing" },
	} {
		options := f.options()
		change(&options)
		h := open(t, options)
		_, err := h.Try("/", "run", `{"prompt":"Fix it"}`)
		contains(t, err, want)
		contains(t, h.Node("/").Props.Get("error").Text(), want)
		contains(t, h.Node("/").Props.Value(), `"running":0`)
		if h.Node("/tasks").Children.Len() > 0 {
			t.Errorf("%s: a task is left", want)
		}
	}
	h := open(t, f.options())
	for params, want := range map[slop.Value]string{
		`{"prompt":" "}`:             "empty",
		`{"prompt":"x","model":"m"}`: "provider/model",
		slop.ValueOf(object{"prompt": strings.Repeat("x", maxPromptBytes+1)}): "128 KiB",
	} {
		_, err := h.Try("/", "run", params)
		contains(t, err, want)
	}
}

func TestRunAndFollowUp(t *testing.T) {
	f := newFake(t)
	h := open(t, f.options())
	task := h.Start("/", "run", `{"prompt":"Fix it","agent":"plan","model":"router/lab/m"}`)
	contains(t, h.Node("/").Props.Value(), `"status":"ready","version":"1.19.5"`)
	s := f.next().begin()
	f.do(func() {
		f.emit("message.part.updated", object{"sessionID": s.id, "part": object{
			"type": "tool", "tool": "bash", "state": object{"status": "running", "input": object{"command": "echo " + password}},
		}})
		f.emit("todo.updated", object{"sessionID": s.id, "todos": []todo{{"Read", "completed"}, {"Write", "pending"}}})
	})
	working := task.Await("milestone", "Done: Read")
	contains(t, working.Node.Props.Value(), `"progress":0.5`, `"message":"bash: echo [token]"`)
	f.do(func() {
		s.messages[0]["info"].(object)["summary"] = object{"diffs": []object{{"file": "a.go", "status": "modified", "additions": 2, "deletions": 1}}}
		s.add("assistant", object{"type": "text", "text": "Let me see"}, object{"type": "patch", "files": []string{project + "/a.go", project + "/late.go"}})
		for range 3 * firstLimit {
			s.add("assistant")["summary"] = true
		}
		s.conclude("Fixed")
	})
	task.Await("result", `{"files":["a.go (modified +2 -1)","late.go"],"answer":"Fixed"}`)
	h.awaitQueue(0, 0)

	// Until the next answer begins, the session is idle and ends with the last one.
	again := h.Start(task.Path, "follow_up", `{"prompt":"And test it"}`)
	if f.next() != s {
		t.Fatal("the follow-up went to another session")
	}
	contains(t, s.prompt, `"text":"And test it"`, `"agent":"plan","model":{"providerID":"router","modelID":"lab/m"}`)
	s.begin().askToRun("go test")
	contains(t, again.Await("status", "waiting").Prop("milestone"), "accepted")
	s.finish("Tested")
	again.Await("result", `{"files":[],"answer":"Tested"}`)
}

func TestIdleIsNotSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		play         func(*session)
		status, want string
	}{
		"an unknown agent, which is never idle": {func(s *session) {
			s.messages, s.status = nil, nil
			s.complain("Agent not found\n    at stack")
			s.complain("UnknownError")
		}, "failed", `"error":"Agent not found"`},
		"an unknown model": {func(s *session) {
			s.messages = s.messages[:1]
			s.complain("Model not found")
			s.setStatus(nil)
		}, "failed", "Model not found"},
		"a model's error, idle twice": {func(s *session) {
			s.info()["finish"], s.info()["error"] = "stop", object{"name": "APIError", "data": object{"message": "No credit, " + password}}
			s.setStatus(nil)
			s.setStatus(nil)
		}, "failed", "No credit, [token]"},
		"an answer that was cut": {func(s *session) { s.info()["finish"] = "length"; s.setStatus(nil) }, "failed", "cut short (length)"},
		"an abort elsewhere": {func(s *session) {
			s.info()["error"] = object{"name": "MessageAbortedError"}
			s.setStatus(nil)
		}, "cancelled", "aborted in OpenCode"},
		"an error that it recovered from": {func(s *session) { s.complain("Context overflow"); s.conclude("Compacted") }, "done", "Compacted"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			task := open(t, f.options(), func(t *timing) { t.errorGrace = time.Hour }).run("Fix it")
			s := f.next()
			f.do(func() {
				s.add("user")
				s.add("assistant")
				c.play(s)
			})
			contains(t, task.Await("status", c.status).Node.Props.Value(), c.want)
		})
	}
}

func TestErrorAfterIdle(t *testing.T) {
	f := newFake(t)
	task := open(t, f.options(), func(t *timing) { t.errorGrace = time.Hour }).run("Fix it")
	s := f.next().begin()
	f.do(func() { s.setStatus(nil) })
	time.Sleep(100 * time.Millisecond) // room for a verdict that comes too soon
	f.do(func() { s.complain("NotFound: FileSystem.realPath") })
	task.Await("error", "NotFound: FileSystem.realPath")
}

func TestDroppedStream(t *testing.T) {
	f := newFake(t)
	task := open(t, f.options()).run("Fix it")
	s := f.next().begin()
	f.unseen(func() {
		f.requests[permission] = []object{{"id": "per_x", "sessionID": s.id, "permission": "webfetch", "patterns": []string{"a", "b"}}}
	})
	waiting := task.Await("question", "Request per_x: OpenCode asks permission for webfetch: a, b")
	if message := waiting.Prop("message"); message != "" {
		t.Errorf("contact is back, but the task says %q", message)
	}
	f.unseen(func() { s.conclude("Fixed") })
	contains(t, task.Await("status", "done").Prop("result"), "Fixed")
	if sent := f.called("prompt_async"); len(sent) != 1 {
		t.Errorf("the prompt was sent again: %q", sent)
	}
}

func TestServerRestart(t *testing.T) {
	f := newFake(t)
	h := open(t, f.options(), brisk)
	task := h.run("Fix it")
	s := f.next().begin()
	s.askToRun("make")
	task.Await("status", "waiting")
	f.unseen(func() { s.status, f.requests[permission] = nil, nil })
	contains(t, task.Await("status", "failed").Prop("error"), "restarted")

	task = h.run("Fix that")
	s = f.next().begin()
	f.unseen(func() { delete(f.sessions, s.id) })
	contains(t, task.Await("status", "failed").Prop("error"), "outcome unknown", "no longer has")
	contains(t, h.Start(task.Path, "follow_up", `{"prompt":"Go on"}`).Await("status", "failed").Prop("error"), "was not taken", "no longer has")
}

func TestServerStaysAway(t *testing.T) {
	f := newFake(t)
	h := open(t, f.options(), func(t *timing) { t.patience = 300 * time.Millisecond })
	task := h.run("Fix it")
	f.next().begin()
	f.unseen(func() { f.intercept["event"] = refuse(http.StatusBadGateway) })
	failed := task.Await("status", "failed")
	if contains(t, failed.Prop("error"), "outcome unknown"); failed.Prop("message") != "" {
		t.Errorf("a task that has given up says %q", failed.Prop("message"))
	}
	contains(t, h.run("Fix that").Await("status", "failed").Prop("error"), "was not taken")
	h.awaitQueue(0, 0)
}

func refuse(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestPromptIsSentOnce(t *testing.T) {
	for status, want := range map[int]string{400: "was not taken", 502: "never began, and the prompt was not sent again"} {
		f, sent := newFake(t), 0
		f.intercept["prompt_async"] = func(w http.ResponseWriter, _ *http.Request) {
			f.do(func() { sent++ })
			w.WriteHeader(status)
		}
		task := open(t, f.options(), brisk, func(t *timing) { t.startGrace = 100 * time.Millisecond }).run("Fix it")
		contains(t, task.Await("status", "failed").Prop("error"), want)
		f.do(func() {
			if sent != 1 {
				t.Errorf("after %d the prompt was sent %d times", status, sent)
			}
		})
	}
}

func TestQueueOverChatsAndARestart(t *testing.T) {
	f := newFake(t)
	options := f.options()
	options.MaxConcurrentTasks, options.StateFile = 1, filepath.Join(t.TempDir(), "coder.json")
	h := open(t, options)
	other := harness{Chat: apptest.Connect(t, h.app, "other")}
	first, second, third, fourth := h.run("first"), other.run("second"), h.run("third"), h.run("fourth")
	running := f.next().begin()
	h.awaitQueue(1, 3)
	second.Await("message", "Queued until another task ends")
	if h.Node(second.Path) != nil {
		t.Error("a chat sees another's task")
	}
	h.Do(third.Path, "cancel", "")
	if h.Node(third.Path).Actions.Get("follow_up") != nil {
		t.Error("a task that never ran can be followed up")
	}
	h.stop()

	h = open(t, options)
	h.awaitQueue(1, 2)
	running.finish("one")
	contains(t, h.Watch(first).Await("status", "done").Prop("result"), "one")
	for i, prompt := range []string{"second", "fourth"} {
		s := f.next().begin()
		contains(t, s.prompt, prompt)
		if sent := f.called("prompt_async"); len(sent) != i+2 {
			t.Errorf("with room for one, these were sent: %q", sent)
		}
		s.finish(prompt)
	}
	h.Watch(fourth).Await("status", "done")
	h.awaitQueue(0, 0)
}

func TestCancel(t *testing.T) {
	start := func(t *testing.T) (*fake, harness, *apptest.Task, *session) {
		f := newFake(t)
		h := open(t, f.options(), func(t *timing) { t.stopGrace, t.errorGrace = time.Hour, time.Hour })
		return f, h, h.run("Fix it"), f.next()
	}
	t.Run("rejects the request that an abort leaves listed", func(t *testing.T) {
		f, h, task, s := start(t)
		id := s.begin().askToRun("make")
		task.Await("status", "waiting")
		contains(t, h.Do(task.Path, "cancel", ""), "cancelled")
		contains(t, f.called(""), "/abort", id+`/reply {"reply":"reject"}`)
		h.awaitQueue(0, 0)
	})
	t.Run("during a retry, which leaves no error", func(t *testing.T) {
		f, h, task, s := start(t)
		s.begin()
		f.do(func() { s.setStatus(object{"type": "retry", "message": "Overloaded"}) })
		task.Await("message", retrying+"Overloaded")
		contains(t, h.Do(task.Path, "cancel", ""), "cancelled")
		contains(t, f.called(""), "/abort")
	})
	t.Run("waits for a prompt that has not begun", func(t *testing.T) {
		f, h, task, s := start(t)
		time.AfterFunc(3*stopPause, func() { s.begin() })
		contains(t, h.Do(task.Path, "cancel", ""), "cancelled")
		f.do(func() {
			if len(s.messages) == 0 || s.status != nil {
				t.Error("the session was left to run")
			}
		})
	})
	t.Run("too late", func(t *testing.T) {
		f, h, task, s := start(t)
		s.begin().askToRun("make")
		task.Await("status", "waiting")
		f.do(func() { s.status, s.info()["finish"] = nil, "stop" })
		contains(t, h.Do(task.Path, "cancel", ""), "done")
	})
	t.Run("refused", func(t *testing.T) {
		f, h, task, s := start(t)
		s.begin()
		f.do(func() { f.intercept["abort"] = refuse(http.StatusInternalServerError) })
		_, err := h.Try(task.Path, "cancel", "")
		contains(t, err, "was not cancelled")
		h.awaitQueue(1, 0)
		s.finish("Fixed")
		task.Await("status", "done")
	})
}

func TestResultIsBounded(t *testing.T) {
	f := newFake(t)
	task := open(t, f.options()).run("Fix it")
	s := f.next().begin()
	f.do(func() {
		for i := range maxFiles + 7 {
			s.add("assistant", object{"type": "patch", "files": []string{fmt.Sprint(project, "/", i)}})
		}
		s.conclude(strings.Repeat("語", 100_000))
	})
	result := task.Await("status", "done").Node.Props.Get("result").Fields()
	contains(t, result.Get("answer"), "語… (cut)")
	contains(t, result.Get("files"), "(and 7 more)")
}
