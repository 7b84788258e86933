package slop

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
)

// An app is a provider whose every line the test writes. It lives in a synctest bubble.
type app struct {
	t        *testing.T
	client   *Client
	stream   io.ReadWriteCloser
	requests chan Request
	legacy   bool
	sub      string
	version  int
	seq      int
}

const (
	helloLine  = `{"type":"hello","provider":{"id":"app","name":"App","capabilities":["state","patches"]}}`
	polledLine = `{"type":"hello","provider":{"id":"app","capabilities":["state"]}}`
	twoItems   = `{"id":"r","children":[{"id":"a"},{"id":"b"}]}`
)

// dial starts a Connect, whose error the function waits for.
func dial(t *testing.T, ctx context.Context) (*app, func() error) {
	a := &app{t: t, requests: make(chan Request, 1000), version: 1}
	conn := Pipe(func(stream io.ReadWriteCloser) {
		a.stream = stream
		for in := bufio.NewScanner(stream); in.Scan(); {
			var r Request
			if err := json.Unmarshal(in.Bytes(), &r, lenient); err != nil || strings.Contains(in.Text(), "\u2028") {
				t.Errorf("Node could not read the request %s: %v", in.Text(), err)
			}
			a.requests <- r
		}
	})
	wait := start(func() (err error) {
		a.client, err = Connect(ctx, conn)
		return err
	})
	t.Cleanup(func() {
		conn.Close()
		synctest.Wait()
		a.client.Close()
	})
	return a, wait
}

// start runs do until it blocks, and returns the wait for its end.
func start(do func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	synctest.Wait()
	return func() error { return <-done }
}

// connected runs a test against a mirror of twoItems.
func connected(t *testing.T, hello string, legacy bool, test func(*testing.T, *app)) {
	synctest.Test(t, func(t *testing.T) {
		a, wait := dial(t, t.Context())
		a.legacy = legacy
		a.say(hello)
		a.serveSubscription(twoItems)
		equal(t, wait(), nil)
		test(t, a)
	})
}

func current(t *testing.T, test func(*testing.T, *app)) { connected(t, helloLine, false, test) }
func legacy(t *testing.T, test func(*testing.T, *app))  { connected(t, helloLine, true, test) }

// say sends a line, and waits until the client has dealt with it.
func (a *app) say(line string) {
	_, _ = io.WriteString(a.stream, line+"\n") // the client may have hung up
	synctest.Wait()
}

// expect waits for the next request other than an unsubscribe.
func (a *app) expect(kind string) Request {
	a.t.Helper()
	r := <-a.requests
	for r.Type == "unsubscribe" && kind != r.Type {
		r = <-a.requests
	}
	equal(a.t, r.Type, kind)
	return r
}

func (a *app) expectNothing() {
	a.t.Helper()
	if synctest.Wait(); len(a.requests) > 0 {
		a.t.Fatalf("the client sent %+v", <-a.requests)
	}
}

func (a *app) stamp() string {
	if a.legacy {
		return fmt.Sprintf(`"version":%d`, a.version)
	}
	return fmt.Sprintf(`"version":%d,"seq":%d`, a.version, a.seq)
}

func (a *app) serveSubscription(tree string) {
	a.t.Helper()
	a.sub = a.expect("subscribe").ID
	a.snapshot(tree)
}

func (a *app) snapshot(tree string) {
	a.seq = 0
	a.say(fmt.Sprintf(`{"type":"snapshot","id":%q,%s,"tree":%s}`, a.sub, a.stamp(), tree))
}

func (a *app) answerQuery(r Request, tree string) {
	a.say(fmt.Sprintf(`{"type":"snapshot","id":%q,"version":%d,"tree":%s}`, r.ID, a.version, tree))
}

func (a *app) patchLine(ops string) string {
	a.version++
	a.seq++
	return fmt.Sprintf(`{"type":"patch","subscription":%q,%s,"ops":[%s]}`, a.sub, a.stamp(), ops)
}

func (a *app) patch(ops string) { a.say(a.patchLine(ops)) }

func (a *app) result(r Request, rest string) {
	a.say(fmt.Sprintf(`{"type":"result","id":%q,%s}`, r.ID, rest))
}

func (a *app) at(path string) Place {
	at, _ := Root(a.client.State().Root).Lookup(path)
	return at
}

// invoke starts an action, and returns its request and the wait for its outcome.
func (a *app) invoke(ctx context.Context, path string, params Value) (Request, func() (Result, error)) {
	a.t.Helper()
	var result Result
	wait := start(func() (err error) {
		result, err = a.client.Invoke(ctx, a.at(path), "go", params, nil)
		return err
	})
	return a.expect("invoke"), func() (Result, error) {
		err := wait()
		return result, err
	}
}

// mirrors checks the mirror's outline, which ends in " behind" if the client says so.
func (a *app) mirrors(want string) {
	a.t.Helper()
	state := a.client.State()
	equal(a.t, outline(state.Root)+map[bool]string{true: " behind"}[state.Behind], want)
}

func addOp(id string) string {
	return fmt.Sprintf(`{"op":"add","path":"/%s","value":{"id":%[1]q}}`, id)
}
