package call

import (
	"bytes"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"openclaw-slop/slop"
)

// checkConstraints checks what a signature does not spell out: ranges, lengths,
// patterns and alternatives. A schema that will not compile is left to the app,
// and so is one with references, which could load a file or never end.
func checkConstraints(schema *slop.Schema, params Params) error {
	fields := schema.JSON.Fields().With("$schema", "")
	if len(params.LeftOut) > 0 {
		fields = fields.With("required", "")
	}
	var instance any
	if compiled := compile(fields.Value()); compiled != nil && json.Unmarshal([]byte(params.Value), &instance) == nil {
		return compiled.Validate(instance)
	}
	return nil
}

func compile(text slop.Value) *jsonschema.Resolved {
	var schema jsonschema.Schema
	if json.Unmarshal([]byte(text), &schema) != nil {
		return nil
	}
	// Written out again, a keyword has one spelling however the app escaped it.
	plain, err := json.Marshal(&schema)
	if err != nil || bytes.Contains(plain, []byte(`"$ref"`)) || bytes.Contains(plain, []byte(`"$dynamicRef"`)) {
		return nil
	}
	compiled, _ := schema.Resolve(nil)
	return compiled
}
