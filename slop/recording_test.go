package slop

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
)

// TestRecordings replays what real providers sent, through a Client. Each
// recording subscribes as "sub", and ends with a query, "final", for the truth.
func TestRecordings(t *testing.T) {
	patterns := []string{"testdata/*.ndjson"}
	for variable, pattern := range map[string]string{"SLOP_RECORDINGS": "*.ndjson", "SLOP_CORPUS": "wire/*-tsk.ndjson"} {
		if folder := os.Getenv(variable); folder != "" {
			patterns = append(patterns, filepath.Join(folder, pattern))
		}
	}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { replay(t, file) })
			})
		}
	}
}

func replay(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	equal(t, err, nil)
	a, wait := dial(t, t.Context())
	var final Fields
	for line := range bytes.Lines(text) {
		entry := Value(line).Fields()
		m := entry.Get("msg").Fields()
		if entry.Get("dir") != `"in"` {
			continue
		}
		if m.Get("id") == `"final"` {
			final = m
		}
		for _, key := range []string{"id", "subscription"} {
			if m.Get(key) == `"sub"` {
				m = m.With(key, ValueOf(a.sub))
			}
		}
		if a.say(string(m.Value())); a.sub == "" && m.Get("type") == `"hello"` {
			a.sub = a.expect("subscribe").ID
		}
	}
	equal(t, wait(), nil)
	truth := mustNode(t, string(final.Get("tree")))
	equal(t, a.client.State().Behind, false)
	equal(t, differences(a.client.State().Root, truth), untold(filepath.Base(file)))

	time.Sleep(time.Second)
	wait = start(func() error { return a.client.Refresh(t.Context(), time.Now()) })
	a.say(string(final.With("id", ValueOf(a.expect("query").ID)).Value()))
	for len(a.requests) > 0 {
		a.say(string(final.With("id", ValueOf(a.expect("query").ID)).Value()))
	}
	equal(t, wait(), nil)
	equal(t, differences(a.client.State().Root, truth), nil)
}

// untold lists what a provider's patches leave out.
func untold(name string) (facts []string) {
	is := func(part string) bool { return strings.Contains(name, part) }
	add := func(when bool, more ...string) {
		if when {
			facts = append(facts, more...)
		}
	}
	add(is("quirks"), "/panel type")
	add(is("0.1-quirks"), "/cards order")
	add(is("go-") && is("quirks") || is("python-") && is("quirks"), "/cards/c1 content", "/cards/c2 content")
	add(is("python-") && is("quirks"), "/cards/c2 properties")
	add(is("0.1-tsk"), "/tasks order")
	add(is("ts-0.1-tsk"), "/tags order")
	slices.Sort(facts)
	return facts
}

// differences ignores the order of keys, which SDKs do not patch.
func differences(mirror, truth *Node) (facts []string) {
	sorted := func(v Value) Value {
		var parsed any
		_ = json.Unmarshal([]byte(v), &parsed) // an absent value stays nil
		return ValueOf(parsed)
	}
	for _, c := range Diff(mirror, truth) {
		if c.Before == nil || c.After == nil {
			facts = append(facts, c.Path+" existence")
			continue
		}
		for fact, differs := range map[string]bool{
			"order": c.Reordered, "type": c.Before.Type != c.After.Type, "actions": !c.Before.Actions.Equal(c.After.Actions),
			"content":    sorted(c.Before.Content) != sorted(c.After.Content),
			"meta":       sorted(c.Before.Meta.Value()) != sorted(c.After.Meta.Value()),
			"properties": sorted(c.Before.Props.Value()) != sorted(c.After.Props.Value()),
		} {
			if differs {
				facts = append(facts, c.Path+" "+fact)
			}
		}
	}
	slices.Sort(facts)
	return facts
}
