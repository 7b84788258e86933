package tools_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

func replying(data any) provider.Handler {
	return func(context.Context, provider.Call) (provider.Reply, error) { return provider.Reply{Data: data}, nil }
}

func hanging(ctx context.Context, _ provider.Call) (provider.Reply, error) {
	<-ctx.Done()
	return provider.Reply{}, ctx.Err()
}

func TestAnUnansweredActionIsUnknownAndNeverSentAgain(t *testing.T) {
	for name, c := range map[string]struct {
		after     time.Duration
		interrupt func(*app, context.CancelFunc)
	}{
		"timeout": {time.Minute, func(*app, context.CancelFunc) {}},
		"abort":   {time.Second, func(_ *app, cancel context.CancelFunc) { cancel() }},
		"crash":   {time.Second, func(a *app, _ context.CancelFunc) { a.setDown(true); a.setDown(false) }},
	} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			a := w.app("notes", notes(1))
			a.on(hanging)
			w.start()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(time.Second, func() { c.interrupt(a, cancel) })
			began := time.Now()
			arguments := strings.Replace(batch("go /", "pin /n1"), "{", `{"continue_on_error":true,`, 1)
			w.expect(false, w.Run(ctx, tools.Call{Turn: owner, Tool: "app_action_batch", Arguments: slop.Value(arguments)}), "Outcome unknown", "Did not run: step 2")
			equal(t, "wait for "+name, time.Since(began), c.after)
			w.pass(5 * time.Minute)
			equal(t, "sent", a.received(), "go /")
		})
	}
}

func TestAResultWaitsBrieflyForItsPatch(t *testing.T) {
	for delay, want := range map[time.Duration]string{15 * time.Millisecond: "Note 2", time.Second: "No change"} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			a := w.app("notes", notes(1))
			a.on(func(context.Context, provider.Call) (provider.Reply, error) {
				time.AfterFunc(delay, func() { a.show(notes(2)) })
				return provider.Reply{}, nil
			})
			w.start()
			began := time.Now()
			w.ok("app_action", goNotes, want)
			equal(t, "wait", time.Since(began), min(delay, 100*time.Millisecond))
			w.pass(time.Second)
		})
	}
}

func TestALateEffectIsAwaitedPastOtherPatches(t *testing.T) {
	for tool, c := range map[string]struct{ arguments, want string }{
		"app_action":       {`{"app":"notes","path":"/n1","action":"pin"}`, "Note 2"},
		"app_action_batch": {batch("go /", "pin /n2"), "2 of 2"},
	} {
		inVirtualTime(t, func(_ *testing.T, w *world) {
			const clock = `{"id":"clock","type":"status"}`
			a := w.app("notes", notes(1))
			a.on(func(context.Context, provider.Call) (provider.Reply, error) {
				a.on(nil)
				a.show(notes(1, clock))
				time.AfterFunc(15*time.Millisecond, func() { a.show(notes(2, clock)) })
				return provider.Reply{}, nil
			})
			w.start()
			w.ok(tool, c.arguments, c.want)
		})
	}
}

func TestADroppedNullIsNamed(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		w.ok("app_action", `{"app":"notes","path":"/n1","action":"send","params":{"to":null}}`, "takes no null there: to.")
	})
}

func TestEachLongResultKeepsItsOwnPages(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(0))
		w.start()
		var results []string
		for i := range 17 {
			a.on(replying(strings.Repeat(fmt.Sprint(i, ";"), 20000)))
			results = append(results, w.ok("app_action", `{"app":"notes","path":"/","action":"read_content"}`))
		}
		equal(t, "the second is whole", w.pages(results[1]) == strings.Repeat("1;", 20000), true)
		w.fails("connect_app", `{"app":"notes","path":"`+nextPage.FindStringSubmatch(results[0])[1]+`"}`, "no longer kept")
	})
}

func TestALegacyAppsNewOrderIsInTheResult(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		const first, second = `{"id":"a","type":"item"}`, `{"id":"b","type":"item"}`
		a := w.appWith(provider.Config{ID: "notes", Legacy: true}, notes(0, first, second))
		a.on(func(context.Context, provider.Call) (provider.Reply, error) {
			time.Sleep(time.Millisecond)
			a.show(notes(0, second, first))
			return provider.Reply{}, nil
		})
		w.start()
		w.ok("app_action", goNotes, "!No change")
		w.pass(time.Second)
		if _, block, _ := strings.Cut(w.prompt(owner), "[root]"); !regexp.MustCompile(`(?s)[ /]b\b.*[ /]a\b`).MatchString(block) {
			t.Errorf("the order is the old one:\n%s", block)
		}
	})
}

func TestALongBatchOfSilentStepsIsQuickAndShort(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(1))
		w.start()
		began := time.Now()
		w.ok("app_action_batch", batch(slices.Repeat([]string{"pin /n1"}, 500)...), "500 of 500", "1-500. Done.")
		equal(t, "wait", time.Since(began), 200*time.Millisecond)
		w.fails("app_action_batch", batch(slices.Repeat([]string{"pin /n1"}, 501)...), "over the limit of 500")
	})
}

func TestAFailureShowsTheAppsWordsItsChangesAndItsEvents(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.app("notes", notes(1))
		a.on(func(context.Context, provider.Call) (provider.Reply, error) {
			a.show(notes(2))
			a.Emit("disk_full", nil)
			return provider.Reply{}, provider.Errorf("conflict", "try later")
		})
		w.start()
		w.fails("app_action", goNotes, `"conflict: try later"`, "Note 2", "disk_full")
		a.on(nil)
		w.ok("app_action", goNotes, "!disk_full")
	})
}

var nextPage = regexp.MustCompile(`connect_app app="notes" path="(~result-\w+)" offset=(\d+)`)

// pages follows the cuts of a long result, and returns the text of all its pages.
func (w *world) pages(result string) (whole string) {
	for {
		if weight := len(result) + strings.Count(result, "語") + 12*strings.Count(result, "𠮷"); weight > 15000 || !utf8.ValidString(result) {
			w.t.Fatalf("a page weighs %d, or is not UTF-8", weight)
		}
		for line := range strings.Lines(result) {
			if text, ok := strings.CutPrefix(line, "> "); ok {
				whole += strings.TrimSuffix(text, "\n")
			}
		}
		cut := nextPage.FindStringSubmatch(result)
		if cut == nil {
			return whole
		}
		result = w.ok("connect_app", `{"app":"notes","path":"`+cut[1]+`","offset":`+cut[2]+`}`)
	}
}

func TestLongResultsArePagedWithoutRunningAgain(t *testing.T) {
	for _, unit := range []string{"word ", "語", "𠮷"} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			text := strings.Repeat(unit, 20000) + "end"
			a := w.app("notes", notes(0))
			a.on(replying(map[string]string{"content": text}))
			w.start()
			equal(t, "content is whole", w.pages(w.ok("app_action", `{"app":"notes","path":"/","action":"read_content"}`)) == text, true)
			equal(t, "data is whole", w.pages(w.ok("app_action", goNotes)) == `{"content":"`+text+`"}`, true)
			equal(t, "a batch's data is whole", strings.Count(w.pages(w.ok("app_action_batch", batch("go /", "go /"))), text), 2)
			equal(t, "sent", a.received(), "read_content /; go /; go /; go /")
		})
	}
}

func TestAResultFitsTheModelsWindow(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", notes(5000))
		w.start()
		for window, limit := range map[int]int{0: 15000, 8000: 4000, 64000: 16000, 128000: 32000} {
			turn := owner
			turn.ContextWindow = window
			if size := len(w.expect(true, w.call(turn, "connect_app", connectNotes), "more: connect_app")); size > limit || size < limit*3/4 {
				t.Errorf("%d characters for a window of %d", size, window)
			}
		}
	})
}

func TestContentOfEachKind(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(0))
		w.start()
		read := func(content string) tools.Result {
			a.on(replying(map[string]string{"content": content, "encoding": "base64"}))
			return w.call(owner, "app_action", `{"app":"notes","path":"/","action":"read_content"}`)
		}
		encode := base64.StdEncoding.EncodeToString
		equal(t, "image", *read(encode(picture.Bytes())).Image, tools.Image{MIME: "image/png", Base64: encode(picture.Bytes())})
		w.expect(true, read(encode([]byte("plain words"))), "> plain words")
		w.expect(true, read(encode([]byte{0, 1, 2})), "3 bytes of application/octet-stream")
		w.expect(false, read("%%%"), "base64 is damaged")
	})
}

func TestAnOversizedRequestIsNotSent(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.app("notes", notes(1))
		w.start()
		w.fails("app_action", fmt.Sprintf(`{"app":"notes","path":"/n1","action":"send","body":%q}`, strings.Repeat("x", slop.MaxFrameBytes)), "Not sent", "over the limit")
		equal(t, "sent", a.received(), "")
	})
}
