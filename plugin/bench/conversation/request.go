package main

import (
	"encoding/json"
	"strings"
)

// A request is what the model was sent, in the order of a prompt cache: tools, system prompt, messages.
type request []block

// A block is a tool's definition, or one part of the system prompt or of a message.
type block struct {
	Role   string // definition, system, user, assistant or result
	Text   string
	Marked bool // it bears cache_control
}

func (b block) same(other block) bool { return b.Role == other.Role && b.Text == other.Text }

// lastResult returns the text of the latest tool result.
func (r request) lastResult() (text string) {
	for _, b := range r {
		if b.Role == "result" {
			text = b.Text
		}
	}
	return text
}

type wireRequest struct {
	Tools, System parts
	Messages      []struct {
		Role    string
		Content parts
	}
}

func (w wireRequest) blocks() (r request) {
	add := func(role string, content parts) {
		for _, p := range content {
			b := block{role, p.text(), p.CacheControl != nil}
			if p.Type == "tool_result" {
				b.Role = "result"
			}
			r = append(r, b)
		}
	}
	add("definition", w.Tools)
	add("system", w.System)
	for _, message := range w.Messages {
		add(message.Role, message.Content)
	}
	return r
}

// A part has the members of a text, a tool, a tool's use and its result.
type part struct {
	Type, Text, Name, Description string
	Input                         json.RawMessage
	Schema                        json.RawMessage `json:"input_schema"`
	Content                       parts
	CacheControl                  *struct{} `json:"cache_control"`
}

func (p part) text() string {
	texts := []string{p.Text, p.Name, p.Description, string(p.Input), string(p.Schema)}
	for _, inner := range p.Content {
		texts = append(texts, inner.text())
	}
	return strings.Join(texts, "")
}

// parts also reads a bare string, which the API takes for one text.
type parts []part

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*p = parts{{}}
		return json.Unmarshal(data, &(*p)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(p))
}
