package statefile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhatIsSavedIsPrivateAndComesBack(t *testing.T) {
	f := File[[]string]{Path: filepath.Join(t.TempDir(), "new", "state.json"), Version: 1}
	if state, err := f.Load(); state != nil || err != nil {
		t.Fatalf("a missing file gave %v, %v", state, err)
	}
	for _, want := range [][]string{{"a", "b"}, {"c"}} {
		if err := f.Save(want); err != nil {
			t.Fatal(err)
		}
		if got, err := f.Load(); !slices.Equal(got, want) || err != nil {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	}
	for path, want := range map[string]os.FileMode{f.Path: 0o600, filepath.Dir(f.Path): 0o700} {
		if info, _ := os.Stat(path); info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(f.Path)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestAnUnreadableFileIsSetAside(t *testing.T) {
	for text, want := range map[string]string{
		``:                              "damaged",
		`{"version":1,"state":["a"`:     "damaged",
		`{"version":1,"state":["a",2]}`: "damaged",
		`{"version":2,"state":["a"]}`:   "version 2",
	} {
		f := File[[]string]{Path: filepath.Join(t.TempDir(), "state.json"), Version: 1}
		if err := os.WriteFile(f.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		state, err := f.Load()
		aside, _ := filepath.Glob(f.Path + ".*")
		if state != nil || err == nil || len(aside) != 1 || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), filepath.Base(aside[0])) {
			t.Fatalf("%s gave %v, %v, and the files %v", text, state, err, aside)
		}
		if err := f.Save([]string{"new"}); err != nil {
			t.Fatal(err)
		}
		if kept, _ := os.ReadFile(aside[0]); string(kept) != text {
			t.Errorf("kept %s of %s", kept, text)
		}
	}
}

func TestAFileThatCannotBeSetAsideIsNeverOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("x", 240)) // no room for a suffix
	if err := os.WriteFile(path, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := File[int]{Path: path, Version: 1}
	if _, err := f.Load(); err == nil || !strings.Contains(err.Error(), "nothing will be saved") {
		t.Fatal(err)
	}
	err := f.Save(1)
	if kept, _ := os.ReadFile(path); err != nil || string(kept) != "junk" {
		t.Fatalf("the file holds %s after %v", kept, err)
	}
}
