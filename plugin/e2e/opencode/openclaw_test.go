//go:build e2e

package opencode

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/owner"
)

var requestID = regexp.MustCompile(`per_\w+`)

func TestInOpenClaw(t *testing.T) {
	s := newServer(t)
	c := owner.Up(t, "coder", rig.JSON{"kind": "opencode", "url": s.URL, "token": password, "directory": s.project})
	run := func(t *testing.T, held *owner.Hold, then ...rig.Step) string {
		task := c.Start(t, "/", "run", rig.JSON{"prompt": s.script(t, "work", append([]rig.Step{held}, then...)...)})
		held.AwaitReached(t)
		return task
	}

	t.Run("through a permission", func(t *testing.T) {
		asking, answering := owner.NewHold(bash("echo hi > a.txt")), owner.NewHold(rig.Text("Written"))
		task := run(t, asking, answering)
		wake := c.Woken(t, task, asking.Release)
		contains(t, wake, "is waiting", "echo hi > a.txt")
		result, approval := c.Approve(t, task, "grant", rig.JSON{"request": requestID.FindString(wake), "permission": "bash: echo hi > a.txt"})
		contains(t, approval, "grant", "echo hi")
		contains(t, result, "This chat will be told")
		contains(t, c.Woken(t, task, answering.Release), "is done", "a.txt (added +1 -0)", "Written")

		again := owner.NewHold(rig.Text("Checked"))
		c.Start(t, task, "follow_up", rig.JSON{"prompt": s.script(t, "check", again)})
		contains(t, c.Woken(t, task, again.Release), "is done", "Checked")
	})

	t.Run("a failure", func(t *testing.T) {
		held := owner.NewHold(rig.Refuse("Out of credit"))
		contains(t, c.Woken(t, run(t, held), held.Release), "has failed", "Out of credit")
	})

	t.Run("a cancel", func(t *testing.T) {
		held := owner.NewHold(rig.Text("Never"))
		contains(t, c.Act(t, run(t, held), "cancel", nil), "cancelled")
		held.AwaitAbandoned(t)
	})

	t.Run("OpenClaw is killed in mid-run", func(t *testing.T) {
		held := owner.NewHold(rig.Text("Survived"))
		contains(t, c.Woken(t, run(t, held), func() {
			check(t, c.Kill())
			held.Release()
			check(t, c.Rig.Start())
		}), "is done", "Survived")
		asked := slices.DeleteFunc(s.Requests(), func(r rig.Request) bool { return !strings.Contains(r.Prompt(), t.Name()) })
		if len(asked) != 1 {
			t.Errorf("the model got the prompt %d times", len(asked))
		}
	})

	t.Run("OpenCode is killed in mid-run", func(t *testing.T) {
		task := run(t, owner.NewHold(rig.Text("Never")))
		contains(t, c.Woken(t, task, func() { s.restart(t) }), "has failed", "restarted")
	})
}
