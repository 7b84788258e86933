package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools/view"
)

const (
	// maxListed is how many siblings, twins or signatures a refusal names.
	maxListed = 20
	// maxElsewhere is how many other nodes with the action it names.
	maxElsewhere = 3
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
	text := "there is no node at " + view.BriefPath(slop.Join(e.Last.Path, e.Missing))
	id := e.Missing[strings.LastIndexByte(e.Missing, '/')+1:]
	if twins := pathsWhere(e.root, maxListed, func(n *slop.Node) bool { return n.ID == id && n != e.root }); len(twins) > 0 {
		return text + ". That id is at " + strings.Join(twins, ", ")
	}
	parent, children := view.BriefPath(e.Last.Path), e.Last.Node.Children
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
		return Target{}, notOfferedError{state.Root, at, step.Action}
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

// ErrAbsent marks a refusal for a node or an action that is not there, which a patch on its way could mend.
var ErrAbsent = errors.New("absent")

// Is makes the error an ErrAbsent.
func (*MissingError) Is(target error) bool { return target == ErrAbsent }

type notOfferedError struct {
	root *slop.Node
	at   slop.Place
	name string
}

func (notOfferedError) Is(target error) bool { return target == ErrAbsent }

func (e notOfferedError) Error() string {
	name, actions := view.Quote(e.name, 80), e.at.Node.Actions.List()
	text := fmt.Sprintf("%s does not offer %s now", view.BriefPath(e.at.Path), name)
	if elsewhere := pathsWhere(e.root, maxElsewhere+1, func(n *slop.Node) bool { return n.Actions.Get(e.name) != nil }); len(elsewhere) > maxElsewhere {
		text += fmt.Sprintf(". %s is offered at %s and elsewhere", name, strings.Join(elsewhere[:maxElsewhere], ", "))
	} else if len(elsewhere) > 0 {
		text += fmt.Sprintf(". %s is offered at %s", name, strings.Join(elsewhere, ", "))
	}
	if len(actions) == 0 {
		return text + ". This node has no actions"
	}
	signatures := []string{text + ". This node offers:"}
	for _, action := range actions[:min(len(actions), maxListed)] {
		signatures = append(signatures, view.Signature(action))
	}
	if more := len(actions) - maxListed; more > 0 {
		signatures = append(signatures, fmt.Sprintf("(%d more: connect_app with this path)", more))
	}
	return strings.Join(signatures, "\n  ")
}

func pathsWhere(root *slop.Node, limit int, match func(*slop.Node) bool) (paths []string) {
	for path, n := range root.Walk("/") {
		if match(n) {
			if paths = append(paths, view.BriefPath(path)); len(paths) == limit {
				break
			}
		}
	}
	return paths
}
