package view

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"openclaw-slop/slop"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// TestGolden runs the files in testdata. A section named "tree" sets the app's
// state, and "events" its events. Any other is named for a call, and holds its result:
//
//	prompt BUDGET
//	changes BUDGET                     from the tree before the last
//	connect BUDGET PATH OFFSET [FIND]
func TestGolden(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			play(t, archive)
			if *update {
				if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func play(t *testing.T, archive *txtar.Archive) {
	app := App{ID: "shop", Name: "Bike Shop"}
	var before *slop.Node
	for i, section := range archive.Files {
		args := append(strings.SplitN(section.Name, " ", 5), "", "", "", "")
		budget, _ := strconv.Atoi(args[1])
		offset, _ := strconv.Atoi(args[3])
		var got string
		switch args[0] {
		case "tree":
			before, app.Root = app.Root, parse(t, string(section.Data))
			continue
		case "events":
			for line := range strings.Lines(string(section.Data)) {
				name, data, _ := strings.Cut(strings.TrimSpace(line), " ")
				app.Events = append(app.Events, slop.Event{Number: len(app.Events) + 1, Name: name, Data: slop.Value(data)})
			}
			continue
		case "prompt":
			got = Prompt([]App{app}, budget)
		case "changes":
			got = Changes(app, before, budget)
		case "connect":
			got = answer(t, app, call{args[2], args[4], offset}, budget)
		default:
			t.Fatalf("unknown section %q", section.Name)
		}
		if diff := cmp.Diff(string(section.Data), got+"\n"); diff != "" && !*update {
			t.Errorf("%s (-want +got):\n%s", section.Name, diff)
		}
		archive.Files[i].Data = []byte(got + "\n")
	}
}
