//go:build e2e

package langgraph

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/owner"
)

const eventsPath = "/plugins/slop/events"

func TestInOpenClaw(t *testing.T) {
	s := newServer(t)
	c := owner.Up(t, "flows", rig.JSON{"kind": "langgraph", "url": s.URL, "token": apiKey, "callbackToken": callbackToken})
	dispatch := func(t *testing.T, graph string, held latch, left any) string {
		task := c.Start(t, "/workflows/"+graph, "dispatch", rig.JSON{"input": rig.JSON{"topic": held, "left": left}})
		held.await(t, "started")
		return task
	}

	t.Run("through a gate", func(t *testing.T) {
		build, ship := newLatch(t), newLatch(t)
		task := dispatch(t, "release", build, ship)
		contains(t, c.Woken(t, task, func() { build.release(t, "") }), "is waiting", "Ship it?")
		result, approval := c.Approve(t, task, "resume", rig.JSON{"reply": "yes: go"})
		contains(t, approval, "resume", "yes: go")
		contains(t, result, "This chat will be told")
		contains(t, c.Woken(t, task, func() { ship.release(t, "") }), "is done", `{"decision":"approve","feedback":"go"}`)
	})

	t.Run("the callback route", func(t *testing.T) {
		held := newLatch(t)
		task := dispatch(t, "caller", held, c.URL+eventsPath)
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
		contains(t, c.Woken(t, task, func() { held.release(t, "") }), "is done", "shipped: by callback", "callback answered 200")
	})

	t.Run("a failure", func(t *testing.T) {
		held := newLatch(t)
		task := dispatch(t, "held", held, nil)
		contains(t, c.Woken(t, task, func() { held.release(t, "out of tea") }), "has failed", "out of tea")
	})

	t.Run("a cancel", func(t *testing.T) {
		held := newLatch(t)
		task := dispatch(t, "held", held, nil)
		contains(t, c.Act(t, task, "cancel", nil), "cancelled")
		held.await(t, "started", "aborted")
	})

	t.Run("both restart in mid-run", func(t *testing.T) {
		held := newLatch(t)
		task := dispatch(t, "held", held, nil)
		s.restart(t, syscall.SIGINT)
		held.await(t, "started", "started")
		contains(t, c.Woken(t, task, func() {
			check(t, c.Kill())
			held.release(t, "")
			check(t, c.Rig.Start())
		}), "is done", "released")
	})
}
