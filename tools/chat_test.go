package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"openclaw-slop/tools"
)

func TestConnectionsAreKeptPerChat(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.app("mail", `{"id":"mail","type":"root","properties":{"unread":3}}`)
		w.start()
		other := inChat(owner, "other")
		w.ok("connect_app", connectNotes)
		w.ok("connect_app", `{"app":"mail"}`)
		w.expect(true, w.call(other, "connect_app", `{"app":"mail"}`))
		w.says(w.prompt(owner), "Note 1", "unread=3")
		w.says(w.prompt(other), "!Note 1", "unread=3")
		w.expect(true, w.call(other, "list_apps", `{}`), "mail [built-in] connected", "notes [built-in] available")

		w.expect(true, w.call(other, "disconnect_app", `{"app":"mail"}`))
		w.pass(time.Minute)
		equal(t, "the other chat's prompt", w.prompt(other), "")
		w.says(w.prompt(owner), "unread=3")
	})
}

func TestAnUnusedAppLeavesThePrompt(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(1))
		w.start()
		w.ok("connect_app", connectNotes)
		w.pass(20 * time.Second)
		w.ok("connect_app", connectNotes)
		w.pass(30*time.Minute - time.Second)
		w.says(w.prompt(owner), "Note 1")
		w.pass(2 * time.Second)
		equal(t, "prompt", w.prompt(owner), "")
		equal(t, "connections", a.connections(), 0)
	})
}

func TestOnlyAFreshStartClearsAChat(t *testing.T) {
	for reason, cleared := range map[string]bool{"new": true, "reset": true, "deleted": true, "restart": false, "shutdown": false, "compaction": false, "idle": false, "daily": false} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			w.app("notes", notes(1))
			w.start()
			w.ok("connect_app", connectNotes)
			w.EndSession(owner.Chat, reason)
			w.stop()
			w.start()
			w.pass(time.Second)
			equal(t, "cleared by "+reason, !strings.Contains(w.prompt(owner), "Note 1"), cleared)
		})
	}
}

func TestAutoConnectHoldsUntilTheChatDisconnects(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.config.Apps["notes"] = tools.AppConfig{AutoConnect: true}
		w.start()
		w.says(w.prompt(owner), "Note 1")
		w.ok("disconnect_app", connectNotes)
		w.stop()
		w.start()
		equal(t, "prompt", w.prompt(owner), "")
		w.says(w.prompt(inChat(owner, "other")), "Note 1")
		w.ok("connect_app", connectNotes)
		w.says(w.prompt(owner), "Note 1")
	})
}

func TestADownAppIsShownAsStaleUntilItIsBack(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.app("notes", notes(1))
		w.start()
		w.ok("connect_app", connectNotes)
		a.setDown(true)
		a.show(notes(2))
		w.pass(time.Minute)
		w.says(w.prompt(owner), "DOWN", "stale", "Note 1", "!Note 2")
		w.ok("list_apps", `{}`, "unreachable")
		w.fails("app_action", goNotes, "nothing was sent")
		a.setDown(false)
		w.pass(10 * time.Second)
		w.says(w.prompt(owner), "!DOWN", "Note 2")
	})
}

func TestAnUnreachableAppIsNotConnected(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1)).setDown(true)
		w.start()
		w.fails("connect_app", connectNotes, "Cannot reach notes")
		equal(t, "prompt", w.prompt(owner), "")
	})
}

func TestThePromptIsStable(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(3))
		w.app("mail", notes(1))
		w.start()
		system, other := w.Overview(owner), inChat(owner, "other")
		for _, app := range []string{"notes", "mail"} {
			w.ok("connect_app", `{"app":"`+app+`"}`)
		}
		w.pass(time.Minute)
		for _, app := range []string{"mail", "notes"} {
			w.call(other, "connect_app", `{"app":"`+app+`"}`)
		}
		equal(t, "the same state in another chat", w.prompt(other), w.prompt(owner))
		a.show(notes(4))
		w.pass(time.Second)
		w.says(w.prompt(owner), "Note 4")
		equal(t, "the system prompt", w.Overview(owner), system)
	})
}

func TestNoAppsAddNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.start()
		equal(t, "injected", w.Overview(owner)+w.prompt(owner), "")
		w.ok("list_apps", `{}`, "No apps")
	})
}

func TestBothPartsOfThePromptShareTheBudget(t *testing.T) {
	for _, budget := range []int{1000, 5000, 40000} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			for i := range 60 {
				w.app(fmt.Sprint("an-app-with-a-long-name-", i), notes(100))
			}
			w.config.PromptBudget = budget
			w.start()
			for i := range 60 {
				w.ok("connect_app", fmt.Sprintf(`{"app":"an-app-with-a-long-name-%d"}`, i))
			}
			if size := len(w.Overview(owner) + w.prompt(owner)); size > budget || size < budget/2 {
				t.Errorf("%d characters for a budget of %d", size, budget)
			}
		})
	}
}

func TestTheMissingGrantIsMentionedOnce(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.app("notes", notes(1))
		w.config.Uninjected = "no grant."
		w.start()
		w.ok("connect_app", connectNotes, "no grant.")
		w.ok("connect_app", connectNotes, "!no grant.")
	})
}

func TestTheAppsCommand(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		command := func(arguments string, texts ...string) { w.says(w.Command(t.Context(), owner, arguments), texts...) }
		command("", "No app is connected", "Other apps:\n- `notes`")
		command(" Connect  note ", "Connected `notes`")
		w.says(w.prompt(owner), "Note 1")
		command("", "Connected here:\n- `notes`")
		command("disconnect notes", "Disconnected")
		equal(t, "prompt", w.prompt(owner), "")
		command("connect mail", "No running app is called")
		command("help", "/apps connect NAME")
	})
}
