// Package call reads what a model wrote for a tool. It repairs what has only
// one meaning, and refuses the rest with a message that shows the right shape
// and never the wrong one, which a model would copy.
package call

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

// MaxSteps bounds a batch.
const MaxSteps = 500

// maxWrappers is how many layers of wrapper objects are taken off.
const maxWrappers = 3

// A Look is the arguments of connect_app or disconnect_app.
type Look struct {
	App, Path, Find string
	Offset          int
}

// A Batch is the arguments of app_action_batch, or of app_action as a batch of one.
type Batch struct {
	App             string
	Steps           []Step
	ContinueOnError bool
}

// A Step is one action as the model asked for it.
type Step struct {
	Path, Action string
	Params       slop.Fields
}

const (
	lookShape   = `{"app": "…"}`
	stepShape   = `"path": "/…", "action": "…", "params": {…}`
	actionShape = `{"app": "…", ` + stepShape + `}`
	batchShape  = `{"app": "…", "actions": [{` + stepShape + `}]}`
)

// ReadLook reads the arguments of connect_app or disconnect_app.
func ReadLook(arguments slop.Value) (Look, error) {
	f := unwrap(arguments, "app")
	app, err := name(f, "app")
	if err = cmp.Or(err, only(f, "app", "path", "find", "offset")); err != nil {
		return Look{}, withShape(err, lookShape)
	}
	look := Look{App: app, Path: f.Get("path").Text(), Find: strings.TrimSpace(f.Get("find").Text())}
	if offset := strings.TrimSpace(f.Get("offset").Text()); offset != "" {
		if look.Offset, err = strconv.Atoi(offset); err != nil || look.Offset < 0 {
			return Look{}, errors.New(`"offset" must be a whole number, 0 or more`)
		}
	}
	return look, nil
}

// ReadAction reads the arguments of app_action.
func ReadAction(arguments slop.Value) (Batch, error) {
	f := unwrap(arguments, "action")
	app, err := name(f, "app")
	if err != nil {
		return Batch{}, withShape(err, actionShape)
	}
	step, err := readStep(f.With("app", ""))
	return Batch{App: app, Steps: []Step{step}}, withShape(err, actionShape)
}

// ReadBatch reads the arguments of app_action_batch.
func ReadBatch(arguments slop.Value) (Batch, error) {
	f := unwrap(arguments, "actions")
	app, err := name(f, "app")
	if err = cmp.Or(err, only(f, "app", "actions", "continue_on_error")); err != nil {
		return Batch{}, withShape(err, batchShape)
	}
	batch := Batch{App: app, ContinueOnError: decoded(f.Get("continue_on_error")).Bool()}
	actions := decoded(f.Get("actions"))
	items := actions.Items()
	if actions.Kind() == '{' {
		items = []slop.Value{actions}
	}
	switch {
	case len(items) == 0:
		return Batch{}, withShape(errors.New(`"actions" must list at least one action`), batchShape)
	case len(items) > MaxSteps:
		return Batch{}, fmt.Errorf("a batch of %d actions is over the limit of %d: split it", len(items), MaxSteps)
	}
	for i, item := range items {
		fields := unwrap(item, "action")
		if own := fields.Get("app").Text(); own != "" && own != app {
			return Batch{}, fmt.Errorf("step %d names another app: a batch runs in one app", i+1)
		}
		step, err := readStep(fields.With("app", ""))
		if err != nil {
			return Batch{}, withShape(fmt.Errorf("step %d: %w", i+1, err), batchShape)
		}
		batch.Steps = append(batch.Steps, step)
	}
	return batch, nil
}

// readStep takes every key that is not the step's own for a flattened parameter.
func readStep(f slop.Fields) (Step, error) {
	action, err := name(f, "action")
	if err != nil {
		return Step{}, err
	}
	if f.Get("path").Kind() != '"' {
		return Step{}, errors.New(`"path" is missing: "/" is the root`)
	}
	step := Step{Path: f.Get("path").Text(), Action: action}
	params := decoded(f.Get("params"))
	if params.Kind() != '{' && strings.TrimSpace(params.Text()) != "" {
		return Step{}, errors.New(`"params" must be an object`)
	}
	step.Params = params.Fields()
	for _, field := range f {
		if slices.Contains([]string{"path", "action", "params"}, field.Key) {
			continue
		}
		key := strings.TrimPrefix(field.Key, "params.")
		switch given := step.Params.Get(key); given {
		case "":
			step.Params = append(step.Params, slop.Field{Key: key, Value: field.Value})
		case field.Value:
		default:
			return Step{}, fmt.Errorf(`%s has two values: give it once, inside "params"`, view.Quote(key, 80))
		}
	}
	return step, nil
}

// unwrap returns the arguments' fields, opening wrappers until key is among them.
func unwrap(arguments slop.Value, key string) slop.Fields {
	f := decoded(arguments).Fields()
	if original := f.Get("as_written"); original != "" { // the entry's way past the host's validation
		f = decoded(original).Fields()
	}
	for range maxWrappers {
		if f.Get(key) != "" {
			break
		}
		var wrappers []slop.Field
		for _, field := range f {
			if inner := decoded(field.Value); inner.Kind() == '{' {
				wrappers = append(wrappers, slop.Field{Key: field.Key, Value: inner})
			}
		}
		if len(wrappers) != 1 {
			break
		}
		outer, inner := f.With(wrappers[0].Key, ""), wrappers[0].Value.Fields()
		if slices.ContainsFunc(outer, func(o slop.Field) bool { return inner.Get(o.Key) != "" && inner.Get(o.Key) != o.Value }) {
			break
		}
		f = append(slices.DeleteFunc(outer, func(o slop.Field) bool { return inner.Get(o.Key) != "" }), inner...)
	}
	return f
}

// decoded returns the JSON that a string holds, and any other value as it is.
func decoded(v slop.Value) slop.Value {
	if v.Kind() == '"' {
		if inner, ok := slop.ParseValue(v.Text()); ok {
			return inner
		}
	}
	return v
}

func name(f slop.Fields, key string) (string, error) {
	value := f.Get(key)
	if text := strings.TrimSpace(value.Text()); text != "" && (value.Kind() == '"' || value.Kind() == '0') {
		return text, nil
	}
	return "", fmt.Errorf("%q is missing", key)
}

// only refuses an argument that would otherwise be ignored in silence.
func only(f slop.Fields, keys ...string) error {
	for _, field := range f {
		if !slices.Contains(keys, field.Key) && field.Value.Text() != "" {
			return fmt.Errorf("%s is not an argument: there are only %s", view.Quote(field.Key, 80), strings.Join(keys, ", "))
		}
	}
	return nil
}

func withShape(err error, shape string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. The arguments are %s", err, shape)
}
