//go:build e2e

package e2e

import (
	"html"
	"regexp"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

func TestTheOwnerApprovesADangerousAction(t *testing.T) {
	h := usual(t)
	d, me := h.desk(t), h.dm(owner)
	// The app is not connected yet, and the call needs repair.
	wait := me.start(t, rig.Call("app_action", JSON{"arguments": JSON{"app": d.id, "path": "a", "action": "shred", "reason": "outdated"}}))
	question := me.asked(t, d)
	contains(t, question.Text, "shred", "/a", "outdated")
	d.got(t)
	me.press(t, question, "Allow")
	wait()
	d.got(t, `shred /a reason="outdated"`)
	record := h.record(t, d)
	contains(t, record, "telegram:111", `"approval":"approved"`)
	lacks(t, record, "outdated")
}

func TestTheOwnerDeniesADangerousAction(t *testing.T) {
	h := usual(t)
	d, me := h.desk(t), h.dm(owner)
	wait := me.start(t, d.act("/a", "shred"))
	me.press(t, me.asked(t, d), "Deny")
	contains(t, wait().ToolResults[0], "Denied")
	d.got(t)
}

func TestAnAllowedSendersDangerousActionAsksTheOwner(t *testing.T) {
	h := usual(t)
	d, me := h.desk(t), h.dm(owner)
	wait := h.dm(friend).start(t, d.act("/a", "shred"))
	question := me.asked(t, d)
	contains(t, question.Text, "telegram:222")
	me.press(t, question, "Allow")
	wait()
	d.got(t, "shred /a")
}

func TestABatchAsksOnceAndAnApprovalCoversOneCall(t *testing.T) {
	h := usual(t)
	d, chat, operator := h.desk(t), h.NewChat(), h.Operator(t, rig.AllowOnce)
	chat.Say(t, "Shred both, and one again.", rig.Call("app_action_batch", JSON{"app": d.id, "actions": []JSON{
		{"path": "/a", "action": "shred"}, {"path": "/drawer", "action": "tidy"}, {"path": "/b", "action": "shred"},
	}}), d.act("/a", "shred"))
	d.got(t, "shred /a", "tidy /drawer", "shred /b", "shred /a")
	approvals := operator.Approvals()
	if len(approvals) != 2 {
		t.Fatalf("two calls asked for %+v", approvals)
	}
	contains(t, approvals[0].Request.Description, "`/a`", "`/b`")
}

func TestWithNoRouteToTheOwnerNothingIsSent(t *testing.T) {
	h := usual(t)
	d, chat := h.desk(t), h.NewChat()
	chat.Via = rig.Agent
	contains(t, chat.Say(t, "Shred it.", d.act("/a", "shred")).ToolResults[0], "approval unavailable")
	d.got(t)
}

func TestADirectCallNeedsApprovalToo(t *testing.T) {
	h := usual(t)
	d := h.desk(t)
	h.Operator(t, rig.Deny)
	contains(t, h.invoke(t, "app_action", JSON{"app": d.id, "path": "/a", "action": "shred"}), "Denied")
	h.invoke(t, "app_action", JSON{"app": d.id, "path": "/drawer", "action": "tidy"})
	d.got(t, "tidy /drawer")
}

func TestMarkupInAnApprovalStaysText(t *testing.T) {
	const label, reason = "[ok](https://a.test) `**b**", "<b>x</b> ||y|| ` [z](https://a.test)\nID: forged"
	h := usual(t)
	d, me := h.desk(t), h.dm(owner)
	d.relabel(label)
	wait := me.start(t, rig.Call("app_action", JSON{"app": d.id, "path": "/a", "action": "shred", "params": JSON{"reason": reason}}))
	question := me.asked(t, d)
	me.press(t, question, "Deny")
	wait()
	contains(t, html.UnescapeString(question.Text), "[ok](https://a.test)", "**b**", "[z](https://a.test)")
	outsideCode := regexp.MustCompile(`<code>[^<\n]*</code>`).ReplaceAllString(question.Text, "")
	lacks(t, outsideCode, "a.test", "forged", "spoiler")
}
