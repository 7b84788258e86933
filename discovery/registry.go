// Package discovery knows which apps exist, and keeps one supervised
// connection to each that somebody wants.
//
// Apps come from the configuration, from descriptor files and from the browser
// bridge, and an id goes to the first of these that claims it. Nothing is
// dialled until a Link is opened: a careless probe kills some providers.
package discovery

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop"
)

// An App is one app that can be connected. Its texts are the app's own, and untrusted.
type App struct {
	ID          string
	Name        string
	Description string
	Transport   string // for people, as "unix" or "ws crm.example"
	Tab         bool   // a page in the browser
	BuiltIn     bool   // opened once per chat, and told who calls
	Networked   bool   // reached by its own WebSocket, so an outage need not mean that it has stopped

	address string // changes when a live connection would reach the wrong process
	socket  string // the path, for a Unix socket
	edition int64  // changes when the app announces itself anew
	dial    func(ctx context.Context, chat string) (slop.Conn, error)
}

// A Reject is a descriptor or a configured app that is not offered.
type Reject struct {
	ID     string // empty if unknown
	Name   string
	Source string // the file, folder or setting
	Cause  string // with the fix
	Exited bool   // the app's process is gone, which is nobody's fault
}

// A Catalog is what exists at one moment. It never changes, and is replaced
// only by one that differs.
type Catalog struct {
	Apps    []*App // sorted by id
	Rejects []Reject
	// Reserved are the ids and names of the local apps seen so far, hidden or
	// gone though they may be, so that no other app or tab can pass for one.
	Reserved []string
}

// Get returns the app with this id, or nil.
func (c *Catalog) Get(id string) *App {
	if i, ok := slices.BinarySearchFunc(c.Apps, id, func(a *App, id string) int { return strings.Compare(a.ID, id) }); ok {
		return c.Apps[i]
	}
	return nil
}

// Config says where to look for apps.
type Config struct {
	Folders []string // of descriptors, the most trusted first
	Apps    []Configured
	Hidden  []string // ids that do not exist for anyone
	Bridge  bridge.Config
}

// FoldersVariable names the environment variable that replaces the standard
// folders with its own, listed as in PATH.
const FoldersVariable = "OPENCLAW_SLOP_PROVIDERS"

// StandardFolders returns where apps put their descriptors.
func StandardFolders() []string {
	if list := os.Getenv(FoldersVariable); list != "" {
		return filepath.SplitList(list)
	}
	folders := []string{"/tmp/slop/providers"}
	if home, err := os.UserHomeDir(); err == nil {
		folders = slices.Insert(folders, 0, filepath.Join(home, ".slop", "providers"))
	}
	return folders
}

// tidy spells each folder once, as the watcher reports it.
func tidy(folders []string) (tidied []string) {
	for _, folder := range folders {
		if path, err := filepath.Abs(folder); err == nil && folder != "" && !slices.Contains(tidied, path) {
			tidied = append(tidied, path)
		}
	}
	return tidied
}

// A Registry is the live catalog and the connections. It is safe for concurrent use.
type Registry struct {
	config     Config
	log        zerolog.Logger
	bridge     *bridge.Bridge
	configured Catalog
	catalog    atomic.Pointer[Catalog]

	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	scanning sync.Mutex // guards scanner, and orders the catalogs
	scanner  scanner

	mu    sync.Mutex
	links map[linkKey]*Link
	// failures remembers why an app that nobody holds any more could not be reached.
	failures map[string]failure // by id
}

// Start reads the folders and begins to watch them. The caller must Close the Registry.
func Start(config Config, log zerolog.Logger) *Registry {
	r := newRegistry(config, log)
	for _, c := range config.Apps {
		if c.BuiltIn != nil {
			r.workers.Go(func() { c.BuiltIn.Run(r.life) })
		}
	}
	if len(config.Folders) > 0 {
		r.workers.Go(r.watch)
	}
	r.workers.Go(func() { r.bridge.Run(r.life) })
	return r
}

func newRegistry(config Config, log zerolog.Logger) *Registry {
	config.Folders = tidy(config.Folders)
	r := &Registry{config: config, log: log, links: map[linkKey]*Link{}, failures: map[string]failure{}}
	r.life, r.stop = context.WithCancel(context.Background())
	r.bridge = bridge.New(config.Bridge, log, func() { r.publish(false) })
	for _, c := range config.Apps {
		if app, err := c.app(); err != nil {
			r.configured.Rejects = append(r.configured.Rejects, Reject{ID: c.ID, Source: "apps." + c.ID, Cause: err.Error()})
		} else {
			r.configured.Apps = append(r.configured.Apps, app)
		}
	}
	r.catalog.Store(&Catalog{})
	r.Rescan()
	return r
}

// Close ends every connection gently, and waits until all work has stopped.
func (r *Registry) Close() {
	r.mu.Lock() // so that no link starts after the wait has
	r.stop()
	r.mu.Unlock()
	r.workers.Wait()
}

// Bridge returns the browser bridge.
func (r *Registry) Bridge() *bridge.Bridge { return r.bridge }

// Hides reports whether an app is configured not to exist.
func (r *Registry) Hides(id string) bool { return slices.Contains(r.config.Hidden, id) }

// Catalog returns what exists, as last seen.
func (r *Registry) Catalog() *Catalog { return r.catalog.Load() }

// Rescan returns what exists now. It reads only descriptors that have changed.
func (r *Registry) Rescan() *Catalog { return r.publish(true) }

func (r *Registry) publish(rescan bool) *Catalog {
	r.scanning.Lock()
	defer r.scanning.Unlock()
	if rescan {
		r.scanner.scan(r.config.Folders)
	}
	now, old := r.assemble(), r.Catalog()
	if slices.Equal(now.Rejects, old.Rejects) && slices.Equal(now.Reserved, old.Reserved) &&
		slices.EqualFunc(now.Apps, old.Apps, (*App).same) {
		return old
	}
	r.catalog.Store(now)
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.failures, func(id string, f failure) bool { return !f.app.same(now.Get(id)) })
	for key, link := range r.links {
		if app := now.Get(key.id); app != nil && !app.same(old.Get(key.id)) {
			link.announce(app)
		}
	}
	return now
}

func (a *App) same(b *App) bool {
	return a == b || a != nil && b != nil && a.ID == b.ID && a.Name == b.Name &&
		a.Description == b.Description && a.address == b.address && a.edition == b.edition
}

func (r *Registry) assemble() *Catalog {
	c := &Catalog{Apps: slices.Clone(r.configured.Apps), Rejects: slices.Clone(r.configured.Rejects)}
	const byConfiguration = "the configuration"
	claimedBy := map[string]string{}
	for _, configured := range r.config.Apps {
		claimedBy[configured.ID] = byConfiguration
	}
	for _, f := range r.scanner.found {
		switch other, claimed := claimedBy[f.reject.ID]; {
		case other == byConfiguration: // such as a stdio descriptor whose command has been allowed
		case f.app == nil:
			c.Rejects = append(c.Rejects, f.reject)
		case !claimed:
			claimedBy[f.app.ID] = f.reject.Source
			c.Apps = append(c.Apps, f.app)
		default:
			c.Rejects = append(c.Rejects, f.reject.because("its id is already taken by "+other+": give it another, or delete one of the files"))
		}
	}
	for _, tab := range r.bridge.Tabs() {
		if _, claimed := claimedBy[tab.ID]; !claimed {
			c.Apps = append(c.Apps, r.tabApp(tab))
		}
	}
	c.Reserved = reserve(r.Catalog().Reserved, c.Apps)
	c.Apps = slices.DeleteFunc(c.Apps, func(a *App) bool { return r.Hides(a.ID) })
	c.Rejects = slices.DeleteFunc(c.Rejects, func(reject Reject) bool {
		stem := strings.TrimSuffix(filepath.Base(reject.Source), ".json")
		return r.Hides(reject.ID) || reject.ID == "" && r.Hides(stem) ||
			reject.Exited && claimedBy[reject.ID] != "" // an earlier run of an app that is running
	})
	slices.SortFunc(c.Apps, func(a, b *App) int { return strings.Compare(a.ID, b.ID) })
	return c
}

// maxReserved is twice the apps that one folder can hold, each with an id and a name.
const maxReserved = 4 * maxDescriptors

func reserve(reserved []string, apps []*App) []string {
	known := make(map[string]bool, len(reserved))
	for _, name := range reserved {
		known[name] = true
	}
	reserved = slices.Clip(reserved)
	for _, app := range apps {
		for _, name := range []string{app.ID, app.Name} {
			if !app.Tab && !known[name] {
				reserved, known[name] = append(reserved, name), true
			}
		}
	}
	return reserved[max(0, len(reserved)-maxReserved):]
}

func (r Reject) because(cause string) Reject {
	r.Cause = cause
	return r
}

func (r *Registry) tabApp(tab bridge.Tab) *App {
	return &App{
		ID: tab.ID, Name: tab.Name, Transport: strings.TrimSpace("browser tab " + tab.Host), Tab: true,
		address: tab.URL, edition: int64(tab.Arrival),
		dial: func(ctx context.Context, _ string) (slop.Conn, error) { return r.bridge.Dial(ctx, tab.ID) },
	}
}
