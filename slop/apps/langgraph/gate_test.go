package langgraph

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"openclaw-slop/slop"
)

func TestAGateIsAnsweredByID(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(atGate)
	task.Expect("question", "Publish?")
	equal(t, f.chat.Node(task.Path).Actions.Get("resume").Dangerous, true)

	resumed, run := f.resume(task, `{"reply":"Revise: shorter: please"}`)
	equal(t, run.body.Get("command"), `{"resume":{"g1":{"decision":"block_revise","feedback":"shorter: please"}}}`)
	equal(t, run.body.Get("strict_resume"), "true")
	equal(t, run.body.Get("metadata").Fields().Get("openclaw_flow_id").Text(), task.ID)
	run.emit("updates", `{"publish":null}`)
	resumed.Await("milestone", "node:publish")
	run.end("success", values(`1`))
	resumed.Await("result", "1")
	resumed.Expect("status", "running", "done")
	f.refused(task.Path, "resume", `{"reply":"ok"}`, `does not offer "resume"`)
}

func TestParallelGates(t *testing.T) {
	f := setUp(t)
	right := asking("second", "g2", `"Right?"`, "null")
	task, _ := f.toGate(paused(`["first","second"]`, asking("first", "g1", `"Left?"`, "null"), right))
	task.Expect("question", "Gate g1: Left?\nGate g2: Right?")
	f.refused(task.Path, "resume", `{"reply":"ok"}`, `set gate to one of ["g1","g2"]`)

	for _, result := range []string{`{"left":1}`, "null"} { // a node that returns nothing has no result
		task, _ = f.toGate(paused(`["second"]`, asking("first", "g1", `"Left?"`, result), right))
		task.Expect("question", "Right?")
		f.refused(task.Path, "resume", `{"reply":"ok","gate":"g1"}`, `"g1" is not open`)
		_, run := f.resume(task, `{"reply":false,"gate":"g2"}`)
		equal(t, run.body.Get("command"), `{"resume":{"g2":false}}`)
	}
}

func TestASecondInterruptInOneNodeIsNotAnEnd(t *testing.T) {
	task, _ := setUp(t).toGate(paused(`[]`, asking("work", "g2", `{"other":"shape"}`, "null")))
	task.Expect("question", `{"other":"shape"}`)
}

func TestABreakpointOnlyGoesOn(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(paused(`["work"]`, `{"name":"work","error":null,"result":null,"interrupts":[]}`))
	f.refused(task.Path, "resume", `{"reply":"no"}`, "cancel the task")
	_, run := f.resume(task, `{"reply":"yes"}`)
	equal(t, run.body.Get("input")+run.body.Get("command"), slop.Null)
}

func TestConcurrentAnswersStartOneRun(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(atGate)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { _, _ = f.chat.Try(task.Path, "resume", `{"reply":"ok"}`) })
	}
	calls.Wait()
	equal(t, len(f.started), 1)
}

func TestAnAnswerThatDidNotArriveLeavesTheGateOpen(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(atGate)
	f.on("POST", "/runs", answerWith(http.StatusBadGateway))
	f.refused(task.Path, "resume", `{"reply":"ok"}`, "no run began")
	equal(t, task.Await("status", "waiting").Prop("question"), "Publish?")
	f.mend()
	f.resume(task, `{"reply":"ok"}`)
}

func TestAThreadThatIsGoneIsNotBlamedOnTheURL(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(atGate)
	f.do(func() { clear(f.threads) })
	f.refused(task.Path, "inspect", "", "no longer has the run")
	f.refused(task.Path, "resume", `{"reply":"ok"}`, "no longer has the run")
	task.Await("error", "outcome unknown: the server no longer has the run")
}

var atNextGate = paused(`["gate"]`, asking("gate", "g2", `"Again?"`, "null"))

func (f *fixture) answerElsewhere(run *fakeRun) {
	f.do(func() { f.addRun(run.thread, nil).status, run.thread.state = "success", atNextGate })
}

func TestAStaleAnswerDoesNotPassTheNextGate(t *testing.T) {
	f := setUp(t)
	task, run := f.toGate(atGate)
	f.answerElsewhere(run)
	f.refused(task.Path, "resume", `{"reply":"ok"}`, `"g1" is not open`)
	task.Await("question", "Again?")
}

func TestAGateAnsweredElsewhereIsFollowed(t *testing.T) {
	f := setUpWith(t, func(a *app) { a.gateInterval = 10 * time.Millisecond })
	task, run := f.toGate(atGate)
	f.answerElsewhere(run)
	task.Await("question", "Again?")
}

func TestAnAnswerThatTheServerFindsStale(t *testing.T) {
	f := setUp(t)
	for state, want := range map[string]string{atNextGate: "waiting", values(`1`): "done"} {
		task, _ := f.toGate(atGate)
		task, run := f.resume(task, `{"reply":"ok"}`)
		run.emit("error", `{"error":"UnknownInterruptError","message":"Unknown or already-consumed interrupt: g1","pending_ids":[]}`)
		run.end("error", state)
		contains(t, task.Await("status", want).Prop("message"), "The reply was not used")
	}
}

func TestManyRoundsFollowTheLatestRun(t *testing.T) {
	f := setUp(t)
	task, _ := f.toGate(atGate)
	for range 12 { // the server lists the oldest ten unless asked for more
		resumed, run := f.resume(task, `{"reply":"revise"}`)
		run.emit("updates", `{"`+run.id+`":null}`)
		run.end("success", atGate)
		equal(t, resumed.Await("status", "waiting").Prop("milestone"), "node:"+run.id)
	}
}

func TestNormalize(t *testing.T) {
	for decision, replies := range map[string][]string{
		"approve":      {"approve", " Approved ", "YES", "ok:", "lgtm"},
		"block_revise": {"block", "block_revise", "revise", "no"},
		"block_abort":  {"block_abort", "abort", "stop", "end", "cancel"},
		"extend":       {"extend", "extend_cap", "continue"},
	} {
		for _, reply := range replies {
			equal(t, string(normalize(slop.ValueOf(reply))), `{"decision":"`+decision+`","feedback":""}`)
		}
	}
	for _, reply := range []slop.Value{`"yes please"`, `"note: ok"`, `""`, `{"decision":"yes"}`, `7`, slop.Null} {
		equal(t, normalize(reply), reply)
	}
}
