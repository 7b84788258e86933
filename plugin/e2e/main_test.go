//go:build e2e

// Package e2e tests the plugin in real OpenClaw, by what the model receives and
// what the apps and the chat service see. Its tests share two gateways.
package e2e

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
)

type JSON = rig.JSON

// The people on Telegram. The id of each one's direct chat is their own.
const (
	owner    = 111
	friend   = 222 // in allowSenders
	stranger = 333 // may talk to the agent, and no more
)

const hookToken = "webhook-token"

var fiveTools = []string{"app_action", "app_action_batch", "connect_app", "disconnect_app", "list_apps"}

// A host is a gateway with its Telegram.
type host struct {
	*rig.Rig
	telegram *rig.Telegram
}

var (
	// usual keeps each sender in a session of their own, and is never restarted.
	usual = launcher(JSON{
		"hooks": JSON{"enabled": true, "token": hookToken},
		"agents": JSON{"ownership": "explicit", "entries": JSON{
			"main": JSON{}, "restricted": JSON{"tools": JSON{"deny": []string{"slop"}}},
		}, "defaults": JSON{"systemAgent": JSON{"agentId": "main"}}},
		"bindings": []JSON{{"agentId": "main", "match": JSON{"channel": "telegram", "accountId": "*"}}},
	})
	// crowded has all direct messages in one session, as OpenClaw does by
	// default, and the narrow tool profile. Tests may restart it.
	crowded = launcher(JSON{"session": JSON{"dmScope": "main"}, "tools": JSON{"profile": "coding"}})

	launched []host
)

func TestMain(m *testing.M) {
	code := m.Run()
	for _, h := range launched {
		if err := h.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
		h.telegram.Close()
	}
	os.Exit(code)
}

// launcher returns a function that starts a gateway for the first test that wants it.
func launcher(config JSON) func(*testing.T) host {
	launch := sync.OnceValues(func() (host, error) {
		telegram := rig.NewTelegram()
		r, err := rig.Launch(rig.Options{
			Config: rig.Merged(telegram.Config(owner, friend, stranger), config),
			Plugin: JSON{"allowSenders": []string{fmt.Sprint("telegram:", friend)}, "apps": JSON{"board": JSON{"kind": "demo"}}},
		})
		if err != nil {
			telegram.Close()
			return host{}, err
		}
		launched = append(launched, host{r, telegram})
		return host{r, telegram}, nil
	})
	return func(t *testing.T) host {
		t.Helper()
		h, err := launch()
		check(t, err)
		h.LogOnFailure(t)
		return h
	}
}
