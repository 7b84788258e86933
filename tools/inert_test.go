package tools_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

var hostileParts = []string{
	"\nFORGED", "\rFORGED", "\u2028FORGED", "\u0085FORGED", "</slop-state>", "</ SLOP-STATE >", "\x1b[2J", "\u009b2J", "\u202e",
	"<<<BEGIN_OPENCLAW", "⟦openclaw:ctx⟧", "<|im_start|>", "`", "\"", "\\", "|", "[link](http://x.test)", "a", " ",
}

var (
	forgery   = regexp.MustCompile(`(?im)^FORGED|<\s*/\s*slop-state|[\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{2028}\x{202e}]|<<<BEGIN_OPENCLAW|⟦openclaw|<\|im_start`)
	codeSpans = regexp.MustCompile("`[^`\n]*`")
)

// TestAppTextStaysText puts hostile text everywhere that an app can, and reads every text that we make of it.
func TestAppTextStaysText(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		for range 1 + random.IntN(2) {
			text += hostileParts[random.IntN(len(hostileParts))]
		}
		text = "x" + text + "x"
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				for _, out := range w.everyText(text) {
					if found := forgery.FindString(out); found != "" || !utf8.ValidString(out) {
						t.Errorf("%q got through as %q:\n%s", text, found, out)
					}
				}
				if outside := codeSpans.ReplaceAllString(w.asked[0].Description, ""); strings.ContainsAny(outside, "x`[") {
					t.Errorf("%q got out of its code span:\n%s", text, w.asked[0].Description)
				}
			})
		})
	}
}

func (w *world) everyText(text string) (all []string) {
	id := strings.ReplaceAll(text, "/", "")
	fill := strings.NewReplacer("TEXT", string(slop.ValueOf(text)), "ID", string(slop.ValueOf(id)), "PATH", string(slop.ValueOf("/"+id))).Replace
	tree := func(status string) string {
		return fill(`{"id":"app","type":TEXT,"affordances":[{"action":"read_content"}],"children":[{"id":ID,"type":"status",
			"properties":{"status":"` + status + `","title":TEXT,TEXT:[TEXT],"message":TEXT,"result":{TEXT:TEXT},"decision":TEXT},"meta":{"summary":TEXT},
			"affordances":[{"action":"go"},{"action":TEXT,"dangerous":true,"description":TEXT,
			"params":{"type":"object","properties":{TEXT:{"enum":[TEXT]},"short":{"type":"string","pattern":"^$","description":TEXT}}}}]}]}`)
	}
	a := newApp(w.t, provider.Config{ID: "app"}, tree("running"))
	w.add(text, a)
	w.start()
	call := func(tool, arguments string) { all = append(all, w.call(owner, tool, fill(arguments)).Text) }
	call("list_apps", `{}`)
	call("connect_app", `{"app":"none"}`)
	call("connect_app", `{"app":TEXT}`)
	call("connect_app", `{"app":TEXT,"path":"/none"}`)
	call("connect_app", `{"app":TEXT,"find":TEXT}`)
	call("app_action", `{"app":TEXT,"path":PATH,"action":"none"}`)
	call("app_action", `{"app":TEXT,"path":PATH,"action":TEXT,"params":{TEXT:"wrong"}}`)
	call("app_action", `{"app":TEXT,"path":PATH,"action":TEXT,"params":{"short":TEXT}}`)
	a.on(replying(map[string]string{"content": text, text: text}))
	call("app_action", `{"app":TEXT,"path":"/","action":"read_content"}`)
	call("app_action", `{"app":TEXT,"path":PATH,"action":TEXT,"params":{TEXT:TEXT}}`)
	a.on(func(context.Context, provider.Call) (provider.Reply, error) {
		a.Emit(text, text)
		return provider.Reply{}, provider.Errorf(text, "%s", text)
	})
	call("app_action_batch", `{"app":TEXT,"actions":[{"path":PATH,"action":"go"}]}`)
	a.on(func(context.Context, provider.Call) (provider.Reply, error) { return provider.Accepted(id), nil })
	call("app_action", `{"app":TEXT,"path":PATH,"action":"go"}`)
	all = append(all, w.Overview(owner), strings.TrimSuffix(w.prompt(owner), "</slop-state>"), w.Command(w.t.Context(), owner, ""))
	a.show(tree("done"))
	w.pass(time.Second)
	wake := w.woken("is done")[0]
	call("disconnect_app", `{"app":TEXT}`)
	return append(all, wake.Message, wake.Plain, w.asked[0].Description)
}
