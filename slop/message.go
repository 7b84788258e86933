package slop

import (
	"cmp"
	"strings"
)

// Hello is how an app introduces itself.
type Hello struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	Version      string   `json:"slop_version"`
	Capabilities []string `json:"capabilities"`
}

// A Request is any message to a provider.
type Request struct {
	Type   string  `json:"type"` // subscribe, unsubscribe, query or invoke
	ID     string  `json:"id"`
	Path   string  `json:"path,omitzero"`
	Depth  *int    `json:"depth,omitzero"`
	Window []int   `json:"window,omitzero"` // offset and count
	Action string  `json:"action,omitzero"`
	Params Value   `json:"params,omitzero"`
	Caller *Caller `json:"caller,omitzero"`
}

// A Caller says on whose behalf an action runs. It is our addition to the
// protocol, and only built-in apps are told.
type Caller struct {
	Sender    string `json:"sender"`    // as "telegram:222"; empty for the gateway's own operator
	Workspace string `json:"workspace"` // the agent's folder
}

// An Error is an app's own report of a failure.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	if e.Code == "" || e.Message == "" {
		return cmp.Or(e.Message, e.Code, "the app gave no reason")
	}
	return e.Code + ": " + e.Message
}

// An Event is a passing notice from an app.
type Event struct {
	Number int // counts up from 1 on each connection
	Name   string
	Data   Value
}

// A message is any message from a provider.
type message struct {
	kind         string
	id           string
	subscription string
	version, seq counter
	provider     Value
	tree         *Node
	ops          []Op
	status       string
	name         string
	data         Value
	failure      Value
	batch        []message
}

// read decodes the next message into m, reusing its memory. After an error, m
// holds what came before the fault.
func (d *decoder) read(m *message) error {
	clear(m.ops)
	*m = message{ops: m.ops[:0]}
	return d.message(m, 0)
}

func (d *decoder) message(m *message, depth int) error {
	switch d.count.messages++; {
	case depth > maxBatchDepth:
		return errBatchDepth
	case d.count.messages > maxBatch:
		return errBatchLength
	}
	return d.object(func(name []byte) (err error) {
		switch string(name) {
		case "type":
			m.kind, err = d.text()
		case "id":
			m.id, err = d.text()
		case "subscription":
			m.subscription, err = d.text()
		case "version":
			m.version, err = d.counter()
		case "seq":
			m.seq, err = d.counter()
		case "ops":
			err = d.elements(func() error {
				m.ops = append(m.ops, Op{})
				return d.op(&m.ops[len(m.ops)-1])
			})
		case "tree":
			m.tree, err = d.node(0)
		case "provider":
			m.provider, err = d.value()
		case "status":
			m.status, err = d.text()
		case "name":
			m.name, err = d.text()
		case "data":
			m.data, err = d.value()
		case "error":
			m.failure, err = d.value()
		case "messages":
			err = d.elements(func() error {
				m.batch = append(m.batch, message{})
				return d.message(&m.batch[len(m.batch)-1], depth+1)
			})
		default:
			err = d.json.SkipValue()
		}
		return err
	})
}

func (d *decoder) op(op *Op) error {
	if d.count.ops++; d.count.ops > maxOps {
		return errOpCount
	}
	return d.object(func(name []byte) (err error) {
		switch string(name) {
		case "op":
			op.Op, err = d.text()
		case "path":
			op.Path, err = d.text()
		case "value":
			op.Value, err = d.rawValue()
		case "index":
			var index Value
			index, err = d.value()
			if position, ok := index.integer(); ok {
				op.Index = &position
			} else if index != Null {
				op.Index = new(-1) // no position, rather than a guessed one
			}
		default:
			err = d.json.SkipValue()
		}
		return err
	})
}

func (m *message) hello() Hello {
	f := m.provider.Fields()
	hello := Hello{ID: f.Get("id").Text(), Name: f.Get("name").Text(), Version: f.Get("slop_version").Text()}
	for _, capability := range f.Get("capabilities").Items() {
		hello.Capabilities = append(hello.Capabilities, capability.Text())
	}
	return hello
}

// err returns the message's error. SDKs pass on whatever a handler threw, of any type.
func (m *message) err() *Error {
	if m.failure.Kind() != '{' {
		return &Error{Message: m.failure.Text()}
	}
	f := m.failure.Fields()
	return &Error{Code: f.Get("code").Text(), Message: strings.TrimSpace(f.Get("message").Text())}
}
