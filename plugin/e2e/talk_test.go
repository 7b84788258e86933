//go:build e2e

package e2e

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/slop/apps/apptest"
)

// late is what the entry logs when it gives up on a part of a prompt.
const late = "did not answer in time"

var check, contains = apptest.Must, apptest.Contains

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// ours returns those of the five tools that a turn was offered.
func ours(turn rig.Turn) []string {
	return slices.DeleteFunc(slices.Clone(fiveTools), func(name string) bool { return !slices.Contains(turn.Tools, name) })
}

func offersTools(t *testing.T, turn rig.Turn) {
	t.Helper()
	if !slices.Equal(ours(turn), fiveTools) {
		t.Errorf("the tools offered are %v", turn.Tools)
	}
}

// seesNothing checks that a turn has no state and no list of apps.
func seesNothing(t *testing.T, turn rig.Turn) {
	t.Helper()
	lacks(t, turn.Prompt+turn.System, "slop-state", "\n- board")
}

// getsNothing checks that it has no tools either.
func getsNothing(t *testing.T, turn rig.Turn) {
	t.Helper()
	if len(turn.Requests) == 0 || len(ours(turn)) > 0 {
		t.Errorf("%d requests, which offer %v", len(turn.Requests), ours(turn))
	}
	seesNothing(t, turn)
}

// unhurried repeats a turn for which a busy machine made the prompt hook give
// up, as it is meant to. The turn must be safe to repeat.
func (h host) unhurried(t *testing.T, take func() rig.Turn) (turn rig.Turn) {
	t.Helper()
	rig.Eventually(t, "a turn with its whole prompt", func() bool {
		before := strings.Count(h.Log(), late)
		turn = take()
		return strings.Count(h.Log(), late) == before
	})
	return turn
}

// look returns a turn in which the model calls nothing.
func (h host) look(t *testing.T, chat rig.Chat) rig.Turn {
	t.Helper()
	return h.unhurried(t, func() rig.Turn { return chat.Say(t, rand.Text(), rig.Text("Seen.")) })
}

// invoke calls a tool as the owner, with no model.
func (h host) invoke(t *testing.T, tool string, args JSON) string {
	t.Helper()
	_, reply, err := h.HTTP("/tools/invoke", JSON{"tool": tool, "args": args, "sessionKey": "agent:main:direct"}, nil)
	check(t, err)
	return reply
}

// A speaker is a person in one Telegram chat.
type speaker struct {
	host
	chat, user int
}

func (h host) dm(user int) speaker { return speaker{h, user, user} }

// start sends a message that the model answers with the steps. The function
// that it returns waits for the reply to reach the chat.
func (s speaker) start(t *testing.T, steps ...rig.Step) func() rig.Turn {
	message, reply := rand.Text(), rand.Text()
	script := s.Model.On(message, append(steps, rig.Text(reply))...)
	s.telegram.SayIn(s.chat, s.user, message)
	return func() rig.Turn {
		t.Helper()
		s.hears(t, reply)
		return script.Turn()
	}
}

func (s speaker) say(t *testing.T, steps ...rig.Step) rig.Turn {
	t.Helper()
	return s.start(t, steps...)()
}

func (s speaker) look(t *testing.T) rig.Turn {
	t.Helper()
	return s.unhurried(t, func() rig.Turn { return s.say(t) })
}

func (s speaker) hears(t *testing.T, text string) {
	t.Helper()
	_, err := s.telegram.Await(s.chat, text)
	check(t, err)
}

// heard counts the bot's messages that contain text.
func (s speaker) heard(text string) int {
	return len(slices.DeleteFunc(s.telegram.Sent(s.chat), func(m rig.BotMessage) bool { return !strings.Contains(m.Text, text) }))
}

// command sends a slash command, and returns the bot's next message.
func (s speaker) command(t *testing.T, text string) string {
	t.Helper()
	before := len(s.telegram.Sent(s.chat))
	s.telegram.SayIn(s.chat, s.user, text)
	rig.Eventually(t, "an answer to "+text, func() bool { return len(s.telegram.Sent(s.chat)) > before })
	return s.telegram.Sent(s.chat)[before].Text
}

// asked waits for the request to approve an action of the desk.
func (s speaker) asked(t *testing.T, d *desk) rig.BotMessage {
	t.Helper()
	question, err := s.telegram.Await(s.chat, d.id)
	check(t, err)
	return question
}

func (s speaker) press(t *testing.T, question rig.BotMessage, label string) {
	t.Helper()
	i := slices.IndexFunc(question.Buttons, func(b rig.Button) bool { return strings.Contains(b.Text, label) })
	if i < 0 {
		t.Fatalf("no button %q in %+v", label, question)
	}
	s.telegram.Press(s.user, question, question.Buttons[i])
}
