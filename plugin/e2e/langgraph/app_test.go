//go:build e2e

package langgraph

import (
	"path/filepath"
	"syscall"
	"testing"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/apps/langgraph"
	"openclaw-slop/slop/provider"
)

// A session is the app alone, with one chat.
type session struct {
	apptest.Chat
	stop func()
}

func open(t *testing.T, s *server, stateFile string) session {
	app := apptest.New(t, langgraph.New, apps.Options{ID: "flows", StateFile: stateFile, Settings: apps.Settings{URL: s.URL, Token: apiKey}})
	stop := apptest.Run(t, app)
	chat := apptest.Connect(t, app, "chat")
	chat.Await("/workflows/review", func(*slop.Node) bool { return true })
	return session{chat, stop}
}

func (s session) dispatch(graph string, topic any) *apptest.Task {
	return s.Start("/workflows/"+graph, "dispatch", provider.Props("input", provider.Props("topic", topic, "count", 10_000)).Value())
}

// TestApp sees every state of a task, which a chat is not shown.
func TestApp(t *testing.T) {
	s := newServer(t)
	chat := func(t *testing.T) session { return open(t, s, "") }

	t.Run("a wrong token", func(t *testing.T) {
		app := apptest.New(t, langgraph.New, apps.Options{Settings: apps.Settings{URL: s.URL, Token: "other"}})
		contains(t, app.Check(t.Context()), `401 Unauthorized ("Wrong key"): check the app's "token"`)
	})

	t.Run("through a gate to the end", func(t *testing.T) {
		c := chat(t)
		c.Await("/workflows/review", func(n *slop.Node) bool {
			return n.Actions.Get("dispatch").Params.Property("input").Property("topic") != nil
		})
		task := c.dispatch("review", "tea")
		task.Await("question", "Publish tea?")
		contains(t, c.Do(task.Path, "inspect", ""), `"values":{"topic":"tea","count":1},"next":["gate"]`)
		c.Start(task.Path, "resume", `{"reply":"LGTM"}`)
		done := task.Await("status", "done")
		contains(t, done.Prop("result"), `"left":{"decision":"approve","feedback":""},"outcome":"tea: approve"`)
		contains(t, done.Prop("message"), "published: It is out")
		task.Expect("decision", "plan: Going with plan B")
		contains(t, task.History("milestone"), `draft:finished: Drafted tea node:draft: {"count":1}`)
	})

	t.Run("parallel gates", func(t *testing.T) {
		c := chat(t)
		task := c.dispatch("pair", "tea")
		first := task.Await("status", "waiting").Node.Props.Get("gates").Items()[0]
		answer := provider.Props("reply", false, "gate", first).Value()
		c.Start(task.Path, "resume", answer)
		task.Await("question", "Right?")
		_, err := c.Try(task.Path, "resume", answer)
		contains(t, err, "is not open")
		c.Start(task.Path, "resume", `{"reply":"blue"}`)
		contains(t, task.Await("status", "done").Prop("result"), `"left":false,"right":"blue"`)
	})

	for graph, questions := range map[string][]string{
		"twice": {"First?", "Second?"}, "nested": {"Inside?"}, "breakpoint": {"Paused before work. Go on?"},
	} {
		t.Run(graph, func(t *testing.T) {
			c := chat(t)
			task := c.dispatch(graph, "tea")
			for _, question := range questions {
				task.Await("question", question)
				c.Start(task.Path, "resume", `{"reply":"yes"}`)
			}
			task.Await("status", "done")
			if graph == "nested" {
				task.Expect("decision", "inner: From the subgraph")
			}
		})
	}

	t.Run("a failure", func(t *testing.T) {
		chat(t).dispatch("broken", "tea").Await("error", "Error: cannot do tea")
	})

	t.Run("10,000 events and a large frame", func(t *testing.T) {
		task := chat(t).dispatch("flood", "tea")
		contains(t, task.Await("status", "done").Prop("result"), "x… (cut)")
		contains(t, task.History("milestone"), "node:work")
	})

	t.Run("cancel", func(t *testing.T) {
		c, held := chat(t), newLatch(t)
		task := c.dispatch("held", held)
		task.Await("message", "holding")
		contains(t, c.Do(task.Path, "cancel", ""), "cancelled")
		held.await(t, "started", "aborted")
	})

	t.Run("our restart", func(t *testing.T) {
		file, held := filepath.Join(t.TempDir(), "flows.json"), newLatch(t)
		c := open(t, s, file)
		task := c.dispatch("held", held)
		task.Await("message", "holding")
		c.stop()
		task = open(t, s, file).Watch(task)
		held.release(t, "")
		contains(t, task.Await("status", "done").Prop("result"), "released")
		held.await(t, "started")
	})

	t.Run("the server's restart", func(t *testing.T) {
		c, held := chat(t), newLatch(t)
		gated := c.dispatch("review", "tea")
		gated.Await("status", "waiting")
		task := c.dispatch("held", held)
		task.Await("message", "holding")
		s.restart(t, syscall.SIGINT)
		held.await(t, "started", "started")
		held.release(t, "")
		contains(t, task.Await("status", "done").Prop("result"), "released")
		c.Start(gated.Path, "resume", `{"reply":"stop"}`)
		contains(t, gated.Await("status", "done").Prop("result"), "tea: block_abort")
	})

	t.Run("a server that is killed and forgets the run", func(t *testing.T) {
		task := chat(t).dispatch("held", newLatch(t))
		task.Await("message", "holding")
		s.restart(t, syscall.SIGKILL)
		contains(t, task.Await("status", "failed").Prop("error"), "outcome unknown")
	})
}
