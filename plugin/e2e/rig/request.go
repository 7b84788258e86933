package rig

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// Request is one chat-completions request that the model received.
type Request struct {
	Messages []Message
	Tools    []Tool
	Raw      json.RawMessage `json:"-"` // the body as it was sent
	// Context ends when the client gives up, for a [Func] that blocks.
	Context context.Context `json:"-"`
}

// Message is one message of a request.
type Message struct {
	Role      string            // system, user, assistant or tool
	Content   json.RawMessage   // a string, a list of parts, or null
	ToolCalls []json.RawMessage `json:"tool_calls"`
}

// Tool is a tool that a request offers.
type Tool struct {
	Function struct {
		Name        string
		Description string
		Parameters  JSON
	}
}

// Text returns the message's text parts, one after another.
func (m Message) Text() string {
	var parts []struct{ Text string }
	if json.Unmarshal(m.Content, &parts) != nil {
		var text string
		_ = json.Unmarshal(m.Content, &text) // absent content is no text
		return text
	}
	var texts []string
	for _, part := range parts {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "\n")
}

// ToolNames returns the names of the tools that the request offers.
func (r Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

// System returns the system prompt.
func (r Request) System() string { return strings.Join(texts(r.Messages, "system"), "\n") }

// Prompt returns the user's side of the current turn, with all that was
// injected into it: the user messages since the model's last final answer.
func (r Request) Prompt() string {
	start := 0
	for i, message := range slices.Backward(r.Messages) {
		if message.Role == "assistant" && len(message.ToolCalls) == 0 {
			start = i
			break
		}
	}
	return strings.Join(texts(r.Messages[start:], "user"), "\n")
}

// ToolResults returns the text of each tool result, those of earlier turns too.
func (r Request) ToolResults() []string { return texts(r.Messages, "tool") }

func texts(messages []Message, role string) []string {
	var found []string
	for _, message := range messages {
		if message.Role == role {
			found = append(found, message.Text())
		}
	}
	return found
}
