package provider

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"openclaw-slop/slop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counter is an app whose one child is named like itself.
func counter(legacy bool) *Provider {
	var count atomic.Int64
	actions := slop.NewActions(
		slop.Action{Name: "add", Params: Params("by", "integer", "mode?", `{"enum":["up"]}`, "tags?", `{"items":{"type":"string"}}`)},
		slop.Action{Name: "begin"}, slop.Action{Name: "refuse"}, slop.Action{Name: "fail"},
		slop.Action{Name: "panic"}, slop.Action{Name: "hang"}, slop.Action{Name: "who"})
	return New(Config{
		ID: "c", Legacy: legacy,
		Build: func() *slop.Node {
			return Root("c", "C", &slop.Node{ID: "c", Type: "group", Children: slop.NewChildren(
				&slop.Node{ID: "n", Type: "item", Props: Props("a/b", count.Load()), Actions: actions},
				&slop.Node{ID: "m", Type: "item"})})
		},
		Handle: func(ctx context.Context, call Call) (Reply, error) {
			switch call.Action {
			case "add":
				return Reply{Data: count.Add(int64(call.Params.Get("by").Int()))}, nil
			case "begin":
				return Accepted("t1"), nil
			case "refuse":
				return Reply{}, fmt.Errorf("wrapped: %w", Errorf("conflict", "too late"))
			case "panic":
				panic("oh")
			case "hang":
				<-ctx.Done()
			case "who":
				return Reply{Data: call.Caller.Sender}, nil
			}
			return Reply{}, errors.New("broken")
		},
	})
}

// converse sends the lines marked ">" and expects the others to be part of the next answers.
func converse(t *testing.T, p *Provider, transcript string) {
	t.Helper()
	ours, theirs := net.Pipe()
	go p.Serve(theirs)
	defer ours.Close()
	in := bufio.NewScanner(ours)
	for line := range strings.Lines(`"type":"hello"` + strings.TrimRight(transcript, "\t\n")) {
		line = strings.TrimSpace(line)
		if request, ok := strings.CutPrefix(line, "> "); ok {
			fmt.Fprintln(ours, request)
		} else if in.Scan(); !strings.Contains(in.Text(), line) {
			t.Fatalf("got  %s\nwant %s", in.Text(), line)
		}
	}
}

func TestPatchPrecedesResult(t *testing.T) {
	converse(t, counter(false), `
		> {"type":"subscribe","id":"s","path":"/c"}
		{"type":"snapshot","id":"s","version":2,"seq":0,"tree":{"id":"c","type":"group"
		> {"type":"invoke","id":"1","path":"/c/c/n","action":"add","params":{"by":2}}
		{"type":"patch","subscription":"s","version":3,"seq":1,"ops":[{"op":"replace","path":"/n/properties/a~1b","value":2}]}
		{"type":"result","id":"1","status":"ok","data":2}
		> {"type":"unsubscribe","id":"s"}
		> {"type":"invoke","id":"2","path":"/c/c/n","action":"add","params":{"by":2}}
		{"type":"result","id":"2","status":"ok","data":4}`)
}

func TestLegacyDialect(t *testing.T) {
	converse(t, counter(true), `
		> {"type":"subscribe","id":"s"}
		{"type":"snapshot","id":"s","version":2,"tree":
		> {"type":"invoke","id":"1","path":"/c/c/n","action":"add","params":{"by":2,"mode":"unchecked"}}
		{"type":"result","id":"1","status":"ok","data":2}
		{"type":"patch","subscription":"s","version":3,"ops":[{"op":"replace","path":"/c/n/properties/a/b","value":2}]}`)
}

func TestResultsAndRefusals(t *testing.T) {
	converse(t, counter(false), strings.ReplaceAll(`
		> {@"hang"}
		> {@"begin"}
		"status":"accepted","data":{"taskId":"t1"}
		> {@"who","caller":{"sender":"telegram:2"}}
		"data":"telegram:2"
		> {@"refuse"}
		"status":"error","error":{"code":"conflict","message":"too late"}
		> {@"fail"}
		{"code":"internal","message":"broken"}
		> {@"panic"}
		{"code":"internal","message":"the action panicked: oh"}
		> {@"other"}
		"code":"not_found"
		> {"type":"invoke","id":"1","path":"/c/n","action":"begin"}
		there is no node at /n
		> {@"add"}
		params.by is required
		> {@"add","params":{"by":1.5}}
		params.by must be of type integer
		> {@"add","params":{"by":1,"mode":"down"}}
		params.mode must be one of
		> {@"add","params":{"by":1,"tags":["a",2]}}
		params.tags[1] must be of type string
		> {"type":"pause","id":"p"}
		{"type":"error","id":"p","error":{"code":"bad_request"
		> not JSON
		"code":"bad_request"`, "@", `"type":"invoke","id":"1","path":"/c/c/n","action":`))
}

func TestTooManyActions(t *testing.T) {
	hang := "\n" + `> {"type":"invoke","id":"1","path":"/c/c/n","action":"hang"}`
	converse(t, counter(false), strings.Repeat(hang, maxCalls+1)+"\ntoo many actions")
}

func TestQuery(t *testing.T) {
	converse(t, counter(false), `
		> {"type":"query","id":"q","depth":1}
		"children":[{"id":"c","type":"group","meta":{"total_children":2}}]
		> {"type":"query","id":"q","path":"/c","window":[1,5]}
		"version":2,"tree":{"id":"c","type":"group","meta":{"total_children":2,"window":[1,1]},"children":[{"id":"m","type":"item"}]}
		> {"type":"query","id":"q","window":[-1]}
		bad_request
		> {"type":"query","id":"q","path":"/gone"}
		not_found`)
}

func connect(t *testing.T, conn slop.Conn, err error) *slop.Client {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	client, err := slop.Connect(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestSlowConsumerIsDroppedAndDelaysNobody(t *testing.T) {
	p := New(Config{ID: "p"})
	stuck, theirs := net.Pipe()
	served := make(chan struct{})
	go func() { p.Serve(theirs); close(served) }()
	fmt.Fprintln(stuck, `{"type":"subscribe","id":"s"}`)
	if _, err := stuck.Read(make([]byte, 1)); err != nil { // the writer is now stuck within hello
		t.Fatal(err)
	}
	client := connect(t, slop.Pipe(p.Serve), nil)

	p.mu.Lock()
	for s := range p.sessions {
		if s.subscriptions["s"] != nil || len(s.subscriptions) == 0 {
			s.backlogBytes = maxBacklogBytes
		}
	}
	p.mu.Unlock()
	for i := range 3 {
		revision := client.State().Revision
		p.Emit("tick", i)
		p.Publish(Root("p", fmt.Sprint(i)))
		<-client.Changed(revision)
	}
	<-served
	if _, err := io.ReadAll(stuck); err != nil {
		t.Error(err)
	}
	if events := client.State().Events; len(events) != 3 || events[2].Data != "2" {
		t.Errorf("events: %v", events)
	}
}

func TestWebSocket(t *testing.T) {
	server := httptest.NewServer(counter(false))
	defer server.Close()
	url := "ws" + strings.TrimPrefix(server.URL, "http")
	conn, err := slop.DialWebSocket(t.Context(), url, "")
	client := connect(t, conn, err)
	at, _ := slop.Root(client.State().Root).Lookup("/c/n")
	if result, err := client.Invoke(t.Context(), at, "add", `{"by":3}`, nil); err != nil || result.Data != "3" {
		t.Errorf("got %v, %v", result, err)
	}
	if _, err := slop.Upgrade(t.Context(), url, map[string][]string{"Origin": {server.URL}}); err == nil {
		t.Error("a web page got in")
	}
}

func TestListen(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "p")
	l, err := counter(false).Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for _, path := range []string{dir, l.Socket, l.Descriptor} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
	if _, err := counter(false).Listen(dir); err == nil {
		t.Error("a second copy took the socket over")
	}
	descriptor, _ := os.ReadFile(l.Descriptor)
	conn, err := slop.DialUnix(t.Context(), slop.Value(descriptor).Fields().Get("transport").Fields().Get("path").Text())
	client := connect(t, conn, err)
	l.Close()
	<-client.Done()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
