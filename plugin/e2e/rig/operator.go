package rig

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
)

// Decision is an operator's answer to an approval.
type Decision string

// The answers to an approval.
const (
	AllowOnce Decision = "allow-once"
	Deny      Decision = "deny"
	Undecided Decision = "" // leaves it pending, until it times out
)

const (
	gatewayProtocol   = 4
	approvalRequested = "plugin.approval.requested"
	approvalResolve   = "plugin.approval.resolve"
)

// Operator is the owner's WebSocket client of the gateway, as the web UI is.
// While none is connected, an approval raised by an HTTP or CLI turn has no route.
// Each operator sees, and answers, the approvals of every chat.
type Operator struct {
	decision  Decision
	events    journal[Event]
	replies   journal[frame]
	approvals journal[Approval]
	closed    chan struct{} // closed when the read loop has ended

	writing sync.Mutex // guards writes to conn
	conn    *websocket.Conn
}

// Event is something that the gateway told an operator.
type Event struct {
	Name    string
	Payload json.RawMessage
}

// Approval is a plugin's request for the owner's decision.
type Approval struct {
	ID      string
	Request struct{ Title, Description, Severity, ToolName, SessionKey string }
}

type frame struct {
	Type, ID, Event string
	OK              bool
	Payload, Error  json.RawMessage
}

// Connect connects an operator that answers each approval with decision. The caller closes it.
func (r *Rig) Connect(decision Decision) (*Operator, error) {
	dialer := websocket.Dialer{HandshakeTimeout: Patience}
	conn, _, err := dialer.Dial("ws"+strings.TrimPrefix(r.URL, "http"), nil)
	if err != nil {
		return nil, fmt.Errorf("connect an operator: %w", err)
	}
	o := &Operator{decision: decision, conn: conn, closed: make(chan struct{})}
	go o.read()
	if _, err = o.Await("connect.challenge", ""); err == nil {
		_, err = o.Call("connect", JSON{
			"minProtocol": gatewayProtocol, "maxProtocol": gatewayProtocol,
			"role": "operator", "auth": JSON{"token": r.Token},
			"client": JSON{"id": "gateway-client", "mode": "backend", "version": "1", "platform": "test"},
			"scopes": []string{"operator.admin"}, "caps": []string{"approvals", "tool-events"},
		})
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Operator is [Rig.Connect] for a test, which closes the connection when it ends.
func (r *Rig) Operator(t testing.TB, decision Decision) *Operator {
	t.Helper()
	o, err := r.Connect(decision)
	check(t, err)
	t.Cleanup(o.Close)
	return o
}

// Close disconnects the operator.
func (o *Operator) Close() {
	o.conn.Close()
	<-o.closed
}

// Call calls a gateway method, such as chat.send or sessions.reset, and returns its payload.
func (o *Operator) Call(method string, params JSON) (json.RawMessage, error) {
	id, err := o.request(method, params)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	reply, err := o.replies.await("the reply to "+method, o.closed, func(f frame) bool { return f.ID == id })
	if err == nil && !reply.OK {
		err = fmt.Errorf("%s: %s", method, reply.Error)
	}
	return reply.Payload, err
}

// Await returns the first event, past or future, that has the name and whose JSON payload contains text.
func (o *Operator) Await(name, text string) (Event, error) {
	return o.events.await(fmt.Sprintf("a %s event with %q", name, text), o.closed, func(e Event) bool {
		return e.Name == name && strings.Contains(string(e.Payload), text)
	})
}

// Approvals returns the approvals that were requested so far.
func (o *Operator) Approvals() []Approval { return o.approvals.all() }

func (o *Operator) request(method string, params JSON) (id string, err error) {
	id = rand.Text()
	o.writing.Lock()
	defer o.writing.Unlock()
	return id, o.conn.WriteJSON(JSON{"type": "req", "id": id, "method": method, "params": merge(nil, params)})
}

func (o *Operator) read() {
	defer close(o.closed)
	for {
		var f frame
		if o.conn.ReadJSON(&f) != nil {
			return
		}
		if f.Type == "res" {
			o.replies.add(f)
			continue
		}
		if f.Event == approvalRequested && o.decide(f.Payload) != nil {
			return
		}
		o.events.add(Event{Name: f.Event, Payload: f.Payload})
	}
}

func (o *Operator) decide(payload json.RawMessage) error {
	var approval Approval
	if err := json.Unmarshal(payload, &approval); err != nil {
		return err
	}
	o.approvals.add(approval)
	if o.decision == Undecided {
		return nil
	}
	// The read loop cannot wait for a reply.
	_, err := o.request(approvalResolve, JSON{"id": approval.ID, "decision": o.decision})
	return err
}
