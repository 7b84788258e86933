//go:build e2e

package e2e

import (
	"crypto/rand"
	"regexp"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	play "openclaw-slop/plugin/e2e/rig/owner"
)

// A wake is the model's part in the turn that an app's task will start.
type wake struct {
	*rig.Script
	reply string
}

// onWake scripts the turn that the app's next notice starts.
func (h host) onWake(app string, steps ...rig.Step) wake {
	reply := rand.Text()
	return wake{h.Model.When(isWake(app), append(steps, rig.Text(reply))...), reply}
}

// isWake looks at the start of a line, because the host quotes the notice in later turns.
func isWake(app string) func(rig.Request) bool {
	notice := regexp.MustCompile(`(?m)^(\[[^]]*\] )?\[App notice.*` + app)
	return func(r rig.Request) bool { return notice.MatchString(r.Prompt()) }
}

// begin starts a task of the desk, which goes on until [desk.finish].
func (s speaker) begin(t *testing.T, d *desk) {
	t.Helper()
	contains(t, s.say(t, d.act("/drawer", "begin")).ToolResults[0], "This chat will be told")
	d.got(t, "begin /drawer")
}

// toldOnce waits for a wake's reply, and checks that it came once, and to this chat alone.
func (s speaker) toldOnce(t *testing.T, w wake) {
	t.Helper()
	s.hears(t, w.reply)
	s.say(t) // a second wake would be ahead of this turn
	for _, user := range []int{owner, friend, stranger} {
		if n := s.dm(user).heard(w.reply); n > 1 || n == 1 && user != s.chat {
			t.Errorf("chat %d got the reply %d times", user, n)
		}
	}
}

func TestAnExportWakesTheChatThatBeganIt(t *testing.T) {
	h := usual(t)
	me, other, title := h.dm(owner), h.dm(friend), rand.Text()
	me.say(t, rig.Call("connect_app", JSON{"app": "board"}))
	woken := h.onWake("board", rig.Call("app_action", JSON{"app": "board", "path": "/done", "action": "add_card", "params": JSON{"title": title}}))
	began := other.say(t, rig.Call("app_action", JSON{"app": "board", "path": "/", "action": "export", "params": JSON{"seconds": 8}}))
	contains(t, began.ToolResults[0], "This chat will be told")
	other.toldOnce(t, woken)
	contains(t, woken.Turn().Prompt, "is done", "Buy tea")
	turn := me.look(t)
	contains(t, turn.Prompt, title)
	lacks(t, string(turn.Requests[0].Raw), woken.reply)
}

func TestInASharedSessionTheReplyGoesToWhoBeganTheTask(t *testing.T) {
	h := crowded(t)
	d, began := h.desk(t), h.dm(friend)
	began.begin(t, d)
	h.dm(stranger).say(t)
	held := play.NewHold(d.act("/drawer", "tidy"))
	woken := h.onWake(d.id, held)
	d.finish()
	held.AwaitReached(t)
	meanwhile := h.dm(stranger).start(t, d.act("/drawer", "tidy"))
	held.Release()
	getsNothing(t, meanwhile())
	began.toldOnce(t, woken)
	d.got(t, "tidy /drawer")
}

func TestADangerousActionInAWokenTurnAsksTheOwner(t *testing.T) {
	for button, want := range map[string][]string{"Allow": {"shred /a"}, "Deny": nil} {
		t.Run(button, func(t *testing.T) {
			h := crowded(t)
			d, me := h.desk(t), h.dm(owner)
			me.begin(t, d)
			h.dm(stranger).say(t)
			woken := h.onWake(d.id, d.act("/a", "shred"))
			d.finish()
			question := me.asked(t, d)
			d.got(t)
			me.press(t, question, button)
			me.toldOnce(t, woken)
			d.got(t, want...)
			if h.dm(stranger).heard(d.id) > 0 {
				t.Error("the stranger, who wrote last, was shown the question")
			}
		})
	}
}

func TestAWebChatIsWoken(t *testing.T) {
	h := usual(t)
	d, operator, message := h.desk(t), h.Operator(t, rig.AllowOnce), rand.Text()
	script := h.Model.On(message, d.act("/drawer", "begin"))
	_, err := operator.Call("chat.send", JSON{"sessionKey": h.NewChat().Session, "message": message, "idempotencyKey": message})
	check(t, err)
	_, err = script.Wait()
	check(t, err)
	woken := h.onWake(d.id, d.act("/a", "shred"))
	d.finish()
	_, err = operator.Await("chat", woken.reply)
	check(t, err)
	d.got(t, "begin /drawer", "shred /a")
	if asked := operator.Approvals(); len(asked) != 1 {
		t.Errorf("the owner was asked %+v", asked)
	}
	if h.dm(owner).heard(woken.reply) > 0 {
		t.Error("the reply went to Telegram too")
	}
}
