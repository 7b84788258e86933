package bridge

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"openclaw-slop/slop"
)

// FuzzFrame feeds a frame to a hub, and through it to a live relay.
func FuzzFrame(f *testing.F) {
	for _, seed := range []string{
		`{"type":"provider-available","tabId":1,"providerKey":"k","provider":{"name":"\ud83d","transport":"postmessage"}}`,
		`{"type":"provider-available","providerKey":"w","provider":{"name":"W","transport":"ws","url":"ws://localhost:1/slop"}}`,
		`{"type":"provider-unavailable","providerKey":"k"}`,
		`{"type":"slop-relay","providerKey":"k","message":{"type":"batch","messages":[{"type":"event"}]}}`,
		`{"type":"relay-close","providerKey":"k"}`,
		`{"type":"slop-relay","providerKey":"k","message":{"type":"snapshot", "id":"sub-1","tree":{}}}`,
		`{"type":"slop-relay","providerKey":"k","message":{"type":"patch","subscription":"s","id":null}}`,
		`{"type":"slop-relay","providerKey":"k","message":{"type":`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed := parseFrame([]byte(text))
		if parsed == nil || !utf8.ValidString(text) {
			return
		}
		b := offline()
		h := newHub(&member{b.hear}, defaultLimits, nil)
		other := &member{func(f *frame) {
			if _, ok := slop.ParseValue(f.raw); !ok || f.Type == typeAvailable && len(f.raw) > 6*maxAnnouncementBytes {
				t.Errorf("passed on %.200q", f.raw)
			}
		}}
		h.join(other)
		h.hear(other, (&frame{Type: typeAvailable, Key: "k"}).encode())
		b.mu.Lock()
		r := b.openRelay(b.tabs["k"])
		b.mu.Unlock()
		h.hear(other, parseFrame(relayFrame("k", `{"type":"hello","provider":{"id":"ax-adapter"}}`).raw))
		must(t, r.Send([]byte(`{"type":"subscribe","id":"s"}`)))

		h.hear(other, parsed)
		for _, tab := range b.Tabs() {
			if len(tab.Name) > maxNameBytes || !utf8.ValidString(tab.Name) || (tab.URL == "") != (tab.Host == "") {
				t.Errorf("tab %+v", tab)
			}
		}
		h.leave(other)
		for f, err := r.inbox.pop(); err == nil; f, err = r.inbox.pop() {
			if _, ok := slop.ParseValue(f.raw); !ok {
				t.Errorf("delivered %q", f.raw)
			}
		}
		if tabs := b.Tabs(); len(tabs) != 0 {
			t.Errorf("%+v outlived their extension", tabs)
		}
	})
}

// TestTheRealExtensionsTraffic replays a recording, with us in the place of its host and consumer.
func TestTheRealExtensionsTraffic(t *testing.T) {
	corpus := os.Getenv("SLOP_CORPUS")
	if corpus == "" {
		t.Skip("SLOP_CORPUS does not name the corpus folder")
	}
	recording, err := os.ReadFile(filepath.Join(corpus, "wire", "bridge-extension.ndjson"))
	must(t, err)
	b := start(t, Config{})
	e := attend(t, b.port)
	var (
		conn    slop.Conn
		dialled = make(chan slop.Conn, 1)
		seen    []string
		ids     = map[string]bool{}
	)
	for line := range strings.Lines(string(recording)) {
		entry := slop.Value(line).Fields()
		frame := entry.Get("frame").Fields()
		kind, message := frame.Get("type").Text(), frame.Get("message")
		inner, fromExtension := message.Fields().Get("type").Text(), entry.Get("dir").Text() == "to-bridge"
		switch {
		case entry.Get("event").Text() == "upgrade":
			replayUpgrade(t, b.port, entry)
		case fromExtension && kind != "":
			e.say("%s", entry.Get("frame"))
			switch kind {
			case typeAvailable:
				ids[b.awaitTabs(t, 1)[0].ID] = true
			case typeUnavailable:
				b.awaitTabs(t, 0)
			case typeRelay:
				if conn == nil {
					conn = await(t, "the relay", dialled)
				}
				expectNext(t, conn, string(message))
				seen = append(seen, inner)
			}
		case inner == "connect":
			go func() {
				if conn, err := b.Dial(t.Context(), b.Tabs()[0].ID); err == nil {
					dialled <- conn
				}
			}()
			e.await(t, string(entry.Get("frame")))
		case inner == "subscribe" || inner == "invoke":
			if conn.Send([]byte(message)) != nil {
				seen = append(seen, "refused") // the recorded consumer missed the reload
			} else {
				e.await(t, string(entry.Get("frame")))
			}
		}
	}
	if got := strings.Join(seen, " "); got != "hello snapshot result patch refused" || len(ids) != 1 {
		t.Errorf("saw %q, under the ids %v", got, ids)
	}
	b.logged.expect(t, 0)
}

func replayUpgrade(t *testing.T, port int, entry slop.Fields) {
	t.Helper()
	headers, path := entry.Get("headers").Fields(), entry.Get("url").Text()
	origin := headers.Get("origin").Text()
	status, _ := answer(t, port, path, http.Header{"Origin": {origin}, "Host": {headers.Get("host").Text()}})
	if admitted := status == http.StatusSwitchingProtocols; admitted != (path == bridgePath && !strings.HasPrefix(origin, "http")) {
		t.Errorf("%s from %s: %d", path, origin, status)
	}
}
