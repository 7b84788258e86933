package slop

import (
	"cmp"
	"slices"
	"strings"
)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// applyToField applies an op to a field of an editable node or, if deeper, to
// what the pointer names inside it.
func (t *Tree) applyToField(op *Op, n *Node, depth int, field, pointer string, deeper bool) error {
	var value Value // stays absent for a removal
	switch op.Op {
	case "add", "replace":
		value = cmp.Or(op.Value.compact(), Null) // the Go SDK leaves out a null
	case "remove":
	default:
		return errMalformed
	}
	var room [4]string
	keys := room[:0]
	if deeper {
		keys = t.splitPointer(keys, pointer, field)
	}
	if len(keys) > MaxDepth {
		return errDepth
	}

	switch field {
	case "properties":
		return t.setInFields(&n.Props, keys, op.Op, value)
	case "meta":
		return t.setInFields(&n.Meta, keys, op.Op, value)
	case "children":
		return t.setChildren(op.Path, n, depth, value)
	case "affordances":
		return t.setInActions(n, keys, op.Op, value)
	default:
		return t.setInContent(n, keys, op.Op, value)
	}
}

func (t *Tree) splitPointer(keys []string, pointer, field string) []string {
	if t.legacy && field == "properties" {
		return append(keys, pointer)
	}
	for key := range strings.SplitSeq(pointer, "/") {
		if strings.Contains(key, "~") {
			key = pointerEscapes.Replace(key)
		}
		keys = append(keys, key)
	}
	return keys
}

func (t *Tree) setInFields(fields *Fields, keys []string, op string, value Value) error {
	if len(keys) == 0 {
		whole := value.Fields()
		if err := t.resize(footprint{bytes: whole.bytes() - fields.bytes()}); err != nil {
			return err
		}
		*fields = whole
		return nil
	}
	key := keys[0]
	old := fields.Get(key)
	value, err := edited(old, keys[1:], op, value)
	if err != nil {
		return err
	}
	growth := len(value) - len(old)
	if old == "" {
		key = strings.Clone(key) // or it would keep the whole path alive
		growth += len(key)
	}
	if value == "" {
		growth -= len(key)
	}
	if err := t.resize(footprint{bytes: growth}); err != nil {
		return err
	}
	*fields = fields.put(key, value)
	return nil
}

func (t *Tree) setInActions(n *Node, keys []string, op string, value Value) error {
	value, err := edited(cmp.Or(n.Actions.JSON(), "[]"), keys, op, value)
	if err != nil {
		return err
	}
	actions := internActions(value)
	if err := t.resize(footprint{bytes: len(actions.JSON()) - len(n.Actions.JSON())}); err != nil {
		return err
	}
	n.Actions = actions
	return nil
}

func (t *Tree) setInContent(n *Node, keys []string, op string, value Value) error {
	value, err := edited(n.Content, keys, op, value)
	if err != nil {
		return err
	}
	content := value.ifKind('{')
	if err := t.resize(footprint{bytes: len(content) - len(n.Content)}); err != nil {
		return err
	}
	n.Content = content
	return nil
}

func (t *Tree) setChildren(path string, n *Node, depth int, list Value) error {
	parsed, err := ParseNode(Fields{{"children", cmp.Or(list, Null)}}.Value())
	if err != nil {
		return err
	}
	if err := t.exchange(path, depth-1, n, n.WithChildren(parsed.Children)); err != nil {
		return err
	}
	n.Children = parsed.Children
	return nil
}

// edited returns container with value at keys, or with nothing there if value is absent.
func edited(container Value, keys []string, op string, value Value) (Value, error) {
	if len(keys) == 0 {
		return value, nil
	}
	switch container.Kind() {
	case '{':
		fields := container.Fields()
		inner, err := edited(fields.Get(keys[0]), keys[1:], op, value)
		return fields.put(keys[0], inner).Value(), err
	case '[':
		items, inserting := container.Items(), op == "add" && len(keys) == 1
		i, ok := arrayIndex(keys[0], len(items), inserting)
		if !ok {
			return "", errNoTarget
		}
		if inserting {
			return Array(slices.Insert(items, i, value)), nil
		}
		inner, err := edited(items[i], keys[1:], op, value)
		if items[i] = inner; inner == "" {
			items = slices.Delete(items, i, i+1)
		}
		return Array(items), err
	}
	return "", errNoTarget
}
