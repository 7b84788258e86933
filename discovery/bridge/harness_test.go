package bridge

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"openclaw-slop/slop"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func await[T any](t *testing.T, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func listen(t *testing.T, port int) (net.Listener, int) {
	t.Helper()
	if port == 0 {
		port = freePort(t)
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, port
}

var portsTried atomic.Int64

// freePort stays below the ports that the system hands out, because a test may leave its port free for a while.
func freePort(t *testing.T) int {
	t.Helper()
	for range 100 {
		port := 20_000 + (os.Getpid()*499+int(portsTried.Add(1)))%10_000
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// A record is a list of texts that several goroutines add to.
type record struct {
	mu    sync.Mutex
	texts []string
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.texts = append(r.texts, string(p))
	return len(p), nil
}

// with returns the texts that hold all the parts.
func (r *record) with(parts ...string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.texts), func(text string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

func (r *record) await(t *testing.T, parts ...string) string {
	t.Helper()
	eventually(t, fmt.Sprint(parts), func() bool { return len(r.with(parts...)) > 0 })
	return r.with(parts...)[0]
}

func (r *record) expect(t *testing.T, count int, parts ...string) {
	t.Helper()
	if got := r.with(parts...); len(got) != count {
		t.Fatalf("want %d with %q, got %d: %.300q", count, parts, len(got), got)
	}
}

// running is a Bridge under test.
type running struct {
	*Bridge
	port    int
	logged  record
	changes atomic.Int64
	stop    func()
}

func start(t *testing.T, config Config, adjust ...func(*limits)) *running {
	t.Helper()
	if config.Port == 0 {
		config.Port = freePort(t)
	}
	b := &running{port: config.Port}
	b.Bridge = New(config, zerolog.New(&b.logged).Level(zerolog.InfoLevel), func() {
		b.Tabs() // deadlocks if a lock is held
		b.changes.Add(1)
	})
	for _, change := range adjust {
		change(&b.limits)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var run sync.WaitGroup
	run.Go(func() { b.Run(ctx) })
	b.stop = func() {
		cancel()
		run.Wait()
	}
	t.Cleanup(b.stop)
	await(t, "the bridge to settle", b.Settled())
	return b
}

func (b *running) awaitRole(t *testing.T, role Role) {
	t.Helper()
	eventually(t, "the role "+string(role), func() bool { return b.Status().Role == role })
}

func (b *running) awaitTabs(t *testing.T, count int) []Tab {
	t.Helper()
	var tabs []Tab
	eventually(t, fmt.Sprint(count, " tabs"), func() bool {
		tabs = b.Tabs()
		return len(tabs) == count
	})
	return tabs
}

// connect mirrors the only tab.
func (b *running) connect(t *testing.T) *slop.Client {
	t.Helper()
	conn, err := b.Dial(patient(t), b.awaitTabs(t, 1)[0].ID)
	must(t, err)
	client, err := slop.Connect(patient(t), conn)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// inBothRoles runs a test as the host, and as the client of an upstream host.
func inBothRoles(t *testing.T, test func(*testing.T, *running), adjust ...func(*limits)) {
	t.Parallel()
	t.Run("hosting", func(t *testing.T) {
		t.Parallel()
		b := start(t, Config{}, adjust...)
		if status := b.Status(); status.Role != RoleHosting {
			t.Fatalf("status %+v", status)
		}
		test(t, b)
	})
	t.Run("joined", func(t *testing.T) {
		t.Parallel()
		test(t, joined(t, adjust...))
	})
}

func joined(t *testing.T, adjust ...func(*limits)) *running {
	t.Helper()
	b := start(t, Config{Port: startUpstream(t, 0).port}, adjust...)
	b.awaitRole(t, RoleJoined)
	return b
}

func upgrade(port int, path string, header http.Header) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return slop.Upgrade(ctx, fmt.Sprintf("ws://127.0.0.1:%d%s", port, path), header)
}

// A party is any other client of the bridge. It records what it hears.
type party struct {
	record
	socket  *websocket.Conn
	writing sync.Mutex
	gone    chan struct{}
	echoes  int
}

func attend(t *testing.T, port int) *party {
	t.Helper()
	p := new(party)
	p.attend(t, port, nil, func([]byte) {})
	return p
}

func (p *party) attend(t *testing.T, port int, header http.Header, hear func([]byte)) {
	t.Helper()
	socket, err := upgrade(port, bridgePath, header)
	must(t, err)
	p.socket, p.gone = socket, make(chan struct{})
	t.Cleanup(p.leave)
	go func() {
		defer close(p.gone)
		for {
			_, raw, err := socket.ReadMessage()
			if err != nil {
				return
			}
			hear(raw)
			_, _ = p.Write(raw)
		}
	}()
	p.catchUp(t)
}

func (p *party) leave() {
	p.socket.Close()
	<-p.gone
}

func (p *party) say(format string, args ...any) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = p.socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...))
}

func (p *party) announce(tabID int, key, name string) {
	p.say(`{"type":"provider-available","tabId":%d,"providerKey":%q,"provider":{"id":%[2]q,"name":%q,"transport":"postmessage"}}`, tabID, key, name)
}

func (p *party) announceURL(key, url string) {
	p.say(`{"type":"provider-available","tabId":1,"providerKey":%q,"provider":{"name":"Direct","transport":"ws","url":%q}}`, key, url)
}

func (p *party) control(kind, key string) { p.say(`{"type":%q,"providerKey":%q}`, kind, key) }

func (p *party) relay(format string, args ...any) {
	p.say(`{"type":"slop-relay","providerKey":%q,"message":%s}`, pageKey, fmt.Sprintf(format, args...))
}

// catchUp returns once the host has dealt with all that the party has said, and the party has heard the outcome.
func (p *party) catchUp(t *testing.T) {
	t.Helper()
	p.echoes++
	key := fmt.Sprintf("echo-%p-%d.", p, p.echoes)
	p.control(typeUnavailable, key)
	p.await(t, key)
}

// upstream hosts as the TypeScript plugin does: it counts no relay's users, and forgets no client's tabs.
type upstream struct {
	port int
	stop func()

	mu      sync.Mutex
	clients map[*websocket.Conn]bool
	tabs    map[string][]byte
}

func startUpstream(t *testing.T, port int) *upstream {
	t.Helper()
	u := &upstream{clients: map[*websocket.Conn]bool{}, tabs: map[string][]byte{}}
	u.port, u.stop = serveHTTP(t, port, u.serve)
	return u
}

// serveHTTP stops as a process does: the port first, then every connection.
func serveHTTP(t *testing.T, port int, handler http.HandlerFunc) (int, func()) {
	t.Helper()
	listener, port := listen(t, port)
	life, end := context.WithCancel(context.Background())
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return life }}
	go func() { _ = server.Serve(listener) }()
	stop := func() {
		listener.Close()
		server.Close()
		end()
	}
	t.Cleanup(stop)
	return port, stop
}

func (u *upstream) serve(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	context.AfterFunc(r.Context(), func() { socket.Close() })
	u.mu.Lock()
	u.clients[socket] = true
	for _, raw := range u.tabs {
		_ = socket.WriteMessage(websocket.TextMessage, raw)
	}
	u.mu.Unlock()
	for {
		_, raw, err := socket.ReadMessage()
		if err != nil {
			return
		}
		u.broadcast(raw)
	}
}

func (u *upstream) broadcast(raw []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if f := parseFrame(raw); f != nil && f.Type == typeAvailable {
		u.tabs[f.Key] = raw
	} else if f != nil && f.Type == typeUnavailable {
		delete(u.tabs, f.Key)
	}
	for client := range u.clients {
		_ = client.WriteMessage(websocket.TextMessage, raw)
	}
}
