package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

// maxCandidates is how many apps a refusal names.
const maxCandidates = 30

// A reach is how far a fragment of a name may lead.
type reach int

const (
	anyApp        reach = iota // looking is harmless
	connectedOnly              // acting is not
)

// known returns the apps that exist, and those that the chat still has though
// nothing announces them. The set holds the ids of the chat's own.
func (r *request) known(catalog *discovery.Catalog) (apps []*discovery.App, connected map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apps, connected = slices.Clip(catalog.Apps), map[string]bool{}
	for _, conn := range r.chat.sortedConnections() {
		connected[conn.id] = true
		if catalog.Get(conn.id) == nil {
			apps = append(apps, conn.app())
		}
	}
	return apps, connected
}

// resolve finds the one app that a model means, and never guesses between two.
func (r *request) resolve(wanted string, reach reach) (*discovery.App, error) {
	if app := r.registry.Catalog().Get(wanted); app != nil {
		return app, nil
	}
	catalog := r.registry.Rescan()
	apps, connected := r.known(catalog)
	matching := func(match func(*discovery.App) bool) []*discovery.App {
		return slices.DeleteFunc(slices.Clone(apps), func(app *discovery.App) bool { return !match(app) })
	}
	plain := view.Unescape(wanted)
	called := func(text string) bool { return strings.EqualFold(text, wanted) || strings.EqualFold(text, plain) }
	fits := func(app *discovery.App) bool {
		return strings.Contains(strings.ToLower(app.ID+"\n"+app.Name), strings.ToLower(wanted))
	}

	found := matching(func(app *discovery.App) bool { return app.ID == wanted || app.ID == plain })
	if len(found) == 0 {
		found = matching(func(app *discovery.App) bool { return !app.Tab && (called(app.Name) || called(app.ID)) })
	}
	if len(found) == 0 {
		// A local app keeps its name while it is down or hidden, or a call meant for it would reach another.
		for _, reject := range catalog.Rejects {
			if called(reject.ID) || called(reject.Name) {
				return nil, fmt.Errorf("cannot reach %s: %s", view.Quote(wanted, maxID), view.Text(reject.Cause, maxReason))
			}
		}
		if slices.ContainsFunc(slices.AppendSeq(slices.Clip(catalog.Reserved), maps.Keys(r.config.Apps)), called) {
			return nil, noSuchApp(wanted, matching(func(app *discovery.App) bool { return !app.Tab }))
		}
		if found = matching(func(app *discovery.App) bool { return called(app.Name) }); len(found) > 0 { // a page chooses its own title
			found = append(found, matching(func(app *discovery.App) bool { return !app.Tab && fits(app) })...)
		}
	}
	if len(found) == 0 {
		found = matching(fits)
		if len(found) == 1 && reach == connectedOnly && !connected[found[0].ID] {
			return nil, fmt.Errorf("no app is called %s. If you mean %s, use its id", view.Quote(wanted, maxID), title(found[0]))
		}
	}
	switch len(found) {
	case 0:
		return nil, noSuchApp(wanted, apps)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("more than one app fits %s: %s. Use the id", view.Quote(wanted, maxID), titles(found))
}

func noSuchApp(wanted string, apps []*discovery.App) error {
	if len(apps) == 0 {
		return fmt.Errorf("no app is called %s, and none is running. list_apps says more", view.Quote(wanted, maxID))
	}
	return fmt.Errorf("no running app is called %s. The apps are %s", view.Quote(wanted, maxID), titles(apps))
}

func titles(apps []*discovery.App) string {
	var names []string
	for _, app := range apps[:min(len(apps), maxCandidates)] {
		names = append(names, title(app))
	}
	if more := len(apps) - maxCandidates; more > 0 {
		names = append(names, fmt.Sprintf("and %d more (list_apps)", more))
	}
	return strings.Join(names, ", ")
}

// A visit is one call's hold on a live app. The call must release its link.
type visit struct {
	app    *discovery.App
	link   *discovery.Link
	client *slop.Client
	conn   *connection
}

// open connects the chat to the app that it names.
func (r *request) open(ctx context.Context, wanted string, reach reach) (*visit, error) {
	app, err := r.resolve(wanted, reach)
	if err != nil {
		return nil, err
	}
	return r.connect(ctx, app)
}

// connect adds an app to the chat, unless it cannot be reached.
func (r *request) connect(ctx context.Context, app *discovery.App) (*visit, error) {
	link := r.registry.Open(app.ID, r.chat.key)
	client, err := link.Client(ctx)
	if err != nil {
		link.Release()
		r.registry.Rescan() // its process may have died
		return nil, fmt.Errorf("cannot reach %s, so nothing was sent: %s", title(app), reason(err))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return &visit{app, link, client, r.attach(r.chat, app.ID, app.Name, time.Now())}, nil
}

// view returns the app for the renderer.
func (v *visit) view(state slop.State) view.App {
	return view.App{ID: v.app.ID, Name: v.app.Name, Root: state.Root, Events: state.Events, Notice: staleNotice(v.client.Err(), state)}
}

func staleNotice(down error, state slop.State) string {
	switch {
	case down != nil:
		return "DOWN (" + reason(down) + "). Reconnecting; the state below is stale."
	case state.Behind:
		return "An update was lost. Reading the app again; the state below may be stale."
	}
	return ""
}
