package plugin

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/tools"
)

var someKinds = map[string]apps.Constructor{"demo": nil, "gateway": nil, "langgraph": nil, "opencode": nil}

func TestAWrongValueIsRefusedWithItsKey(t *testing.T) {
	for config, want := range map[string]string{
		`{"promptBudget":"big"}`:                     "config.promptBudget must be a whole number",
		"{\n// SECRET\n}":                            "is not plain JSON: mend line 2",
		"":                                           "is not plain JSON: mend line 1",
		`{"promptBudget":1.5}`:                       "config.promptBudget must be a whole number",
		`{"promptBudget":5}`:                         "config.promptBudget must be from 1000",
		`{"idleMinutes":0}`:                          "config.idleMinutes must be above 0",
		`{"allowSenders":["222"]}`:                   `config.allowSenders.0 must be a channel and an id, as "telegram:222"`,
		`{"allowSenders":"telegram:222"}`:            "config.allowSenders must be a list of strings",
		`{"bridge":{"mode":"host"}}`:                 "config.bridge.mode must be auto, join or off",
		`{"wake":{"milestone":true}}`:                "config.wake.milestone is not a setting; the settings there are milestones, maxPerMinute, dedupSeconds",
		`{"apps":{"a":{"kind":"kanban"}}}`:           "config.apps.a.kind must be one of demo, gateway, langgraph, opencode",
		`{"apps":{"a":{"command":[]}}}`:              "config.apps.a.command must name a program",
		`{"apps":{"a":{"command":["a"],"url":"b"}}}`: "config.apps.a.command cannot be used with url",
		`{"apps":{"a":{"token":"SECRET"}}}`:          "config.apps.a.token needs the url",
		`{"apps":{"a":{"hidden":"SECRET"}}}`:         "config.apps.a.hidden must be true or false",
	} {
		_, err := ParseConfig([]byte(config), someKinds)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s\n got %v\nwant %s", config, err, want)
		}
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManifestAgreesWithTheCode(t *testing.T) {
	whole, _ := slop.ParseValue(read(t, "../openclaw.plugin.json"))
	manifest := whole.Fields()
	checkSchema(t, "config", manifest.Get("configSchema").Fields(), reflect.TypeFor[Config](), slop.ValueOf(DefaultConfig()))

	var names []slop.Value
	for _, definition := range slop.Value(tools.Definitions).Items() {
		name := definition.Fields().Get("name")
		names = append(names, name)
		contains(t, string(manifest.Get("toolMetadata").Fields().Get(name.Text())), "coding")
	}
	contains(t, string(manifest.Get("contracts")), string(slop.Array(names)))
	for _, key := range []string{"bridge.token", "apps.*.token", "apps.*.callbackToken"} {
		contains(t, string(manifest.Get("uiHints").Fields().Get(key)), `"sensitive":true`)
	}
}

func checkSchema(t *testing.T, key string, schema slop.Fields, goType reflect.Type, goDefault slop.Value) {
	t.Helper()
	if declared := schema.Get("default"); declared != "" && declared != goDefault {
		t.Errorf("%s: the manifest's default is %s, the code's %s", key, declared, goDefault)
	}
	if goType.Kind() == reflect.Map {
		checkSchema(t, key+".*", schema.Get("additionalProperties").Fields(), goType.Elem(), "")
	}
	if goType.Kind() != reflect.Struct {
		return
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(goType) {
		if !field.Anonymous {
			fields[field.Tag.Get("json")] = field.Type
		}
	}
	for _, property := range schema.Get("properties").Fields() {
		if fields[property.Key] == nil {
			t.Fatalf("%s.%s is only in the manifest", key, property.Key)
		}
		checkSchema(t, key+"."+property.Key, property.Value.Fields(), fields[property.Key], goDefault.Fields().Get(property.Key))
		delete(fields, property.Key)
	}
	if len(fields) > 0 {
		t.Errorf("%s: only the code has %v", key, slices.Sorted(maps.Keys(fields)))
	}
}
