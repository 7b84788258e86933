package slop

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

func TestMirrorFollowsEveryKindOfMessage(t *testing.T) {
	for _, isLegacy := range []bool{false, true} {
		connected(t, helloLine, isLegacy, func(t *testing.T, a *app) {
			first := a.client.State()
			changed := a.client.Changed(first.Revision)
			a.patch(addOp("c"))
			<-changed
			a.say(`{"type":"batch","messages":[` + a.patchLine(addOp("d")) + `,{"type":"event","name":"ding","data":[1]},` + a.patchLine(addOp("e")) + `]}`)
			a.say(a.patchLine(addOp("f")) + " " + a.patchLine(addOp("g")) + "\r")
			a.mirrors("r[a b c d e f g]")
			a.snapshot(`{"id":"r","children":[{"id":"z"}]}`)
			a.patch(addOp("y"))
			a.mirrors("r[z y]")
			equal(t, a.client.State().Events, []Event{{1, "ding", "[1]"}})
			equal(t, []any{outline(first.Root), first.Legacy, a.client.Hello().Name}, []any{"r[a b]", isLegacy, "App"})
			a.expectNothing()
		})
	}
}

func TestMirrorIgnoresWhatIsNotItsOwn(t *testing.T) {
	current(t, func(_ *testing.T, a *app) {
		for _, line := range []string{
			"", "listening on stdio", "[info] ready", "null", polledLine, `{"type":"news"}`, `{"type":"error","id":null}`,
			`{"type":"patch","subscription":"sub-1","seq":1,"ops":[` + addOp("x") + `]}`,
			`{"type":"snapshot","id":"q-1-all","version":1,"tree":{"id":"other"}}`, `{"type":"snapshot","id":"q-2","tree":null}`,
		} {
			a.say(line)
		}
		time.Sleep(time.Minute)
		a.mirrors("r[a b]")
		a.expectNothing()
	})
}

func TestTextSurvivesAnySplit(t *testing.T) {
	current(t, func(_ *testing.T, a *app) {
		for _, c := range []byte(a.patchLine(addOp("é日😀") + `,{"op":"add","path":"/properties/k","value":"a` + "\u2028" + `b"}`)) {
			_, _ = a.stream.Write([]byte{c})
		}
		a.say("")
		a.mirrors("r{\"k\":\"a\u2028b\"}[a b é日😀]")
	})
}

func TestALostPatchLeadsToAFreshSubscription(t *testing.T) {
	for name, lose := range map[string]func(*app){
		"gap":             func(a *app) { a.patchLine(""); a.patch(addOp("x")) },
		"repeat":          func(a *app) { a.patch(""); a.seq--; a.patch(addOp("x")) },
		"no target":       func(a *app) { a.patch(addOp("x") + `,{"op":"remove","path":"/never"}`) },
		"not JSON":        func(a *app) { a.patch(`{"op":"add","path":"/properties/k","value":NaN}`) },
		"error":           func(a *app) { a.say(fmt.Sprintf(`{"type":"error","id":%q}`, a.sub)) },
		"no tree":         func(a *app) { a.snapshot("null") },
		"broken snapshot": func(a *app) { a.snapshot("{") },
	} {
		t.Run(name, func(t *testing.T) {
			current(t, func(t *testing.T, a *app) {
				old := a.sub
				lose(a)
				a.patch(addOp("y"))
				a.mirrors("r[a b] behind")
				repaired := start(func() error { return a.client.Refresh(t.Context(), time.Time{}) })
				equal(t, a.expect("unsubscribe").ID, old)
				a.serveSubscription(`{"id":"r"}`)
				equal(t, repaired(), nil)
				equal(t, a.sub == old, false)
				a.patch(addOp("z"))
				a.mirrors("r[z]")
			})
		})
	}
}

func TestAPatchFromBeforeTheSnapshotIsDropped(t *testing.T) {
	legacy(t, func(_ *testing.T, a *app) {
		late := a.patchLine(`{"op":"remove","path":"/a"}`)
		a.snapshot(twoItems)
		a.say(late)
		a.mirrors("r[a b]")
	})
}

func TestAnAppWhoseVersionNeverRisesIsStillFollowed(t *testing.T) {
	current(t, func(_ *testing.T, a *app) {
		a.version--
		a.patch(addOp("c"))
		a.answerQuery(a.expect("query"), `{"id":"r","children":[{"id":"c"}]}`)
		a.mirrors("r[c]")
	})
}

func TestResubscriptionIsRateLimited(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		pause := func() time.Duration {
			began := time.Now()
			a.patch(`{"op":"remove","path":"/never"}`)
			a.serveSubscription(twoItems)
			return time.Since(began) / time.Millisecond
		}
		for _, want := range []time.Duration{0, 100, 200, 400, 800, 1600, 3200, 5000, 5000} {
			equal(t, pause(), want)
		}
		time.Sleep(time.Minute)
		equal(t, pause(), 0)
	})
}

func TestAnUnansweredResubscriptionEndsTheConnection(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		a.patch(`{"op":"remove","path":"/never"}`)
		<-a.client.Done()
		failsWith(t, a.client.Err(), "no state for 15s")
		a.mirrors("r[a b] behind")
	})
}

const reordered = `{"id":"r","children":[{"id":"b"},{"id":"a"}]}`

func TestDriftIsMendedWithinASecond(t *testing.T) {
	mended := func(t *testing.T, a *app) {
		began := time.Now()
		a.answerQuery(a.expect("query"), reordered)
		equal(t, time.Since(began) < time.Second, true)
		a.mirrors("r[b a]")
		time.Sleep(time.Minute)
		a.expectNothing()
	}
	current(t, func(t *testing.T, a *app) {
		for range 3 {
			r, _ := a.invoke(t.Context(), "/a", "")
			a.result(r, `"status":"ok"`)
		}
		mended(t, a)
		a.patch(addOp("c"))
		a.mirrors("r[b a c]")
	})
	legacy(t, func(t *testing.T, a *app) {
		a.version += 5 // with no seq, a gap looks like any other patch
		a.patch(`{"op":"add","path":"/a/properties/rank","value":2}`)
		mended(t, a)
	})
}

func TestACostlyTreeIsNotReadAgain(t *testing.T) {
	legacy(t, func(t *testing.T, a *app) {
		a.patch(`{"op":"add","path":"/properties/big","value":"` + strings.Repeat("x", 5<<20) + `"}`)
		time.Sleep(time.Minute)
		equal(t, a.client.Refresh(t.Context(), time.Now()), nil)
		a.expectNothing()
	})
}

func TestRefresh(t *testing.T) {
	refresh := func(a *app) (Request, func() error) {
		time.Sleep(time.Second)
		wait := start(func() error { return a.client.Refresh(a.t.Context(), time.Now()) })
		return a.expect("query"), wait
	}
	t.Run("keeps an equal tree", func(t *testing.T) {
		current(t, func(t *testing.T, a *app) {
			before := a.client.State()
			r, wait := refresh(a)
			a.answerQuery(r, twoItems)
			equal(t, wait(), nil)
			equal(t, a.client.State().Root == before.Root && a.client.State().Revision == before.Revision, true)
		})
	})
	t.Run("is not undone by a second one", func(t *testing.T) {
		current(t, func(t *testing.T, a *app) {
			r, wait := refresh(a)
			refresh(a)
			a.answerQuery(r, reordered)
			equal(t, wait(), nil)
			a.mirrors("r[b a]")
		})
	})
	t.Run("takes no tree that is ahead of the patches", func(t *testing.T) {
		current(t, func(_ *testing.T, a *app) {
			r, _ := refresh(a)
			a.version++
			a.answerQuery(r, reordered)
			a.mirrors("r[a b]")
			a.serveSubscription(reordered)
			a.mirrors("r[b a]")
		})
	})
}

func TestAnAppWithoutPatchesIsReadWhenUsed(t *testing.T) {
	connected(t, polledLine, true, func(t *testing.T, a *app) {
		time.Sleep(time.Minute)
		a.expectNothing()
		wait := start(func() error { return a.client.Refresh(t.Context(), time.Now()) })
		a.serveSubscription(reordered)
		equal(t, wait(), nil)
		a.mirrors("r[b a]")
		a.client.RefreshSoon()
		a.serveSubscription(twoItems)
		a.mirrors("r[a b]")
		equal(t, a.client.State().Polled, true)
	})
}

func TestOnlyAFewShortEventsAreKept(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		for range 8 {
			a.say(fmt.Sprintf(`{"type":"event","name":%q,"data":[%[1]q]}`, strings.Repeat("日", 5000)))
		}
		events := a.client.State().Events
		equal(t, []int{len(events), events[0].Number}, []int{keptEvents, 4})
		if e := events[0]; len(e.Name)+len(e.Data) > 2*maxEventBytes+20 || !utf8.ValidString(e.Name+string(e.Data)) {
			t.Errorf("kept %+v", e)
		}
	})
}

func TestAnAppPastALimitIsRefused(t *testing.T) {
	for want, exceed := range map[string]func(*app){
		"256 levels":      func(a *app) { a.snapshot(nested(MaxDepth + 1)) },
		"1000000 nodes":   func(a *app) { a.snapshot(`{"children":[` + strings.Repeat("{},", MaxNodes) + `{}]}`) },
		"1000000 ops":     func(a *app) { a.patch(strings.Repeat("0,", maxOps) + "0") },
		"100000 messages": func(a *app) { a.say(`{"messages":[` + strings.Repeat("0,", maxBatch) + `0]}`) },
		"8 levels":        func(a *app) { a.say(strings.Repeat(`{"messages":[`, 10)) },
		"of 256 levels":   func(a *app) { a.patch(`{"op":"add","path":"/a/n","value":` + nested(MaxDepth) + `}`) },
		"128 MiB": func(a *app) {
			_, err := io.WriteString(a.stream, `{"filler":[`)
			for filler := []byte(`"` + strings.Repeat("x", 1<<16) + `",`); err == nil; {
				_, err = a.stream.Write(filler)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			current(t, func(t *testing.T, a *app) {
				exceed(a)
				failsWith(t, a.client.Err(), want)
				equal(t, outline(a.client.State().Root), "r[a b]")
			})
		})
	}
}

func FuzzMessages(f *testing.F) {
	for _, seed := range []string{
		helloLine, `{"type":"event","name":"\ud800","data":{}}`, `{"type":"error","id":"SUB","error":7}`,
		`{"type":"patch","subscription":"SUB","seq":1,"ops":[` + addOp("c") + `,{"op":"move","path":"/c","index":0}]}`,
		`{"type":"batch","messages":[{"type":"snapshot","id":"SUB","tree":` + oddTree + `}]}`,
		`{"type":"result","id":"CALL","status":"accepted","data":{"taskId":"a"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		current(t, func(t *testing.T, a *app) {
			r, _ := a.invoke(t.Context(), "/a", "")
			a.say(strings.NewReplacer("SUB", a.sub, "CALL", r.ID).Replace(lines))
			synctest.Wait()
			if err := a.client.Err(); err != nil && !strings.Contains(err.Error(), "over the limit") {
				t.Fatal(err)
			}
			if tree, ok := ParseValue(a.client.State().Root.Value()); !ok {
				t.Fatalf("the mirror is no JSON: %s", tree)
			}
		})
	})
}
