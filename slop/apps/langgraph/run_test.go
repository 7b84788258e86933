package langgraph

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/tasks"
)

func TestARunStreamsIntoItsTask(t *testing.T) {
	f := setUp(t)
	task, run := f.dispatch()
	equal(t, run.body.Value(), slop.Value(`{"assistant_id":"a-1","metadata":{"openclaw_flow_id":"`+task.ID+`","openclaw_session_key":"chat"},`+
		`"multitask_strategy":"reject","stream_mode":["updates","custom"],"stream_resumable":true,"stream_subgraphs":true,"input":{"topic":"tea"}}`))
	run.emit("custom", `{"kind":"status","title":"reading"}`, `"`+strings.Repeat("x", 70_000)+`"`, `not JSON`)
	run.emit("updates", `{"left":{"n":1}}`, `{"right":null}`)
	run.emit("custom|inner:6a3ed70c", `{"kind":"decision","title":"plan","summary":"B"}`)
	run.emit("updates|inner:6a3ed70c", `{"work":{}}`)
	task.Await("decision", "plan: B")
	contains(t, f.chat.Do(task.Path, "inspect", ""), `"values":{}`)
	run.end("success", values(`{"id":12345678901234567890}`))
	equal(t, task.Await("status", "done").Prop("result"), `{"id":12345678901234567890}`)
	task.Expect("milestone", "dispatched", `node:left: {"n":1}`, "node:right")
	equal(t, task.History("message")[0], "reading")
	equal(t, len([]rune(task.History("message")[1])), 4000)
}

func TestOutcomes(t *testing.T) {
	brokenNode := paused(`["work"]`, `{"name":"work","error":"{\"message\":\"no tea\",\"name\":\"Error\"}","result":null,"interrupts":[]}`)
	f := setUp(t)
	for _, c := range []struct{ errorFrame, status, state, want, why string }{
		{`{"error":"$ZodError","message":"bad ` + apiKey + `"}`, "error", values(`{}`), "failed", "$ZodError: bad [token]"},
		{"", "error", brokenNode, "failed", "work: no tea"},
		{"", "timeout", values(`{}`), "failed", `the run ended as "timeout", and the server gave no reason`},
		{"", "interrupted", paused(`["work"]`), "cancelled", ""},
	} {
		task, run := f.dispatch()
		if c.errorFrame != "" {
			run.emit("error", c.errorFrame)
		}
		run.end(c.status, c.state)
		equal(t, task.Await("status", c.want).Prop("error"), c.why)
	}
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	f := setUp(t)
	for want, status := range map[string]int{"422": http.StatusUnprocessableEntity, "no run began": http.StatusInternalServerError} {
		f.on("POST", "/runs", answerWith(status))
		f.refused("/workflows/review", "dispatch", `{"input":{}}`, want)
		equal(t, f.chat.Node("/tasks").Children.Len(), 0)
		f.do(func() { equal(t, len(f.threads), 0) })
	}
}

func TestAStartWhoseAnswerIsLostIsNotSentAgain(t *testing.T) {
	f := setUp(t)
	f.on("POST", "/runs", func(_ http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	task, run := f.dispatch()
	run.end("success", values(`1`))
	task.Await("result", "1")
	equal(t, len(f.started), 0)
}

func TestAKillDuringTheStartSendsNothingAgain(t *testing.T) {
	for _, step := range []string{"/threads", "/runs"} {
		f, saved := setUp(t), make(chan []byte, 1)
		f.on("POST", step, func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			file, _ := os.ReadFile(f.options.StateFile)
			saved <- file
			serve.ServeHTTP(w, r)
		})
		task, run := f.dispatch()
		f.stop()
		f.do(func() { run.thread.runs = nil })
		equal(t, os.WriteFile(f.options.StateFile, <-saved, 0o600), nil)
		f.start().chat.Watch(task).Await("error", errNeverBegan.Error())
		equal(t, len(f.started), 0)
	}
}

func TestADroppedStreamIsRejoinedAndRepeatsNothing(t *testing.T) {
	f := setUp(t)
	task, run := f.dispatch()
	run.emit("updates", `{"a":null}`, `{"b":null}`)
	task.Await("milestone", "node:b")
	f.dropStreams()
	run.emit("updates", `{"c":null}`)
	task.Await("milestone", "node:c")
	task.Expect("milestone", "dispatched", "node:a", "node:b", "node:c")
	equal(t, task.Await("milestone", "node:c").Prop("status"), "running")
}

func TestARestartedServerCountsFramesAfresh(t *testing.T) {
	f := setUp(t)
	task, run := f.dispatch()
	run.emit("updates", `{"a":null}`, `{"b":null}`)
	task.Await("milestone", "node:b")
	f.on("GET", "", answerWith(http.StatusBadGateway))
	f.dropStreams()
	f.chat.Await(task.Path, func(n *slop.Node) bool { return strings.HasPrefix(n.Props.Get("message").Text(), tasks.LostContact) })
	f.do(func() { run.frames = []string{frame("metadata", `{"attempt":2}`), frame("updates", `{"c":null}`)} })
	f.mend()
	equal(t, task.Await("milestone", "node:c").Prop("message"), "")
}

func TestOurRestart(t *testing.T) {
	f := setUp(t)
	going, run := f.dispatch()
	run.emit("updates", `{"a":null}`, `{"b":null}`)
	going.Await("milestone", "node:b")
	ended, endedRun := f.dispatch()
	gated, _ := f.toGate(atGate)
	f.stop()
	f.do(func() { endedRun.frames = nil }) // the server keeps a replay for two minutes
	endedRun.end("success", values(`1`))

	going = f.start().chat.Watch(going)
	run.emit("updates", `{"c":null}`)
	going.Await("milestone", "node:c")
	going.Expect("milestone", "node:b", "node:c")
	f.chat.Watch(ended).Await("result", "1")
	gated, run = f.resume(gated, `{"reply":"ok"}`)
	run.end("success", values(`2`))
	gated.Await("result", "2")
}

func TestALostRunIsNeverASuccess(t *testing.T) {
	for want, lose := range map[string]func(*fixture){
		"no longer has": func(f *fixture) { f.do(func() { clear(f.threads) }) },
		"has the run":   func(f *fixture) { f.do(func() { f.threads["th-1"].runs = nil }) },
		"503":           func(f *fixture) { f.on("GET", "", answerWith(http.StatusServiceUnavailable)) },
	} {
		f := setUpWith(t, func(a *app) { a.patience = time.Millisecond })
		task, run := f.dispatch()
		run.emit("updates", `{"a":null}`)
		task.Await("milestone", "node:a")
		lose(f)
		f.dropStreams()
		why := task.Await("status", "failed").Prop("error")
		contains(t, why, "outcome unknown")
		contains(t, why, want)
	}
}

func TestCancel(t *testing.T) {
	f := setUp(t)
	task, run := f.dispatch()
	f.on("POST", "/cancel", answerWith(http.StatusInternalServerError))
	f.refused(task.Path, "cancel", "", "not cancelled")
	run.emit("updates", `{"still":null}`)
	task.Await("milestone", "node:still")
	f.mend()
	equal(t, f.chat.Do(task.Path, "cancel", ""), `{"status":"cancelled"}`)
	f.do(func() { equal(t, run.status, "interrupted") })

	gated, _ := f.toGate(atGate)
	equal(t, f.chat.Do(gated.Path, "cancel", ""), `{"status":"cancelled"}`)

	task, run = f.dispatch()
	f.on("POST", "/cancel", func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		run.end("success", values(`1`)) // and the server still accepts the cancel
		serve.ServeHTTP(w, r)
	})
	equal(t, f.chat.Do(task.Path, "cancel", ""), `{"status":"done"}`)
}

func TestPatienceStartsAfreshWithEachOutage(t *testing.T) {
	const patience = 300 * time.Millisecond
	f := setUpWith(t, func(a *app) { a.patience = patience })
	task, run := f.dispatch()
	for _, node := range []string{"a", "b"} {
		run.emit("updates", `{"`+node+`":null}`)
		task.Await("milestone", "node:"+node)
		time.Sleep(patience)
		refused := make(chan struct{})
		f.on("GET", run.id, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			f.mend()
			w.WriteHeader(http.StatusBadGateway)
			close(refused)
		})
		f.dropStreams()
		<-refused
	}
	run.end("success", values(`1`))
	task.Await("result", "1")
}
