package discovery

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"

	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop"
)

// A page is a bridge host with one tab, played by the test.
type page struct {
	t      *testing.T
	socket *websocket.Conn
}

func (p page) send(format string, args ...any) {
	must(p.t, p.socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...)))
}

func (p page) announce() {
	p.send(`{"type":"provider-available","tabId":1,"providerKey":"k","provider":{"id":"notes","name":"notes","transport":"postmessage"}}`)
}

// serve answers until it has sent a snapshot whose root has this id.
func (p page) serve(root string) {
	const relay = `{"type":"slop-relay","providerKey":"k","message":%s}`
	for {
		_, frame, err := p.socket.ReadMessage()
		must(p.t, err)
		switch m := slop.Value(frame).Fields().Get("message").Fields(); m.Get("type").Text() {
		case "connect":
			p.send(relay, `{"type":"hello","provider":{"id":"notes","capabilities":["state","patches"]}}`)
		case "subscribe":
			p.send(relay, fmt.Sprintf(`{"type":"snapshot","id":%s,"seq":0,"tree":{"id":%q}}`, m.Get("id"), root))
			return
		}
	}
}

func TestATabIsAnAppOfItsOwnAndIsFollowedThroughAReload(t *testing.T) {
	joined := make(chan *websocket.Conn, 1)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			joined <- socket
		}
	}))
	defer host.Close()
	folder := newFolder(t)
	write(t, folder, "notes.json", clean)
	r := Start(Config{Folders: []string{folder}, Bridge: bridge.Config{Mode: "join", Port: host.Listener.Addr().(*net.TCPAddr).Port}}, zerolog.Nop())
	defer r.Close()
	p := page{t, <-joined}
	defer p.socket.Close()

	p.announce()
	eventually(t, "the tab", func() bool { return len(r.Catalog().Apps) == 2 })
	equal(t, r.Catalog().Get("notes").Tab, false)
	link := r.Open(r.Bridge().Tabs()[0].ID, "")
	for _, root := range []string{"loaded", "reloaded"} {
		p.serve(root)
		eventually(t, "the "+root+" page", func() bool {
			s := link.Status()
			return s.Up && s.Client.State().Root.ID == root
		})
		p.send(`{"type":"provider-unavailable","tabId":1,"providerKey":"k"}`)
		p.announce()
	}
}
