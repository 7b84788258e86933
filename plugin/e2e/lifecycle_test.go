//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	play "openclaw-slop/plugin/e2e/rig/owner"
)

func (h host) sidecars(t *testing.T) []int {
	t.Helper()
	pids, err := h.Sidecars()
	check(t, err)
	return pids
}

// sidecar returns the process id of the gateway's only sidecar.
func (h host) sidecar(t *testing.T) int {
	t.Helper()
	pids := h.sidecars(t)
	if len(pids) != 1 {
		t.Fatalf("the sidecars are %v", pids)
	}
	return pids[0]
}

func (h host) killSidecar(t *testing.T) {
	t.Helper()
	old := h.sidecar(t)
	check(t, syscall.Kill(old, syscall.SIGKILL))
	h.awaitSuccessor(t, old)
}

func (h host) awaitSuccessor(t *testing.T, old int) {
	t.Helper()
	rig.Eventually(t, "a new sidecar", func() bool {
		pids := h.sidecars(t)
		return len(pids) > 0 && !slices.Contains(pids, old)
	})
}

func (h host) awaitNoSidecar(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the sidecar to leave", func() bool { return len(h.sidecars(t)) == 0 })
}

// awaitIdle waits for the turns to end, which is a little after their replies.
// The host would resume one that it was killed in.
func (h host) awaitIdle(t *testing.T) {
	t.Helper()
	operator := h.Operator(t, rig.Deny)
	defer operator.Close()
	rig.Eventually(t, "the turns to end", func() bool {
		sessions, err := operator.Call("sessions.list", JSON{})
		check(t, err)
		contains(t, string(sessions), `"hasActiveRun"`)
		return !strings.Contains(string(sessions), `"hasActiveRun":true`)
	})
}

func TestAGatewayHasOneSidecarAndACommandNone(t *testing.T) {
	h := usual(t)
	h.NewChat().Say(t, "What is there?", rig.Call("list_apps", nil))
	only := h.sidecar(t)
	report := make(chan string, 1)
	go func() {
		stdout, _, err := h.CLI("plugins", "inspect", "slop", "--runtime")
		if err != nil {
			t.Error(err)
		}
		report <- stdout
	}()
	rig.Eventually(t, "the command to end", func() bool {
		if pids := h.sidecars(t); !slices.Equal(pids, []int{only}) {
			t.Errorf("the sidecars are %v, and the gateway's is %d", pids, only)
		}
		return len(report) > 0
	})
	contains(t, <-report, fiveTools...)
}

func TestAKilledSidecarFailsItsCallAndComesBack(t *testing.T) {
	h := crowded(t)
	d, me := h.desk(t), h.dm(owner)
	wait := me.start(t, d.act("/drawer", "hang"))
	d.awaitCall(t)
	h.killSidecar(t)
	contains(t, wait().ToolResults[0], "Outcome unknown", "SIGKILL")
	me.say(t, d.act("/drawer", "tidy"))
	d.got(t, "hang /drawer", "tidy /drawer")
}

func TestAWakeOutlivesTheSidecar(t *testing.T) {
	h := crowded(t)
	d, me := h.desk(t), h.dm(owner)
	me.begin(t, d)
	h.killSidecar(t) // while the task runs
	held := play.NewHold(d.act("/a", "shred"))
	woken := h.onWake(d.id, held)
	d.finish()
	held.AwaitReached(t)
	h.killSidecar(t) // while the woken turn runs
	held.Release()
	me.press(t, me.asked(t, d), "Allow")
	me.toldOnce(t, woken)
	d.got(t, "shred /a")
	h.wokenOnce(t, d, woken)
}

// wokenOnce checks that the script answered every request about the desk's task.
func (h host) wokenOnce(t *testing.T, d *desk, w wake) {
	t.Helper()
	all := slices.DeleteFunc(h.Model.Requests(), func(r rig.Request) bool { return !isWake(d.id)(r) })
	if scripted := len(w.Turn().Requests); len(all) != scripted {
		t.Errorf("the model got %d requests about the task, and the one wake made %d", len(all), scripted)
	}
}

func TestANewConfigurationReplacesTheSidecarAndKeepsItsTasks(t *testing.T) {
	h := crowded(t)
	d, me := h.desk(t), h.dm(owner)
	me.begin(t, d)
	old := h.sidecar(t)
	check(t, h.Configure(rig.PluginEntry(JSON{"config": JSON{"apps": JSON{d.id: JSON{"approvals": "allow"}}}})))
	h.awaitSuccessor(t, old)
	woken := h.onWake(d.id, d.act("/a", "shred"))
	d.finish()
	me.toldOnce(t, woken)
	d.got(t, "shred /a")
	h.sidecar(t)
}

func TestConnectionsAndTasksOutliveTheGateway(t *testing.T) {
	for name, end := range map[string]func(*rig.Rig) error{"SIGTERM": (*rig.Rig).Stop, "SIGKILL": (*rig.Rig).Kill} {
		t.Run(name, func(t *testing.T) {
			h := crowded(t)
			d, began := h.desk(t), h.dm(friend)
			began.begin(t, d)
			h.dm(stranger).say(t)
			h.awaitIdle(t)
			check(t, end(h.Rig))
			h.awaitNoSidecar(t)
			d.finish()
			woken := h.onWake(d.id, d.act("/drawer", "tidy"))
			check(t, h.Start())
			began.toldOnce(t, woken)
			h.wokenOnce(t, d, woken)
			d.got(t, "tidy /drawer")
			contains(t, began.look(t).Prompt, d.secret)
			h.sidecar(t)
		})
	}
}

func TestAWokenTurnThatTheGatewayLostIsStillReported(t *testing.T) {
	h := crowded(t)
	d, me := h.desk(t), h.dm(owner)
	me.begin(t, d)
	held := play.NewHold(rig.Text("Lost."))
	woken := h.onWake(d.id, held)
	defer woken.Cancel()
	d.finish()
	held.AwaitReached(t)
	check(t, h.Kill())
	check(t, h.Start())
	// The host runs the turn again, or refuses it as a repeat; then the news is sent as it is.
	told := func() int { return me.heard(woken.reply) + me.heard(d.id) }
	rig.Eventually(t, "the owner to be told", func() bool { return told() > 0 })
	me.say(t)
	if n := told(); n != 1 {
		t.Errorf("the owner was told %d times", n)
	}
}

func TestALocalAgentWorksAndExits(t *testing.T) {
	h := crowded(t)
	d, chat := h.desk(t), h.NewChat()
	chat.Via = rig.Local
	check(t, h.Stop())
	turn, err := chat.Send("Tidy up.", d.connect(), d.act("/drawer", "tidy"))
	h.awaitNoSidecar(t)
	check(t, h.Start())
	check(t, err)
	offersTools(t, turn)
	contains(t, turn.ToolResults[0], d.secret)
	d.got(t, "tidy /drawer")
}
