package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools"
)

// A policy is one layer of OpenClaw's tool filter. A tool must pass every layer.
type policy struct {
	Profile                string
	Allow, AlsoAllow, Deny []string
}

type toolSettings struct {
	policy
	ByProvider map[string]policy
	Sandbox    struct{ Tools policy }
}

type agent struct {
	Tools   toolSettings
	Sandbox struct{ Mode string }
}

// unmatched returns the tools that no entry of a list names: by name, wildcard, plugin or group.
func unmatched(list []string) (names []string) {
	definitions, _ := slop.ParseValue(tools.Definitions)
	for _, definition := range definitions.Items() {
		name := definition.Fields().Get("name").Text()
		if !slices.ContainsFunc(list, func(entry string) bool {
			entry = strings.ToLower(strings.TrimSpace(entry))
			matches, _ := path.Match(entry, name) // a malformed pattern matches nothing
			return matches || entry == "slop" || entry == "group:plugins"
		}) {
			names = append(names, name)
		}
	}
	return names
}

const visibility = check("tools")

func hiding(setting string, names []string, fix string) []Finding {
	if len(names) == 0 {
		return nil
	}
	return []Finding{visibility.problem(setting+" hides "+strings.Join(names, ", ")+".", fix)}
}

// hiddenByProfile knows that the manifest puts the tools into "coding", and that "full" has all.
func (p policy) hiddenByProfile(key string) []Finding {
	if p.Profile != "minimal" && p.Profile != "messaging" {
		return nil
	}
	return hiding(fmt.Sprintf("The profile %q of %s", p.Profile, key), unmatched(p.AlsoAllow), `Add "slop" to `+key+".alsoAllow.")
}

func (p policy) hiddenByLists(key string) []Finding {
	undenied := unmatched(p.Deny)
	denied := slices.DeleteFunc(unmatched(nil), func(name string) bool { return slices.Contains(undenied, name) })
	found := hiding(key+".deny", denied, "Take the entry that matches out of "+key+".deny.")
	if len(p.Allow) > 0 {
		found = append(found, hiding(key+".allow", unmatched(slices.Concat(p.Allow, p.AlsoAllow)), `Add "slop" to `+key+".allow.")...)
	}
	return found
}

func (t toolSettings) hiddenFromProviders(key string) (found []Finding) {
	for _, provider := range slices.Sorted(maps.Keys(t.ByProvider)) {
		p, key := t.ByProvider[provider], key+".byProvider."+provider
		found = slices.Concat(found, p.hiddenByProfile(key), p.hiddenByLists(key))
	}
	return asNotes(found)
}

// under returns an agent's policy over the general one, and the key of the
// settings to mend. OpenClaw takes each list from the agent, if it has that list.
func (p policy) under(own policy, key, ownKey string) (policy, string) {
	if own.Profile != "" || own.Allow != nil || own.AlsoAllow != nil || own.Deny != nil {
		key = ownKey
	}
	either := func(own, general []string) []string {
		if own != nil {
			return own
		}
		return general
	}
	return policy{cmp.Or(own.Profile, p.Profile), either(own.Allow, p.Allow), either(own.AlsoAllow, p.AlsoAllow), either(own.Deny, p.Deny)}, key
}

// hiddenFrom applies the layers of one agent, whose own settings are under key.
func (o OpenClaw) hiddenFrom(a agent, key string) []Finding {
	profile, profileKey := o.Tools.under(policy{Profile: a.Tools.Profile, AlsoAllow: a.Tools.AlsoAllow}, "tools", key)
	return slices.Concat(
		profile.hiddenByProfile(profileKey), o.Tools.hiddenByLists("tools"), a.Tools.hiddenByLists(key),
		o.Tools.hiddenFromProviders("tools"), a.Tools.hiddenFromProviders(key), o.hiddenInSandbox(a, key),
	)
}

func (o OpenClaw) hiddenInSandbox(a agent, agentKey string) []Finding {
	mode := cmp.Or(a.Sandbox.Mode, o.Agents.Defaults.Sandbox.Mode, "off")
	if mode == "off" {
		return nil
	}
	p, key := o.Tools.Sandbox.Tools.under(a.Tools.Sandbox.Tools, "tools.sandbox.tools", agentKey+".sandbox.tools")
	found := p.hiddenByLists(key)
	if p.Allow == nil { // the default list has only OpenClaw's own tools
		found = append(found, hiding(fmt.Sprintf("The sandbox (mode %q)", mode), unmatched(p.AlsoAllow), `Add "slop" to `+key+".alsoAllow.")...)
	}
	if mode != "all" {
		return asNotes(found)
	}
	return found
}

func asNotes(found []Finding) []Finding {
	for i := range found {
		found[i].Level = Note
	}
	return found
}

// visibility finds the settings that hide the tools. While some agent has
// them all, it may be the owner's choice that another has not.
func (o OpenClaw) visibility() (all []Finding) {
	agents := o.Agents.Entries
	if len(agents) == 0 {
		agents = map[string]agent{"main": {}}
	}
	var served []string
	for _, id := range slices.Sorted(maps.Keys(agents)) {
		found := o.hiddenFrom(agents[id], "agents.entries."+id+".tools")
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Level == Problem }) {
			served = append(served, id)
		}
		for _, f := range found {
			if !slices.Contains(all, f) {
				all = append(all, f)
			}
		}
	}
	if len(served) == 0 {
		return all
	}
	return slices.Insert(asNotes(all), 0, visibility.ok("The tools are offered to the agent "+strings.Join(served, ", ")+"."))
}
