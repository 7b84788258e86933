package bridge

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"iter"
	"maps"
	"slices"
	"strings"
)

// idLength is short enough to copy. Its 30 bits seldom clash, and a clash gets a longer id.
const idLength = 6

// A Tab is an app that the extension has announced.
type Tab struct {
	ID   string // as "tab-k3x7qa"; the same across reloads and restarts
	Name string // chosen by the page: bounded, but not escaped
	URL  string // only of a tab that is dialled directly
	Host string // of that URL
	// Arrival changes whenever a dial that has failed is worth trying again at
	// once. It never changes under a live relay.
	Arrival uint64
}

// A tab is a Tab and our use of it. Bridge.mu guards it.
type tab struct {
	Tab
	key    string
	tabID  int64
	relays map[*relay]bool
	// otherUsers counts the relay-opens that we have heard, less our own.
	otherUsers int
}

func (t *tab) page() int64 { return t.tabID }

// Tabs returns the tabs that are there now, sorted by ID.
func (b *Bridge) Tabs() []Tab {
	b.mu.Lock()
	defer b.mu.Unlock()
	var tabs []Tab
	for _, t := range b.tabs {
		tabs = append(tabs, t.Tab)
	}
	slices.SortFunc(tabs, func(a, b Tab) int { return strings.Compare(a.ID, b.ID) })
	return tabs
}

func (b *Bridge) announce(f *frame) (changed bool) {
	t := b.tabs[f.Key]
	if t != nil && t.URL != f.Provider.URL {
		b.forget(t, errTabGone)
		t, changed = nil, true
	}
	if t == nil {
		if !hasRoom(maps.Values(b.tabs), f.TabID, b.limits) {
			b.crowded()
			return changed
		}
		t = &tab{
			Tab: Tab{ID: b.freeID(f.Key), URL: f.Provider.URL, Host: f.host},
			key: f.Key, tabID: f.TabID, relays: map[*relay]bool{},
		}
		b.tabs[f.Key] = t
	}
	before := t.Tab
	t.Name = cmp.Or(f.Provider.Name, "Untitled tab")
	// An upstream host does not say that the extension has slept. The only sign
	// is this repeat, and by then the extension has forgotten its relays.
	if t.Arrival == 0 || t.URL == "" && len(t.relays) == 0 {
		b.arrivals++
		t.Arrival = b.arrivals
	}
	for r := range t.relays {
		r.greet()
		if !b.uplink.tidy {
			r.doubtAnswers()
		}
	}
	return t.Tab != before
}

func (b *Bridge) forget(t *tab, cause error) {
	for r := range t.relays {
		r.cutOff(cause)
	}
	delete(b.tabs, t.key)
}

func (b *Bridge) freeID(key string) string {
	sum := sha256.Sum256([]byte(key))
	long := "tab-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))
	end := len("tab-") + idLength
	for b.tabByID(long[:end]) != nil {
		end++
	}
	return long[:end]
}

func (b *Bridge) tabByID(id string) *tab {
	for _, t := range b.tabs {
		if t.ID == id {
			return t
		}
	}
	return nil
}

// hasRoom reports whether a page may announce one more app.
func hasRoom[T interface{ page() int64 }](tabs iter.Seq[T], page int64, limits limits) bool {
	var all, own int
	for t := range tabs {
		all++
		if t.page() == page {
			own++
		}
	}
	return all < limits.tabs && own < limits.tabsPerPage
}
