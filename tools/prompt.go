package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/tools/view"
)

// tabsSentence stands for the browser's tabs, whose titles any web page can choose.
const tabsSentence = "Browser tabs may be apps too: list_apps shows them."

// builtInWait lets a built-in app that connects by itself show in the chat's first turn.
const builtInWait = 100 * time.Millisecond

// An overview is the system prompt's part, made from one catalog.
type overview struct {
	catalog *discovery.Catalog
	text    string
}

// Overview returns what the system prompt gains: a constant note and the apps
// that exist. It changes only when one comes or goes, so the host's cache holds.
func (s *Service) Overview(turn Turn) string {
	if _, ok := s.admit(turn); !ok {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.currentOverview()
}

func (s *Service) currentOverview() string {
	catalog := s.registry.Catalog()
	if s.overview.catalog == catalog {
		return s.overview.text
	}
	s.overview = overview{catalog: catalog}
	if len(catalog.Apps) == 0 {
		return ""
	}
	var items []string
	for _, app := range catalog.Apps {
		if !app.Tab {
			items = append(items, "- "+title(app))
		}
	}
	list, left := fitting(items, s.config.PromptBudget/4)
	if left > 0 {
		list = lines(list, fmt.Sprintf("(%d more: list_apps)", left))
	}
	if list != "" {
		list = "Apps that connect_app can open:\n" + list
	}
	s.overview.text = lines(view.Note, list, tabsSentence)
	return s.overview.text
}

// State returns the state of the apps that the turn's chat has connected, or
// nothing if there are none. It never waits for another process.
func (s *Service) State(ctx context.Context, turn Turn) string {
	turn, ok := s.admit(turn)
	if !ok {
		return ""
	}
	c := s.enter(turn.Chat)
	defer s.leave(c)
	s.autoConnect(ctx, c)

	s.mu.Lock()
	var apps []view.App
	for _, conn := range c.sortedConnections() {
		apps = append(apps, conn.view())
	}
	room := s.config.PromptBudget - len(s.currentOverview())
	block, known := c.block, room == c.room && slices.EqualFunc(apps, c.shown, sameView)
	s.mu.Unlock()
	switch {
	case len(apps) == 0:
		return ""
	case known:
		return block
	}
	block = view.Prompt(apps, room)
	s.mu.Lock()
	defer s.mu.Unlock()
	c.shown, c.block, c.room = apps, block, room
	return block
}

func (s *Service) autoConnect(ctx context.Context, c *chat) {
	for id, settings := range s.config.Apps {
		app := s.registry.Catalog().Get(id)
		if !settings.AutoConnect || app == nil || app.Tab {
			continue
		}
		var conn *connection
		s.mu.Lock()
		if !c.dismissed[id] {
			conn = s.attach(c, id, app.Name, time.Now())
		}
		s.mu.Unlock()
		if conn != nil && app.BuiltIn {
			ctx, cancel := context.WithTimeout(ctx, builtInWait)
			_, _ = conn.link.Client(ctx) // if it fails, the block says so
			cancel()
		}
	}
}

func (c *connection) view() view.App {
	status, app := c.link.Status(), c.app()
	shown := view.App{ID: app.ID, Name: app.Name}
	switch {
	case status.Client != nil:
		state := status.Client.State()
		shown.Root, shown.Events, shown.Notice = state.Root, state.Events, staleNotice(status.Err, state)
		if shown.Notice == "" && state.Polled {
			shown.Notice = "This app sends no updates, so the state below may be stale: connect_app reads it again."
			status.Client.RefreshSoon()
		}
	case status.Err != nil:
		shown.Notice = "DOWN (" + reason(status.Err) + "). Reconnecting; its state is unknown."
	default:
		shown.Notice = "Still connecting: connect_app shows its state."
	}
	return shown
}

func sameView(a, b view.App) bool {
	return a.ID == b.ID && a.Name == b.Name && a.Root == b.Root && a.Notice == b.Notice && slices.Equal(a.Events, b.Events)
}
