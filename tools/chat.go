package tools

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/tools/view"
)

// useSaveInterval is how out of date the saved time of a connection's last use may get.
const useSaveInterval = time.Minute

// A chat is one of the host's sessions. Service.mu guards it.
type chat struct {
	key         string
	connections map[string]*connection // by app id
	dismissed   map[string]bool        // apps that would otherwise connect by themselves
	watches     []*watch
	wakes       []*pendingWake // not yet accepted by the host, oldest first
	delivering  bool
	calls       int           // under way; wakes wait for them, since a result may tell the same news
	quiet       chan struct{} // closed when the last of them ends

	shown []view.App // what the last prompt block was made from
	block string
	room  int // that block's budget
}

// A connection is one app that a chat has connected.
type connection struct {
	id, name    string // as last known
	link        *discovery.Link
	usedAt      time.Time
	savedUsedAt time.Time
	idle        *time.Timer
	overflows   []overflow // the last results that were too long to show, oldest first
}

// app returns the app, or what is remembered of it.
func (c *connection) app() *discovery.App {
	return cmp.Or(c.link.Status().App, &discovery.App{ID: c.id, Name: c.name})
}

func (s *Service) chatFor(key string) *chat {
	c := s.chats[key]
	if c == nil {
		c = &chat{key: key, connections: map[string]*connection{}, dismissed: map[string]bool{}}
		s.chats[key] = c
	}
	return c
}

// tidy forgets a chat that holds nothing.
func (s *Service) tidy(c *chat) {
	if len(c.connections)+len(c.dismissed)+len(c.watches)+len(c.wakes)+c.calls == 0 && !c.delivering {
		delete(s.chats, c.key)
	}
}

// enter returns a chat for one call, which must leave it.
func (s *Service) enter(key string) *chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chatFor(key)
	c.calls++
	return c
}

func (s *Service) leave(c *chat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.calls--; c.calls == 0 && c.quiet != nil {
		close(c.quiet)
		c.quiet = nil
	}
	s.tidy(c)
}

func (c *chat) sortedConnections() []*connection {
	return slices.SortedFunc(maps.Values(c.connections), func(a, b *connection) int { return cmp.Compare(a.id, b.id) })
}

// attach connects an app to a chat, or notes another use of it.
func (s *Service) attach(c *chat, id, name string, usedAt time.Time) *connection {
	conn := c.connections[id]
	if conn == nil {
		conn = &connection{id: id, link: s.registry.Open(id, c.key)}
		conn.idle = time.AfterFunc(s.config.Idle, func() { s.expire(c, conn) })
		c.connections[id] = conn
		delete(c.dismissed, id)
	}
	conn.name, conn.usedAt = name, usedAt
	if usedAt.Sub(conn.savedUsedAt) > useSaveInterval {
		conn.savedUsedAt = usedAt
		conn.idle.Reset(time.Until(usedAt.Add(s.config.Idle)))
		s.saveSoon()
	}
	return conn
}

func (s *Service) expire(c *chat, conn *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch left := time.Until(conn.usedAt.Add(s.config.Idle)); {
	case c.connections[conn.id] != conn || s.life.Err() != nil:
	case left > 0:
		conn.idle.Reset(left)
	default:
		s.detach(c, conn)
		s.tidy(c)
	}
}

func (s *Service) detach(c *chat, conn *connection) {
	conn.idle.Stop()
	conn.link.Release()
	delete(c.connections, conn.id)
	c.shown, c.block = nil, ""
	s.saveSoon()
}

func (s *Service) clear(c *chat) {
	for _, conn := range c.connections {
		s.detach(c, conn)
	}
	for _, w := range c.watches {
		w.stop()
	}
	c.watches, c.wakes = nil, nil
	clear(c.dismissed)
}

// EndSession hears that the host has ended a session. Only a fresh start clears
// the chat: the host also ends sessions to restart, compact or rotate them.
func (s *Service) EndSession(key, why string) {
	if !slices.Contains([]string{"new", "reset", "deleted"}, why) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.grants, func(_ string, g grant) bool { return g.Turn.Chat == key })
	if c := s.chats[key]; c != nil {
		s.clear(c)
		s.tidy(c)
	}
	s.saveSoon()
}
