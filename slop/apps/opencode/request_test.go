package opencode

import (
	"strings"
	"testing"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/apptest"
)

func begun(t *testing.T) (*fake, harness, *apptest.Task, *session) {
	f := newFake(t)
	h := open(t, f.options())
	return f, h, h.run("Fix it"), f.next().begin()
}

func TestGrant(t *testing.T) {
	f, h, task, s := begun(t)
	first, second := s.askToRun("cd x && make"), s.askToRun("cd x && make")
	waiting := task.Await("question", "Request "+first+": OpenCode asks permission for bash: cd x && make")
	grant, reject := waiting.Node.Actions.Get("grant"), waiting.Node.Actions.Get("reject")
	if !grant.Dangerous || reject.Dangerous {
		t.Error("granting must be dangerous, and rejecting not")
	}
	_, err := h.Try(task.Path, "grant", about(first, "permission", "bash: ls"))
	contains(t, err, "must be one of")
	const subject = "bash: cd x && make"

	h.Start(task.Path, "grant", about(first, "permission", subject))
	task.Await("request", second)
	_, err = h.Try(task.Path, "grant", about(first, "permission", subject))
	contains(t, err, "not open")
	h.Start(task.Path, "grant", about(second, "permission", subject))
	s.finish("Built")
	task.Await("status", "done")
	contains(t, f.called("/permission/"), first+`/reply {"reply":"once"}`, second+`/reply {"reply":"once"}`)
	task.Expect("request", first, second)
}

func TestAGrantSaysFirstThatItsCommandIsCut(t *testing.T) {
	_, _, task, s := begun(t)
	s.askToRun(strings.Repeat("é", 500) + "; echo tail")
	waiting := task.Await("status", "waiting")
	contains(t, waiting.Node.Actions.Get("grant").Params.Property("permission").Enum, `"bash, ONLY THE START of 511 characters: éé`)
	contains(t, waiting.Prop("question"), "; echo tail")
}

func TestRequestAnsweredElsewhere(t *testing.T) {
	f, h, task, s := begun(t)
	id := s.askToRun("make")
	task.Await("status", "waiting")
	f.do(func() { f.intercept["reply"] = refuse(404) })
	_, err := h.Try(task.Path, "grant", about(id, "permission", "bash: make"))
	contains(t, err, "not open")
	f.do(func() {
		f.requests[permission] = nil
		f.emit("permission.replied", object{"sessionID": s.id})
	})
	task.Await("status", "running")
}

func TestReject(t *testing.T) {
	f, h, task, s := begun(t)
	id := s.ask(permission, object{"permission": "edit", "patterns": []string{"a.go"}, "metadata": object{"diff": "+x"}})
	contains(t, task.Await("status", "waiting").Prop("question"), "edit: a.go\n+x")
	h.Start(task.Path, "reject", about(id, "message", "Use b.go"))
	contains(t, f.called(id), `{"reply":"reject","message":"Use b.go"}`)

	id = s.askToRun("make")
	task.Await("request", id)
	h.Start(task.Path, "reject", about(id))
	contains(t, f.called(id), `{"reply":"reject"}`)
	f.do(func() {
		refused := object{"status": "error", "error": "The user rejected permission to use this specific tool call."}
		s.add("assistant", object{"type": "tool", "state": refused})["finish"] = "tool-calls"
		s.setStatus(nil)
	})
	contains(t, task.Await("status", "cancelled").Prop("message"), "rejected", "follow_up")
}

func TestOnlyOwnSubagentsAsk(t *testing.T) {
	f, _, task, s := begun(t)
	var grandchild, stranger, deleted *session
	f.do(func() {
		grandchild, stranger = f.newSession(f.newSession(s.id).id), f.newSession(f.newSession("").id)
		deleted = &session{f: f, id: "ses_deleted"}
		stranger.complain("Another's trouble")
	})
	stranger.askToRun("theirs")
	deleted.askToRun("nobody's")
	id := grandchild.askToRun("ours")
	task.Await("status", "waiting")
	task.Expect("request", id)
}

func TestQuestions(t *testing.T) {
	f, h, task, s := begun(t)
	id := s.ask(question, object{"questions": []object{
		{"question": "Which?", "options": []object{{"label": "A", "description": "fast"}}},
		{"question": "Where?", "multiple": true},
	}})
	contains(t, task.Await("status", "waiting").Prop("question"), "1. Which?\n- A: fast\n2. Where? (several may be chosen)")
	_, err := h.Try(task.Path, "answer", about(id, "answers", []string{"A"}))
	contains(t, err, "2, not 1")
	h.Start(task.Path, "answer", about(id, "answers", slop.Value(`["A",["here","there"]]`)))
	contains(t, f.called(id), `/reply {"answers":[["A"],["here","there"]]}`)

	id = s.ask(question, object{"questions": []object{{"question": "Sure?"}}})
	task.Await("request", id)
	h.Start(task.Path, "reject", about(id))
	contains(t, f.called(id), "/reject")
}

func TestFollowUpClearsStaleRequests(t *testing.T) {
	f, h, task, s := begun(t)
	id := s.askToRun("make")
	task.Await("status", "waiting")
	f.do(func() {
		s.info()["error"] = object{"name": "MessageAbortedError"}
		s.setStatus(nil)
	})
	task.Await("status", "cancelled")
	h.Start(task.Path, "follow_up", `{"prompt":"Go on"}`)
	f.next()
	contains(t, f.called(id), `{"reply":"reject"}`)
}
