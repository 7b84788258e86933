package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/slop"
)

// An answer is a call of a tool or, without one, the turn's last words.
type answer struct {
	text, tool string
	arguments  rig.JSON
}

// A model speaks Anthropic's Messages API, the only one in which the host marks what to cache.
type model struct {
	*httptest.Server

	mu       sync.Mutex // guards the rest
	next     func(request) answer
	requests []request
}

func newModel() *model {
	m := &model{next: func(request) answer { return answer{text: "ok"} }}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.serve)
	m.Server = httptest.NewServer(mux)
	return m
}

func (m *model) play(next func(request) answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next = next
}

func (m *model) recorded() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *model) serve(w http.ResponseWriter, r *http.Request) {
	var body wireRequest
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	blocks := body.blocks()
	m.requests = append(m.requests, blocks)
	a := m.next(blocks)

	start, delta, stop := rig.JSON{"type": "text", "text": ""}, rig.JSON{"type": "text_delta", "text": a.text}, "end_turn"
	if a.tool != "" {
		start = rig.JSON{"type": "tool_use", "id": fmt.Sprint("toolu_", len(m.requests)), "name": a.tool, "input": rig.JSON{}}
		delta, stop = rig.JSON{"type": "input_json_delta", "partial_json": string(slop.ValueOf(a.arguments))}, "tool_use"
	}
	usage := rig.JSON{"input_tokens": 10, "output_tokens": 1}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []rig.JSON{
		{"type": "message_start", "message": rig.JSON{
			"id": fmt.Sprint("msg_", len(m.requests)), "type": "message", "role": "assistant", "model": modelID, "content": []any{}, "usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": start},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": rig.JSON{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	} {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], slop.ValueOf(event))
	}
}
