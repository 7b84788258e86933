package langgraph

import (
	"crypto/subtle"
	"net/http"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

const maxCallbackBytes = 64 << 10

// Receive takes an event that graph code has posted. Its body, its statuses and
// its error names are those of openclaw-langgraph-bridge.
func (a *app) Receive(authorization string, body []byte) (status int, answer string) {
	switch {
	case a.callbackToken == "":
		return refuse(http.StatusServiceUnavailable, "callback_token_not_configured")
	case subtle.ConstantTimeCompare([]byte(authorization), []byte("Bearer "+a.callbackToken)) != 1:
		return refuse(http.StatusUnauthorized, "unauthorized")
	case len(body) > maxCallbackBytes:
		return refuse(http.StatusRequestEntityTooLarge, "body_too_large_or_unreadable", "limit", maxCallbackBytes)
	}
	v, isJSON := slop.ParseValue(body)
	fields := v.Fields()
	id := fields.Get("flow_id")
	e, known := explicitEvent(fields)
	switch {
	case !isJSON:
		return refuse(http.StatusBadRequest, "invalid_json")
	case v.Kind() != '{':
		return refuse(http.StatusBadRequest, "body_not_object")
	case id.Kind() != '"' || id.Text() == "":
		return refuse(http.StatusBadRequest, "missing_flow_id")
	case !known:
		return refuse(http.StatusBadRequest, "invalid_kind", "allowed", kinds)
	}
	t := a.Task(id.Text())
	if t == nil {
		return refuse(http.StatusNotFound, "flow_not_found", "flow_id", id)
	}
	action := "ignored:post-terminal"
	t.Update(func(s *state) {
		if s.Data.Ending == nil {
			action = actions[e.Kind]
		}
		e.apply(s)
	})
	// Unlike a frame, a callback cannot be replayed, so one that wakes is saved before it is acknowledged.
	if e.Kind != "status" && e.Kind != "milestone" && t.Remember(func(*flow) {}) != nil {
		return refuse(http.StatusInternalServerError, "routing_failed")
	}
	return http.StatusOK, string(provider.Props("status", "ok", "action", action).Value())
}

// actions holds the bridge's name for what each kind of event leads to.
var actions = map[string]string{
	"status": "flow-update-only", "milestone": "wake-light", "decision": "wake-decision",
	"terminal": "wake-terminal", "hitl": "wake-hitl",
}

func refuse(status int, name string, details ...any) (int, string) {
	return status, string(provider.Props(append([]any{"error", name}, details...)...).Value())
}
