package tools_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"openclaw-slop/discovery"
	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

var (
	owner    = tools.Turn{Chat: "main", Sender: "telegram:111", Channel: "telegram", Owner: true, Route: `{"to":"111"}`}
	stranger = tools.Turn{Chat: "main", Sender: "telegram:222", Channel: "telegram", Route: `{"to":"222"}`}
)

func inChat(turn tools.Turn, chat string) tools.Turn {
	turn.Chat = chat
	return turn
}

// A world is a Service with its apps and a stand-in for the host.
type world struct {
	*tools.Service
	t        *testing.T
	config   tools.Config
	sources  discovery.Config
	registry *discovery.Registry
	host     *host
	log      lockedBuffer

	decision string // the owner's answer to every question
	asked    []tools.Question
	calls    int
}

// inVirtualTime runs a test in a world where time passes only while everything waits.
func inVirtualTime(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, host: &host{}, decision: "allow-once", sources: discovery.Config{Bridge: bridge.Config{Mode: "off"}}}
	w.config = tools.Config{
		PromptBudget: 40000, ActionTimeout: time.Minute, Idle: 30 * time.Minute, Approvals: tools.Ask,
		Wake: tools.WakeConfig{MaxPerMinute: 15, Dedup: 5 * time.Second}, Apps: map[string]tools.AppConfig{},
		StateFile: filepath.Join(t.TempDir(), "state.json"),
	}
	t.Cleanup(w.stop)
	return w
}

func (w *world) start() {
	log := zerolog.New(&w.log)
	w.registry = discovery.Start(w.sources, log)
	w.Service = tools.Start(w.config, w.registry, w.host, log)
}

func (w *world) stop() {
	if w.Service != nil {
		w.Close()
		w.registry.Close()
		w.Service = nil
	}
}

func (w *world) add(id string, app apps.App) {
	w.sources.Apps = append(w.sources.Apps, discovery.Configured{ID: id, BuiltIn: app})
}

// call does what the host does: review, ask the owner, run.
func (w *world) call(turn tools.Turn, tool, arguments string) tools.Result {
	w.calls++
	c := tools.Call{Turn: turn, ID: fmt.Sprint("call-", w.calls), Tool: tool, Arguments: slop.Value(arguments)}
	verdict := w.Review(w.t.Context(), c)
	if verdict.Block != "" {
		return tools.Result{Text: verdict.Block}
	}
	if verdict.Question != nil {
		w.asked = append(w.asked, *verdict.Question)
		if w.Decide(turn.Chat, c.ID, w.decision); w.decision != "allow-once" {
			return tools.Result{Text: "The host blocked the call."}
		}
	}
	c.Turn.Run = "" // the host does not tell a tool
	return w.Run(w.t.Context(), c)
}

// ok makes the owner's call, which must succeed and say each of the texts.
func (w *world) ok(tool, arguments string, texts ...string) string {
	w.t.Helper()
	return w.expect(true, w.call(owner, tool, arguments), texts...)
}

func (w *world) fails(tool, arguments string, texts ...string) string {
	w.t.Helper()
	return w.expect(false, w.call(owner, tool, arguments), texts...)
}

func (w *world) expect(ok bool, result tools.Result, texts ...string) string {
	w.t.Helper()
	if result.OK != ok {
		w.t.Fatalf("ok = %v, want %v:\n%s", result.OK, ok, result.Text)
	}
	w.says(result.Text, texts...)
	return result.Text
}

// says checks that a text holds each part, and none of those that start with "!".
func (w *world) says(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		part, absent := strings.CutPrefix(part, "!")
		if strings.Contains(text, part) == absent {
			w.t.Fatalf("holds %q = %v:\n%.3000s", part, absent, text)
		}
	}
}

func (w *world) prompt(turn tools.Turn) string { return w.State(w.t.Context(), turn) }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

// A host takes wakes as OpenClaw does: once for each key. Its woken turns last a minute.
type host struct {
	mu       sync.Mutex
	refusing bool
	offers   []tools.Wake
	wakes    []tools.Wake
	relayed  int
	onWake   func()
}

func (h *host) Wake(_ context.Context, wake tools.Wake) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offers = append(h.offers, wake); h.refusing {
		return errors.New("not now")
	}
	if !slices.Contains(h.wakes, wake) {
		h.wakes = append(h.wakes, wake)
	}
	if h.onWake != nil {
		h.onWake()
	}
	return nil
}

func (h *host) Relay(ctx context.Context, _ tools.Wake) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Minute):
		h.with(func() { h.relayed++ })
		return nil
	}
}

func (h *host) with(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

// woken checks that exactly so many wakes were taken, each with its text.
func (w *world) woken(texts ...string) (wakes []tools.Wake) {
	w.t.Helper()
	synctest.Wait()
	w.host.with(func() { wakes = slices.Clone(w.host.wakes) })
	if len(wakes) != len(texts) {
		w.t.Fatalf("%d wakes, want %d: %+v", len(wakes), len(texts), wakes)
	}
	for i, text := range texts {
		w.says(wakes[i].Message, text)
	}
	return wakes
}

// An app is a provider whose tree and behaviour the test sets.
type app struct {
	*provider.Provider
	t *testing.T

	mu      sync.Mutex
	handle  provider.Handler
	invoked []provider.Call
	streams map[io.Closer]bool
	down    bool
}

func (w *world) app(id, tree string) *app { return w.appWith(provider.Config{ID: id}, tree) }

func (w *world) appWith(config provider.Config, tree string) *app {
	a := newApp(w.t, config, tree)
	w.add(config.ID, a)
	return a
}

func newApp(t *testing.T, config provider.Config, tree string) *app {
	t.Helper()
	a := &app{t: t, streams: map[io.Closer]bool{}}
	config.Handle = func(ctx context.Context, call provider.Call) (provider.Reply, error) {
		a.mu.Lock()
		a.invoked = append(a.invoked, call)
		handle := a.handle
		a.mu.Unlock()
		if handle == nil {
			return provider.Reply{}, nil
		}
		return handle(ctx, call)
	}
	a.Provider = provider.New(config)
	a.show(tree)
	return a
}

func (a *app) show(tree string) {
	root, err := slop.ParseNode(slop.Value(tree))
	if err != nil {
		a.t.Error(err)
		return
	}
	a.Publish(root)
}

func (a *app) on(handle provider.Handler) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handle = handle
}

// received returns what the app was asked to do, as "action path params".
func (a *app) received() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var calls []string
	for _, call := range a.invoked {
		calls = append(calls, strings.TrimSuffix(fmt.Sprint(call.Action, " ", call.Path, " ", call.Params.Value()), " {}"))
	}
	return strings.Join(calls, "; ")
}

func (a *app) setDown(down bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.down = down; down {
		for stream := range a.streams {
			stream.Close()
		}
	}
}

func (a *app) connections() int {
	synctest.Wait()
	return a.open()
}

func (a *app) open() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.streams)
}

func (a *app) Serve(_ string, stream io.ReadWriteCloser) {
	a.mu.Lock()
	down := a.down
	a.streams[stream] = true
	a.mu.Unlock()
	if !down {
		a.Provider.Serve(stream)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.streams, stream)
}

func (*app) Description() string         { return "" }
func (*app) Run(context.Context)         {}
func (*app) Check(context.Context) error { return nil }

// notes is a tree with so many notes, n1 and on, and any further children of the root.
func notes(count int, more ...string) string {
	const actions = `[{"action":"delete","dangerous":true},{"action":"pin"},
		{"action":"send","dangerous":true,"params":{"type":"object","properties":{"to":{"type":"string"},"body":{"type":"string"},"copies":{"type":"integer"}}}}]`
	var children []string
	for i := 1; i <= count; i++ {
		children = append(children, fmt.Sprintf(`{"id":"n%d","type":"item","properties":{"title":"Note %[1]d"},"affordances":%s}`, i, actions))
	}
	return `{"id":"notes","type":"root","affordances":[{"action":"go"},{"action":"read_content"}],"children":[` + strings.Join(append(children, more...), ",") + `]}`
}

const (
	connectNotes = `{"app":"notes"}`
	goNotes      = `{"app":"notes","path":"/","action":"go"}`
	deleteFirst  = `{"app":"notes","path":"/n1","action":"delete"}`
)

// batch is the arguments for steps written as "action path".
func batch(steps ...string) string {
	for i, step := range steps {
		action, path, _ := strings.Cut(step, " ")
		steps[i] = fmt.Sprintf(`{"path":%q,"action":%q}`, path, action)
	}
	return `{"app":"notes","actions":[` + strings.Join(steps, ",") + `]}`
}
