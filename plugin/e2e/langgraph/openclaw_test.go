//go:build e2e

package langgraph

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

const (
	owner      = 111
	eventsPath = "/plugins/slop/events"
)

// A conversation is the owner's Telegram chat with a gateway that has the app.
type conversation struct {
	*rig.Rig
	telegram *rig.Telegram
}

var taskPath = regexp.MustCompile(`/tasks/t-\w+`)

// act has the model run an action, and returns what the tool said.
func (c conversation) act(t *testing.T, path, action string, params rig.JSON) string {
	t.Helper()
	message := t.Name() + ": " + action
	script := c.Model.On(message,
		rig.Call("app_action", rig.JSON{"app": "flows", "path": path, "action": action, "params": params}), rig.Text("Did "+message))
	c.telegram.Say(owner, message)
	if action == "resume" {
		c.approve(t)
	}
	_, err := c.telegram.Await(owner, "Did "+message)
	check(t, err)
	return script.Turn().ToolResults[0]
}

func (c conversation) approve(t *testing.T) {
	var request rig.BotMessage
	rig.Eventually(t, "a request for approval", func() bool {
		sent := c.telegram.Sent(owner)
		request = sent[len(sent)-1]
		return len(request.Buttons) > 0
	})
	contains(t, request.Text, "resume")
	c.telegram.Press(owner, request, request.Buttons[0])
}

// dispatch returns the path of a task that the latch holds.
func (c conversation) dispatch(t *testing.T, graph string, held latch, left any) string {
	t.Helper()
	result := c.act(t, "/workflows/"+graph, "dispatch", rig.JSON{"input": rig.JSON{"topic": held, "left": left}})
	if !strings.Contains(result, "This chat will be told") {
		t.Fatal(result)
	}
	held.await(t, "started")
	return taskPath.FindString(result)
}

// notices returns the lines of a prompt that wake the chat for a task.
func notices(prompt, task string) []string {
	return regexp.MustCompile(`\[App notice[^\n]*`+task+`[^\n]*`).FindAllString(prompt, -1)
}

// woken returns the wake that follows the cause, once its reply has reached the chat.
func (c conversation) woken(t *testing.T, task, news string, cause func()) string {
	t.Helper()
	script := c.Model.When(func(r rig.Request) bool {
		return strings.Contains(strings.Join(notices(r.Prompt(), task), ""), news)
	}, rig.Text("Woken: "+news+" "+task[len("/tasks/"):]))
	cause()
	_, err := c.telegram.Await(owner, "Woken: "+news+" "+task[len("/tasks/"):])
	check(t, err)
	return notices(script.Turn().Prompt, task)[0]
}

func TestInOpenClaw(t *testing.T) {
	s, telegram := newServer(t), rig.NewTelegram()
	t.Cleanup(telegram.Close)
	c := conversation{rig.Up(t, rig.Options{Config: telegram.Config(owner), Plugin: rig.JSON{"apps": rig.JSON{
		"flows": rig.JSON{"kind": "langgraph", "url": s.URL, "token": apiKey, "callbackToken": callbackToken},
	}}}), telegram}

	t.Run("through a gate", func(t *testing.T) {
		build, ship := newLatch(t), newLatch(t)
		task := c.dispatch(t, "release", build, ship)
		contains(t, c.woken(t, task, "is waiting", func() { build.release(t, "") }), "Ship it?")
		contains(t, c.act(t, task, "resume", rig.JSON{"reply": "yes: go"}), "This chat will be told")
		contains(t, c.woken(t, task, "is done", func() { ship.release(t, "") }), `{"decision":"approve","feedback":"go"}`)
	})

	t.Run("the callback route", func(t *testing.T) {
		held := newLatch(t)
		task := c.dispatch(t, "caller", held, c.URL+eventsPath)
		for want, event := range map[int]rig.JSON{
			http.StatusBadRequest:            {"kind": "other", "flow_id": "x"},
			http.StatusNotFound:              {"kind": "status", "flow_id": "x"},
			http.StatusRequestEntityTooLarge: {"summary": strings.Repeat("x", 64<<10)},
			http.StatusUnauthorized:          {},
		} {
			header := http.Header{"Authorization": {"Bearer " + callbackToken}}
			if want == http.StatusUnauthorized {
				header = nil // the gateway's own token
			}
			if status, reply, err := c.HTTP(eventsPath, event, header); status != want {
				t.Errorf("got %d %s (%v), want %d", status, reply, err, want)
			}
		}
		wake := c.woken(t, task, "is done", func() { held.release(t, "") })
		contains(t, wake, "shipped: by callback")
		contains(t, wake, "callback answered 200")
	})

	t.Run("a failure", func(t *testing.T) {
		held := newLatch(t)
		task := c.dispatch(t, "held", held, nil)
		contains(t, c.woken(t, task, "has failed", func() { held.release(t, "out of tea") }), "out of tea")
	})

	t.Run("a cancel", func(t *testing.T) {
		held := newLatch(t)
		task := c.dispatch(t, "held", held, nil)
		contains(t, c.act(t, task, "cancel", nil), "cancelled")
		held.await(t, "started", "aborted")
	})

	t.Run("both restart in mid-run", func(t *testing.T) {
		held := newLatch(t)
		task := c.dispatch(t, "held", held, nil)
		s.restart(t, syscall.SIGINT)
		held.await(t, "started", "started")
		contains(t, c.woken(t, task, "is done", func() {
			check(t, c.Kill())
			held.release(t, "")
			check(t, c.Start())
		}), "released")
	})

	// A second wake, or one for the cancel that its result has shown, would have met no script.
	for _, message := range telegram.Sent(owner) {
		if message.Text == "ok" {
			t.Errorf("a turn too many: %+v", telegram.Sent(owner))
		}
	}
	seen := c.Log()
	for _, request := range c.Model.Requests() {
		seen += string(request.Raw)
	}
	if strings.Contains(seen, apiKey) || strings.Contains(seen, callbackToken) {
		t.Error("a token reached the model or the log")
	}
}
