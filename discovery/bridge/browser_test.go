package bridge

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"openclaw-slop/slop"
)

const (
	pageKey         = "tab-7-postmessage-0"
	extensionOrigin = "chrome-extension://abcdefghijklmnopabcdefghijklmnop"
)

// A page is a counter app of the older generation, whose patches carry no seq.
// Its action "add" counts up, and "hang" is never answered.
type page struct {
	adapter bool // behave as the accessibility adapter does
	deafFor int  // connects to ignore

	mu            sync.Mutex
	count         int
	subscriptions map[string]bool
}

// An extension relays one page, and passes up its messages only while the relay is open.
type extension struct {
	party
	page *page
	open bool // guarded by page.mu
}

func browse(t *testing.T, port int, p *page) *extension {
	t.Helper()
	e := &extension{page: p}
	e.attend(t, port, http.Header{"Origin": {extensionOrigin}}, e.hear)
	e.announce(7, pageKey, "Counter")
	return e
}

func (e *extension) hear(raw []byte) {
	f := slop.Value(raw).Fields()
	if f.Get("providerKey").Text() != pageKey {
		return
	}
	e.page.mu.Lock()
	defer e.page.mu.Unlock()
	switch kind := f.Get("type").Text(); kind {
	case typeOpen, typeClose:
		e.open = kind == typeOpen
	case typeRelay:
		e.answer(f.Get("message").Fields())
	}
}

func (e *extension) up(format string, args ...any) {
	if e.open {
		e.relay(format, args...)
	}
}

func (e *extension) answer(request slop.Fields) {
	p, id := e.page, request.Get("id").Text()
	switch kind := request.Get("type").Text(); {
	case kind == "connect" && p.deafFor > 0:
		p.deafFor--
	case kind == "connect" && p.adapter:
		e.up(`{"type":"hello","provider":{"id":"ax-adapter","capabilities":["state","affordances"]}}`)
	case kind == "connect":
		e.up(`{"type":"hello","provider":{"id":"counter","capabilities":["state","patches","affordances"]}}`)
	case kind == "subscribe" && p.adapter:
		e.snapshot(adapterSubscription)
	case kind == "subscribe":
		if p.subscriptions == nil {
			p.subscriptions = map[string]bool{}
		}
		p.subscriptions[id] = true
		e.snapshot(id)
	case kind == "unsubscribe":
		delete(p.subscriptions, id)
	case kind == "invoke" && request.Get("action").Text() == "add":
		e.up(`{"type":"result","id":%q,"status":"ok"}`, id)
		e.add()
	}
}

func (e *extension) snapshot(id string) {
	e.up(`{"type":"snapshot","id":%q,"version":%d,"tree":{"id":"counter","type":"root","properties":{"count":%[2]d}}}`, id, e.page.count)
}

func (e *extension) add() {
	e.page.count++
	if e.page.adapter {
		e.snapshot(adapterSubscription)
	}
	for id := range e.page.subscriptions {
		e.up(`{"type":"patch","subscription":%q,"version":%d,"ops":[{"op":"replace","path":"/properties/count","value":%[2]d}]}`, id, e.page.count)
	}
}

// do runs a step in the page.
func (e *extension) do(step func()) {
	e.page.mu.Lock()
	defer e.page.mu.Unlock()
	step()
}

func (e *extension) reload() {
	e.do(func() {
		e.open, e.page.count, e.page.subscriptions = false, 0, nil
		e.control(typeUnavailable, pageKey)
		e.announce(7, pageKey, "Counter")
	})
}

// hanging returns the id of the call that the page has left unanswered.
func (e *extension) hanging(t *testing.T) slop.Value {
	t.Helper()
	return slop.Value(e.await(t, "hang")).Fields().Get("message").Fields().Get("id")
}

func (e *extension) expectSubscriptions(t *testing.T, want int) {
	t.Helper()
	e.catchUp(t)
	var got int
	if e.do(func() { got = len(e.page.subscriptions) }); got != want {
		t.Fatalf("the page serves %d subscriptions, want %d", got, want)
	}
}

func awaitCount(t *testing.T, client *slop.Client, want int) {
	t.Helper()
	eventually(t, fmt.Sprint("the count ", want), func() bool {
		must(t, client.Err())
		return client.State().Root.Props.Get("count").Int() == want
	})
}

func invoke(t *testing.T, client *slop.Client, action string) <-chan error {
	outcome, ctx := make(chan error, 1), patient(t)
	go func() {
		_, err := client.Invoke(ctx, slop.Root(client.State().Root), action, "", nil)
		outcome <- err
	}()
	return outcome
}

// addUpTo acts on the page, and sees the effect.
func addUpTo(t *testing.T, client *slop.Client, want int) {
	t.Helper()
	must(t, <-invoke(t, client, "add"))
	awaitCount(t, client, want)
}
