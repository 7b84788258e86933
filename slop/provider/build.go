package provider

import (
	"strings"

	"openclaw-slop/slop"
)

// Root returns the root of a tree, as the SDKs make it.
func Root(id, name string, children ...*slop.Node) *slop.Node {
	return &slop.Node{ID: id, Type: "root", Props: Props("label", name), Children: slop.NewChildren(children...)}
}

// Props returns an object from keys and values in turn. It leaves out a value
// that is nil, an empty string or an absent slop.Value.
func Props(pairs ...any) slop.Fields {
	fields := make(slop.Fields, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		if value := encode(pairs[i+1]); value != "" {
			fields = append(fields, slop.Field{Key: pairs[i].(string), Value: value})
		}
	}
	return fields
}

func encode(v any) slop.Value {
	if value, ok := v.(slop.Value); ok {
		return value
	}
	if v == nil || v == "" {
		return ""
	}
	return slop.ValueOf(v)
}

// Params returns the schema of an action from names and JSON Schemas in turn.
// A name that ends in "?" is optional, and a bare type stands for its schema:
//
//	Params("title", "string", "size?", `{"enum":["s","m"]}`)
func Params(pairs ...string) *slop.Schema {
	var properties slop.Fields
	required := []string{}
	for i := 0; i < len(pairs); i += 2 {
		name, optional := strings.CutSuffix(pairs[i], "?")
		if !optional {
			required = append(required, name)
		}
		schema, _ := slop.ParseValue(pairs[i+1])
		if schema.Kind() != '{' {
			schema = Props("type", pairs[i+1]).Value()
		}
		properties = append(properties, slop.Field{Key: name, Value: schema})
	}
	return slop.ParseSchema(Props("type", "object", "properties", properties, "required", required).Value())
}
