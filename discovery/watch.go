package discovery

import (
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollInterval catches what no event tells: a process that died, a watch that
// failed. Only tests change it.
var pollInterval = 5 * time.Second

const (
	// burstDelay folds the events of one write, or of many, into one scan.
	burstDelay = 5 * time.Millisecond
	// complaintDelay lets a descriptor be written to its end before it is called broken.
	complaintDelay = 250 * time.Millisecond
)

// watch rescans whenever something may have changed. Events are only hints.
func (r *Registry) watch() {
	var (
		events <-chan fsnotify.Event
		errs   <-chan error
		logged []Reject
	)
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		r.log.Warn().Err(err).Msgf("cannot watch for new apps: looking every %v instead", pollInterval)
	} else {
		defer watcher.Close()
		events, errs = watcher.Events, watcher.Errors
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	scanDue, complaintDue := time.After(0), (<-chan time.Time)(nil)
	for {
		select {
		case <-r.life.Done():
			return
		case event := <-events:
			if scanDue == nil && r.concerns(event.Name) {
				scanDue = time.After(burstDelay)
			}
		case err := <-errs:
			r.log.Debug().Err(err).Msg("file events were lost")
			scanDue = time.After(burstDelay)
		case <-poll.C:
			scanDue = time.After(0)
		case <-scanDue:
			scanDue = nil
			if watcher != nil {
				r.renewWatches(watcher)
			}
			if rejects := r.Rescan().Rejects; complaintDue == nil && !slices.Equal(rejects, logged) {
				complaintDue = time.After(complaintDelay)
			}
		case <-complaintDue:
			complaintDue, logged = nil, r.complain(logged)
		}
	}
}

func (r *Registry) concerns(path string) bool {
	return slices.ContainsFunc(r.config.Folders, func(folder string) bool {
		return path == folder || path == filepath.Dir(folder) || filepath.Dir(path) == folder
	})
}

// renewWatches watches each folder and its parent, from the top down so that
// nothing slips in between. A folder that was deleted has lost its watch.
func (r *Registry) renewWatches(watcher *fsnotify.Watcher) {
	var needed []string
	watch := func(folder string) bool {
		needed = append(needed, folder)
		return watcher.Add(folder) == nil // the poll stands in for any watch that fails
	}
	for _, providers := range r.config.Folders {
		parent := filepath.Dir(providers)
		// Above is the home folder or /tmp, too busy to watch longer than needed.
		// kqueue would open every file in it, so there the poll finds a new parent.
		if !watch(parent) && runtime.GOOS == "linux" {
			watch(filepath.Dir(parent))
			watch(parent)
		}
		watch(providers)
	}
	for _, folder := range watcher.WatchList() {
		if !slices.Contains(needed, folder) {
			_ = watcher.Remove(folder) // it may be gone already
		}
	}
}

// complain logs the rejects that are new, and returns all of them.
func (r *Registry) complain(logged []Reject) []Reject {
	rejects := r.Catalog().Rejects
	for _, reject := range rejects {
		if !reject.Exited && !slices.Contains(logged, reject) {
			r.log.Warn().Str("source", reject.Source).Str("cause", reject.Cause).Msg("app not offered")
		}
	}
	return rejects
}
