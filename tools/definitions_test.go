package tools_test

import (
	"encoding/json"
	"testing"

	"github.com/tiktoken-go/tokenizer"

	"openclaw-slop/slop"
	"openclaw-slop/tools"
)

func TestTheDefinitionsAreCheapAndPortable(t *testing.T) {
	var definitions []struct {
		Name        string     `json:"name"`
		Description string     `json:"description"`
		Parameters  slop.Value `json:"parameters"`
	}
	if err := json.Unmarshal(tools.Definitions, &definitions); err != nil {
		t.Fatal(err)
	}
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, definition := range definitions {
		count, _ := codec.Count(string(slop.ValueOf(definition)))
		total += count
		checkKeywords(t, definition.Parameters)
	}
	if t.Logf("%d tools, %d tokens", len(definitions), total); len(definitions) != 5 || total > 600 {
		t.Fail()
	}
}

// checkKeywords allows only what Gemini and Bedrock take. The host drops additionalProperties for Gemini.
func checkKeywords(t *testing.T, schema slop.Value) {
	t.Helper()
	for _, field := range schema.Fields() {
		switch field.Key {
		case "type", "description", "required", "additionalProperties":
		case "items":
			checkKeywords(t, field.Value)
		case "properties":
			for _, property := range field.Value.Fields() {
				checkKeywords(t, property.Value)
			}
		default:
			t.Errorf("the keyword %q is not portable", field.Key)
		}
	}
}
