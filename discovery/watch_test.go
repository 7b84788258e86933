package discovery

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// watched runs changes to a folder, each of which must be noticed through an event.
func watched(t *testing.T, changes func(r *Registry, folder string)) {
	if runtime.GOOS == "linux" { // elsewhere only the poll finds a new parent
		defer func(usual time.Duration) { pollInterval = usual }(pollInterval)
		pollInterval = time.Hour
	}
	folder := newFolder(t)
	sibling := filepath.Join(folder, "..", "..", "other", "providers")
	must(t, os.MkdirAll(sibling, 0o755))
	r := start(t, folder, sibling)
	defer r.Close()
	changes(r, folder)
}

func TestFoldersMayComeAndGo(t *testing.T) {
	for name, remove := range map[string]func(folder string) error{
		"deleted":        os.RemoveAll,
		"parent deleted": func(folder string) error { return os.RemoveAll(filepath.Dir(folder)) },
		"renamed":        func(folder string) error { return os.Rename(folder, folder+time.Now().String()) },
		"parent renamed": func(folder string) error {
			return os.Rename(filepath.Dir(folder), filepath.Dir(folder)+time.Now().String())
		},
	} {
		t.Run(name, func(t *testing.T) {
			watched(t, func(r *Registry, folder string) {
				for _, id := range []string{"a", "b", "c"} {
					write(t, folder, id+".json", descriptorOf(folder, id, ""))
					lists(t, r, id)
					write(t, folder, "notes.json", clean)
					lists(t, r, id+" notes")
					must(t, remove(folder))
					if id != "a" { // otherwise the folder is back before its loss is seen
						lists(t, r, "")
					}
				}
			})
		})
	}
}

func TestAFileWhereAFolderShouldBe(t *testing.T) {
	for _, part := range []string{".", ".."} {
		watched(t, func(r *Registry, folder string) {
			file := filepath.Join(folder, part)
			write(t, filepath.Dir(file), filepath.Base(file), "")
			lists(t, r, "!providers")
			holds(t, r.Catalog().Rejects, file+" is a file")
			must(t, os.Remove(file))
			lists(t, r, "")
			write(t, folder, "notes.json", clean)
			lists(t, r, "notes")
		})
	}
}

func TestADescriptorWrittenInTwoHalves(t *testing.T) {
	watched(t, func(r *Registry, folder string) {
		file, err := os.OpenFile(write(t, folder, "notes.json", clean[:20]), os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		defer file.Close()
		lists(t, r, "!notes.json")
		_, err = file.WriteString(clean[20:])
		must(t, err)
		lists(t, r, "notes")
	})
}

func TestABrokenDescriptorIsLoggedOnce(t *testing.T) {
	folder := newFolder(t)
	r, log := startLogged(t, Config{Folders: []string{folder}})
	for _, name := range []string{"first.json", "second.json", "third.json"} {
		write(t, folder, name, "[]")
		eventually(t, "a complaint", func() bool { return log.count(name) > 0 })
		r.Rescan()
	}
	equal(t, log.count("app not offered"), 3)
}

func BenchmarkDescriptorWrittenToListed(b *testing.B) {
	folder := newFolder(b)
	r := start(b, folder)
	for b.Loop() {
		write(b, folder, "notes.json", clean)
		lists(b, r, "notes")
		b.StopTimer()
		must(b, os.RemoveAll(filepath.Dir(folder)))
		lists(b, r, "")
		b.StartTimer()
	}
}
