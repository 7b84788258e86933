package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// unscripted answers a request for which there is no step.
var unscripted = Text("ok")

// Model is a streaming chat-completions server that plays scripts and records its requests.
type Model struct {
	URL string // the base URL, which ends in /v1

	server   *httptest.Server
	requests journal[Request]

	mu      sync.Mutex // guards scripts
	scripts []*Script  // those not yet over, oldest first
}

// NewModel starts a model that answers "ok" until it is given a script. The caller closes it.
func NewModel() *Model {
	m := &Model{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.complete)
	m.server = httptest.NewServer(mux)
	m.URL = m.server.URL + "/v1"
	return m
}

// Close stops the server, and ends the context of each request in flight.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Requests returns every request so far, in order of arrival.
func (m *Model) Requests() []Request { return m.requests.all() }

// On scripts a turn whose [Request.Prompt] contains text. See [Model.When].
func (m *Model) On(text string, steps ...Step) *Script {
	return m.When(func(request Request) bool { return strings.Contains(request.Prompt(), text) }, steps...)
}

// When answers each request that matches with the next step. The script is
// over when no step is left and the last answer called no tool; calls at its
// end are followed by "ok". Of the scripts that match, the newest answers.
func (m *Model) When(match func(Request) bool, steps ...Step) *Script {
	script := &Script{model: m, match: match, steps: steps}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts = append(m.scripts, script)
	return script
}

func (m *Model) scriptFor(request Request) *Script {
	m.mu.Lock()
	scripts := slices.Clone(m.scripts)
	m.mu.Unlock()
	for _, script := range slices.Backward(scripts) {
		if script.match(request) {
			return script
		}
	}
	return nil
}

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{Raw: body, Context: r.Context()}
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	serial := m.requests.add(request)
	step := unscripted
	if script := m.scriptFor(request); script != nil {
		step = script.play(request)
	}
	answer := step.answer(request)
	if answer.status != 0 {
		respond(w, answer.status, JSON{"error": JSON{"message": answer.text, "type": "invalid_request_error"}})
		return
	}
	stream(w, serial, answer)
}

// stream sends an answer as server-sent events. The serial keeps call ids unique.
func stream(w http.ResponseWriter, serial int, answer reply) {
	delta, finish := JSON{"role": "assistant", "content": answer.text}, "stop"
	if len(answer.calls) > 0 {
		var calls []JSON
		for i, call := range answer.calls {
			calls = append(calls, JSON{
				"index": i, "id": fmt.Sprintf("call%dx%d", serial, i), "type": "function",
				"function": JSON{"name": call.name, "arguments": encode(call.arguments)},
			})
		}
		delta, finish = JSON{"role": "assistant", "tool_calls": calls}, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []JSON{
		{"choices": []JSON{{"index": 0, "delta": delta}}},
		{
			"choices": []JSON{{"index": 0, "delta": JSON{}, "finish_reason": finish}},
			"usage":   JSON{"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11},
		},
	} {
		head := JSON{"id": fmt.Sprint("mock", serial), "object": "chat.completion.chunk", "created": 0, "model": "m"}
		fmt.Fprintf(w, "data: %s\n\n", encode(merge(head, chunk)))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func respond(w http.ResponseWriter, status int, body JSON) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

// encode panics on a value that is not JSON, which is a mistake in a test's source.
func encode(value JSON) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
