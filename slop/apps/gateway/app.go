// Package gateway is the built-in app that asks an agent on another OpenClaw.
//
// Each question is a task, and one streaming request. The other gateway ends a
// run when its stream closes and cannot replay it. So cancelling is hanging up,
// a stream that is lost fails its task, and no question is sent twice.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/remote"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	name = "OpenClaw"

	// While a chat is connected the gateway is checked this often. A refusal is
	// not retried sooner, because a gateway locks out whoever keeps failing to sign in.
	checkInterval = time.Minute
	retryInterval = 5 * time.Second

	enableResponses = "set gateway.http.endpoints.responses.enabled to true on that gateway"
)

// agentID is what OpenClaw takes for one.
var agentID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

type (
	task  = tasks.Task[exchange]
	state = tasks.State[exchange]
)

type app struct {
	*tasks.Hub[exchange]
	id            string
	agent         string
	client        *remote.Client
	conversations *conversations
	refusalWait   time.Duration
}

// New is the app's apps.Constructor.
func New(options apps.Options) (apps.App, error) {
	options.URL = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(options.URL), "/"), "/v1")
	client, err := remote.New(name, options.Settings, "Authorization", "Bearer "+options.Token)
	if err != nil {
		return nil, err
	}
	a := &app{
		id: options.ID, agent: strings.ToLower(cmp.Or(options.Agent, "default")),
		client: client, conversations: newConversations(options.StateFile), refusalWait: refusalWait,
	}
	if !agentID.MatchString(a.agent) {
		return nil, errors.New(`the agent must be an agent's id, such as "main": at most 64 letters, digits, "-" and "_"`)
	}
	a.Hub = tasks.NewHub(options, tasks.Config[exchange]{
		Name: name, Version: 1, Handle: a.ask, Work: a.work, Poll: a.checkHealth, Stopped: client.Close,
	})
	a.show("connecting", "")
	return a, nil
}

func (a *app) Description() string { return "Asks an agent on another OpenClaw" }

// Check lists the gateway's agents, which takes the token and runs nothing.
func (a *app) Check(ctx context.Context) error {
	defer a.client.Close()
	var models struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	if err := a.client.Get(ctx, "/v1/models", &models); err != nil {
		// With both endpoints off, the path is unknown or belongs to the web UI.
		if remote.Gone(err) || errors.Is(err, remote.ErrUnexpected) {
			return fmt.Errorf("%w, and %s", err, enableResponses)
		}
		return err
	}
	var agents []string
	for _, model := range models.Data {
		if agent, ok := strings.CutPrefix(model.ID, "openclaw/"); ok {
			agents = append(agents, agent)
		}
	}
	switch {
	case len(agents) == 0:
		return errors.New(`the server lists no OpenClaw agent: check the app's "url"`)
	case !slices.Contains(agents, a.agent):
		return fmt.Errorf(`the gateway has no agent %q: set the app's "agent" to one of %.500s`, a.agent, slop.ValueOf(agents))
	}
	return nil
}

func (a *app) checkHealth(ctx context.Context) time.Duration {
	err := a.Check(ctx)
	if err == nil {
		a.show("ready", "")
		return checkInterval
	}
	a.show("unavailable", err.Error())
	if remote.Status(err)/100 == 4 {
		return checkInterval
	}
	return retryInterval
}

var rootActions = slop.NewActions(slop.Action{
	Name: "ask", Description: "Send the agent a message. It remembers earlier ones, but not their files", Estimate: "async",
	Params: provider.Params(
		"message", "string",
		"files?", `{"type":"array","items":{"type":"string"},"description":"paths in your workspace: images, PDF, txt, md, html, csv, json"}`,
		"urls?", `{"type":"array","items":{"type":"string"},"description":"public images or documents to attach"}`,
		"scope?", `{"type":"string","enum":["chat","user"],"default":"chat","description":"whose conversation to continue: this chat's, or the sender's across chats"}`),
})

func (a *app) show(status, problem string) {
	root := provider.Root(a.id, name)
	root.Props = append(root.Props, provider.Props("agent", a.agent, "status", status, "error", problem)...)
	root.Actions = rootActions
	a.Publish(root)
}
