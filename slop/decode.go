package slop

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A decoder reads trees straight from a stream of JSON, so a large snapshot is
// never held as text. A value of the wrong type is read as absent: one odd
// node spoils nothing else.
type decoder struct {
	json   jsontext.Decoder
	source strings.Reader

	count   tally       // in the message or value in hand
	recent  [512]string // short texts seen lately, shared instead of allocated again
	members Fields      // scratch
}

type tally struct{ nodes, fields, ops, messages int }

// maxSharedText is the longest text that is likely to repeat: a key, a type, a status.
const maxSharedText = 24

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func borrowDecoder(v Value) *decoder {
	d := decoders.Get().(*decoder)
	d.source.Reset(string(v))
	d.reset(&d.source)
	return d
}

func (d *decoder) reset(r io.Reader) {
	d.json.Reset(r, lenient)
	d.count = tally{}
}

func (d *decoder) release() {
	d.source.Reset("")
	decoders.Put(d)
}

func (d *decoder) share(text []byte) string {
	n := len(text)
	if n == 0 || n > maxSharedText {
		return string(text)
	}
	// Three bytes pick the slot: a clash costs one allocation, and a true hash costs every text.
	slot := &d.recent[(n+7*int(text[0])+31*int(text[n/2])+131*int(text[n-1]))%len(d.recent)]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

// unquote returns the characters of a JSON string, and the JSON of anything else.
func unquote(raw []byte) []byte {
	switch {
	case raw[0] == 'n':
		return nil
	case raw[0] != '"':
		return raw
	case isPlain(raw):
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // it fails only by replacing a lone surrogate
	return text
}

func isPlain(raw []byte) bool {
	for _, c := range raw {
		if c == '\\' || c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// A counter is a version or a seq, which an app may leave out.
type counter struct {
	value int
	known bool
}

func (d *decoder) counter() (counter, error) {
	raw, err := d.json.ReadValue()
	if n, err := strconv.Atoi(string(raw)); err == nil { // allocates nothing, and every patch has two
		return counter{n, true}, nil
	}
	n, known := Value(raw).integer()
	return counter{n, known}, err
}

func (d *decoder) text() (string, error) {
	raw, err := d.json.ReadValue()
	if err != nil {
		return "", err
	}
	return d.share(unquote(raw)), nil
}

// rawValue reads a value with its white space.
func (d *decoder) rawValue() (Value, error) {
	raw, err := d.json.ReadValue()
	return Value(validUTF8(d.share(raw))), err
}

func (d *decoder) value() (Value, error) {
	v, err := d.rawValue()
	return v.compact(), err
}

// sequence calls each until the object or array that opens with start is read.
func (d *decoder) sequence(start, end jsontext.Kind, each func() error) error {
	if d.json.PeekKind() != start {
		return d.json.SkipValue()
	}
	_, err := d.json.ReadToken()
	for err == nil && d.json.PeekKind() != end {
		err = each()
	}
	if err == nil {
		_, err = d.json.ReadToken()
	}
	return err
}

func (d *decoder) elements(each func() error) error { return d.sequence('[', ']', each) }

// object calls each to read the value of every member. The name lasts until that read.
func (d *decoder) object(each func(name []byte) error) error {
	return d.sequence('{', '}', func() error {
		name, err := d.json.ReadValue()
		if err != nil {
			return err
		}
		return each(unquote(name))
	})
}

func (d *decoder) fields() (Fields, error) {
	d.members = d.members[:0]
	err := d.object(func(name []byte) error {
		if d.count.fields++; d.count.fields > maxFields {
			return errFieldCount
		}
		key := d.share(name)
		value, err := d.value()
		d.members = append(d.members, Field{key, value})
		return err
	})
	if len(d.members) == 0 {
		return nil, err
	}
	defer clear(d.members)
	return slices.Clone(d.members), err
}

// node returns nil for a value that is no object.
func (d *decoder) node(depth int) (*Node, error) {
	if d.json.PeekKind() != '{' {
		return nil, d.json.SkipValue()
	}
	d.count.nodes++
	if err := (footprint{nodes: d.count.nodes, depth: depth}).check(); err != nil {
		return nil, err
	}
	n := new(Node)
	return n, d.object(func(name []byte) (err error) {
		switch string(name) {
		case "id":
			n.ID, err = d.text()
		case "type":
			n.Type, err = d.text()
		case "properties":
			n.Props, err = d.fields()
		case "meta":
			n.Meta, err = d.fields()
		case "content_ref":
			n.Content, err = d.value()
			n.Content = n.Content.ifKind('{')
		case "affordances":
			var raw jsontext.Value
			raw, err = d.json.ReadValue()
			n.Actions = internActions(raw)
		case "children":
			n.Children, err = d.children(depth + 1)
		default:
			err = d.json.SkipValue()
		}
		return err
	})
}

func (d *decoder) children(depth int) (*Children, error) {
	var nodes []*Node
	err := d.elements(func() error {
		child, err := d.node(depth)
		if child != nil {
			nodes = append(nodes, child)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewChildren(nodes...), nil
}
