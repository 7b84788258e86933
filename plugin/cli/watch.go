package cli

import (
	"context"
	"os"
	"slices"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/tools"
	"openclaw-slop/tools/view"
)

const (
	// lookInterval is how often to look for what no patch announces: events, and the state of a polled app.
	lookInterval = 500 * time.Millisecond
	maxCause     = 600
)

// Watch prints an app's changes as they happen.
type Watch struct {
	App string `arg:"" help:"The app's id or name."`
	Common
}

// Help is the command's long help.
func (Watch) Help() string {
	return "It prints the tree, then each change and event, until Ctrl-C. It outlasts a restart of the app." +
		examples("watch demo", "watch demo --json")
}

// An update is one thing that watch prints.
type update struct {
	Time    time.Time  `json:"time"`
	Type    string     `json:"type"` // state, change, event, down or up
	Text    string     `json:"text"`
	Tree    *slop.Node `json:"tree,omitzero"`
	Changes []change   `json:"changes,omitzero"`
}

type change struct {
	Op   string     `json:"op"` // add, remove or change
	Path string     `json:"path"`
	Node *slop.Node `json:"node,omitzero"` // without its children, unless it was added
}

var updateStyles = map[string]style{"down": red, "up": green, "event": yellow}

// A watcher remembers what it has printed of one app.
type watcher struct {
	*session
	app view.App
}

// Run runs the command.
func (c Watch) Run(ctx context.Context, env *Env) error {
	s, err := c.open(env)
	if err != nil {
		return err
	}
	defer s.Close()
	s.awaitTabs(ctx, c.App)
	if result := s.Tools.Run(ctx, s.toolCall("connect_app", map[string]any{"app": c.App})); !result.OK {
		return s.fail(result.Text)
	}
	listings := s.Tools.Listings(chat)
	i := slices.IndexFunc(listings, func(l tools.Listing) bool { return l.Status == "connected" })
	if i < 0 {
		return s.fail("The app stopped just after it had connected.")
	}
	link := s.Registry.Open(listings[i].ID, chat)
	defer link.Release()
	w := watcher{s, view.App{ID: listings[i].ID, Name: listings[i].Name}}
	for {
		client, err := link.Await(ctx)
		if err == nil {
			err = w.follow(ctx, client)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// follow prints what happens on one connection, until it or ctx ends.
func (w *watcher) follow(ctx context.Context, client *slop.Client) error {
	if w.app.Root != nil {
		if err := w.emit(update{Type: "up", Text: "Connected again."}); err != nil {
			return err
		}
	}
	look := time.NewTicker(lookInterval)
	defer look.Stop()
	for lastEvent := 0; ctx.Err() == nil; {
		down, state := client.Err(), client.State() // in this order, so that its last words are shown
		events := slices.DeleteFunc(slices.Clone(state.Events), func(e slop.Event) bool { return e.Number <= lastEvent })
		updates := w.advance(state.Root)
		if len(events) > 0 {
			lastEvent = events[len(events)-1].Number
			updates = append(updates, update{Type: "event", Text: view.Events(events, w.config.PromptBudget)})
		}
		if down != nil {
			return w.emit(append(updates, update{Type: "down", Text: "Down (" + view.Text(down.Error(), maxCause) + "). Reconnecting."})...)
		}
		if err := w.emit(updates...); err != nil {
			return err
		}
		select {
		case <-client.Changed(state.Revision):
		case <-look.C:
			if state.Polled {
				client.RefreshSoon()
			}
		case <-client.Done():
		case <-ctx.Done():
		}
	}
	return nil
}

// advance moves on to a tree, and returns what there is to say of it.
func (w *watcher) advance(root *slop.Node) []update {
	before := w.app.Root
	w.app.Root = root
	if before == nil {
		return []update{{Type: "state", Text: view.Tree(w.app, slop.Root(root), 0, w.config.PromptBudget), Tree: root}}
	}
	u := update{Type: "change", Text: view.Changes(w.app, before, w.config.PromptBudget)}
	if u.Text == "" {
		return nil
	}
	for _, c := range slop.Diff(before, root) {
		switch {
		case c.Before == nil:
			u.Changes = append(u.Changes, change{"add", c.Path, c.After})
		case c.After == nil:
			u.Changes = append(u.Changes, change{"remove", c.Path, nil})
		default:
			u.Changes = append(u.Changes, change{"change", c.Path, c.After.WithChildren(nil)})
		}
	}
	return []update{u}
}

func (w *watcher) emit(updates ...update) error {
	for _, u := range updates {
		u.Time = time.Now()
		heading := paint(os.Stdout, dim, u.Time.Format("15:04:05.000")+" "+u.Type)
		if err := w.print(u, heading+"\n"+paint(os.Stdout, updateStyles[u.Type], u.Text)); err != nil {
			return err
		}
	}
	return nil
}
