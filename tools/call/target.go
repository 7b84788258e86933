package call

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

const (
	// maxListed is how many siblings, twins or signatures a refusal names.
	maxListed = 20
	// maxQueries bounds the stubs that are opened on the way to one node.
	maxQueries = 16
)

// A Querier asks an app for what its snapshot left out.
type Querier interface {
	Query(ctx context.Context, at slop.Place, window []int) (slop.Place, error)
}

// A MissingError says that a path leads nowhere.
type MissingError struct {
	Last    slop.Place // the last node on the path that exists
	Missing string     // the rest of the path

	root *slop.Node
}

// Locate finds the node at a path as a model wrote it. Below a stub or a window it asks the app.
func Locate(ctx context.Context, app Querier, root *slop.Node, path string) (slop.Place, error) {
	var best *MissingError
	for _, spelling := range spellings(path, root.ID) {
		at, missing := slop.Root(root).Lookup(spelling)
		if missing == "" {
			return at, nil
		}
		if best == nil || len(missing) < len(best.Missing) {
			best = &MissingError{at, missing, root}
		}
	}
	for range maxQueries {
		if best.Last.Node.Unsent() == 0 {
			break
		}
		at, missing := askFor(ctx, app, best.Last, best.Missing)
		if missing == "" {
			return at, nil
		}
		if len(missing) >= len(best.Missing) {
			break
		}
		best.Last, best.Missing = at, missing
	}
	return slop.Place{}, best
}

// spellings returns what a path may mean, the most literal first.
func spellings(path, rootID string) []string {
	all := []string{path}
	tidy := "/" + strings.Trim(strings.TrimSpace(path), "/")
	for _, spelling := range []string{tidy, view.Unescape(tidy)} {
		all = append(all, spelling)
		if rest, ok := strings.CutPrefix(spelling+"/", "/"+rootID+"/"); ok {
			all = append(all, "/"+strings.TrimSuffix(rest, "/"))
		}
	}
	return slices.Compact(all)
}

// askFor asks for the next child on a path: by name, and else among all its siblings.
func askFor(ctx context.Context, app Querier, parent slop.Place, path string) (slop.Place, string) {
	id, rest, _ := strings.Cut(path, "/")
	if child, err := app.Query(ctx, parent.Child(&slop.Node{ID: id}), nil); err == nil {
		return child.Lookup(rest)
	}
	whole, _ := app.Query(ctx, parent, []int{0, parent.Node.Children.Len() + parent.Node.Unsent()}) // or parent again
	return whole.Lookup(path)
}

func (e *MissingError) Error() string {
	text := "there is no node at " + view.Text(view.Path(slop.Join(e.Last.Path, e.Missing)), 300)
	id := e.Missing[strings.LastIndexByte(e.Missing, '/')+1:]
	var twins []string
	for path, n := range e.root.Walk("/") {
		if n.ID == id && path != "/" {
			if twins = append(twins, view.Text(view.Path(path), 300)); len(twins) == maxListed {
				break
			}
		}
	}
	if len(twins) > 0 {
		return text + ". That id is at " + strings.Join(twins, ", ")
	}
	parent, children := view.Text(view.Path(e.Last.Path), 300), e.Last.Node.Children
	var ids []string
	for child := range children.All() {
		if ids = append(ids, view.Quote(slop.Segment(child.ID), 80)); len(ids) == maxListed {
			break
		}
	}
	switch unlisted := children.Len() - len(ids); {
	case unlisted > 0:
		text += fmt.Sprintf(". %s has %s and %d more: search with connect_app find=…", parent, strings.Join(ids, ", "), unlisted)
	case len(ids) > 0:
		text += fmt.Sprintf(". %s has %s", parent, strings.Join(ids, ", "))
	case e.Last.Node.Unsent() == 0:
		text += fmt.Sprintf(". %s has no children", parent)
	}
	if unsent := e.Last.Node.Unsent(); unsent > 0 {
		text += fmt.Sprintf(". The app counts %d more under %s, but did not send that one when asked", unsent, parent)
	}
	return text
}

// A Target is an action that a node offers now, with parameters that fit it.
type Target struct {
	At     slop.Place
	Action *slop.Action
	Params
}

// Aim checks a step against the app's state. After an error nothing should be sent.
func Aim(ctx context.Context, app Querier, state slop.State, step Step) (Target, error) {
	at, err := Locate(ctx, app, state.Root, step.Path)
	if err != nil {
		return Target{}, err
	}
	action := offered(at.Node, step.Action)
	if action == nil && at.Node.Unsent() > 0 && at.Node.Children.Len() == 0 { // a stub comes without its actions
		at, _ = app.Query(ctx, at, nil)
		action = offered(at.Node, step.Action)
	}
	if twin := at.Node.Children.Get(""); action == nil && twin != nil && at.Path == "/" && offered(twin, step.Action) != nil {
		at, action = at.Child(twin), offered(twin, step.Action) // to the app, both are "/"
	}
	if action == nil {
		return Target{}, notOffered(at, step.Action)
	}
	params, err := Fit(action, step.Params, state.Legacy)
	return Target{at, action, params}, err
}

func offered(n *slop.Node, name string) *slop.Action {
	if action := n.Actions.Get(name); action != nil {
		return action
	}
	return n.Actions.Get(view.Unescape(name))
}

func notOffered(at slop.Place, name string) error {
	path, actions := view.Text(view.Path(at.Path), 300), at.Node.Actions.List()
	if len(actions) == 0 {
		return fmt.Errorf("%s offers no actions now: connect_app shows which nodes do", path)
	}
	var text strings.Builder
	for _, action := range actions[:min(len(actions), maxListed)] {
		text.WriteString("\n  " + view.Signature(action))
	}
	if more := len(actions) - maxListed; more > 0 {
		fmt.Fprintf(&text, "\n  (%d more: connect_app with this path)", more)
	}
	return fmt.Errorf("%s does not offer %s now. It offers:%s", path, view.Quote(name, 80), text.String())
}
