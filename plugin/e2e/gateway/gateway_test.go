//go:build e2e

// Package gateway tests the gateway app against a second real OpenClaw.
package gateway

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/owner"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/apps/gateway"
)

var check, contains = apptest.Must, apptest.Contains

// other is the OpenClaw that is asked. It has no plugin.
type other struct{ *rig.Rig }

// script has the model answer a message, which it returns, with the step.
func (o other) script(t *testing.T, message string, step rig.Step) (string, *rig.Script) {
	message = t.Name() + ": " + message + "."
	script := o.Model.On(message, step)
	t.Cleanup(script.Cancel)
	return message, script
}

func (o other) open(t *testing.T, token, agent string) (apps.App, apptest.Chat) {
	app := apptest.New(t, gateway.New, apps.Options{ID: "work", Settings: apps.Settings{URL: o.URL + "/v1", Token: token, Agent: agent}})
	apptest.Run(t, app)
	return app, apptest.Connect(t, app, "chat")
}

// exchange asks, and returns the request that the other agent's model got.
func (o other) exchange(t *testing.T, chat apptest.Chat, message, scope string) string {
	t.Helper()
	message, script := o.script(t, message, rig.Text("Noted"))
	chat.Start("/", "ask", slop.ValueOf(rig.JSON{"message": message, "scope": scope})).Await("result", "Noted")
	return string(script.Turn().Requests[0].Raw)
}

func TestGateway(t *testing.T) {
	r, err := rig.New(rig.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	check(t, r.Start())
	r.LogOnFailure(t)
	o := other{r}
	t.Run("the app alone", o.testApp)
	t.Run("in OpenClaw", o.testInOpenClaw)
}

func (o other) testApp(t *testing.T) {
	t.Run("wrong settings", func(t *testing.T) {
		for _, c := range []struct{ token, agent, check, ask string }{
			{"wrong", "", `check the app's "token"`, `check the app's "token"`},
			{o.Token, "nobody", `one of ["default","main"]`, "Unknown agent 'nobody'"},
		} {
			app, chat := o.open(t, c.token, c.agent)
			contains(t, app.Check(t.Context()), c.check)
			_, err := chat.Try("/", "ask", `{"message":"Hello"}`)
			contains(t, err, c.ask)
		}
	})

	t.Run("conversations", func(t *testing.T) {
		app, chat := o.open(t, o.Token, "")
		check(t, app.Check(t.Context()))
		o.exchange(t, chat, "apples", "chat")
		o.exchange(t, chat, "pears", "user")
		for _, c := range []struct{ chat, scope, knows, ignores string }{
			{"chat", "chat", "apples", "pears"},
			{"second", "user", "pears", "apples"},
			{"second", "chat", "second chat", "apples"},
		} {
			seen := o.exchange(t, apptest.Connect(t, app, c.chat), c.chat+" "+c.scope, c.scope)
			if !strings.Contains(seen, c.knows) || strings.Contains(seen, c.ignores) {
				t.Errorf("%+v: the model got another conversation", c)
			}
		}
	})
}

func (o other) testInOpenClaw(t *testing.T) {
	c := owner.Up(t, "work", rig.JSON{"kind": "gateway", "url": o.URL, "token": o.Token, "agent": "main"})
	ask := func(t *testing.T, held *owner.Hold, files ...string) (string, *rig.Script) {
		message, script := o.script(t, "work", held)
		task := c.Start(t, "/", "ask", rig.JSON{"message": message, "files": append([]string{}, files...)})
		held.AwaitReached(t)
		return task, script
	}

	t.Run("files, to the wake", func(t *testing.T) {
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
		files := map[string]string{
			"a.png": picture.String(), "a.md": "# Markdown says hi", "a.txt": "Text says hi",
			"a.csv": "csv,says\n1,hi", "a.json": `{"json":"says hi"}`, "a.html": "<p>HTML says hi</p>",
		}
		var names []string
		for name, content := range files {
			check(t, os.WriteFile(filepath.Join(c.Workspace, name), []byte(content), 0o600))
			names = append(names, name)
		}
		held := owner.NewHold(rig.Text("Read them"))
		task, script := ask(t, held, names...)
		contains(t, c.Woken(t, task, held.Release), "is done", "Read them")
		contains(t, script.Turn().System, files["a.md"], files["a.txt"], files["a.csv"], files["a.json"], "HTML says hi")
		contains(t, string(script.Turn().Requests[0].Raw), "data:image/png;base64,")

		outside := filepath.Join(c.Home, "private.txt")
		check(t, os.WriteFile(outside, []byte("private"), 0o600))
		contains(t, c.Act(t, "/", "ask", rig.JSON{"message": "Look", "files": []string{outside}}), "not a file in the agent's workspace")
	})

	t.Run("a failure", func(t *testing.T) {
		held := owner.NewHold(rig.Refuse("No such thing"))
		task, _ := ask(t, held)
		contains(t, c.Woken(t, task, held.Release), "has failed", "the other agent's run failed")
	})

	t.Run("a cancel", func(t *testing.T) {
		held := owner.NewHold(rig.Text("Never"))
		task, _ := ask(t, held)
		contains(t, c.Act(t, task, "cancel", nil), "cancelled")
		held.AwaitAbandoned(t)
	})

	t.Run("this gateway is killed in mid-run", func(t *testing.T) {
		held := owner.NewHold(rig.Text("Never"))
		task, _ := ask(t, held)
		contains(t, c.Woken(t, task, func() {
			check(t, c.Kill())
			held.AwaitAbandoned(t)
			check(t, c.Rig.Start())
		}), "has failed", "this gateway restarted")
		asked := slices.DeleteFunc(o.Model.Requests(), func(r rig.Request) bool { return !strings.Contains(r.Prompt(), t.Name()) })
		if len(asked) != 1 {
			t.Errorf("the other agent was asked %d times", len(asked))
		}
	})

	t.Run("the other is killed in mid-run", func(t *testing.T) {
		task, _ := ask(t, owner.NewHold(rig.Text("Never")))
		contains(t, c.Woken(t, task, func() { check(t, o.Kill()) }), "has failed", "lost the connection")
		contains(t, c.Act(t, "/", "ask", rig.JSON{"message": "Hello"}), "cannot reach OpenClaw")
	})

	t.Run("it comes back with chat completions only", func(t *testing.T) {
		endpoints := func(patch rig.JSON) {
			check(t, o.Configure(rig.JSON{"gateway": rig.JSON{"http": rig.JSON{"endpoints": patch}}}))
		}
		off := rig.JSON{"enabled": false}
		endpoints(rig.JSON{"responses": off})
		check(t, o.Start())
		held := owner.NewHold(rig.Text("By the other door"))
		task, _ := ask(t, held)
		contains(t, c.Woken(t, task, held.Release), "is done", "By the other door")
		contains(t, c.Act(t, "/", "ask", rig.JSON{"message": "Look", "files": []string{"a.md"}}), "need /v1/responses")

		app, chat := o.open(t, o.Token, "")
		message, _ := o.script(t, "fail", rig.Refuse("No such thing"))
		contains(t, chat.Start("/", "ask", slop.ValueOf(rig.JSON{"message": message})).Await("status", "failed").Prop("error"), "run failed")

		endpoints(rig.JSON{"chatCompletions": off})
		rig.Eventually(t, "the advice to enable an endpoint", func() bool {
			err := app.Check(t.Context())
			return err != nil && strings.Contains(err.Error(), "responses.enabled")
		})
	})
}
