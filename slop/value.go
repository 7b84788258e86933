package slop

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient accepts what JavaScript and Python emit: lone surrogates above all.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// verbatim keeps the escapes in a Value when it is written out again.
var verbatim = jsontext.PreserveRawStrings(true)

// A Value is one JSON value as its sender wrote it, so large integers, key
// order and escapes survive. The empty Value means absent.
type Value string

// Null is the JSON null.
const Null Value = "null"

// ParseValue checks that text is one JSON value, and drops its white space.
func ParseValue[Text ~string | ~[]byte](text Text) (Value, bool) {
	raw := jsontext.Value(string(text))
	if raw.Compact(lenient) != nil {
		return "", false
	}
	return Value(validUTF8(string(raw))), true
}

func validUTF8(text string) string {
	if utf8.ValidString(text) { // much the faster test
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// ValueOf encodes v. What JSON cannot hold, such as NaN, becomes null.
func ValueOf(v any) Value {
	raw, err := json.Marshal(v, lenient, verbatim, json.Deterministic(true))
	if err != nil {
		return Null
	}
	return Value(raw)
}

// Kind returns '"', '0', 't', 'f', 'n', '{' or '[', and 0 for an absent value.
func (v Value) Kind() byte {
	if v == "" {
		return 0
	}
	if c := v[0]; c != '-' && (c < '0' || c > '9') {
		return c
	}
	return '0'
}

var typeNames = map[byte]string{'"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null", '{': "object", '[': "array"}

// Is reports whether v is of one of JSON Schema's types.
func (v Value) Is(schemaType string) bool {
	if schemaType == "integer" {
		number, ok := v.Float()
		return ok && number == math.Trunc(number)
	}
	return typeNames[v.Kind()] == schemaType
}

// Text returns a string's characters, the JSON of any other value, and "" for
// null. The result is valid UTF-8.
func (v Value) Text() string {
	switch {
	case v == Null:
		return ""
	case v.Kind() != '"':
		return validUTF8(string(v))
	}
	if inner := string(v[1 : len(v)-1]); !strings.Contains(inner, `\`) && utf8.ValidString(inner) {
		return inner
	}
	text, _ := jsontext.AppendUnquote(nil, string(v)) // it fails only by replacing a lone surrogate
	return string(text)
}

// Bool reports whether v is true.
func (v Value) Bool() bool { return v == "true" }

// Float returns v if it is a number.
func (v Value) Float() (float64, bool) {
	if v.Kind() != '0' {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// Int returns v if it is an integer, and otherwise 0.
func (v Value) Int() int {
	n, _ := v.integer()
	return n
}

func (v Value) integer() (int, bool) {
	if v.Kind() != '0' {
		return 0, false
	}
	if n, err := strconv.Atoi(string(v)); err == nil {
		return n, true
	}
	if f, ok := v.Float(); ok && f == math.Trunc(f) && math.Abs(f) <= 1<<53 { // Python writes 3.0
		return int(f), true
	}
	return 0, false
}

func (v Value) ifKind(kind byte) Value {
	if v.Kind() != kind {
		return ""
	}
	return v
}

// compact drops the white space that Python puts into objects and arrays.
func (v Value) compact() Value {
	if kind := v.Kind(); (kind == '{' || kind == '[') && strings.ContainsAny(string(v), " \t\r\n") {
		v, _ = ParseValue(v)
	}
	return v
}

// Fields returns the members of an object in order, and nil for any other value.
func (v Value) Fields() Fields {
	if v.Kind() != '{' {
		return nil
	}
	d := borrowDecoder(v)
	defer d.release()
	fields, _ := d.fields() // a Value is valid JSON
	return fields
}

// Items returns the elements of an array, and nil for any other value.
func (v Value) Items() []Value {
	if v.Kind() != '[' {
		return nil
	}
	d := borrowDecoder(v)
	defer d.release()
	var items []Value
	_ = d.elements(func() error { // a Value is valid JSON
		item, err := d.value()
		items = append(items, item)
		return err
	})
	return items
}

// Array returns the JSON array of items.
func Array(items []Value) Value {
	var out strings.Builder
	out.WriteByte('[')
	for i, item := range items {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(string(item))
	}
	out.WriteByte(']')
	return Value(out.String())
}

// MarshalJSON writes v as it is.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" {
		v = Null
	}
	return []byte(v), nil
}

// UnmarshalJSON keeps the JSON text.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v, _ = ParseValue(text) // the caller's decoder has checked it
	return nil
}

// A Field is one member of a JSON object.
type Field struct {
	Key   string
	Value Value
}

// Fields is a JSON object that keeps the order of its keys.
type Fields []Field

// Get returns the value of key, which is empty if there is none.
func (f Fields) Get(key string) Value {
	if i := f.index(key); i >= 0 {
		return f[i].Value
	}
	return ""
}

// With returns a copy in which key has the value, or is gone if the value is empty.
func (f Fields) With(key string, value Value) Fields { return slices.Clone(f).put(key, value) }

// Value returns the object as JSON.
func (f Fields) Value() Value {
	out := append(make([]byte, 0, f.bytes()+4*len(f)+2), '{')
	for i, field := range f {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, field.Key) // it fails only by replacing invalid UTF-8
		out = append(append(out, ':'), field.Value...)
	}
	return Value(append(out, '}'))
}

// MarshalJSON writes the object.
func (f Fields) MarshalJSON() ([]byte, error) { return f.Value().MarshalJSON() }

// Equal reports whether both have the same keys and values, in any order.
func (f Fields) Equal(other Fields) bool {
	if len(f) != len(other) {
		return false
	}
	for i := range f {
		if f[i].Key != other[i].Key {
			return slices.Equal(f[i:].sorted(), other[i:].sorted())
		}
		if f[i].Value != other[i].Value {
			return false
		}
	}
	return true
}

func (f Fields) sorted() Fields {
	return slices.SortedStableFunc(slices.Values(f), func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
}

func (f Fields) index(key string) int {
	for i := range f {
		if f[i].Key == key {
			return i
		}
	}
	return -1
}

// put is With in place.
func (f Fields) put(key string, value Value) Fields {
	switch i := f.index(key); {
	case i >= 0 && value == "":
		return slices.Delete(f, i, i+1)
	case i >= 0:
		f[i].Value = value
	case value != "":
		return append(f, Field{key, value})
	}
	return f
}

func (f Fields) bytes() (n int) {
	for _, field := range f {
		n += len(field.Key) + len(field.Value)
	}
	return n
}
