package slop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	pingInterval = 15 * time.Second
	// silenceTimeout allows for a provider that is busy in a slow handler and
	// cannot answer pings meanwhile.
	silenceTimeout = 5 * pingInterval
)

var errSilent = fmt.Errorf("the app answered no ping for %v", silenceTimeout)

// DialWebSocket connects to an app's URL, with the token as a bearer header if there is one.
func DialWebSocket(ctx context.Context, url, token string) (Conn, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	socket, err := Upgrade(ctx, url, header)
	if err != nil {
		return nil, err
	}
	return newWebSocketConn(socket), nil
}

// Upgrade opens a WebSocket with no Origin, proxy or redirect, and gives up as soon as ctx ends.
func Upgrade(ctx context.Context, url string, header http.Header) (*websocket.Conn, error) {
	keep := func() bool { return true }
	dialer := websocket.Dialer{
		ReadBufferSize: 32 << 10,
		NetDialContext: func(dialCtx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialCtx, network, address)
			if err == nil { // the library's handshake does not notice a cancellation
				keep = context.AfterFunc(ctx, func() { conn.Close() })
			}
			return conn, err
		},
	}
	socket, response, err := dialer.DialContext(ctx, url, header) //nolint:bodyclose // the library has read and closed it
	switch {
	case !keep():
		return nil, context.Cause(ctx)
	case err != nil && response != nil:
		return nil, &RefusedError{response.StatusCode}
	}
	return socket, err
}

// A RefusedError is an HTTP answer in place of a connection.
type RefusedError struct{ Status int }

func (e *RefusedError) Error() string {
	advice := "check its URL"
	if e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
		advice = "check its token"
	}
	return fmt.Sprintf("the server answered %d %s: %s", e.Status, http.StatusText(e.Status), advice)
}

type webSocketConn struct {
	socket    *websocket.Conn
	stopPings context.CancelFunc
	pinger    sync.WaitGroup
}

func newWebSocketConn(socket *websocket.Conn) Conn {
	ctx, stop := context.WithCancel(context.Background())
	c := &webSocketConn{socket: socket, stopPings: stop}
	socket.SetPongHandler(func(string) error { return c.heard() })
	c.pinger.Go(func() { c.ping(ctx) })
	return c
}

func (c *webSocketConn) heard() error {
	return c.socket.SetReadDeadline(time.Now().Add(silenceTimeout))
}

func (c *webSocketConn) ping(ctx context.Context) {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			c.control(websocket.PingMessage, nil)
		}
	}
}

// control sends a frame whose loss shows soon enough as silence.
func (c *webSocketConn) control(kind int, data []byte) {
	_ = c.socket.WriteControl(kind, data, time.Now().Add(drainTimeout))
}

func (c *webSocketConn) Receive() (io.Reader, error) {
	if err := c.heard(); err != nil {
		return nil, err
	}
	_, message, err := c.socket.NextReader()
	if _, closed := errors.AsType[*websocket.CloseError](err); closed {
		return nil, io.EOF
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return nil, errSilent
	}
	return message, err
}

func (c *webSocketConn) Send(message []byte) error {
	return c.socket.WriteMessage(websocket.TextMessage, message)
}

func (c *webSocketConn) MaxSend() int { return MaxFrameBytes }

func (c *webSocketConn) Hangup() {
	c.control(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
}

func (c *webSocketConn) Close() error {
	c.stopPings()
	defer c.pinger.Wait()
	return c.socket.Close()
}
