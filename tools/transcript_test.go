package tools_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/apps/demo"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

var randomID = regexp.MustCompile(`\bt-[a-z0-9]{10}\b`)

// TestTranscripts plays each file in testdata against the demo board. A line
// that starts with "#" is a remark, and one with "$" is a step: a tool and its
// arguments, "prompt", or "wait" and a duration. The rest is what the step gave.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var got string
			inVirtualTime(t, func(_ *testing.T, w *world) { got = w.play(string(want)) })
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("the transcript differs (-want +got); -update rewrites it:\n%s", diff)
			}
		})
	}
}

func (w *world) play(script string) string {
	w.add("board", apptest.New(w.t, demo.New, apps.Options{ID: "board"}))
	w.start()
	var out strings.Builder
	for line := range strings.Lines(script) {
		step, isStep := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if isStep {
			out.WriteString(line + w.perform(step) + "\n\n")
		} else if strings.HasPrefix(line, "# ") {
			out.WriteString(line)
		}
	}
	return randomID.ReplaceAllString(strings.TrimSuffix(out.String(), "\n"), "t-1")
}

func (w *world) perform(step string) (text string) {
	switch name, rest, _ := strings.Cut(step, " "); name {
	case "prompt":
		return "(system)\n" + w.Overview(owner) + "\n(before the user's message)\n" + w.prompt(owner)
	case "wait":
		duration, _ := time.ParseDuration(rest)
		w.pass(duration)
		w.host.with(func() {
			for _, wake := range w.host.wakes {
				text += "(wake)\n" + wake.Message
			}
			w.host.wakes = nil
		})
		return text
	case "/apps":
		return w.Command(w.t.Context(), owner, rest)
	default:
		w.asked = nil
		result := w.call(owner, name, rest)
		for _, q := range w.asked {
			text += "(the owner is asked)\n" + q.Title + "\n" + q.Description + "\n(and allows it)\n"
		}
		if !result.OK {
			text += "(not ok)\n"
		}
		return text + result.Text
	}
}
