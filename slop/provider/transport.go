package provider

import (
	"bufio"
	"io"
	"net/http"

	"github.com/gorilla/websocket"

	"openclaw-slop/slop"
)

// Serve speaks with one consumer, a message a line, until the stream ends, and closes it.
func (p *Provider) Serve(stream io.ReadWriteCloser) {
	in, out := bufio.NewScanner(stream), bufio.NewWriter(stream)
	in.Buffer(nil, slop.MaxFrameBytes+1)
	p.serve(transport{
		read: func() ([]byte, error) {
			if !in.Scan() {
				return nil, io.EOF
			}
			return in.Bytes(), nil
		},
		write: func(messages []slop.Value) error {
			for _, m := range messages { // Flush repeats any error
				_, _ = out.WriteString(string(m))
				_ = out.WriteByte('\n')
			}
			return out.Flush()
		},
		close: stream.Close,
	})
}

// ServeHTTP speaks with one consumer over a WebSocket. It turns web pages
// away, and leaves any other check to a handler around it.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(r *http.Request) bool { return r.Header.Get("Origin") == "" }}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	socket.SetReadLimit(slop.MaxFrameBytes)
	p.serve(transport{
		read: func() ([]byte, error) {
			_, text, err := socket.ReadMessage()
			return text, err
		},
		write: func(messages []slop.Value) error {
			for _, m := range messages {
				if err := socket.WriteMessage(websocket.TextMessage, []byte(m)); err != nil {
					return err
				}
			}
			return nil
		},
		close: socket.Close,
	})
}
