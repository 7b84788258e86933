package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop/apps"
	"openclaw-slop/tools"
)

// Config is plugins.entries.slop.config. The manifest describes each key.
type Config struct {
	PromptBudget         int                  `json:"promptBudget"`
	ActionTimeoutSeconds float64              `json:"actionTimeoutSeconds"`
	IdleMinutes          float64              `json:"idleMinutes"`
	Approvals            tools.Policy         `json:"approvals"`
	AllowSenders         []string             `json:"allowSenders"`
	Bridge               bridge.Config        `json:"bridge"`
	Wake                 WakeConfig           `json:"wake"`
	Apps                 map[string]AppConfig `json:"apps"`
}

// WakeConfig is the "wake" key.
type WakeConfig struct {
	Milestones   bool    `json:"milestones"`
	MaxPerMinute int     `json:"maxPerMinute"`
	DedupSeconds float64 `json:"dedupSeconds"`
}

// AppConfig is one entry of the "apps" key.
type AppConfig struct {
	AutoConnect bool         `json:"autoConnect"`
	Approvals   tools.Policy `json:"approvals"`
	Hidden      bool         `json:"hidden"`
	Command     []string     `json:"command"`
	Kind        string       `json:"kind"`
	apps.Settings
}

// DefaultConfig returns the configuration of a user who has written none.
func DefaultConfig() Config {
	return Config{
		PromptBudget: 40000, ActionTimeoutSeconds: 60, IdleMinutes: 30, Approvals: tools.Ask,
		Bridge: bridge.Config{Mode: "auto", Port: 9339},
		Wake:   WakeConfig{MaxPerMinute: 15, DedupSeconds: 5},
	}
}

// ParseConfig reads a configuration over the defaults. Its error names each
// wrong key and what is allowed there, and never repeats a value.
func ParseConfig(text []byte, kinds map[string]apps.Constructor) (Config, error) {
	config := DefaultConfig()
	if text == nil || string(text) == "null" {
		return config, nil
	}
	if err := json.Unmarshal(text, &config, json.RejectUnknownMembers(true)); err != nil {
		return config, explain(text, err)
	}
	return config, config.check(slices.Sorted(maps.Keys(kinds)))
}

func wrong(key, allowed string) error {
	return fmt.Errorf("plugins.entries.slop.config%s %s", key, allowed)
}

func explain(text []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:syntax.ByteOffset], []byte("\n"))
		return wrong("", fmt.Sprintf("is not plain JSON: mend line %d", line))
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return wrong("", "is not JSON")
	}
	key := dotted(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return wrong(key, "is not a setting; the settings there are "+strings.Join(keysOf(semantic.GoType), ", "))
	}
	shapes := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number",
		reflect.String: "a string", reflect.Slice: "a list of strings", reflect.Map: "an object", reflect.Struct: "an object",
	}
	return wrong(key, "must be "+shapes[semantic.GoType.Kind()])
}

func dotted(pointer jsontext.Pointer) (key string) {
	for token := range pointer.Tokens() {
		key += "." + token
	}
	return key
}

func keysOf(t reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("json"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

var policies = []tools.Policy{tools.Ask, tools.Allow, tools.Deny}

func (c Config) check(kinds []string) error {
	var faults []error
	need := func(ok bool, key, allowed string) {
		if !ok {
			faults = append(faults, wrong("."+key, allowed))
		}
	}
	need(c.PromptBudget >= 1000 && c.PromptBudget <= 10_000_000, "promptBudget", "must be from 1000 to 10000000")
	need(c.ActionTimeoutSeconds > 0 && c.ActionTimeoutSeconds <= 3600, "actionTimeoutSeconds", "must be above 0 and at most 3600")
	need(c.IdleMinutes > 0 && c.IdleMinutes <= 525600, "idleMinutes", "must be above 0 and at most 525600")
	need(slices.Contains(policies, c.Approvals), "approvals", "must be ask, allow or deny")
	for i, sender := range c.AllowSenders {
		channel, id, _ := strings.Cut(sender, ":")
		need(channel != "" && id != "", fmt.Sprintf("allowSenders.%d", i), `must be a channel and an id, as "telegram:222"`)
	}
	need(slices.Contains([]string{"auto", "join", "off"}, c.Bridge.Mode), "bridge.mode", "must be auto, join or off")
	need(c.Bridge.Port >= 1 && c.Bridge.Port <= 65535, "bridge.port", "must be from 1 to 65535")
	need(c.Wake.MaxPerMinute >= 1, "wake.maxPerMinute", "must be 1 or more")
	need(c.Wake.DedupSeconds >= 0 && c.Wake.DedupSeconds <= 3600, "wake.dedupSeconds", "must be from 0 to 3600")
	for _, id := range slices.Sorted(maps.Keys(c.Apps)) {
		app, key := c.Apps[id], "apps."+id
		need(app.Approvals == "" || slices.Contains(policies, app.Approvals), key+".approvals", "must be ask, allow or deny")
		need(app.Kind == "" || slices.Contains(kinds, app.Kind), key+".kind", "must be one of "+strings.Join(kinds, ", "))
		need(app.Command == nil || len(app.Command) > 0 && app.Command[0] != "", key+".command", "must name a program, then its arguments")
		need(app.Command == nil || app.Kind == "" && app.URL == "", key+".command", "cannot be used with url or kind")
		need(app.Token == "" || app.URL != "", key+".token", "needs the url that it may be sent to")
	}
	return errors.Join(faults...)
}

func (c Config) tokens() []string {
	tokens := []string{c.Bridge.Token}
	for _, app := range c.Apps {
		tokens = append(tokens, app.Token, app.CallbackToken)
	}
	return tokens
}

func (c Config) forTools() tools.Config {
	span := func(count float64, unit time.Duration) time.Duration { return time.Duration(count * float64(unit)) }
	config := tools.Config{
		PromptBudget: c.PromptBudget, Approvals: c.Approvals, AllowSenders: c.AllowSenders,
		ActionTimeout: span(c.ActionTimeoutSeconds, time.Second), Idle: span(c.IdleMinutes, time.Minute),
		Wake: tools.WakeConfig{Milestones: c.Wake.Milestones, MaxPerMinute: c.Wake.MaxPerMinute, Dedup: span(c.Wake.DedupSeconds, time.Second)},
		Apps: map[string]tools.AppConfig{},
	}
	for id, app := range c.Apps {
		config.Apps[id] = tools.AppConfig{AutoConnect: app.AutoConnect && !app.Hidden, Approvals: app.Approvals}
	}
	return config
}
