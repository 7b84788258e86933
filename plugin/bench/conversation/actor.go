package main

import (
	"fmt"
	"strings"

	"openclaw-slop/plugin/e2e/rig"
)

// A turn is the user's message, what the model does about it, and its reply.
type turn struct {
	user, reply string
	reads       string // a fact of the app that the reply rests on
	actions     []rig.JSON
	disconnects bool
}

// An actor plays the model for one turn, in the same way for every plugin: it
// acts, and looks at the app only if it has not been shown what it needs.
type actor struct {
	turn
	app                 *tracker
	acted, looked, left bool
}

func (a *actor) next(r request) answer {
	if len(a.actions) > 0 && !a.acted {
		a.acted = true
		a.app.forget()
		return a.act()
	}
	if lack := a.lack(r); lack != "" && !a.left {
		if a.looked { // a reply that is not the script's ends the run
			return answer{text: fmt.Sprintf("I cannot see %s in: %.2000s", lack, r.lastResult())}
		}
		a.looked = true
		return answer{tool: "connect_app", arguments: rig.JSON{"app": appID}}
	}
	if a.disconnects && !a.left {
		a.left = true
		return answer{tool: "disconnect_app", arguments: rig.JSON{"app": appID}}
	}
	return answer{text: a.reply}
}

func (a *actor) act() answer {
	if len(a.actions) > 1 {
		return answer{tool: "app_action_batch", arguments: rig.JSON{"app": appID, "actions": a.actions}}
	}
	step := a.actions[0]
	return answer{tool: "app_action", arguments: rig.JSON{"app": appID, "path": step["path"], "action": step["action"], "params": step["params"]}}
}

// lack names what the model has yet to see, if anything.
func (a *actor) lack(r request) string {
	if a.acted {
		stamps := a.app.recent()
		if len(stamps) != len(a.actions) {
			return fmt.Sprintf("%d actions done (the app ran %d)", len(a.actions), len(stamps))
		}
		for _, stamp := range stamps {
			if !strings.Contains(r.lastResult(), stamp) {
				return "the change of " + stamp
			}
		}
	}
	for _, b := range r {
		if strings.Contains(b.Text, a.reads) {
			return ""
		}
	}
	return a.reads
}
