package bridge

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/semaphore"

	"openclaw-slop/slop"
)

const (
	bearerProtocol = "slop.bearer"
	// tidyPing tells a client like us that this host is tidy: see uplink.
	// As a ping's payload, it goes unseen by all others.
	tidyPing       = "tidy"
	upgradeTimeout = 5 * time.Second
)

var extensionSchemes = []string{"chrome-extension", "moz-extension", "safari-web-extension"}

// A door decides who may join a hub. It logs nothing: pages knock all the time.
type door struct {
	hub   *hub
	token string
	seats *semaphore.Weighted
}

// serveHub lets clients in until ctx ends or the listener fails, and returns when all have left.
func serveHub(ctx context.Context, listener net.Listener, h *hub, token string) {
	d := &door{h, token, semaphore.NewWeighted(int64(h.limits.clients))}
	clients, dismiss := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: d, BaseContext: func(net.Listener) context.Context { return clients },
		ReadTimeout: upgradeTimeout, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
	}
	server.SetKeepAlivesEnabled(false)
	defer context.AfterFunc(ctx, func() { server.Close() })()
	_ = server.Serve(listener) // whatever ended it, the caller chooses a role again
	dismiss()                  // only now, so that a client who takes over finds the port free
	_ = d.seats.Acquire(context.Background(), int64(h.limits.clients))
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !slop.IsLoopback((&url.URL{Host: r.Host}).Hostname()): // a name that was rebound to loopback
		http.Error(w, "the bridge answers only to a loopback address", http.StatusForbidden)
	case r.URL.Path != bridgePath:
		http.NotFound(w, r)
	case slices.ContainsFunc(r.Header.Values("Origin"), isPage):
		http.Error(w, "web pages may not use the bridge", http.StatusForbidden)
	case d.token != "" && !presents(r, d.token):
		http.Error(w, "offer the subprotocol slop.bearer, then the bridge's token", http.StatusUnauthorized)
	case !d.seats.TryAcquire(1):
		http.Error(w, "the bridge has too many clients", http.StatusServiceUnavailable)
	default:
		defer d.seats.Release(1)
		d.admit(w, r)
	}
}

func isPage(origin string) bool {
	scheme, id, _ := strings.Cut(origin, "://")
	return id == "" || !slices.Contains(extensionSchemes, scheme)
}

func presents(r *http.Request, token string) bool {
	offered := websocket.Subprotocols(r)
	if len(offered) != 2 || offered[0] != bearerProtocol {
		return false
	}
	got, want := sha256.Sum256([]byte(offered[1])), sha256.Sum256([]byte(token)) // hides the length too
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (d *door) admit(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{
		HandshakeTimeout: upgradeTimeout,
		Subprotocols:     []string{bearerProtocol}, // a paired extension hangs up unless this is selected
		CheckOrigin:      func(*http.Request) bool { return true },
	}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // the library has answered
	}
	l := newLink(socket, d.hub.limits)
	m := &member{l.send}
	d.hub.join(m)
	defer d.hub.leave(m)
	_ = socket.WriteControl(websocket.PingMessage, []byte(tidyPing), time.Now().Add(upgradeTimeout)) // if it fails, so does run
	l.run(r.Context(), func(f *frame) { d.hub.hear(m, f) })
}
