//go:build e2e

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

func TestTheAgentSeesAndOperatesAnApp(t *testing.T) {
	for _, via := range []rig.Via{rig.Responses, rig.Completions, rig.Agent} {
		t.Run(string(via), func(t *testing.T) {
			h := usual(t)
			chat, title := h.NewChat(), rand.Text()
			chat.Via = via
			turn := chat.Say(t, "Add a card.",
				rig.Call("list_apps", nil),
				rig.Call("connect_app", JSON{"app": "board"}),
				rig.Call("app_action", JSON{"app": "board", "path": "/todo", "action": "add_card", "params": JSON{"title": title}}),
				rig.Text("Added."))
			offersTools(t, turn)
			lacks(t, turn.Prompt, "<slop-state>")
			contains(t, turn.ToolResults[0], "kanban board")
			contains(t, turn.ToolResults[1], "Buy tea", "add_card(")
			contains(t, turn.ToolResults[2], title)
			contains(t, turn.Reply, "Added.")
			contains(t, h.look(t, chat).Prompt, "<slop-state>", "Buy tea", title)
		})
	}
}

func TestTheCodingProfileOffersTheTools(t *testing.T) {
	turn := crowded(t).NewChat().Say(t, "What is there?", rig.Call("list_apps", nil))
	offersTools(t, turn)
	contains(t, turn.ToolResults[0], "kanban board")
}

func TestEachChatSeesItsOwnApps(t *testing.T) {
	h := usual(t)
	first, second, both, one := h.desk(t), h.desk(t), h.NewChat(), h.NewChat()
	both.Say(t, "Open both.", rig.Together(first.connect(), second.connect()))
	one.Say(t, "Open one.", second.connect())
	contains(t, h.look(t, both).Prompt, first.secret, second.secret)
	lacks(t, h.look(t, one).Prompt, first.secret)

	both.Say(t, "Close one.", rig.Call("disconnect_app", JSON{"app": second.id}))
	prompt := h.look(t, both).Prompt
	contains(t, prompt, first.secret)
	lacks(t, prompt, second.secret)
	contains(t, h.look(t, one).Prompt, second.secret)
}

func TestTheSystemPromptOutlastsAConnectAndAPatch(t *testing.T) {
	h := usual(t)
	d, chat := h.desk(t), h.NewChat()
	before := h.look(t, chat).System
	contains(t, before, d.id)
	chat.Say(t, "Open it.", d.connect())
	d.relabel("Changed in the app")
	var turn rig.Turn
	rig.Eventually(t, "the patch to reach the prompt", func() bool {
		turn = h.look(t, chat)
		return strings.Contains(turn.Prompt, "Changed in the app")
	})
	if turn.System != before {
		t.Errorf("the system prompt changed from\n%s\nto\n%s", before, turn.System)
	}
}

func TestMalformedCallsAreRepaired(t *testing.T) {
	h := usual(t)
	d := h.desk(t)
	const added, tidied = `add /drawer title="x"`, "tidy /drawer"
	x := JSON{"title": "x"}
	add := func(rest JSON) JSON { return rig.Merged(JSON{"app": d.id, "path": "/drawer", "action": "add"}, rest) }
	batch := func(actions any) rig.Step { return rig.Call("app_action_batch", JSON{"app": d.id, "actions": actions}) }
	single := func(args JSON) rig.Step { return rig.Call("app_action", args) }
	for _, c := range []struct {
		name string
		call rig.Step
		want string
	}{
		{"params as a string", single(add(JSON{"params": `{"title":"x"}`})), added},
		{"null params", single(JSON{"app": d.id, "path": "/drawer", "action": "tidy", "params": nil}), tidied},
		{"flattened", single(add(x)), added},
		{"flattened beside empty params", single(add(JSON{"title": "x", "params": JSON{}})), added},
		{"dotted", single(add(JSON{"params.title": "x"})), added},
		{"a wrapper", single(JSON{"arguments": add(JSON{"params": x})}), added},
		{"quoted scalars", single(add(JSON{"params": JSON{"title": "3", "count": "3", "done": "false"}})), `add /drawer count=3 done=false title="3"`},
		{"a missing slash", single(add(JSON{"path": "drawer", "params": x})), added},
		{"a trailing slash", single(add(JSON{"path": "/drawer/", "params": x})), added},
		{"the root's id in front", single(add(JSON{"path": "/" + d.id + "/drawer", "params": x})), added},
		{"actions as a string", batch(`[{"path":"/drawer","action":"add","params":{"title":"x"}}]`), added},
		{"a step's params as a string", batch([]JSON{{"path": "/drawer", "action": "add", "params": `{"title":"x"}`}}), added},
		{"a step's null params", batch([]JSON{{"path": "/drawer", "action": "tidy", "params": nil}}), tidied},
	} {
		t.Run(c.name, func(t *testing.T) {
			contains(t, h.NewChat().Say(t, c.name, c.call).ToolResults[0], "Done")
			d.got(t, c.want)
		})
	}
	t.Run("null actions are explained", func(t *testing.T) {
		result := h.NewChat().Say(t, "Do nothing.", batch(nil)).ToolResults[0]
		contains(t, result, "must list at least one action")
		lacks(t, result, "as_written")
		d.got(t)
	})
}

func TestAnImageReachesTheModel(t *testing.T) {
	h := usual(t)
	turn := h.NewChat().Say(t, "Show me.", h.desk(t).act("/photo", "read_content"), rig.Text("Black."))
	contains(t, turn.ToolResults[0], "the image is attached")
	contains(t, string(turn.Requests[1].Raw), `"image_url"`, "data:image/png;base64,"+photo())
}

func TestAnAppThatDiesInMidActionLeavesTheOutcomeUnknown(t *testing.T) {
	h := usual(t)
	d := h.desk(t)
	wait := h.dm(owner).start(t, d.act("/drawer", "hang"))
	d.awaitCall(t)
	d.stop()
	contains(t, strings.ToLower(wait().ToolResults[0]), "outcome unknown")
	d.got(t, "hang /drawer")
}

func TestAnAbortEndsTheCall(t *testing.T) {
	h := usual(t)
	d, chat, operator := h.desk(t), h.NewChat(), h.Operator(t, rig.Deny)
	defer h.Model.On("Hang.", d.act("/drawer", "hang")).Cancel()
	_, err := operator.Call("chat.send", JSON{"sessionKey": chat.Session, "message": "Hang.", "idempotencyKey": rand.Text()})
	check(t, err)
	d.awaitCall(t)
	_, err = operator.Call("chat.abort", JSON{"sessionKey": chat.Session})
	check(t, err)
	contains(t, h.record(t, d), `"outcome":"unknown"`)
	chat.Say(t, "Go on.", d.act("/drawer", "tidy"))
	d.got(t, "hang /drawer", "tidy /drawer")
}

// record waits for the log's line about the desk's first action.
func (h host) record(t *testing.T, d *desk) (record string) {
	t.Helper()
	rig.Eventually(t, "the action's line in the log", func() bool {
		for record = range strings.Lines(h.Log()) {
			if strings.Contains(record, d.id) && strings.Contains(record, `"outcome"`) {
				return true
			}
		}
		return false
	})
	return record
}
