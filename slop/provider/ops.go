package provider

import (
	"slices"
	"strings"

	"openclaw-slop/slop"
)

// maxMoves is the longest reordering worth spelling out, as each move costs a pass over the list.
const maxMoves = 128

var keyEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patchOps spells changes in the shapes that the SDKs emit. It fails if only a
// snapshot can convey them.
func patchOps(changes []slop.Change, legacy bool) (ops []slop.Op, ok bool) {
	for _, c := range changes {
		switch {
		case c.After == nil:
			ops = append(ops, slop.Op{Op: "remove", Path: c.Path})
		case c.Before == nil && legacy:
			ops = append(ops, slop.Op{Op: "add", Path: c.Path, Value: c.After.Value()})
		case c.Before == nil:
			ops = append(ops, slop.Op{Op: "add", Path: c.Path, Index: &c.Position, Value: c.After.Value()})
		case c.Before.ID != c.After.ID || c.Before.Type != c.After.Type:
			return nil, false
		default:
			ops = appendFieldOps(ops, c, legacy)
			if c.Reordered && !legacy {
				if ops, ok = appendMoves(ops, c); !ok {
					return nil, false
				}
			}
		}
	}
	return ops, true
}

func appendFieldOps(ops []slop.Op, c slop.Change, legacy bool) []slop.Op {
	set := func(field string, before, after slop.Value) {
		op := "replace"
		if before == "" {
			op = "add"
		} else if after == "" {
			op = "remove"
		}
		ops = append(ops, slop.Op{Op: op, Path: slop.Join(c.Path, field), Value: after})
	}
	setProperty := func(key string, before, after slop.Value) {
		if !legacy {
			key = keyEscaper.Replace(key)
		}
		set("properties/"+key, before, after)
	}
	for _, old := range c.Before.Props {
		if now := c.After.Props.Get(old.Key); now != old.Value {
			setProperty(old.Key, old.Value, now)
		}
	}
	for _, now := range c.After.Props {
		if c.Before.Props.Get(now.Key) == "" {
			setProperty(now.Key, "", now.Value)
		}
	}
	if !c.Before.Meta.Equal(c.After.Meta) {
		set("meta", unlessEmpty(c.Before.Meta), unlessEmpty(c.After.Meta))
	}
	if !c.Before.Actions.Equal(c.After.Actions) {
		set("affordances", c.Before.Actions.JSON(), c.After.Actions.JSON())
	}
	if c.Before.Content != c.After.Content {
		set("content_ref", c.Before.Content, c.After.Content)
	}
	return ops
}

func unlessEmpty(f slop.Fields) slop.Value {
	if len(f) == 0 {
		return ""
	}
	return f.Value()
}

// appendMoves orders the children that stay. It comes before the ops that
// remove and add the others.
func appendMoves(ops []slop.Op, c slop.Change) ([]slop.Op, bool) {
	rank := make(map[string]int, c.After.Children.Len())
	for child := range c.After.Children.All() {
		rank[child.ID] = len(rank) + 1 // 0 is left for the children that go
	}
	list := slices.Collect(c.Before.Children.All())
	moves, highest := 0, 0
	for i := range list { // an insertion sort
		child := list[i]
		if own := rank[child.ID]; own == 0 || own > highest {
			highest = max(highest, own)
			continue
		}
		if moves++; moves > maxMoves {
			return nil, false
		}
		to := slices.IndexFunc(list, func(n *slop.Node) bool { return rank[n.ID] > rank[child.ID] })
		copy(list[to+1:i+1], list[to:i])
		list[to] = child
		ops = append(ops, slop.Op{Op: "move", Path: slop.Join(c.Path, child.ID), Index: &to})
	}
	return ops, true
}
