package view

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tiktoken-go/tokenizer"
)

// peerTokens is what the TypeScript plugin injects for each tree, in o200k_base tokens.
var peerTokens = []struct {
	tree   string
	tokens int
}{
	{"tsk", 1245},
	{"tsk-200-windowed", 2825},
	{"issue-tracker-small", 2421},
	{"issue-tracker-large", 17719},
	{"issue-tracker-small-optimized", 1827},
	{"issue-tracker-large-optimized", 11656},
	{"pomodoro", 505},
	{"kanban", 2013},
}

func tokens(t *testing.T, text string) int {
	t.Helper()
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		t.Fatal(err)
	}
	n, err := codec.Count(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestTokensOfRealTrees(t *testing.T) {
	corpus := os.Getenv("SLOP_CORPUS")
	if corpus == "" {
		t.Skip("SLOP_CORPUS does not name a folder of recorded trees")
	}
	ours, theirs := 0, 0
	for _, peer := range peerTokens {
		raw, err := os.ReadFile(filepath.Join(corpus, "trees", peer.tree+".json"))
		if err != nil {
			t.Fatal(err)
		}
		root := parse(t, string(raw))
		view := Prompt([]App{{ID: root.ID, Name: root.Props.Get("label").Text(), Root: root}}, 1<<20)
		if got, want := read(t, view).paths, pathsOf(root); !slices.Equal(got, want) {
			t.Errorf("%s shows %q, want %q", peer.tree, got, want)
		}
		n := tokens(t, view)
		t.Logf("%s: %d of %d", peer.tree, n, peer.tokens)
		ours, theirs = ours+n, theirs+peer.tokens
	}
	t.Logf("total: %d of %d, %.3f", ours, theirs, float64(ours)/float64(theirs))
	if 100*ours > 60*theirs {
		t.Error("that is over 0.60")
	}
}

func TestTokensOfTenThousandItems(t *testing.T) {
	note := tokens(t, Note)
	for _, width := range []int{100, 10_000} {
		view := Prompt([]App{{ID: "bench", Name: "bench", Root: lists(10_000, width, item)}}, 40_000)
		n := tokens(t, view)
		t.Logf("lists of %d: %d nodes, %d bytes, %d tokens, and %d for the note", width, len(read(t, view).paths), len(view), n, note)
		if n+note > 13_000 {
			t.Error("that is over 13,000")
		}
	}
}
