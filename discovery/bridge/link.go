package bridge

import (
	"context"
	"io"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
)

// goodbyeTimeout is how long the last frames get to leave when we stop.
const goodbyeTimeout = time.Second

// A link is one WebSocket between a host and a client, seen from either end.
type link struct {
	socket *websocket.Conn
	outbox *queue
	limits limits
}

func newLink(socket *websocket.Conn, limits limits) *link {
	socket.SetReadLimit(int64(limits.frameBytes))
	return &link{socket, newQueue(limits.backlogBytes), limits}
}

// send never blocks: the other end is dropped if it has fallen too far behind.
func (l *link) send(f *frame) {
	if !l.outbox.push(f) {
		l.socket.Close()
	}
}

// run hands frames to hear until the link fails. When ctx ends, it sends what
// is waiting and hangs up.
func (l *link) run(ctx context.Context, hear func(*frame)) {
	reading, stopReading := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(l.writeAll)
	workers.Go(func() {
		defer stopReading()
		l.readAll(hear)
	})
	<-reading.Done()
	l.outbox.end(io.EOF)
	impatience := time.AfterFunc(goodbyeTimeout, func() { l.socket.Close() })
	workers.Wait()
	impatience.Stop()
	l.socket.Close()
}

func (l *link) readAll(hear func(*frame)) {
	for {
		_, raw, err := l.socket.ReadMessage()
		if err != nil || !utf8.Valid(raw) { // passed on, such text would make a browser hang up
			return
		}
		if f := parseFrame(raw); f != nil {
			hear(f)
		}
	}
}

func (l *link) writeAll() {
	for {
		f, err := l.outbox.pop()
		deadline := time.Now().Add(l.limits.writeTimeout)
		if err != nil {
			goodbye := websocket.FormatCloseMessage(websocket.CloseGoingAway, "")
			_ = l.socket.WriteControl(websocket.CloseMessage, goodbye, deadline) // run closes the socket either way
			return
		}
		_ = l.socket.SetWriteDeadline(deadline) // it only notes the time
		if l.socket.WriteMessage(websocket.TextMessage, f.raw) != nil {
			l.socket.Close()
			return
		}
	}
}
