package bridge

import (
	"maps"
	"sync"
)

// A member is one party to a hub: an extension, another consumer, or we ourselves.
type member struct {
	send func(*frame) // never blocks
}

// A hub is the host's bookkeeping. Like an upstream host, it tells newcomers of
// every tab and passes each frame on to all members, its sender too. It also
// knows who announced each tab and who uses each relay, and tidies up after them.
type hub struct {
	limits  limits
	crowded func()
	self    *member

	mu      sync.Mutex
	members map[*member]bool
	tabs    map[string]*hostedTab // by key
}

type hostedTab struct {
	announcement *frame
	owner        *member
	users        map[*member]bool // who has the relay open
}

func (t *hostedTab) page() int64 { return t.announcement.TabID }

func newHub(self *member, limits limits, crowded func()) *hub {
	return &hub{limits: limits, crowded: crowded, self: self, members: map[*member]bool{self: true}, tabs: map[string]*hostedTab{}}
}

func (h *hub) join(m *member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.members[m] = true
	for _, t := range h.tabs {
		m.send(t.announcement)
	}
}

func (h *hub) leave(m *member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.members, m)
	for key, t := range h.tabs {
		if t.owner == m {
			h.withdraw(t)
		} else if t.users[m] {
			h.route(m, controlFrame(typeClose, key))
		}
	}
}

func (h *hub) hear(from *member, f *frame) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.tabs[f.Key]; t != nil && f.Type == typeAvailable && t.owner != from {
		h.withdraw(t) // the extension is back before its old socket has closed
	}
	h.route(from, f)
}

func (h *hub) withdraw(t *hostedTab) {
	h.route(t.owner, (&frame{Type: typeUnavailable, TabID: t.page(), Key: t.announcement.Key}).encode())
}

func (h *hub) route(from *member, f *frame) {
	if f.garbled {
		h.self.send(f)
	} else if h.note(from, f) {
		for m := range h.members {
			m.send(f)
		}
	}
}

// note records what a frame changes, and reports whether to pass it on.
func (h *hub) note(from *member, f *frame) bool {
	t := h.tabs[f.Key]
	if t == nil && f.Type == typeAvailable {
		if !hasRoom(maps.Values(h.tabs), f.TabID, h.limits) {
			h.crowded()
			return false
		}
		t = &hostedTab{users: map[*member]bool{}}
		h.tabs[f.Key] = t
	}
	if t == nil {
		return true
	}
	switch f.Type {
	case typeAvailable:
		t.announcement, t.owner = f, from
	case typeUnavailable:
		delete(h.tabs, f.Key)
	case typeOpen:
		t.users[from] = true
	case typeClose:
		delete(t.users, from)
		return len(t.users) == 0
	}
	return true
}
