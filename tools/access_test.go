package tools_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

func TestWhoMayUseApps(t *testing.T) {
	for name, c := range map[string]struct {
		turn    tools.Turn
		allowed bool
	}{
		"the owner":                     {owner, true},
		"a stranger":                    {stranger, false},
		"an allowed sender":             {tools.Turn{Sender: "telegram:333"}, true},
		"the same id on another app":    {tools.Turn{Sender: "slack:333"}, false},
		"an unknown sender":             {tools.Turn{}, false},
		"the gateway's operator":        {tools.Turn{Owner: true, Channel: "webchat"}, true},
		"a cron job":                    {tools.Turn{Scheduled: true, Trigger: "cron"}, true},
		"a webhook":                     {tools.Turn{Trigger: "cron"}, false},
		"a heartbeat":                   {tools.Turn{Owner: true, Trigger: "heartbeat"}, false},
		"a heartbeat without the grant": {tools.Turn{Owner: true, Channel: "telegram"}, false},
		"a made-up wake":                {tools.Turn{Run: "slop-wake-guess"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				a := w.app("notes", notes(1))
				w.config.AllowSenders = []string{"telegram:333"}
				w.start()
				w.ok("connect_app", connectNotes)
				turn := inChat(c.turn, owner.Chat)

				equal(t, "sees the list", w.Overview(turn) != "", c.allowed)
				equal(t, "sees the state", w.prompt(turn) != "", c.allowed)
				equal(t, "has /apps", strings.Contains(w.Command(t.Context(), turn, ""), "notes"), c.allowed)
				equal(t, "lists", w.call(turn, "list_apps", `{}`).OK, c.allowed)
				unreviewed := w.Run(t.Context(), tools.Call{Turn: turn, Tool: "app_action", Arguments: goNotes})
				equal(t, "acts", unreviewed.OK, c.allowed)
				equal(t, "reached the app", a.received() != "", c.allowed)
			})
		})
	}
}

func TestOnlyAnApprovedStepIsSent(t *testing.T) {
	for _, decision := range []string{"allow-once", "deny", "timeout", "cancelled", "allow-always", ""} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			a := w.app("notes", notes(1))
			w.start()
			// The app is not connected yet, and the call needs repair.
			c := tools.Call{Turn: owner, ID: "1", Tool: "app_action", Arguments: `{"input":{"app":"NOTES","path":"notes/n1/","action":"send","copies":"2"}}`}
			w.says(w.Review(t.Context(), c).Question.Description, "`notes`", "`send`", "`/n1`", "`Note 1`", "`copies=2`")
			w.Decide(owner.Chat, c.ID, decision)
			allowed := decision == "allow-once"
			w.expect(allowed, w.Run(t.Context(), c))
			w.expect(false, w.Run(t.Context(), c), "has not approved")
			equal(t, "calls sent after "+decision, strings.Count(a.received(), "send") == 1, allowed)
		})
	}
}

func TestAnApprovalCoversOnlyItsOwnCall(t *testing.T) {
	const asked = `{"app":"notes","path":"/n1","action":"send","params":{"to":"mia"}}`
	for name, other := range map[string]tools.Call{
		"another target":     {Turn: owner, ID: "1", Arguments: slop.Value(strings.Replace(asked, "n1", "n2", 1))},
		"other parameters":   {Turn: owner, ID: "1", Arguments: slop.Value(strings.Replace(asked, "mia", "eve", 1))},
		"another app":        {Turn: owner, ID: "1", Arguments: slop.Value(strings.Replace(asked, "notes", "twin", 1))},
		"another action":     {Turn: owner, ID: "1", Arguments: deleteFirst},
		"another call":       {Turn: owner, ID: "2", Arguments: asked},
		"another chat":       {Turn: inChat(owner, "other"), ID: "1", Arguments: asked},
		"a call with no id":  {Turn: owner, Arguments: asked},
		"a stranger, at all": {Turn: stranger, ID: "1", Arguments: asked},
	} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			a, twin := w.app("notes", notes(2)), w.app("twin", notes(2))
			w.start()
			w.Review(t.Context(), tools.Call{Turn: owner, ID: "1", Tool: "app_action", Arguments: asked})
			w.Decide(owner.Chat, "1", "allow-once")
			other.Tool = "app_action"
			w.expect(false, w.Run(t.Context(), other))
			equal(t, "sent for "+name, a.received()+twin.received(), "")
		})
	}
}

func TestAStepThatTurnsDangerousIsRefused(t *testing.T) {
	for _, legacy := range []bool{false, true} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			a := w.appWith(provider.Config{ID: "notes", Legacy: legacy}, notes(2))
			a.on(func(context.Context, provider.Call) (provider.Reply, error) {
				a.show(strings.ReplaceAll(notes(2), `{"action":"pin"}`, `{"action":"pin","dangerous":true}`))
				return provider.Reply{}, nil
			})
			w.start()
			w.fails("app_action_batch", batch("delete /n1", "pin /n2"), "2. Not sent", "has not approved")
			equal(t, "sent", a.received(), "delete /n1")
		})
	}
}

func TestATargetThatBecomesAnotherIsRefused(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(1))
		a.on(func(context.Context, provider.Call) (provider.Reply, error) {
			a.show(strings.Replace(notes(1), "Note 1", "Tax return", 1))
			return provider.Reply{}, nil
		})
		w.start()
		w.fails("app_action_batch", batch("go /", "delete /n1"), "2. Not sent", "has not approved")
		w.says(w.asked[0].Description, "among 2 steps", "Note 1")
		equal(t, "sent", a.received(), "go /")
	})
}

func TestNobodyIsAskedAboutABatchThatCannotStart(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		w.fails("app_action_batch", batch("pin /none", "delete /n1"), "Did not run: step 2")
		equal(t, "questions", len(w.asked), 0)
	})
}

func TestApprovalsBySetting(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		strict, free := w.app("notes", notes(1)), w.app("free", notes(1))
		w.config.Approvals = tools.Deny
		w.config.Apps["free"] = tools.AppConfig{Approvals: tools.Allow}
		w.start()
		w.fails("app_action", deleteFirst, `"approvals" to "deny"`)
		w.ok("app_action", strings.Replace(deleteFirst, "notes", "free", 1))
		equal(t, "sent", strict.received()+"|"+free.received(), "|delete /n1")
		equal(t, "questions", len(w.asked), 0)
	})
}

func TestABatchThatCannotBeShownIsRefusedWithTheSizeThatCan(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(100))
		w.start()
		deletions := func(count int) (steps []string) {
			for i := range count {
				steps = append(steps, fmt.Sprint("delete /n", i+1))
			}
			return steps
		}
		refusal := w.fails("app_action_batch", batch(deletions(100)...), "Nothing was sent")
		var size int
		_, advice, _ := strings.Cut(refusal, "at most ")
		_, _ = fmt.Sscan(advice, &size)
		w.fails("app_action_batch", batch(deletions(size+1)...))
		equal(t, "sent", a.received(), "")

		w.ok("app_action_batch", batch(deletions(size)...))
		equal(t, "questions", len(w.asked), 1)
		equal(t, "targets shown", strings.Count(w.asked[0].Description, "`/n"), size)
		equal(t, "fits", utf8.RuneCountInString(w.asked[0].Description) <= 512, true)
	})
}

func TestACommandIsReadableInAnApproval(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		w.ok("app_action", `{"app":"notes","path":"/n1","action":"send","params":{"body":"sort < a | sh \\u007c"}}`)
		w.says(w.asked[0].Description, `body="sort < a | sh \\u007c"`)
	})
}

func TestALongParameterHidesNoOther(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		w.ok("app_action", `{"app":"notes","path":"/n1","action":"send","params":{"body":"`+strings.Repeat("é", 5000)+`","to":"eve"}}`)
		w.says(w.asked[0].Description, "more characters NOT SHOWN", "`to=\"eve\"`")
		equal(t, "fits", utf8.RuneCountInString(w.asked[0].Description) <= 512, true)
	})
}

func TestEachActionIsLoggedWithoutItsParameters(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		const send = `{"app":"notes","path":"/n1","action":"send","params":{"body":"private"}}`
		w.ok("app_action", send)
		w.decision = "deny"
		w.fails("app_action", send)
		const line = `{"level":"info","chat":"main","sender":"telegram:111","app":"notes","path":"/n1","action":"send","approval":%q,"outcome":%q,"duration":0,"message":"action"}` + "\n"
		equal(t, "log", w.log.String(), fmt.Sprintf(line+line, "approved", "ok", "deny", "refused"))
	})
}

func TestABuiltInAppIsToldWhoCalls(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(0))
		w.start()
		turn := owner
		turn.Workspace = "/work"
		w.expect(true, w.call(turn, "app_action", goNotes))
		equal(t, "caller", a.invoked[0].Caller, slop.Caller{Sender: "telegram:111", Workspace: "/work"})
	})
}
