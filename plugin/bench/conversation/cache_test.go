package main

import (
	"slices"
	"strings"
	"testing"
)

// requestOf makes a block of each word. A trailing * is a mark.
func requestOf(words string) (r request) {
	for word := range strings.FieldsSeq(words) {
		text, marked := strings.CutSuffix(word, "*")
		r = append(r, block{"user", text, marked})
	}
	return r
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, now   string
		prefix, marked hit
	}{
		"a history that grows":        {"sys* hi*", "sys* hi ok more*", hit{2, 0}, hit{2, 0}},
		"injected text that is gone":  {"sys* hi ok at:state+more*", "sys* hi ok at:more ok last*", hit{3, 3}, hit{1, 0}},
		"a changed system prompt":     {"sys1* hi*", "sys2* hi*", hit{0, 3}, hit{}},
		"an entry just within a look": {"hi*", "hi" + strings.Repeat(" x", lookback-1) + "*", hit{1, 0}, hit{1, 0}},
		"an entry too far back":       {"hi*", "hi" + strings.Repeat(" x", lookback) + "*", hit{1, 0}, hit{}},
	} {
		earlier, now := []request{requestOf(c.earlier), requestOf("other*")}, requestOf(c.now)
		if got, want := []hit{longestPrefix(earlier, now), markedPrefix(earlier, now)}, []hit{c.prefix, c.marked}; !slices.Equal(got, want) {
			t.Errorf("%s: served %v, want %v", name, got, want)
		}
	}
}

func TestBillTellsNewTextFromOld(t *testing.T) {
	b, err := billOf("test", []request{requestOf("one* two three*"), requestOf("one* two four*")})
	if err != nil {
		t.Fatal(err)
	}
	if want := []tally{{newMessages: 4}, {newMessages: 4, oldMessages: 1}}; b.tokens != 6 || !slices.Equal(b.uncached, want) {
		t.Errorf("%d tokens, uncached %v; want 6, %v", b.tokens, b.uncached, want)
	}
}
