package slop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestConnectSaysWhatWentWrong(t *testing.T) {
	subscribed := func(a *app) string {
		a.say(helloLine)
		a.sub = a.expect("subscribe").ID
		return a.sub
	}
	for want, misbehave := range map[string]func(*app){
		"no hello: context deadline":    func(*app) {},
		"no hello: the app closed":      func(a *app) { a.stream.Close() },
		"no snapshot: context deadline": func(a *app) { subscribed(a) },
		"snapshot holds no tree":        func(a *app) { subscribed(a); a.snapshot("null") },
		"answer is not JSON":            func(a *app) { subscribed(a); a.snapshot(`{"properties":{"k":NaN}}`) },
		"unauthorized: log in": func(a *app) {
			a.say(fmt.Sprintf(`{"type":"error","id":%q,"error":{"code":"unauthorized","message":"log in"}}`, subscribed(a)))
		},
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), AnswerTimeout)
				defer cancel()
				a, wait := dial(t, ctx)
				misbehave(a)
				failsWith(t, wait(), want)
			})
		})
	}
}

func TestInvokeOutcomes(t *testing.T) {
	for answer, want := range map[string]string{
		`"status":"ok","data":[9007199254740993]`:                      "[9007199254740993]",
		`"status":"error","error":{"code":"conflict","message":"old"}`: "refused: conflict: old",
		`"status":"error","error":{"code":42}`:                         "refused: 42",
		`"error":"boom"`:                                               "refused: boom",
		`"status":"error"`:                                             "refused: the app gave no reason",
		`"status":"perhaps"`:                                           "unknown",
		`"status":"ok","data":NaN`:                                     "unknown",
	} {
		current(t, func(t *testing.T, a *app) {
			r, wait := a.invoke(t.Context(), "/a", "")
			equal(t, r, Request{Type: "invoke", ID: r.ID, Path: "/a", Action: "go", Params: "{}"})
			a.result(r, answer)
			result, err := wait()
			got := string(result.Data)
			if refusal, ok := errors.AsType[*Error](err); ok {
				got = "refused: " + refusal.Error()
			} else if errors.Is(err, ErrOutcomeUnknown) {
				got = "unknown"
			}
			equal(t, got, want)
			a.mirrors("r[a b]")
		})
	}
}

func TestResultsFindTheirCallsInAnyOrder(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		slow, waitSlow := a.invoke(t.Context(), "/a", "")
		fast, waitFast := a.invoke(t.Context(), "/b", "")
		a.result(fast, `"status":"ok","data":2`)
		a.result(fast, `"status":"ok","data":3`)
		a.result(slow, `"status":"ok","data":1`)
		a.stream.Close()
		first, _ := waitSlow()
		second, _ := waitFast()
		equal(t, []Value{first.Data, second.Data}, []Value{"1", "2"})
	})
}

func TestAnUnansweredActionIsUnknownAndNeverSentAgain(t *testing.T) {
	for want, interrupt := range map[string]func(*app, context.CancelFunc){
		"deadline exceeded":     func(*app, context.CancelFunc) {},
		"canceled":              func(_ *app, abort context.CancelFunc) { abort() },
		"the app closed":        func(a *app, _ context.CancelFunc) { a.stream.Close() },
		"connection was closed": func(a *app, _ context.CancelFunc) { a.client.Close() },
	} {
		current(t, func(t *testing.T, a *app) {
			began := time.Now()
			ctx, abort := context.WithTimeout(t.Context(), time.Minute)
			defer abort()
			_, wait := a.invoke(ctx, "/a", "")
			interrupt(a, abort)
			_, err := wait()
			failsWith(t, err, want)
			equal(t, errors.Is(err, ErrOutcomeUnknown), true)
			equal(t, time.Since(began) == 0, want != "deadline exceeded")
			for time.Sleep(time.Hour); len(a.requests) > 0; {
				equal(t, (<-a.requests).Type == "invoke", false)
			}
			a.client.Close()
			equal(t, len(a.client.awaiting), 0)
		})
	}
}

func TestAnActionThatCannotLeaveIsNotUnknown(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		a.patch(addOp("") + `,{"op":"add","path":"/affordances","value":[{"action":"go"}]}`)
		refuses := func(ctx context.Context, path string, params Value, want string) {
			_, err := a.client.Invoke(ctx, a.at(path), "go", params, nil)
			failsWith(t, err, want)
			equal(t, errors.Is(err, ErrOutcomeUnknown), false)
			a.expectNothing()
		}
		aborted, abort := context.WithCancel(t.Context())
		abort()
		refuses(aborted, "/a", "", "canceled")
		refuses(t.Context(), "/~", "", "empty id")
		refuses(t.Context(), "/a", ValueOf(strings.Repeat("x", MaxFrameBytes)), "over the limit")
		a.stream.Close()
		<-a.client.Done()
		refuses(t.Context(), "/a", "", "the app closed")
	})
}

func TestInvokeSpellsRequestsAsAppsReadThem(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		a.patch(addOp("app") + `,{"op":"add","path":"/app/x","value":{"id":"x"}}`)
		for path, want := range map[string]string{"/": "/", "/app": "/app", "/app/x": "/app/app/x"} {
			r, _ := a.invoke(t.Context(), path, "{\"n\":9007199254740993,\n\"s\":\"\u2028\\ud800\"}")
			equal(t, []string{r.Path, string(r.Params)}, []string{want, `{"n":9007199254740993,"s":"\u2028\ud800"}`})
		}
	})
}

func TestQuery(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		var at Place
		query := func() (err error) {
			at, err = a.client.Query(t.Context(), a.at("/a"), []int{5, 1})
			return err
		}
		wait, r := start(query), a.expect("query")
		a.answerQuery(r, `{"id":"a","children":[{"id":"sixth"}]}`)
		equal(t, []any{wait(), r.Path, r.Window}, []any{nil, "/a", []int{5, 1}})
		equal(t, outline(at.Node), "a[sixth]")
		a.mirrors("r[a b]")

		wait = start(query)
		a.answerQuery(a.expect("query"), twoItems)
		failsWith(t, wait(), "not_found")
	})
}

func TestAnAppThatStopsReadingIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		client, err := Connect(t.Context(), Pipe(func(stream io.ReadWriteCloser) {
			fmt.Fprintln(stream, helloLine)
			time.Sleep(time.Hour)
		}))
		t.Cleanup(client.Close)
		failsWith(t, err, "stopped reading")
		equal(t, time.Since(began), AnswerTimeout)
	})
}
