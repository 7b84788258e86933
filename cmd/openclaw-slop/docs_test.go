package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"openclaw-slop/plugin"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

const readme = "../../README.md"

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	return string(text)
}

// examples returns a page's code blocks in one language. It must have some.
func examples(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if blocks == nil {
		t.Fatalf("%s has no %s example", page, language)
	}
	return blocks
}

func TestTheReadmeShowsWhatTheDemoPrints(t *testing.T) {
	printed, _ := newMachine(t).run(0, "demo")
	for line := range strings.Lines(examples(t, readme, "text")[0]) {
		if strings.TrimSpace(line) == "…" {
			continue
		}
		var found bool
		if _, printed, found = strings.Cut(printed, line); !found {
			t.Fatalf("the demo does not print, at that place: %s", line)
		}
	}
}

func TestTheConfigurationsInTheDocsAreAccepted(t *testing.T) {
	defaults, err := plugin.ParseConfig([]byte(examples(t, "../../docs/configuration.md", "json")[0]), kinds)
	must(t, err)
	if defaults.AllowSenders = nil; !reflect.DeepEqual(defaults, plugin.DefaultConfig()) {
		t.Errorf("the documented defaults are %+v", defaults)
	}
	for _, page := range []string{"configuration", "langgraph", "opencode", "gateway"} {
		configured := 0
		for _, block := range examples(t, "../../docs/"+page+".md", "json") {
			if value, _ := slop.ParseValue(block); value.Fields().Get("apps") == "" {
				continue
			}
			config, err := plugin.ParseConfig([]byte(block), kinds)
			must(t, err)
			for id, app := range config.Apps {
				if app.Kind != "" {
					_, err := kinds[app.Kind](apps.Options{ID: id, Settings: app.Settings})
					must(t, err)
					configured++
				}
			}
		}
		if configured == 0 {
			t.Errorf("%s.md configures no built-in app", page)
		}
	}
}

func TestTheRequestInTheDocsIsAnswered(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	request := strings.Split(examples(t, "../../docs/rpc.md", "sh")[0], "'")[1]
	cmd := m.command("serve")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"config":{"bridge":{"mode":"off"}}}}` + "\n" + request)
	replies, _ := m.finish(0, cmd)
	m.contains(replies, "Demo Board (demo) [unix] available")
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsListed(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		if !strings.Contains(read(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme, "../../CHANGELOG.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target, heading := filepath.Join(filepath.Dir(page), link[1]), strings.ReplaceAll(link[2], "-", " ")
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading != "" && !strings.Contains(strings.ToLower(read(t, target)), "# "+heading+"\n") {
				t.Errorf("%s: %s has no heading %q", page, link[1], heading)
			}
		}
	}
}
