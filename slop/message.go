package slop

import (
	"cmp"
	"io"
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
	version, seq Value
	provider     Value
	tree         *Node
	ops          []Op
	status       string
	name         string
	data         Value
	failure      Value
	batch        []message
}

// maxBatchDepth bounds batches within batches, which no provider sends.
const maxBatchDepth = 8

// read decodes one message into m, reusing its memory.
func (d *decoder) read(r io.Reader, m *message) error {
	d.json.Reset(r, lenient)
	clear(m.ops)
	*m = message{ops: m.ops[:0]}
	return d.message(m, 0)
}

func (d *decoder) message(m *message, depth int) error {
	if depth > maxBatchDepth {
		return &LimitError{"the nesting of a batch", maxBatchDepth, "levels"}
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
			m.version, err = d.value()
		case "seq":
			m.seq, err = d.value()
		case "ops":
			err = d.elements(func() error {
				m.ops = append(m.ops, Op{})
				return d.op(&m.ops[len(m.ops)-1])
			})
		case "tree":
			m.tree, err = d.tree()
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
			if index, err = d.value(); index.Kind() == '0' {
				op.Index = new(index.Int())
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
