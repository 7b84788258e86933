package doctor

import (
	"maps"
	"slices"
	"strings"

	"openclaw-slop/plugin"
	"openclaw-slop/slop"
	"openclaw-slop/tools"
)

// OpenClaw is what the checks read of openclaw.json. It is for encoding/json,
// which matches these names in any letter case.
type OpenClaw struct {
	Plugins struct {
		Entries struct {
			Slop struct {
				Hooks struct{ AllowConversationAccess, AllowPromptInjection slop.Value }
			}
		}
	}
	Tools  toolSettings
	Agents struct {
		Defaults agent
		Entries  map[string]agent
	}
	Commands  struct{ OwnerAllowFrom []slop.Value } // strings or numbers
	Session   struct{ DMScope string }
	Channels  map[string]channel
	Approvals struct {
		Plugin struct {
			Enabled bool
			Mode    string
			Targets []slop.Value
		}
	}
}

// A channel is a chat service, or one account on it.
type channel struct {
	Enabled       slop.Value
	DMPolicy      string
	AllowFrom     []slop.Value
	DM            struct{ AllowFrom []slop.Value }
	ExecApprovals struct{ Approvers []slop.Value }
	Accounts      map[string]channel
}

// Check returns the findings on OpenClaw's settings.
func (o OpenClaw) Check(config plugin.Config) []Finding {
	return slices.Concat([]Finding{o.grant()}, o.visibility(), []Finding{o.Owner(), o.sharing(config), o.approvalRoute(config)})
}

// MissingGrants returns the keys of plugins.entries.slop.hooks that must be set for the prompt hook to run.
func (o OpenClaw) MissingGrants() map[string]bool {
	hooks, missing := o.Plugins.Entries.Slop.Hooks, map[string]bool{}
	if !hooks.AllowConversationAccess.Bool() {
		missing["allowConversationAccess"] = true
	}
	if hooks.AllowPromptInjection == "false" {
		missing["allowPromptInjection"] = true
	}
	return missing
}

func (o OpenClaw) grant() Finding {
	const c = check("grant")
	if len(o.MissingGrants()) > 0 {
		return c.problem("The prompt hook is not granted, so app state is not injected.", "Run `openclaw slop setup`.")
	}
	return c.ok("The prompt hook is granted.")
}

// channels returns the names of the chat services that are on.
func (o OpenClaw) channels() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Channels)), func(name string) bool {
		return name == "defaults" || name == "modelByChannel" || o.Channels[name].Enabled == "false"
	})
}

// owners returns the senders who are named as the owner. OpenClaw ignores a wildcard there.
func (o OpenClaw) owners() (owners []string) {
	for _, entry := range o.Commands.OwnerAllowFrom {
		if name := strings.TrimSpace(entry.Text()); name != "" && !strings.HasSuffix(name, "*") {
			owners = append(owners, name)
		}
	}
	return owners
}

// ownedChannels returns the channels on which the owner is known. An id with no channel counts on all.
func (o OpenClaw) ownedChannels() []string {
	return slices.DeleteFunc(o.channels(), func(name string) bool {
		return !slices.ContainsFunc(o.owners(), func(owner string) bool {
			service, _, scoped := strings.Cut(owner, ":")
			return !scoped || strings.EqualFold(service, name)
		})
	})
}

// Owner says whether OpenClaw knows the owner in chats, without which they are refused there.
func (o OpenClaw) Owner() Finding {
	const c = check("owner")
	all, owned := o.channels(), o.ownedChannels()
	unowned := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(owned, name) })
	fix := func(channel string) string {
		named := append(o.owners(), channel+":YOUR_ID")
		return "openclaw config set commands.ownerAllowFrom '" + string(slop.ValueOf(named)) + "'   (/whoami in the chat gives the id)"
	}
	switch {
	case len(all) == 0 && len(o.owners()) == 0:
		return c.note("No owner is named. The web UI, the CLI and the HTTP API need none; a chat channel will.", fix("telegram"))
	case len(unowned) == 0:
		return c.ok("The owner is " + strings.Join(o.owners(), ", ") + ".")
	case len(owned) == 0:
		return c.problem("No owner is named for "+strings.Join(unowned, ", ")+", so you are refused the tools there.", fix(unowned[0]))
	}
	return c.note("No owner is named for "+strings.Join(unowned, ", ")+", so only allowSenders may use apps there.", fix(unowned[0]))
}

// sharing finds others who write in the owner's session, whose history holds what apps have shown.
func (o OpenClaw) sharing(config plugin.Config) Finding {
	const c = check("session")
	if scope := o.Session.DMScope; scope != "" && scope != "main" {
		return c.ok("Each sender has a session of their own.")
	}
	var others []string
	paired := false
	for _, name := range o.channels() {
		senders, pairing := o.Channels[name].senders("pairing")
		paired = paired || pairing
		for _, id := range senders {
			others = append(others, name+":"+strings.TrimPrefix(id, name+":"))
		}
	}
	others = slices.DeleteFunc(append(others, config.AllowSenders...), func(sender string) bool {
		_, id, _ := strings.Cut(sender, ":")
		return slices.Contains(o.owners(), sender) || slices.Contains(o.owners(), id)
	})
	slices.Sort(others)
	others = slices.Compact(others)
	const fix = "openclaw config set session.dmScope per-channel-peer"
	switch {
	case len(others) == 1 && len(o.owners()) == 0 && !strings.HasSuffix(others[0], "*"): // the owner, not named yet
	case len(others) > 0:
		return c.problem("Direct messages from "+strings.Join(others, ", ")+" share the owner's session, and its history holds what apps have shown.", fix)
	case paired:
		return c.note("Anyone whom you pair shares the owner's session, and its history holds what apps have shown.", fix)
	}
	return c.ok("No other sender shares the owner's session.")
}

// senders returns who may send direct messages, with "*" for anyone, and whether pairing can add more.
func (c channel) senders(inheritedPolicy string) (ids []string, pairing bool) {
	if c.DMPolicy == "" {
		c.DMPolicy = inheritedPolicy
	}
	if c.DMPolicy != "disabled" {
		for _, id := range slices.Concat(c.AllowFrom, c.DM.AllowFrom) {
			ids = append(ids, id.Text())
		}
	}
	pairing = c.DMPolicy == "pairing"
	for _, account := range c.Accounts {
		if account.Enabled != "false" {
			more, pairs := account.senders(c.DMPolicy)
			ids, pairing = append(ids, more...), pairing || pairs
		}
	}
	return ids, pairing
}

func (o OpenClaw) approvalRoute(config plugin.Config) Finding {
	const c = check("approvals")
	asks := config.Approvals == tools.Ask
	for _, app := range config.Apps {
		asks = asks || app.Approvals == tools.Ask
	}
	routes := slices.DeleteFunc(o.channels(), func(name string) bool {
		return !slices.Contains(o.ownedChannels(), name) && len(o.Channels[name].ExecApprovals.Approvers) == 0
	})
	switch forward := o.Approvals.Plugin; {
	case !asks && config.Approvals == tools.Allow:
		return c.note("Dangerous actions run without a question.", "To be asked: openclaw config set plugins.entries.slop.config.approvals ask")
	case !asks:
		return c.ok("Dangerous actions are refused, so no route is needed.")
	case forward.Enabled && forward.Mode == "targets" && len(forward.Targets) == 0:
		return c.problem("approvals.plugin forwards to its targets, and has none.", `Add one to approvals.plugin.targets, as {"channel": "telegram", "to": "YOUR_ID"}.`)
	case forward.Enabled && len(forward.Targets) > 0:
		return c.ok("Questions are forwarded to approvals.plugin.targets.")
	case len(routes) > 0:
		return c.ok("A turn from " + strings.Join(routes, ", ") + " is asked about there.")
	case len(o.channels()) > 0:
		return c.problem("Nobody can approve a dangerous action in a chat.", "Name the owner, as above.")
	}
	return c.note("A dangerous action can be approved only while OpenClaw's web or terminal UI is open, and is refused otherwise.",
		"To be asked in a chat, add a channel and name the owner.")
}
