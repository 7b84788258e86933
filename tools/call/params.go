package call

import (
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

// maxFaults is how many of a call's faults one refusal names.
const maxFaults = 8

// Params are an action's parameters, ready to send.
type Params struct {
	Value   slop.Value
	LeftOut []string // marked as required by a legacy app, and not given
	Nulls   []string // given as null where the app takes none, and dropped
}

// Fit repairs the given parameters to suit an action, or says all that is wrong with them.
func Fit(action *slop.Action, given slop.Fields, legacy bool) (Params, error) {
	schema := action.Params
	if schema == nil {
		if len(given) == 0 || action.Name == "read_content" { // a stream takes "lines" without saying so
			return Params{Value: given.Value()}, nil
		}
		schema = noParams
	}
	var f fitter
	fields := f.members(schema, unwrapParams(schema, given), "")
	params, missing := Params{Value: fields.Value(), Nulls: f.nulls}, absent(schema, fields)
	// The legacy SDKs mark every parameter as required, and enforce none.
	if legacy && !slices.ContainsFunc(schema.Properties, func(p slop.Property) bool { return !p.Required }) {
		if params.LeftOut, missing = missing, nil; len(fields) == 0 && len(params.LeftOut) > 0 {
			f.faults = append(f.faults, "give those of its parameters that apply, at least one")
		}
	}
	f.require(missing, "")
	if len(f.faults) == 0 {
		if err := checkConstraints(schema, params); err != nil {
			f.faults = []string{view.Text(err.Error(), 400)}
		}
	}
	if len(f.faults) > 0 {
		var example string
		if len(given) == 0 && len(schema.Properties) > 0 { // some models send {} for an object that lists no keys
			example = `, and its parameters go in "params", as {` + view.Quote(schema.Properties[0].Name, 80) + `: …}`
		}
		return Params{}, fmt.Errorf("%s. The signature is %s%s", strings.Join(f.faults, "; "), view.Signature(action), example)
	}
	return params, nil
}

var noParams = slop.ParseSchema(`{"type":"object","properties":{}}`)

// unwrapParams opens a lone undeclared object that holds only declared parameters.
func unwrapParams(schema *slop.Schema, given slop.Fields) slop.Fields {
	if len(given) != 1 || schema.Property(given[0].Key) != nil || !isClosed(schema) {
		return given
	}
	inner := decoded(given[0].Value)
	if inner.Kind() != '{' || slices.ContainsFunc(inner.Fields(), func(f slop.Field) bool { return schema.Property(f.Key) == nil }) {
		return given
	}
	return inner.Fields()
}

// isClosed reports whether a schema lists all the members that mean something.
// JSON Schema allows others by default, but an app would drop them in silence.
func isClosed(schema *slop.Schema) bool {
	f := schema.JSON.Fields()
	if extra := f.Get("additionalProperties"); extra != "" && extra != "false" {
		return false
	}
	return f.Get("properties").Kind() == '{' && !slices.ContainsFunc(
		[]string{"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"},
		func(keyword string) bool { return f.Get(keyword) != "" })
}

// A fitter repairs values, and gathers what it cannot repair.
type fitter struct{ faults, nulls []string }

func (f *fitter) fault(name, complaint string) {
	if len(f.faults) < maxFaults {
		f.faults = append(f.faults, view.Quote(name, 80)+" "+complaint)
	}
}

func (f *fitter) require(names []string, prefix string) {
	for _, name := range names {
		f.fault(prefix+name, "is required")
	}
}

func absent(schema *slop.Schema, fields slop.Fields) (names []string) {
	for _, p := range schema.Properties {
		if p.Required && fields.Get(p.Name) == "" {
			names = append(names, p.Name)
		}
	}
	return names
}

func (f *fitter) members(schema *slop.Schema, given slop.Fields, prefix string) (fitted slop.Fields) {
	for _, field := range nestDotted(schema, given) {
		inner := schema.Property(field.Key)
		switch {
		case inner == nil && isClosed(schema):
			f.fault(prefix+field.Key, "is not a parameter")
		case inner == nil:
			fitted = append(fitted, field)
		case field.Value == slop.Null && !admitsNull(inner): // a model's way to leave it out
			f.nulls = append(f.nulls, prefix+field.Key)
		default:
			fitted = append(fitted, slop.Field{Key: field.Key, Value: f.value(inner, field.Value, prefix+field.Key)})
		}
	}
	return fitted
}

func admitsNull(schema *slop.Schema) bool {
	if len(schema.Enum) > 0 {
		return slices.Contains(schema.Enum, slop.Null)
	}
	types := typesOf(schema)
	return len(types) == 0 || slices.Contains(types, "null")
}

// nestDotted moves "due.date" into the declared object "due".
func nestDotted(schema *slop.Schema, given slop.Fields) slop.Fields {
	for _, field := range given {
		outer, inner, dotted := strings.Cut(field.Key, ".")
		if !dotted || schema.Property(field.Key) != nil || schema.Property(outer) == nil {
			continue
		}
		object := given.Get(outer)
		if (object == "" || object.Kind() == '{') && object.Fields().Get(inner) == "" {
			given = given.With(field.Key, "").With(outer, object.Fields().With(inner, field.Value).Value())
		}
	}
	return given
}

func (f *fitter) value(schema *slop.Schema, v slop.Value, name string) slop.Value {
	if types := typesOf(schema); len(types) > 0 && !slices.ContainsFunc(types, v.Is) {
		if v = decoded(v); !slices.ContainsFunc(types, v.Is) {
			f.fault(name, "must be of type "+strings.Join(types, " or "))
			return v
		}
	}
	if len(schema.Enum) > 0 && !inEnum(v, schema.Enum) {
		if v = decoded(v); v.Kind() == '"' || !inEnum(v, schema.Enum) {
			f.fault(name, "must be one of "+view.Data(slop.Array(schema.Enum), 1000))
			return v
		}
	}
	switch {
	case v.Kind() == '{' && len(schema.Properties) > 0:
		fields := f.members(schema, v.Fields(), name+".")
		f.require(absent(schema, fields), name+".")
		return fields.Value()
	case v.Kind() == '[' && schema.Items != nil:
		items := v.Items()
		for i, item := range items {
			items[i] = f.value(schema.Items, item, fmt.Sprintf("%s[%d]", name, i))
		}
		return slop.Array(items)
	}
	return v
}

// typesOf returns the types that a schema or its options allow; none means any.
func typesOf(schema *slop.Schema) (types []string) {
	if len(schema.Types) > 0 {
		return schema.Types
	}
	for _, option := range schema.Options {
		if len(option.Types) == 0 {
			return nil
		}
		types = append(types, option.Types...)
	}
	return types
}

func inEnum(v slop.Value, enum []slop.Value) bool {
	if v.Kind() == '{' || v.Kind() == '[' {
		return true // checkConstraints compares these
	}
	number, isNumber := v.Float()
	return slices.ContainsFunc(enum, func(option slop.Value) bool {
		if other, ok := option.Float(); ok {
			return isNumber && other == number
		}
		return option.Kind() == v.Kind() && option.Text() == v.Text()
	})
}
