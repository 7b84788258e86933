package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"openclaw-slop/discovery"
	"openclaw-slop/discovery/bridge"
	"openclaw-slop/plugin"
	"openclaw-slop/tools/view"
)

const (
	// patience bounds the check of one app. The gateway gives it about as long.
	patience = 20 * time.Second
	atOnce   = 16
	maxText  = 600
)

func inert(text string) string { return view.Text(text, maxText) }

// CheckApps returns the findings on the folders, the descriptors, the bridge
// and each app. The core's bridge has settled, and only joins; the
// configuration is the gateway's.
func CheckApps(ctx context.Context, core *plugin.Core, config plugin.Config) []Finding {
	catalog := core.Registry.Rescan()
	apps := slices.DeleteFunc(slices.Clone(catalog.Apps), func(app *discovery.App) bool { return app.Tab })
	reached := make([]Finding, len(apps))
	var probes errgroup.Group
	probes.SetLimit(atOnce)
	for i, app := range apps {
		probes.Go(func() error {
			reached[i] = reach(ctx, core, app, config.Apps[app.ID])
			return nil
		})
	}
	_ = probes.Wait() // a failure is a finding
	return slices.Concat(sources(catalog), []Finding{bridgeFinding(core.Registry.Bridge(), config.Bridge)}, reached, absent(catalog, config))
}

// sources reports each folder, and each descriptor or setting that was turned down.
func sources(catalog *discovery.Catalog) (found []Finding) {
	const folder = check("folder")
	folders := discovery.StandardFolders()
	for _, path := range folders {
		if slices.ContainsFunc(catalog.Rejects, func(r discovery.Reject) bool { return r.Source == path }) {
			continue
		}
		if _, err := os.Stat(path); err != nil {
			found = append(found, folder.ok(inert(path)+" does not exist yet. The first app makes it."))
		} else {
			found = append(found, folder.ok(inert(path)+" is private."))
		}
	}
	for _, reject := range catalog.Rejects {
		c := check("descriptor")
		if slices.Contains(folders, reject.Source) {
			c = folder
		} else if strings.HasPrefix(reject.Source, "apps.") {
			c = "app"
		}
		if reject.Exited {
			found = append(found, c.note(inert(reject.Source)+" was left by an app that has exited.", "Start the app, or delete the file."))
		} else {
			found = append(found, c.problem(inert(reject.Source)+" is not used.", inert(reject.Cause)))
		}
	}
	return found
}

// reach connects as the gateway would. A bare dial and close would kill some providers.
func reach(ctx context.Context, core *plugin.Core, app *discovery.App, settings plugin.AppConfig) Finding {
	const c = check("app")
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := inert(app.ID) + " [" + inert(app.Transport) + "]"
	if builtIn := core.BuiltIn[app.ID]; builtIn != nil {
		if err := builtIn.Check(ctx); err != nil {
			return c.problem(name+" does not work.", inert(err.Error()))
		}
		return c.ok(name + " works.")
	}
	link := core.Registry.Open(app.ID, "")
	defer link.Release()
	client, err := link.Client(ctx)
	if err != nil {
		fix := "Start the app again, or delete its descriptor."
		switch key := "plugins.entries.slop.config.apps." + inert(app.ID); {
		case settings.Command != nil: // the plugin starts it, so the owner cannot
			fix = "Install the program, or mend " + key + ".command."
		case settings.URL != "":
			fix = "Start the app, or mend " + key + "."
		}
		return c.problem(name+" cannot be reached: "+inert(err.Error())+".", fix)
	}
	return c.ok(fmt.Sprintf("%s answers. Nodes: %d.", name, client.State().Root.Size()))
}

// absent finds settings for an app that nothing announces, as a mistyped id leaves.
func absent(catalog *discovery.Catalog, config plugin.Config) (found []Finding) {
	for _, id := range slices.Sorted(maps.Keys(config.Apps)) {
		rejected := slices.ContainsFunc(catalog.Rejects, func(r discovery.Reject) bool { return r.ID == id })
		if catalog.Get(id) == nil && !rejected && !config.Apps[id].Hidden {
			found = append(found, check("app").note(inert(id)+" has settings, but no app with that id is running.", "Start it, or compare the id with the list of apps."))
		}
	}
	return found
}

func bridgeFinding(b *bridge.Bridge, config bridge.Config) Finding {
	const c = check("bridge")
	switch status := b.Status(); {
	case status.Role == bridge.RoleOff:
		return c.ok("It is off, so browser tabs are not apps.")
	case status.Role == bridge.RoleJoined:
		return c.ok(fmt.Sprintf("It runs on %s. Tabs: %d.", status.Address, len(b.Tabs())))
	case status.Vacant && config.Mode == "auto":
		return c.note("Nobody hosts it on "+status.Address+" now. The gateway does while it runs.", "To reach browser tabs, start the gateway.")
	default:
		return c.problem("Browser tabs cannot be reached.", cmp.Or(status.Problem, "The bridge hung up on us: run this again."))
	}
}
