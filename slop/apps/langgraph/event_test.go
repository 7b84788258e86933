package langgraph

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/apptest"
)

func TestCustomEvents(t *testing.T) {
	for data, want := range map[slop.Value]event{
		`{"kind":"decision","phase":"a","event":"failed","summary":"s"}`: {"decision", "s", false},
		`{"kind":"hitl","title":"t","seq":3,"data":{"n":1}}`:             {"hitl", `t: {"data":{"n":1}}`, false},
		`{"kind":"terminal"}`: {"terminal", "terminal", false},
		`{"kind":"other","phase":"a","event":"Start","summary":"s"}`: {"milestone", "a:started: s", false},
		`{"phase":"a","event":"done","ticket_id":"T"}`:               {"milestone", `a:finished: {"phase":"a","event":"done","ticket_id":"T"}`, false},
		`{"phase":"a","event":"failed","summary":"s"}`:               {"terminal", "a:failed: s", true},
		`{"phase":"a","event":"retry","summary":"s"}`:                {"status", "a:retry: s", false},
		`{"n":1}`: {"status", `{"n":1}`, false},
		`"text"`:  {"status", "text", false},
	} {
		equal(t, customEvent(data), want)
	}
}

func (f *fixture) post(task *apptest.Task, kind, title string) string {
	status, answer := f.app.Receive("Bearer back", fmt.Appendf(nil, `{"flow_id":%q,"kind":%q,"title":%q}`, task.ID, kind, title))
	equal(f.t, status, 200)
	return slop.Value(answer).Fields().Get("action").Text()
}

func TestAResumedRunRepeatsNoWake(t *testing.T) {
	before := []string{`{"kind":"decision","title":"A"}`, `{"kind":"decision","title":"B"}`, `{"kind":"hitl","title":"Look"}`}
	f := setUp(t)
	task, run := f.dispatch()
	run.emit("custom", before...)
	run.emit("updates", `{"__interrupt__":[{"id":"g1","value":{"prompt":"Publish?"}}]}`)
	run.end("success", atGate)
	equal(t, task.Await("status", "waiting").Prop("message"), "Look")

	_, run = f.resume(task, `{"reply":"ok"}`)
	run.emit("custom", append(before, `{"kind":"decision","title":"C"}`)...)
	task.Await("decision", "C")
	equal(t, f.app.Task(task.ID).State().Data.Asking, "")
	task.Expect("decision", "A", "B", "C")
	task.Expect("question", "Publish?")
	task.Expect("milestone", "dispatched")
}

func TestAnEndingThatArrivesBothWaysEndsOnceWithTheFinalValues(t *testing.T) {
	f := setUp(t)
	task, run := f.dispatch()
	equal(t, f.post(task, "decision", "plan"), "wake-decision")
	equal(t, f.post(task, "terminal", "shipped"), "wake-terminal")
	equal(t, f.post(task, "decision", "late"), "ignored:post-terminal")
	run.emit("custom", `{"kind":"terminal","title":"again"}`)
	run.emit("updates", `{"publish":{"n":1}}`)
	run.end("success", values(`{"n":1}`))
	done := task.Await("status", "done")
	equal(t, done.Prop("message")+" "+done.Prop("result"), `shipped {"n":1}`)
	equal(t, f.post(task, "terminal", "later"), "ignored:post-terminal")
	task.Expect("decision", "plan")
	task.Expect("milestone", "dispatched")
}

func TestAFailedPhaseFailsTheTask(t *testing.T) {
	task, run := setUp(t).dispatch()
	run.emit("custom", `{"phase":"build","event":"failed","summary":"no disk"}`)
	run.end("success", values(`{}`))
	equal(t, task.Await("status", "failed").Prop("error"), "build:failed: no disk")
}

func TestEventsCountWhenTheRunGoesOn(t *testing.T) {
	f := setUpWith(t, func(a *app) { a.grace = time.Millisecond })
	task, run := f.dispatch()
	f.post(task, "hitl", "Sign the form")
	equal(t, task.Await("question", "Sign the form").Node.Actions.Get("resume"), nil)
	run.emit("updates", `{"signed":null}`)
	task.Await("status", "running")
	run.emit("custom", `{"kind":"terminal","title":"shipped"}`)
	equal(t, task.Await("status", "done").Prop("message"), "shipped")
}

func TestAPostedEndingSurvivesARestart(t *testing.T) {
	f := setUp(t)
	task, _ := f.dispatch()
	f.post(task, "terminal", "shipped")
	f.stop()
	f.tune = func(a *app) { a.grace = time.Millisecond }
	equal(t, f.start().chat.Watch(task).Await("status", "done").Prop("message"), "shipped")
}

func TestCallbackRefusals(t *testing.T) {
	f := setUp(t)
	task, _ := f.dispatch()
	good := `{"kind":"status","title":"hello","flow_id":"` + task.ID + `"}`
	padded := good + strings.Repeat(" ", 64<<10-len(good))
	for _, c := range []struct{ authorization, body, want string }{
		{"", good, `401 {"error":"unauthorized"}`},
		{"Bearer " + apiKey, padded + " ", "401"},
		{"Bearer back", padded + " ", "413"},
		{"Bearer back", "{", `400 {"error":"invalid_json"}`},
		{"Bearer back", "", `400 {"error":"invalid_json"}`},
		{"Bearer back", "7", `400 {"error":"body_not_object"}`},
		{"Bearer back", `{"kind":"status","flow_id":7}`, `400 {"error":"missing_flow_id"}`},
		{"Bearer back", `{"kind":"other","flow_id":"x"}`, `400 {"error":"invalid_kind"`},
		{"Bearer back", `{"kind":"status","flow_id":"x"}`, `404 {"error":"flow_not_found","flow_id":"x"}`},
	} {
		contains(t, fmt.Sprintln(f.app.Receive(c.authorization, []byte(c.body))), c.want)
	}
	equal(t, f.app.Task(task.ID).State().Message, "")
	contains(t, fmt.Sprintln(f.app.Receive("Bearer back", []byte(padded))), `200 {"status":"ok","action":"flow-update-only"}`)
	task.Await("message", "hello")

	f = prepare(t)
	f.options.CallbackToken = ""
	contains(t, fmt.Sprintln(f.start().app.Receive("Bearer ", []byte(good))), `503 {"error":"callback_token_not_configured"}`)
}
