package plugin

import (
	"context"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"openclaw-slop/discovery"
	"openclaw-slop/slop/apps"
	"openclaw-slop/tools"
)

// Host is what the entry knows of OpenClaw.
type Host struct {
	StateDir string `json:"stateDir"` // empty to keep nothing
	Granted  bool   `json:"granted"`  // it calls the prompt hook
}

// notGranted is said once in the log, and once to the model.
const notGranted = "app state is not being injected into prompts, because the hook is not granted. The owner can run `openclaw slop setup`."

// lockPatience outlasts the exit of the sidecar that this one replaces.
const lockPatience = 5 * time.Second

// A Core is the product, put together from a configuration.
type Core struct {
	Registry *discovery.Registry
	Tools    *tools.Service
	BuiltIn  map[string]apps.App // by id

	lock *flock.Flock // of the state folder; nil if nothing is kept
}

// NewCore starts discovery and the tools. The caller must Close it.
func NewCore(config Config, host Host, kinds map[string]apps.Constructor, waker tools.Waker, log zerolog.Logger) *Core {
	c := &Core{BuiltIn: map[string]apps.App{}}
	stateFile := c.claimState(host.StateDir, log)
	sources := discovery.Config{Folders: discovery.StandardFolders(), Bridge: config.Bridge}
	for _, id := range slices.Sorted(maps.Keys(config.Apps)) {
		app := config.Apps[id]
		configured := discovery.Configured{ID: id, Command: app.Command, URL: app.URL, Token: app.Token, AllowInsecure: app.AllowInsecure}
		switch {
		case app.Hidden:
			sources.Hidden = append(sources.Hidden, id)
			continue
		case app.Kind != "":
			configured.BuiltIn, configured.Problem = kinds[app.Kind](apps.Options{
				Settings: app.Settings, ID: id, Log: log.With().Str("app", id).Logger(),
				StateFile: stateFile(app.Kind + "-" + url.PathEscape(id) + ".json"),
			})
			if configured.Problem == nil {
				c.BuiltIn[id] = configured.BuiltIn
			} else {
				configured.BuiltIn = nil
			}
		case app.URL == "" && app.Command == nil: // settings for a discovered app
			continue
		}
		sources.Apps = append(sources.Apps, configured)
	}
	c.Registry = discovery.Start(sources, log)

	settings := config.forTools()
	settings.StateFile = stateFile("state.json")
	if !host.Granted {
		settings.Uninjected = notGranted
		log.Warn().Msg(notGranted)
	}
	c.Tools = tools.Start(settings, c.Registry, waker, log)
	return c
}

// claimState returns where a file of state goes. Only one process may keep
// state in a folder: a second would corrupt it, and wake chats twice.
func (c *Core) claimState(hostDir string, log zerolog.Logger) func(name string) string {
	nowhere := func(string) string { return "" }
	if hostDir == "" {
		return nowhere
	}
	dir := filepath.Join(hostDir, "slop")
	lock := flock.New(filepath.Join(dir, "lock"))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
		defer cancel()
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		log.Warn().Str("folder", dir).Err(err).Msg("the state folder is in use by another process, or not writable: this one keeps its chats and tasks in memory only")
		return nowhere
	}
	c.lock = lock
	return func(name string) string { return filepath.Join(dir, name) }
}

// Close saves the state, and ends every connection gently.
func (c *Core) Close() {
	c.Tools.Close()
	c.Registry.Close()
	if c.lock != nil {
		c.lock.Close()
	}
}
