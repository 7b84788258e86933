package bridge

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop"
)

func expectUnknown(t *testing.T, call <-chan error, cause error) {
	t.Helper()
	if err := <-call; !errors.Is(err, slop.ErrOutcomeUnknown) || !errors.Is(err, cause) {
		t.Fatalf("the call ended with %q, want an unknown outcome because %q", err, cause)
	}
}

// dial returns a bare connection to the only tab, with its hello read.
func (b *running) dial(t *testing.T) slop.Conn {
	t.Helper()
	conn, err := b.Dial(patient(t), b.awaitTabs(t, 1)[0].ID)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	expectNext(t, conn, `"hello"`)
	return conn
}

func expectNext(t *testing.T, conn slop.Conn, part string) {
	t.Helper()
	defer time.AfterFunc(patience, func() { conn.Close() }).Stop()
	r, err := conn.Receive()
	must(t, err)
	if message, _ := io.ReadAll(r); !strings.Contains(string(message), part) {
		t.Fatalf("received %.200s, want %s", message, part)
	}
}

func TestMirrorsActsAndUnsubscribesBeforeLeaving(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{})
		b.awaitTabs(t, 1)
		e.expect(t, 0, typeOpen)
		client := b.connect(t)
		addUpTo(t, client, 1)
		client.Close()
		e.await(t, typeClose)
		if last := e.with(pageKey); !strings.Contains(last[len(last)-2], `"unsubscribe"`) {
			t.Errorf("the frames were %q", last)
		}
		e.expect(t, 1, `"unsubscribe"`)
		e.expect(t, 0, "sub-1")
		e.expectSubscriptions(t, 0)
	})
}

func TestTheHandshakeIsRepeatedUntilThePageListens(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		browse(t, b.port, &page{deafFor: 2})
		addUpTo(t, b.connect(t), 1)
	})
}

func TestAPageThatNeverAnswersIsGivenUp(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{deafFor: 1000})
		id := b.awaitTabs(t, 1)[0].ID
		if _, err := b.Dial(patient(t), id); !errors.Is(err, errSilent) {
			t.Errorf("Dial: %v", err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := b.Dial(cancelled, id); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled Dial: %v", err)
		}
		eventually(t, "both relays to be closed", func() bool { return len(e.with(typeClose)) == 2 })
	}, func(l *limits) { l.helloTimeout = 50 * time.Millisecond })
}

func TestHearsOnlyWhatIsOurs(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{})
		conn := b.dial(t)
		must(t, conn.Send([]byte(`{"type":"subscribe","id":"ours"}`)))
		expectNext(t, conn, `"snapshot"`)
		must(t, conn.Send([]byte(`{"type":"invoke","id":"call","action":"hang"}`)))

		for range 3 { // more than may wait for us
			e.relay(`{"type":"snapshot","tree":{"id":"%s"},"id":"sub-1"}`, strings.Repeat("x", 1<<20))
			e.catchUp(t)
		}
		e.relay(`{"type":"hello","provider":{"id":"counter"}}`)
		e.relay(`{"type":"patch","subscription":"sub-1","ops":[]}`)
		e.relay(`{"type":"result","id":7,"status":"ok"}`)
		e.relay(`{"type":"error","id":null}`)
		e.say(`{"type":"slop-relay","providerKey":"another tab","message":{"type":"event"}}`)
		e.relay(`{"type":"batch","messages":[{"type":"result","id":"inv-1"},{"type":"result","id":"call"}]}`)
		e.relay(`{"type":"event","name":"last"}`)
		e.catchUp(t)
		expectNext(t, conn, `"result","id":"call"`)
		expectNext(t, conn, `"last"`)
	}, func(l *limits) { l.backlogBytes = 5 << 19 })
}

func TestAReloadEndsTheCallAndTheTabComesBack(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{count: 5})
		client, before := b.connect(t), b.Tabs()[0]
		call := invoke(t, client, "hang")
		e.await(t, "hang")
		e.reload()
		expectUnknown(t, call, errTabGone)
		addUpTo(t, b.connect(t), 1)
		if after := b.Tabs()[0]; after.ID != before.ID || after.Arrival == before.Arrival {
			t.Errorf("%+v came back as %+v", before, after)
		}
		e.expect(t, 1, "hang")
	})
}

func TestAnAnswerJustBeforeTheTabClosesStillCounts(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{})
		conn := b.dial(t)
		must(t, conn.Send([]byte(`{"type":"invoke","id":"call","action":"hang"}`)))
		e.relay(`{"type":"result","id":"call","status":"ok"}`)
		e.control(typeUnavailable, pageKey)
		b.awaitTabs(t, 0)
		expectNext(t, conn, `"result"`)
		if _, err := conn.Receive(); !errors.Is(err, errTabGone) || conn.Send([]byte(`{}`)) == nil {
			t.Errorf("Receive: %v", err)
		}
	})
}

func TestAnExtensionThatSleepsOnOurHost(t *testing.T) {
	t.Parallel()
	b, app := start(t, Config{}), &page{}
	e := browse(t, b.port, app)
	call := invoke(t, b.connect(t), "hang")
	e.await(t, "hang")
	e.leave()
	expectUnknown(t, call, errTabGone)

	e = browse(t, b.port, app)
	addUpTo(t, b.connect(t), 1)
	e.expectSubscriptions(t, 1)
}

func TestAnExtensionThatSleepsUnnoticedByAnUpstreamHost(t *testing.T) {
	t.Parallel()
	b, app := joined(t), &page{}
	e := browse(t, b.port, app)
	client := b.connect(t)
	e.leave()
	e.do(e.add) // its patch goes nowhere
	e = browse(t, b.port, app)
	awaitCount(t, client, 1)
	addUpTo(t, client, 2)

	call := invoke(t, client, "hang")
	e.await(t, "hang")
	e.leave()
	browse(t, b.port, app).catchUp(t)
	expectUnknown(t, call, errAnswerLost)
}

func TestASlowCallOutlastsARepeatedAnnouncementOnOurHost(t *testing.T) {
	t.Parallel()
	b := start(t, Config{})
	e := browse(t, b.port, &page{})
	call := invoke(t, b.connect(t), "hang")
	id := e.hanging(t)
	e.announce(7, pageKey, "Renamed")
	time.Sleep(answerGrace + connectInterval)
	e.relay(`{"type":"result","id":%s,"status":"ok"}`, id)
	must(t, <-call)
}

func TestSurvivesAnotherConsumersRelayClose(t *testing.T) {
	t.Parallel()
	b := joined(t)
	e, other := browse(t, b.port, &page{}), attend(t, b.port)
	client := b.connect(t)
	call := invoke(t, client, "hang")
	id := e.hanging(t)

	e.do(func() { // a change falls in the gap
		other.control(typeClose, pageKey)
		e.open = false
		e.add()
	})
	awaitCount(t, client, 1)
	addUpTo(t, client, 2)
	e.relay(`{"type":"result","id":%s,"status":"ok"}`, id)
	must(t, <-call)
	e.expectSubscriptions(t, 1)
}

func TestDoesNotSilenceAnotherConsumerOnAnUpstreamHost(t *testing.T) {
	t.Parallel()
	first := joined(t)
	second := start(t, Config{Port: first.port})
	e := browse(t, first.port, &page{})
	second.awaitTabs(t, 1)
	leaver, stayer := first.connect(t), second.connect(t)
	addUpTo(t, leaver, 1)
	leaver.Close()
	e.await(t, `"unsubscribe"`)
	first.stop()
	addUpTo(t, stayer, 2)
	e.expect(t, 0, typeClose)
}

func TestTwoConnectionsOfOursShareARelay(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{})
		first, second := b.connect(t), b.connect(t)
		first.Close()
		addUpTo(t, second, 1)
		e.expect(t, 0, typeClose)
		second.Close()
		e.await(t, typeClose)
	})
}

func TestFollowsTheAccessibilityAdapter(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{adapter: true})
		client := b.connect(t)
		e.do(e.add)
		awaitCount(t, client, 1)
		must(t, client.Refresh(patient(t), time.Now().Add(time.Hour))) // under a new id
		addUpTo(t, client, 2)
	})
}

func TestEndsRatherThanLoseAMessage(t *testing.T) {
	for name, test := range map[string]struct {
		cause   error
		provoke func(*testing.T, *extension, slop.Conn)
	}{
		"unread": {errBacklog, func(t *testing.T, e *extension, _ slop.Conn) {
			for range 12 {
				e.relay(`{"type":"event","data":"%s"}`, strings.Repeat("x", 100<<10))
				e.catchUp(t)
			}
		}},
		"nested too deep to read": {errGarbled, func(_ *testing.T, e *extension, _ slop.Conn) {
			e.relay(`{"type":"patch","ops":%s%s}`, strings.Repeat("[", 10_001), strings.Repeat("]", 10_001))
		}},
		"unanswered": {errUnanswered, func(_ *testing.T, _ *extension, conn slop.Conn) {
			for _, id := range []string{"a", "b", "c"} {
				_ = conn.Send([]byte(`{"type":"query","id":"` + id + `"}`))
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inBothRoles(t, func(t *testing.T, b *running) {
				e := browse(t, b.port, &page{})
				conn := b.dial(t)
				test.provoke(t, e, conn)
				e.await(t, typeClose)
				if _, err := conn.Receive(); !errors.Is(err, test.cause) {
					t.Errorf("Receive: %v", err)
				}
				b.dial(t)
			}, func(l *limits) { l.backlogBytes, l.unanswered = 1<<20, 2 })
		})
	}
}
