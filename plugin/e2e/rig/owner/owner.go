//go:build e2e

// Package owner plays the owner of a real OpenClaw, who hands work to one
// built-in app over Telegram and is woken by it.
package owner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

const user = 111

var taskID = regexp.MustCompile(`/tasks/(t-\w+)`)

// A Chat is the owner's chat. It is for one goroutine.
type Chat struct {
	*rig.Rig
	app      string
	telegram *rig.Telegram
	said     int
	woken    int // wakes that a test awaited
}

// Up starts a gateway that has the app. At the test's end it checks that the
// chat had no wake but those awaited, and that the app's tokens stayed secret.
func Up(t *testing.T, app string, settings rig.JSON) *Chat {
	telegram := rig.NewTelegram()
	t.Cleanup(telegram.Close)
	c := &Chat{app: app, telegram: telegram}
	c.Rig = rig.Up(t, rig.Options{Config: telegram.Config(user), Plugin: rig.JSON{"apps": rig.JSON{app: settings}}})
	t.Cleanup(func() {
		var wakes []string
		seen := []string{c.Log()}
		for _, request := range c.Model.Requests() {
			seen = append(seen, string(request.Raw))
			wakes = append(wakes, notices(request, "")...)
		}
		if len(wakes) != c.woken {
			t.Errorf("%d wakes were awaited, but these came: %q", c.woken, wakes)
		}
		for _, key := range []string{"token", "callbackToken"} {
			if token, set := settings[key].(string); set && strings.Contains(strings.Join(seen, "\n"), token) {
				t.Errorf("the %s reached the model or the log", key)
			}
		}
	})
	return c
}

// Act has the model run an action, and returns what the tool said.
func (c *Chat) Act(t *testing.T, path, action string, params rig.JSON) string {
	t.Helper()
	return c.act(t, path, action, params, func() {})
}

// Approve is Act for a dangerous action. It also returns the request that the owner approved.
func (c *Chat) Approve(t *testing.T, path, action string, params rig.JSON) (result, request string) {
	t.Helper()
	before := len(c.telegram.Sent(user))
	result = c.act(t, path, action, params, func() {
		rig.Eventually(t, "a request for approval", func() bool {
			sent := c.telegram.Sent(user)[before:]
			i := slices.IndexFunc(sent, func(m rig.BotMessage) bool { return len(m.Buttons) > 0 })
			if i >= 0 {
				request = sent[i].Text
				c.telegram.Press(user, sent[i], sent[i].Buttons[0])
			}
			return i >= 0
		})
	})
	return result, request
}

func (c *Chat) act(t *testing.T, path, action string, params rig.JSON, meanwhile func()) string {
	t.Helper()
	c.said++
	message := fmt.Sprintf("Request %d.", c.said)
	script := c.Model.On(message,
		rig.Call("app_action", rig.JSON{"app": c.app, "path": path, "action": action, "params": params}), rig.Text("Did "+message))
	c.telegram.Say(user, message)
	meanwhile()
	c.await(t, "Did "+message)
	return script.Turn().ToolResults[0]
}

// Start is Act for an action whose task goes on. It returns the task's path.
func (c *Chat) Start(t *testing.T, path, action string, params rig.JSON) string {
	t.Helper()
	result := c.Act(t, path, action, params)
	if !strings.Contains(result, "This chat will be told") {
		t.Fatal(result)
	}
	return taskID.FindString(result)
}

// Woken returns the wake for a task that follows the cause, once its reply has reached the chat.
func (c *Chat) Woken(t *testing.T, task string, cause func()) string {
	t.Helper()
	c.woken++
	reply := fmt.Sprintf("Wake %d.", c.woken)
	script := c.Model.When(func(r rig.Request) bool { return notices(r, task) != nil }, rig.Text(reply))
	cause()
	c.await(t, reply)
	return notices(script.Turn().Requests[0], task)[0]
}

func (c *Chat) await(t *testing.T, text string) {
	t.Helper()
	if _, err := c.telegram.Await(user, text); err != nil {
		t.Fatal(err)
	}
}

// notices finds the wakes of a turn. It passes over those that Telegram's history quotes, with their quotes escaped.
func notices(request rig.Request, task string) []string {
	return regexp.MustCompile(`\[App notice[^\n\\]*`+task+`[^\n\\]* in "[^\n]*`).FindAllString(request.Prompt(), -1)
}
