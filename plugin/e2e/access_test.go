//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"openclaw-slop/plugin/e2e/rig"
)

func TestOnlyTheOwnerAndAllowedSendersUseApps(t *testing.T) {
	const group = -100
	for _, c := range []struct {
		name   string
		host   func(*testing.T) host
		chatOf func(user int) int
	}{
		{"in their own sessions", usual, func(user int) int { return user }},
		{"in one session", crowded, func(user int) int { return user }},
		{"in a group", usual, func(int) int { return group }},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := c.host(t)
			d := h.desk(t)
			for _, user := range []int{owner, friend} {
				allowed := speaker{h, c.chatOf(user), user}
				offersTools(t, allowed.say(t, d.act("/drawer", "tidy")))
				d.got(t, "tidy /drawer")
				turn := allowed.look(t)
				contains(t, turn.Prompt, d.secret)
				contains(t, turn.System, d.id)
			}
			getsNothing(t, speaker{h, c.chatOf(stranger), stranger}.say(t, d.act("/drawer", "tidy")))
			d.got(t)
		})
	}
}

func TestAToolPolicyThatDeniesTheToolsStopsTheState(t *testing.T) {
	h := usual(t)
	chat := h.NewChat()
	chat.Session = "agent:restricted:main"
	operator := h.Operator(t, rig.Deny)
	_, err := operator.Call("chat.send", JSON{"sessionKey": chat.Session, "message": "/apps connect board", "idempotencyKey": rand.Text()})
	check(t, err)
	_, err = operator.Await("chat", "Connected")
	check(t, err)
	getsNothing(t, h.look(t, chat))
}

func TestTheOwnersCronJobUsesApps(t *testing.T) {
	h := usual(t)
	d, operator, message := h.desk(t), h.Operator(t, rig.Deny), rand.Text()
	script := h.Model.On(message, d.connect(), d.act("/drawer", "tidy"))
	added, err := operator.Call("cron.add", JSON{
		"name": "morning", "agentId": "main", "sessionTarget": "isolated", "delivery": JSON{"mode": "none"},
		"schedule": JSON{"kind": "every", "everyMs": (24 * time.Hour).Milliseconds()},
		"payload":  JSON{"kind": "agentTurn", "message": message},
	})
	check(t, err)
	var job struct{ ID string }
	check(t, json.Unmarshal(added, &job))
	_, err = operator.Call("cron.run", JSON{"id": job.ID, "mode": "force"})
	check(t, err)
	turn, err := script.Wait()
	check(t, err)
	contains(t, turn.ToolResults[0], d.secret)
	d.got(t, "tidy /drawer")
}

func TestAWebhookGetsNothing(t *testing.T) {
	h := usual(t)
	d, message := h.desk(t), rand.Text()
	script := h.Model.On(message, d.act("/drawer", "tidy"))
	_, reply, err := h.HTTP("/hooks/agent", JSON{"message": message, "agentId": "main", "deliver": false}, http.Header{"Authorization": {"Bearer " + hookToken}})
	check(t, err)
	contains(t, reply, `"ok":true`)
	turn, err := script.Wait()
	check(t, err)
	// The tools are offered, since the host wants that answer before a webhook can be told from a cron job.
	seesNothing(t, turn)
	contains(t, turn.ToolResults[0], "Only the owner")
	d.got(t)
}

func TestAHeartbeatGetsNothing(t *testing.T) {
	h := crowded(t)
	d, event := h.desk(t), rand.Text()
	h.dm(owner).say(t, d.connect())
	script := h.Model.When(func(r rig.Request) bool { return strings.Contains(string(r.Raw), event) }, d.act("/drawer", "tidy"), rig.Text("HEARTBEAT_OK"))
	_, err := h.Operator(t, rig.Deny).Call("wake", JSON{"mode": "now", "text": event})
	check(t, err)
	turn, err := script.Wait()
	check(t, err)
	getsNothing(t, turn)
	d.got(t)
}

func TestASubagentGetsNothing(t *testing.T) {
	h := usual(t)
	d, task := h.desk(t), rand.Text()
	script := h.Model.On(task, d.act("/drawer", "tidy"))
	h.NewChat().Say(t, "Delegate.", rig.Call("tool_call", JSON{"id": "sessions_spawn", "args": JSON{"task": task}}))
	turn, err := script.Wait()
	check(t, err)
	getsNothing(t, turn)
	d.got(t)
}

func TestNewClearsAChatsConnections(t *testing.T) {
	h := usual(t)
	d, me := h.desk(t), h.dm(owner)
	me.say(t, d.connect())
	contains(t, me.look(t).Prompt, d.secret)
	me.command(t, "/new")
	lacks(t, me.look(t).Prompt, "<slop-state>")
}

func TestTheAppsCommandNeedsNoModel(t *testing.T) {
	h := crowded(t)
	d, me := h.desk(t), h.dm(owner)
	before := len(h.Model.Requests())
	contains(t, me.command(t, "/apps"), "board", d.id)
	contains(t, h.dm(friend).command(t, "/apps"), d.id)
	contains(t, me.command(t, "/apps connect "+d.id), "Connected")
	refusal := h.dm(stranger).command(t, "/apps")
	contains(t, refusal, "Only the owner")
	lacks(t, refusal, d.id)
	for _, request := range h.Model.Requests()[before:] { // an earlier test's turn may still be ending
		lacks(t, request.Prompt(), "/apps")
	}
	contains(t, me.look(t).Prompt, d.secret)
}
