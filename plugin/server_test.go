package plugin

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/demo"
	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

const (
	token = "a-secret-token"
	turn  = `"turn":{"chat":"main","owner":true}`
)

// echo is an app whose action "say" returns its parameters, and whose "hang" never returns.
type echo struct {
	*provider.Provider
	hanging chan struct{}
}

func (echo) Description() string                         { return "It knows " + token }
func (echo) Run(context.Context)                         {}
func (echo) Check(context.Context) error                 { return nil }
func (e echo) Serve(_ string, stream io.ReadWriteCloser) { e.Provider.Serve(stream) }

func newEcho() echo {
	e := echo{hanging: make(chan struct{}, 1)}
	e.Provider = provider.New(provider.Config{ID: "echo", Handle: func(ctx context.Context, call provider.Call) (provider.Reply, error) {
		if call.Action == "hang" {
			e.hanging <- struct{}{}
			<-ctx.Done()
		}
		return provider.Reply{Data: call.Params}, nil
	}})
	e.Publish(&slop.Node{ID: "echo", Actions: slop.NewActions(
		slop.Action{Name: "say", Params: slop.ParseSchema(`{"type":"object"}`)}, slop.Action{Name: "hang"})})
	return e
}

func request(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":{%s}}`+"\n", id, method, params)
}

func act(id int, action, params string) string {
	return request(id, "call", turn+`,"tool":"app_action","arguments":{"app":"echo","path":"/","action":"`+action+`","params":{`+params+`}}`)
}

var handshake = request(0, "initialize", `"host":{"granted":true},"config":{"bridge":{"mode":"off","token":"`+token+`"},"apps":{"echo":{"kind":"echo"}}}`)

func testServer(t *testing.T, app echo, in io.Reader, out, logs io.Writer) *server {
	t.Helper()
	t.Setenv(discovery.FoldersVariable, filepath.Join(t.TempDir(), "providers"))
	kinds := map[string]apps.Constructor{"echo": func(apps.Options) (apps.App, error) { return app, nil }}
	s := newServer(t.Context(), in, out, Options{Version: "1.2.3", Kinds: kinds, Logs: logs})
	s.methods["boom"] = method{run: func(context.Context, jsontext.Value) (any, error) { panic("boom") }}
	return s
}

// pipe serves lines as a shell would pipe them in, and returns the replies by id, and the log.
func pipe(t *testing.T, lines ...string) (replies map[string]string, log string) {
	t.Helper()
	var out, logs strings.Builder
	testServer(t, newEcho(), iotest.HalfReader(strings.NewReader(strings.Join(lines, ""))), &out, &logs).serve()
	replies = map[string]string{}
	for line := range strings.Lines(out.String()) {
		value, ok := slop.ParseValue(line)
		if !ok {
			t.Fatalf("not JSON: %s", line)
		}
		replies[string(value.Fields().Get("id"))] += line
	}
	return replies, logs.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %.2000s", part, text)
		}
	}
}

func TestPipedRequestsAreAllAnswered(t *testing.T) {
	replies, log := pipe(t, "\uFEFF"+handshake, "\r\n", act(1, "say", `"z":9007199254740993,"a":"\ud800"`),
		request(`"x"`, "ping", ""), strings.TrimSpace(request(-5, "before_prompt_build", turn)))
	contains(t, replies["0"], `"version":"1.2.3"`, "list_apps", "connect_app", "disconnect_app", `"app_action"`, "app_action_batch")
	contains(t, replies["1"], `"ok":true`, `{\"z\":9007199254740993,\"a\":`)
	contains(t, replies[`"x"`], `"result":{}`)
	contains(t, replies["-5"], "appendSystemContext", "- echo")
	contains(t, log, `"message":"action"`)
}

func TestABadLineFailsAlone(t *testing.T) {
	for line, want := range map[string]string{
		"{not json\n":                      `"id":null,"error":{"code":-32700`,
		"[]\n":                             `"id":null,"error":{"code":-32600`,
		`{"id":7}` + "\n":                  `"id":7,"error":{"code":-32600`,
		`{"id":{},"method":"ping"}` + "\n": `"id":null,"error":{"code":-32600`,
		strings.Repeat("x", maxLineBytes+1) + "\n":     "over the limit of 32 MiB",
		request(7, "nothing", ""):                      `"id":7,"error":{"code":-32601`,
		request(7, "call", `"turn":3`):                 `"id":7,"error":{"code":-32602`,
		request(7, "boom", ""):                         `"id":7,"error":{"code":-32603`,
		request(7, "initialize", `"config":{"a":"b"}`): "must be the first request",
	} {
		replies, _ := pipe(t, handshake, line, act(1, "say", ""))
		contains(t, replies["null"]+replies["7"], want)
		contains(t, replies["1"], `"ok":true`)
	}
}

func TestACallIsCancelledWhileOthersGoOn(t *testing.T) {
	app := newEcho()
	in, host := io.Pipe()
	replies, out := io.Pipe()
	s, served := testServer(t, app, in, out, io.Discard), make(chan struct{})
	go func() {
		defer close(served)
		s.serve()
	}()
	lines := bufio.NewScanner(replies)
	exchange := func(line string, parts ...string) {
		t.Helper()
		fmt.Fprint(host, line)
		lines.Scan()
		contains(t, lines.Text(), parts...)
	}
	exchange(handshake, `"id":0`)
	fmt.Fprint(host, act(1, "hang", ""))
	<-app.hanging
	exchange(act(2, "say", ""), `"id":2`, `"ok":true`)
	exchange(`{"jsonrpc":"2.0","method":"cancel","params":{"id":1}}`+"\n", `"id":1`, "Outcome unknown", `"ok":false`)
	host.Close()
	<-served
}

func TestARefusedConfigurationIsNotReplacedByTheDefaults(t *testing.T) {
	replies, _ := pipe(t, request(0, "initialize", `"config":{"approvals":"never"}`), request(1, "call", turn+`,"tool":"list_apps"`))
	contains(t, replies["0"], "approvals must be ask, allow or deny")
	contains(t, replies["1"], `"error"`, "approvals must be")
}

func TestTokensAndControlsReachNoResultOrLog(t *testing.T) {
	replies, log := pipe(t, handshake, request(1, "call", turn+`,"tool":"list_apps"`), act(2, token+`\u001b[2J\u2028\u009b`, ""))
	contains(t, replies["1"], "It knows [token]")
	contains(t, log, `"action":"[token]\u001b[2J\u2028\u009b"`)
	if all := fmt.Sprint(replies, log); strings.Contains(all, token) {
		t.Errorf("the token is in %s", all)
	}
}

func TestASecondProcessKeepsNoState(t *testing.T) {
	t.Setenv(discovery.FoldersVariable, filepath.Join(t.TempDir(), "providers"))
	host, kinds := Host{StateDir: t.TempDir(), Granted: true}, map[string]apps.Constructor{"demo": demo.New}
	config, err := ParseConfig([]byte(`{"bridge":{"mode":"off"},"apps":{"board":{"kind":"demo"}}}`), kinds)
	if err != nil {
		t.Fatal(err)
	}
	use := func(chat string, log io.Writer) *Core {
		core := NewCore(config, host, kinds, nil, zerolog.New(log))
		core.Tools.Command(t.Context(), tools.Turn{Chat: chat, Owner: true}, "connect board")
		return core
	}
	var log strings.Builder
	first := use("first", io.Discard)
	second := use("second", &log)
	first.Close()
	second.Close()
	contains(t, log.String(), "in use by another process")
	saved, _ := os.ReadFile(filepath.Join(host.StateDir, "slop", "state.json"))
	if !strings.Contains(string(saved), "first") || strings.Contains(string(saved), "second") {
		t.Errorf("saved %s", saved)
	}
}
