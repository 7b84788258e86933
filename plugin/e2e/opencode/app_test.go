//go:build e2e

package opencode

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/owner"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/apps/opencode"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/provider"
)

// A chat is the app alone, with one chat.
type chat struct{ apptest.Chat }

func (s *server) settings() apps.Settings {
	return apps.Settings{URL: s.URL, Token: password, Directory: s.project}
}

func open(t *testing.T, settings apps.Settings) chat {
	app := apptest.New(t, opencode.New, apps.Options{ID: "coder", Settings: settings})
	apptest.Run(t, app)
	return chat{apptest.Connect(t, app, "chat")}
}

func (c chat) run(prompt string, more ...any) *apptest.Task {
	return c.Start("/", "run", provider.Props(append(more, "prompt", prompt)...).Value())
}

// reply answers the request that the task comes to wait for, and returns its question.
func (c chat) reply(task *apptest.Task, action string, more ...any) string {
	waiting := task.Await("status", "waiting")
	c.Start(task.Path, action, provider.Props(append(more, "request", waiting.Prop("request"))...).Value())
	task.Await("status", "running")
	return waiting.Prop("question")
}

// expectQuiet asks the server itself whether anything still runs or waits.
func (s *server) expectQuiet(t *testing.T) {
	client, err := remote.New("OpenCode", s.settings(), "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("opencode:"+password)))
	check(t, err)
	for _, path := range []string{"/session/status", "/permission", "/question"} {
		var listed slop.Value
		check(t, client.Do(t.Context(), remote.Request{Path: path, Query: url.Values{"directory": {s.project}}}, &listed))
		if listed != "{}" && listed != "[]" {
			t.Errorf("%s still lists %s", path, listed)
		}
	}
}

// TestApp sees every state of a task, which a chat is not shown.
func TestApp(t *testing.T) {
	s := newServer(t)
	subagent := func(prompt string) rig.Step {
		return rig.Call("task", rig.JSON{"description": "Help", "prompt": prompt, "subagent_type": "general"})
	}

	t.Run("wrong settings", func(t *testing.T) {
		for want, settings := range map[string]apps.Settings{
			`check the app's "token"`:     {URL: s.URL, Token: "wrong", Directory: s.project},
			`check the app's "directory"`: {URL: s.URL, Token: password, Directory: s.project + "/missing"},
			`check the app's "url"`:       {URL: s.Model.URL, Token: password, Directory: s.project},
		} {
			_, err := open(t, settings).Try("/", "run", `{"prompt":"Fix it"}`)
			contains(t, err, want)
		}
	})

	t.Run("a grant, the files, and a follow-up", func(t *testing.T) {
		c, held := open(t, s.settings()), owner.NewHold(rig.Text("Written"))
		plan := rig.Call("todowrite", rig.JSON{"todos": []rig.JSON{
			{"content": "Think", "status": "completed", "priority": "high"}, {"content": "Write", "status": "pending", "priority": "high"},
		}})
		task := c.run(s.script(t, "write", plan, bash("echo hi > a.txt"), held), "model", "mock/m")
		contains(t, task.Await("status", "waiting").Node.Props.Value(), `"milestone":"Done: Think"`, `"progress":0.5`)
		contains(t, c.Node("/").Props.Value(), `"version":"1.19.5"`, `"running":1`)
		contains(t, c.reply(task, "grant", "permission", "bash: echo hi > a.txt"), "permission for bash: echo hi > a.txt")
		held.AwaitReached(t)
		held.Release()
		contains(t, task.Await("status", "done").Prop("result"), `{"files":["a.txt`, `"],"answer":"Written"}`)
		contains(t, task.History("message"), "bash: Run it")

		write := rig.Call("write", rig.JSON{"filePath": filepath.Join(s.project, "b.txt"), "content": "b\n"})
		task = c.Start(task.Path, "follow_up", provider.Props("prompt", s.script(t, "more", write, echoResult)).Value())
		result := task.Await("status", "done").Node.Props.Get("result").Fields()
		if files := result.Get("files"); files != `["b.txt (added +1 -0)"]` && files != `["b.txt"]` { // the counts may come late
			t.Errorf("the follow-up changed %s", files)
		}
		requests := s.Requests()
		contains(t, string(requests[len(requests)-1].Raw), "Written")
	})

	t.Run("files outside Git", func(t *testing.T) {
		settings := s.settings()
		settings.Directory = newProject(t)
		write := rig.Call("write", rig.JSON{"filePath": filepath.Join(settings.Directory, "c.txt"), "content": "c"})
		open(t, settings).run(s.script(t, "write", write, rig.Text("Written"))).Await("result", `{"files":["c.txt"],"answer":"Written"}`)
	})

	t.Run("rejections", func(t *testing.T) {
		c := open(t, s.settings())
		task := c.run(s.script(t, "with a message", bash("touch no.txt"), echoResult))
		c.reply(task, "reject", "message", "Try tea")
		contains(t, task.Await("status", "done").Prop("result"), "Try tea")

		task = c.run(s.script(t, "without", bash("touch no.txt")))
		c.reply(task, "reject")
		contains(t, task.Await("status", "cancelled").Prop("message"), "rejected")
		if _, err := os.Stat(filepath.Join(s.project, "no.txt")); err == nil {
			t.Error("a rejected command ran")
		}
	})

	t.Run("questions", func(t *testing.T) {
		c := open(t, s.settings())
		ask := rig.Call("question", rig.JSON{"questions": []rig.JSON{
			{"question": "Which?", "header": "Pick", "options": []rig.JSON{{"label": "Tea", "description": "hot"}}},
		}})
		task := c.run(s.script(t, "answered", ask, echoResult))
		contains(t, c.reply(task, "answer", "answers", []string{"Cocoa"}), "1. Which?\n- Tea: hot")
		contains(t, task.Await("status", "done").Prop("result"), "Cocoa")

		task = c.run(s.script(t, "dismissed", ask))
		c.reply(task, "reject")
		task.Await("status", "cancelled")
	})

	t.Run("a subagent asks", func(t *testing.T) {
		c := open(t, s.settings())
		task := c.run(s.script(t, "outer", subagent(s.script(t, "inner", bash("echo deep"), echoResult)), echoResult))
		contains(t, c.reply(task, "grant", "permission", "bash: echo deep"), "echo deep")
		contains(t, task.Await("status", "done").Prop("result"), "Got: deep")
	})

	t.Run("failures", func(t *testing.T) {
		c := open(t, s.settings())
		contains(t, c.run("Hi", "agent", "nobody").Await("status", "failed").Prop("error"), `Agent not found: "nobody"`)
		contains(t, c.run("Hi", "model", "no/such").Await("status", "failed").Prop("error"), "Model not found: no/such")
		c.run(s.script(t, "refused", rig.Refuse("Out of credit"))).Await("error", "Out of credit")
	})

	t.Run("cancels", func(t *testing.T) {
		c := open(t, s.settings())
		cancel := func(task *apptest.Task) {
			t.Helper()
			contains(t, c.Do(task.Path, "cancel", ""), "cancelled")
			s.expectQuiet(t)
		}
		cancel(c.run(s.script(t, "at once", owner.NewHold(rig.Text("Never")))))

		task := c.run(s.script(t, "outer", subagent(s.script(t, "inner", bash("true"))), owner.NewHold(rig.Text("Never"))))
		task.Await("status", "waiting")
		cancel(task)

		hangUp := rig.Func(func(rig.Request) rig.Step { panic(http.ErrAbortHandler) })
		task = c.run(s.script(t, "retrying", hangUp, hangUp, hangUp, hangUp, hangUp, hangUp))
		rig.Eventually(t, "a retry", func() bool { return len(task.History("message")) > 0 })
		contains(t, task.History("message"), "OpenCode is trying again")
		cancel(task)
		c.Start(task.Path, "follow_up", provider.Props("prompt", s.script(t, "go on", rig.Text("Back"))).Value()).Await("status", "done")
	})

	t.Run("the queue", func(t *testing.T) {
		settings := s.settings()
		settings.MaxConcurrentTasks = 2
		c := open(t, settings)
		var tasks []*apptest.Task
		for i := range 8 {
			tasks = append(tasks, c.run(s.script(t, fmt.Sprint("task ", i), rig.Text(fmt.Sprint("Answer ", i)))))
		}
		for i, task := range tasks {
			task.Await("result", fmt.Sprintf(`{"files":[],"answer":"Answer %d"}`, i))
		}
	})

	t.Run("the server's restart", func(t *testing.T) {
		c := open(t, s.settings())
		task := c.run(s.script(t, "first", bash("true")))
		task.Await("status", "waiting")
		s.restart(t)
		contains(t, task.Await("status", "failed").Prop("error"), "restarted")
		task = c.Start(task.Path, "follow_up", provider.Props("prompt", s.script(t, "go on", rig.Text("Back"))).Value())
		contains(t, task.Await("status", "done").Prop("result"), "Back")
	})
}
