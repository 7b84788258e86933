package slop

import (
	"slices"
	"strings"
)

// maxSchemaDepth is how far down a schema is read. Below it anything goes.
const maxSchemaDepth = 12

// A Schema is the part of a JSON Schema that describes a value's shape.
type Schema struct {
	Types       []string // empty if any type will do
	Description string
	Enum        []Value
	Default     Value
	Properties  []Property // in the app's order
	Items       *Schema    // nil if unknown
	Options     []*Schema  // of anyOf or oneOf

	// JSON is the whole schema, with its lists of required names sorted
	// because Go providers shuffle them.
	JSON Value
}

// A Property is one named member of an object's Schema.
type Property struct {
	Name     string
	Schema   *Schema // never nil
	Required bool
}

var jsonTypes = []string{"string", "number", "integer", "boolean", "object", "array", "null"}

// ParseSchema reads an action's params, and returns nil unless they are an
// object. It also reads the legacy form, a bare map of name to type.
func ParseSchema(params Value) *Schema {
	if params.Kind() != '{' {
		return nil
	}
	if fields := params.Fields(); isBareMap(fields) {
		for i, field := range fields {
			if field.Value.Kind() == '"' {
				fields[i].Value = Fields{{"type", field.Value}}.Value()
			}
		}
		params = Fields{{"type", `"object"`}, {"properties", fields.Value()}}.Value()
	}
	return parseSchema(params, 0)
}

func isBareMap(fields Fields) bool {
	if len(fields) == 0 || fields.Get("type") == `"object"` {
		return false
	}
	for _, field := range fields {
		kind := field.Value
		if kind.Kind() == '{' {
			if field.Key == "properties" || field.Key == "additionalProperties" || strings.HasPrefix(field.Key, "$") {
				return false
			}
			kind = kind.Fields().Get("type")
		}
		if kind.Kind() != '"' || !slices.Contains(jsonTypes, kind.Text()) {
			return false
		}
	}
	return true
}

func parseSchema(v Value, depth int) *Schema {
	if v.Kind() != '{' || depth > maxSchemaDepth {
		return &Schema{JSON: v}
	}
	f := v.Fields()
	s := &Schema{Description: f.Get("description").Text(), Enum: f.Get("enum").Items(), Default: f.Get("default")}
	if only := f.Get("const"); only != "" {
		s.Enum = []Value{only}
	}
	for _, kind := range append(f.Get("type").Items(), f.Get("type").ifKind('"')) {
		if slices.Contains(jsonTypes, kind.Text()) {
			s.Types = append(s.Types, kind.Text())
		}
	}
	if items := f.Get("items"); items.Kind() == '{' {
		s.Items = parseSchema(items, depth+1)
		f = f.put("items", s.Items.JSON)
	}
	for _, option := range append(f.Get("anyOf").Items(), f.Get("oneOf").Items()...) {
		s.Options = append(s.Options, parseSchema(option, depth+1))
	}
	s.JSON = s.readProperties(f, depth).Value()
	return s
}

// readProperties fills s.Properties, and returns the schema's fields in their normal form.
func (s *Schema) readProperties(f Fields, depth int) Fields {
	required := f.Get("required").Items()
	slices.Sort(required)
	if f = f.put("required", ""); len(required) > 0 { // the Go SDK sends null for none
		f = f.put("required", Array(required))
	}
	isRequired := make(map[string]bool, len(required))
	for _, name := range required {
		isRequired[name.Text()] = true
	}
	properties := f.Get("properties").Fields()
	for i, p := range properties {
		inner := parseSchema(p.Value, depth+1)
		s.Properties = append(s.Properties, Property{p.Key, inner, isRequired[p.Key]})
		properties[i].Value = inner.JSON
	}
	if len(properties) > 0 {
		f = f.put("properties", properties.Value())
	}
	return f
}

// Property returns the schema of a member, or nil if it is not declared.
func (s *Schema) Property(name string) *Schema {
	if s != nil {
		for _, p := range s.Properties {
			if p.Name == name {
				return p.Schema
			}
		}
	}
	return nil
}

// MarshalJSON writes the whole schema.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.JSON.MarshalJSON() }
