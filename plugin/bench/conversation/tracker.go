package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

const (
	appID      = "tracker"
	appName    = "Issue Tracker"
	issueCount = 100
)

var (
	projects   = []string{"web", "api", "mobile", "infra"}
	priorities = []string{"low", "medium", "high"}
	people     = []string{"design", "frontend", "backend", "support", "oncall"}
	labels     = []string{"bug", "feature", "chore", "performance", "security", "docs"}
	subjects   = []string{
		"Login form", "Invoice export", "Search index", "Password reset email", "Dashboard chart",
		"File upload", "Webhook delivery", "Billing page", "Session refresh", "Audit log",
	}
	troubles = []string{
		"times out on slow connections", "shows stale data after a deploy", "fails for accounts without a team",
		"ignores the user's time zone", "needs a clearer error message", "retries without a limit",
		"is missing from the changelog", "breaks on names with accents", "uses too much memory", "has no test for empty input",
	}

	priority       = `{"type":"string","enum":["low","medium","high"]}`
	projectActions = slop.NewActions(slop.Action{
		Name: "create", Description: "File an issue", Params: provider.Params("title", "string", "priority?", priority),
	})
	issueActions = slop.NewActions(
		slop.Action{Name: "assign", Description: "Assign the issue", Params: provider.Params("assignee", "string")},
		slop.Action{Name: "edit", Description: "Change the issue", Params: provider.Params("title?", "string", "priority?", priority)},
		slop.Action{Name: "set_status", Params: provider.Params("status", `{"type":"string","enum":["open","started","closed"]}`)},
		slop.Action{Name: "delete", Description: "Delete the issue", Dangerous: true},
	)
)

type issue struct {
	id    string
	props slop.Fields
}

// A tracker is the app of the conversation. Each action stamps its issue with a
// time of its own, by which the actor knows the effect in any plugin's format.
type tracker struct {
	*provider.Provider

	mu     sync.Mutex // guards the rest
	issues []issue
	clock  time.Time
	stamps []string
}

func newTracker() *tracker {
	t := &tracker{clock: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
	for i := range issueCount {
		t.file(provider.Props("title", subjects[i%10]+" "+troubles[(i+i/10)%10], "status", []string{"open", "open", "started"}[i%3],
			"priority", priorities[i/2%3], "assignee", people[i%5], "labels", []string{labels[i%6]}, "updated", t.tick()))
	}
	t.Provider = provider.New(provider.Config{ID: appID, Name: appName, Build: t.tree, Handle: t.handle})
	return t
}

func (t *tracker) tick() string {
	t.clock = t.clock.Add(4271 * time.Second)
	return t.clock.Format(time.RFC3339)
}

// file adds an issue. Issues go to the projects in turn.
func (t *tracker) file(props slop.Fields) *issue {
	t.issues = append(t.issues, issue{fmt.Sprint("issue-", len(t.issues)+1), props})
	return &t.issues[len(t.issues)-1]
}

func (t *tracker) tree() *slop.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lists []*slop.Node
	for p, project := range projects {
		var issues []*slop.Node
		for i := p; i < len(t.issues); i += len(projects) {
			issues = append(issues, &slop.Node{ID: t.issues[i].id, Type: "item", Props: t.issues[i].props, Actions: issueActions})
		}
		lists = append(lists, &slop.Node{
			ID: project, Type: "collection", Props: provider.Props("count", len(issues)),
			Actions: projectActions, Children: slop.NewChildren(issues...),
		})
	}
	return provider.Root(appID, appName, lists...)
}

// handle copies the params into the issue, which is what each scripted action does.
func (t *tracker) handle(_ context.Context, call provider.Call) (reply provider.Reply, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var target *issue
	if call.Action == "create" {
		target = t.file(provider.Props("status", "open"))
		reply.Data = provider.Props("id", target.id)
	} else {
		target = &t.issues[slices.IndexFunc(t.issues, func(i issue) bool { return i.id == call.Node.ID })]
	}
	stamp := t.tick()
	for _, field := range call.Params.With("updated", slop.ValueOf(stamp)) {
		target.props = target.props.With(field.Key, field.Value)
	}
	t.stamps = append(t.stamps, stamp)
	return reply, nil
}

// recent returns the stamps of the actions since forget.
func (t *tracker) recent() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.stamps)
}

func (t *tracker) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stamps = nil
}
