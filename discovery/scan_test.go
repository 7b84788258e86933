package discovery

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const clean = `{
  "id": "notes",
  "name": "Café",
  "transport": {"type": "ws", "url": "ws://localhost:1/slop"}
}`

func savedForms() map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	return map[string]string{
		"notes.json":         clean,
		"BOM.json":           "\uFEFF" + clean,
		"UTF-16.json":        wide,
		"My Notes (1).JSON":  strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n\r\n",
		"escapes.json":       strings.NewReplacer("é", `\u00e9`, "/", `\/`).Replace(clean),
		"nulls and new.json": strings.Replace(clean, "{", `{"pid":null,"description":null,"capabilities":7,"later":{},`, 1),
	}
}

func TestADescriptorNeedNotEndInJSON(t *testing.T) {
	folder := newFolder(t)
	for name, id := range map[string]string{"a": "a", "b.json.txt": "b", "c.json.bak": "c"} {
		write(t, folder, name, `{"id":"`+id+`","transport":{"type":"ws","url":"ws://localhost:1"}}`)
	}
	write(t, folder, "README", "Apps announce themselves here.")
	c := start(t, folder).Catalog()
	equal(t, []int{len(c.Apps), len(c.Rejects)}, []int{2, 0})
	equal(t, c.Get("c") == nil, true)
}

func TestDescriptorsAsPeopleSaveThem(t *testing.T) {
	for name, text := range savedForms() {
		folder := newFolder(t)
		write(t, folder, name, text)
		write(t, folder, name+".tmp", "half")
		c := start(t, folder).Catalog()
		equal(t, listing(c), "notes")
		equal(t, []string{c.Apps[0].Name, c.Apps[0].Description, c.Apps[0].Transport}, []string{"Café", "", "ws localhost:1"})
	}
}

var broken = map[string]string{
	``:                                       "empty or ends too soon",
	clean[:30]:                               "empty or ends too soon",
	"{\n\"id\": \"a\",\n}":                   "not JSON: mend line 3",
	`[` + clean + `]`:                        "one JSON object",
	`{"name":"A"}`:                           `no "id"`,
	`{"id":"a"}`:                             "no transport",
	`{"id":"a","transport":{"type":"pipe"}}`: `"pipe" is not supported`,
	`{"id":"a","transport":{"type":"stdio","command":["a"]}}`:       "config.apps.a.command",
	`{"id":"a","transport":{"type":"unix","path":"~/a.sock"}}`:      "absolute path",
	`{"id":"a","transport":{"type":"unix","path":"/"}}`:             "not a socket",
	`{"id":"a","transport":{"type":"ws","url":"http://localhost"}}`: "must be ws:// or wss://",
	`{"id":"` + strings.Repeat("x", maxIDBytes+1) + `"}`:            "limit of 128 bytes",
	clean + strings.Repeat(" ", maxDescriptorBytes):                 "limit of 64 KiB",
}

func TestABrokenDescriptorIsShownWithItsCause(t *testing.T) {
	folder := newFolder(t)
	write(t, folder, "a-good.json", descriptorOf(folder, "a", ""))
	r := start(t, folder)
	for text, want := range broken {
		write(t, folder, "bad.json", text)
		c := r.Rescan()
		equal(t, listing(c), "a !bad.json")
		holds(t, c.Rejects[0].Cause, want)
	}
}

func FuzzDescriptor(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	for text := range broken {
		f.Add([]byte(text[:min(len(text), 200)]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := readDescriptor(bytes.NewReader(text))
		if err != nil {
			return
		}
		app, err := d.app(0)
		if err == nil && (app.ID == "" || app.Name == "" || app.dial == nil || !utf8.ValidString(app.ID+app.Name+app.Description)) {
			t.Fatalf("offered %+v", app)
		}
	})
}

func TestWhatIsNoPlainFileHoldsNothingUp(t *testing.T) {
	folder := newFolder(t)
	must(t, os.MkdirAll(filepath.Join(folder, "folder.json"), 0o755))
	must(t, syscall.Mkfifo(filepath.Join(folder, "pipe.json"), 0o600))
	must(t, os.Symlink("gone", filepath.Join(folder, "dangling.json")))
	must(t, os.Symlink(write(t, filepath.Dir(folder), "real", clean), filepath.Join(folder, "link.json")))
	equal(t, listing(start(t, folder).Catalog()), "notes !folder.json !pipe.json")
}

func TestAnIDGoesToItsFirstClaim(t *testing.T) {
	first, second := newFolder(t), newFolder(t)
	winner := write(t, first, "z.json", clean)
	write(t, second, "copy.json", clean)
	write(t, second, "tsk.json", `{"id":"tsk","transport":{"type":"stdio"}}`)
	write(t, second, "bank.json", "{")
	write(t, second, "vault.json", descriptorOf(second, "safe", ""))
	r, _ := startLogged(t, Config{
		Folders: []string{first, "", second, first + "/"}, Hidden: []string{"bank", "safe"},
		Apps: []Configured{{ID: "tsk", Command: []string{"tsk"}}},
	})
	equal(t, listing(r.Catalog()), "notes tsk !copy.json")
	holds(t, r.Catalog().Rejects[0].Cause, "already taken by "+winner)
	equal(t, r.Catalog() == r.Rescan(), true)
}

func TestAnAppWhosePidIsDeadIsNotOffered(t *testing.T) {
	process := exec.Command("sleep", "600")
	must(t, process.Start())
	folder := newFolder(t)
	path := write(t, folder, "a-old.json", descriptorOf(folder, "a", fmt.Sprintf(`,"pid":%d`, process.Process.Pid)))
	r := start(t, folder)
	whileAlive := listing(r.Catalog())
	must(t, process.Process.Kill())
	_ = process.Wait()
	equal(t, []string{whileAlive, listing(r.Rescan())}, []string{"a", "!a-old.json"})
	equal(t, r.Catalog().Rejects[0].Exited, true)

	write(t, folder, "b-new.json", descriptorOf(folder, "a", ""))
	equal(t, listing(r.Rescan()), "a")
	_, err := os.Stat(path)
	must(t, err)
}

func TestAQuickRewriteIsSeen(t *testing.T) {
	folder := newFolder(t)
	r := start(t, folder)
	for i := range 10 {
		write(t, folder, "a.json", descriptorOf(folder, "a", fmt.Sprintf(`,"name":"%d"`, i)))
		equal(t, r.Rescan().Get("a").Name, fmt.Sprint(i))
	}
}

func TestOnlyWhatIsOursAloneIsTrusted(t *testing.T) {
	const stranger = 12345
	chmod := func(mode os.FileMode) func(string) error { return func(p string) error { return os.Chmod(p, mode) } }
	shareWith := func(group int) func(string) error {
		return func(path string) error {
			must(t, os.Chmod(path, 0o775))
			return os.Chown(path, -1, group)
		}
	}
	giveAway := func(path string) error { return os.Chown(path, stranger, -1) }
	for name, c := range map[string]struct {
		possible bool
		change   func(string) error
		cause    string
	}{
		"private":        {true, chmod(0o700), ""},
		"readable":       {true, chmod(0o755), ""},
		"private group":  {privateGroup() >= 0, shareWith(privateGroup()), ""},
		"world-writable": {true, chmod(0o757), "run chmod go-w"},
		"shared group":   {os.Getuid() == 0, shareWith(stranger), "run chmod go-w"},
		"another user's": {os.Getuid() == 0, giveAway, "belongs to another user"},
	} {
		for _, part := range []string{"a.json", ".", ".."} {
			t.Run(name+" "+part, func(t *testing.T) {
				if !c.possible {
					t.Skip("this user cannot set it up")
				}
				folder := newFolder(t)
				write(t, folder, "a.json", clean)
				r, path := start(t, folder), filepath.Join(folder, part)
				must(t, c.change(path))
				catalog := r.Rescan()
				equal(t, len(catalog.Apps) == 1, c.cause == "")
				if c.cause != "" {
					holds(t, catalog.Rejects, c.cause)
					holds(t, catalog.Rejects[0].Cause, path)
				}
			})
		}
	}
}

func TestAnotherUsersSocketIsNotDialled(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	folder := newFolder(t)
	app := listen(t, folder, "a")
	r := start(t, folder)
	known := r.Catalog().Get("a")
	must(t, os.Chown(app.Socket, 12345, -1))
	_, err := known.dial(t.Context(), "")
	holds(t, err, "belongs to another user")
	equal(t, listing(r.Rescan()), "!a.json")
}

func TestTheVariableReplacesTheStandardFolders(t *testing.T) {
	t.Setenv("HOME", "/home/mia")
	t.Setenv(FoldersVariable, "")
	equal(t, StandardFolders(), []string{"/home/mia/.slop/providers", "/tmp/slop/providers"})
	t.Setenv(FoldersVariable, "/a/b:/c/d")
	equal(t, StandardFolders(), []string{"/a/b", "/c/d"})
}
