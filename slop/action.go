package slop

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// An Action is something that a node offers to do; SLOP calls it an affordance.
type Action struct {
	Name        string  `json:"action"`
	Label       string  `json:"label,omitzero"`
	Description string  `json:"description,omitzero"`
	Params      *Schema `json:"params,omitzero"` // nil if the app declared none
	Dangerous   bool    `json:"dangerous,omitzero"`
	Idempotent  bool    `json:"idempotent,omitzero"`
	Estimate    string  `json:"estimate,omitzero"` // instant, fast, slow or async
}

// Actions is what one node offers. It is parsed on first use, and nodes that
// offer the same usually share one. The nil set is empty.
type Actions struct {
	raw Value

	parse sync.Once
	list  []*Action
	key   string
}

// NewActions returns the set of these actions.
func NewActions(actions ...Action) *Actions { return internActions(ValueOf(actions)) }

// recentActions lets the thousand items of a list share their actions.
var recentActions [1024]atomic.Pointer[Actions]

// maxSharedActionBytes bounds what recentActions keeps alive.
const maxSharedActionBytes = 16 << 10

func internActions[Text ~string | ~[]byte](raw Text) *Actions {
	if len(raw) <= len("[]") || raw[0] != '[' {
		return nil
	}
	if len(raw) > maxSharedActionBytes {
		return &Actions{raw: Value(raw)}
	}
	slot := &recentActions[maphash.Bytes(tagSeed, []byte(raw))%uint64(len(recentActions))]
	set := slot.Load()
	if set == nil || string(set.raw) != string(raw) {
		set = &Actions{raw: Value(raw)}
		slot.Store(set)
	}
	return set
}

// JSON returns the list as the app sent it.
func (a *Actions) JSON() Value {
	if a == nil {
		return ""
	}
	return a.raw
}

// List returns the actions sorted by name, because Go providers shuffle them.
func (a *Actions) List() []*Action {
	if a == nil {
		return nil
	}
	a.parse.Do(func() {
		for _, item := range a.raw.Items() {
			if action := parseAction(item.Fields()); action.Name != "" {
				a.list = append(a.list, action)
			}
		}
		slices.SortStableFunc(a.list, func(x, y *Action) int { return strings.Compare(x.Name, y.Name) })
		a.list = mergeTwins(a.list)
		if len(a.list) > 0 {
			a.key = string(ValueOf(a.list))
		}
	})
	return a.list
}

// Key returns a text that is the same for sets that mean the same.
func (a *Actions) Key() string {
	if a.List() == nil {
		return ""
	}
	return a.key
}

// Get returns the action with this name, or nil.
func (a *Actions) Get(name string) *Action {
	list := a.List()
	if i, ok := slices.BinarySearchFunc(list, name, func(x *Action, name string) int { return strings.Compare(x.Name, name) }); ok {
		return list[i]
	}
	return nil
}

// Equal reports whether two sets mean the same.
func (a *Actions) Equal(other *Actions) bool {
	return a.JSON() == other.JSON() || a.Key() == other.Key()
}

func parseAction(f Fields) *Action {
	dangerous := f.Get("dangerous")
	return &Action{
		Name:        f.Get("action").Text(),
		Label:       f.Get("label").Text(),
		Description: f.Get("description").Text(),
		Params:      ParseSchema(f.Get("params")),
		// A mark of the wrong type, such as "yes", errs on the safe side.
		Dangerous:  !slices.Contains([]Value{"", "false", "0", Null}, dangerous),
		Idempotent: f.Get("idempotent").Bool(),
		Estimate:   f.Get("estimate").Text(),
	}
}

// mergeTwins keeps the first action of each name, dangerous if any of them is.
func mergeTwins(sorted []*Action) []*Action {
	kept := sorted[:0]
	for _, action := range sorted {
		if last := len(kept) - 1; last >= 0 && kept[last].Name == action.Name {
			kept[last].Dangerous = kept[last].Dangerous || action.Dangerous
		} else {
			kept = append(kept, action)
		}
	}
	return kept
}
