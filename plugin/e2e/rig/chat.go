package rig

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tmaxmax/go-sse"
)

// Via is a way for a message to reach the agent.
type Via string

// The ways in. On each of them the sender is the owner.
const (
	Responses   Via = "responses"   // POST /v1/responses
	Completions Via = "completions" // streaming POST /v1/chat/completions
	Agent       Via = "agent"       // openclaw agent
	Local       Via = "local"       // openclaw agent --local, which needs the gateway stopped
)

// Chat sends messages to one session. Change its fields to pick another session or way in.
type Chat struct {
	Session string
	Via     Via
	rig     *Rig
}

// NewChat returns a chat with a session of its own, reached through [Responses].
func (r *Rig) NewChat() Chat {
	return Chat{Session: "agent:main:" + strings.ToLower(rand.Text()), Via: Responses, rig: r}
}

// Send sends a message, has the model answer with the steps, and returns the
// turn with the reply that the sender got. The model knows the turn by the
// message, so turns that run at once need messages that differ.
func (c Chat) Send(message string, steps ...Step) (Turn, error) {
	script := c.rig.Model.On(message, steps...)
	defer script.Cancel()
	reply, err := c.deliver(message)
	turn := script.Turn()
	turn.Reply = reply
	if err == nil && len(turn.Requests) < len(steps) {
		err = fmt.Errorf("the turn ended after %d of %d steps, with the reply %q", len(turn.Requests), len(steps), reply)
	}
	return turn, err
}

// Say is [Chat.Send] for a test.
func (c Chat) Say(t testing.TB, message string, steps ...Step) Turn {
	t.Helper()
	turn, err := c.Send(message, steps...)
	check(t, err)
	return turn
}

func (c Chat) deliver(message string) (string, error) {
	switch c.Via {
	case Responses:
		return c.viaResponses(message)
	case Completions:
		return c.viaCompletions(message)
	case Agent:
		return c.viaAgent(message)
	case Local:
		return c.viaAgent(message, "--local")
	default:
		return "", fmt.Errorf("unknown way in: %q", c.Via)
	}
}

func (c Chat) viaResponses(message string) (string, error) {
	body, err := c.post("/v1/responses", JSON{"input": message})
	if err != nil {
		return "", err
	}
	var response struct{ Output []Message }
	err = json.Unmarshal([]byte(body), &response)
	return strings.Join(texts(response.Output, "assistant"), ""), err
}

func (c Chat) viaCompletions(message string) (string, error) {
	body, err := c.post("/v1/chat/completions", JSON{"stream": true, "messages": []JSON{{"role": "user", "content": message}}})
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	for event, err := range sse.Read(strings.NewReader(body), nil) {
		if err != nil || event.Data == "[DONE]" {
			return reply.String(), err
		}
		var chunk struct {
			Choices []struct{ Delta Message }
			Error   any
		}
		if err := json.Unmarshal([]byte(event.Data), &chunk); err != nil || chunk.Error != nil {
			break
		}
		for _, choice := range chunk.Choices {
			reply.WriteString(choice.Delta.Text())
		}
	}
	return "", fmt.Errorf("the stream failed: %s", body)
}

func (c Chat) post(path string, body JSON) (string, error) {
	agent, _, _ := strings.Cut(strings.TrimPrefix(c.Session, "agent:"), ":")
	body["model"] = "openclaw/" + agent
	status, reply, err := c.rig.HTTP(path, body, http.Header{"X-Openclaw-Session-Key": {c.Session}})
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s answered %d: %s", path, status, reply)
	}
	return reply, err
}

func (c Chat) viaAgent(message string, flags ...string) (string, error) {
	stdout, _, err := c.rig.CLI(append([]string{"agent", "--session-key", c.Session, "--message", message, "--json"}, flags...)...)
	if err != nil {
		return "", err
	}
	// A gateway wraps the payloads in "result"; --local does not.
	type payloads []struct{ Text string }
	var output struct {
		Payloads payloads
		Result   struct{ Payloads payloads }
	}
	if err := json.Unmarshal([]byte(stdout), &output); err != nil {
		return "", fmt.Errorf("openclaw agent printed %q: %w", stdout, err)
	}
	var reply strings.Builder
	for _, payload := range append(output.Payloads, output.Result.Payloads...) {
		reply.WriteString(payload.Text)
	}
	return reply.String(), nil
}
