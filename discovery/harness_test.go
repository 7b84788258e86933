package discovery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"openclaw-slop/discovery/bridge"
)

// patience is the deadline of what should take milliseconds.
const patience = 30 * time.Second

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t testing.TB, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Fatalf("got %v, want something with %q", got, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for " + what)
		}
	}
}

// newFolder names a folder of descriptors that does not exist yet, nor does its parent.
func newFolder(t testing.TB) string {
	home, err := os.MkdirTemp("", "slop") // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	return filepath.Join(home, ".slop", "providers")
}

func write(t testing.TB, folder, name, text string) string {
	t.Helper()
	must(t, os.MkdirAll(folder, 0o755))
	must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
	return filepath.Join(folder, name)
}

// descriptorOf describes an app at a socket beside the folder's parent.
func descriptorOf(folder, id, more string) string {
	return fmt.Sprintf(`{"id":%q,"transport":{"type":"unix","path":%q}%s}`, id, filepath.Join(folder, "..", "..", id+".sock"), more)
}

// A journal is a log that a test can read.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) count(text string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(j.text.String(), text)
}

func startLogged(t testing.TB, config Config) (*Registry, *journal) {
	config.Bridge = bridge.Config{Mode: "off"}
	log := new(journal)
	r := Start(config, zerolog.New(log))
	t.Cleanup(r.Close)
	return r, log
}

func start(t testing.TB, folders ...string) *Registry {
	r, _ := startLogged(t, Config{Folders: folders})
	return r
}

// listing spells a catalog as its ids, then its rejects' sources with a "!".
func listing(c *Catalog) string {
	var words []string
	for _, app := range c.Apps {
		words = append(words, app.ID)
	}
	for _, reject := range c.Rejects {
		words = append(words, "!"+filepath.Base(reject.Source))
	}
	return strings.Join(words, " ")
}

func lists(t testing.TB, r *Registry, want string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the listing %q", want), func() bool { return listing(r.Catalog()) == want })
}
