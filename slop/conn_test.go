package slop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
)

// snapshotFor answers a subscription.
func snapshotFor(request string) string {
	return fmt.Sprintf(`{"type":"snapshot","id":%s,"seq":0,"tree":%s}`, Value(request).Fields().Get("id"), twoItems)
}

// overSocket returns both ends of a Unix socket.
func overSocket(t *testing.T) (Conn, net.Conn) {
	folder, err := os.MkdirTemp("", "slop") // t.TempDir can be too long for a socket
	equal(t, err, nil)
	t.Cleanup(func() { os.RemoveAll(folder) })
	listener, err := net.Listen("unix", filepath.Join(folder, "s"))
	equal(t, err, nil)
	defer listener.Close()
	ours, err := DialUnix(t.Context(), listener.Addr().String())
	equal(t, err, nil)
	theirs, err := listener.Accept()
	equal(t, err, nil)
	t.Cleanup(func() { theirs.Close() })
	return ours, theirs
}

func connectOverSocket(t *testing.T) (*Client, net.Conn, *bufio.Reader) {
	conn, socket := overSocket(t)
	in, served := bufio.NewReader(socket), make(chan struct{})
	go func() {
		defer close(served)
		fmt.Fprintln(socket, helloLine)
		request, _ := in.ReadString('\n')
		fmt.Fprintln(socket, snapshotFor(request))
	}()
	client, err := Connect(t.Context(), conn)
	t.Cleanup(client.Close)
	equal(t, err, nil)
	<-served
	return client, socket, in
}

func TestCloseLetsTheAppFinish(t *testing.T) {
	client, socket, in := connectOverSocket(t)
	go client.Close()
	farewell, err := io.ReadAll(in)
	equal(t, []any{err, Value(farewell).Fields().Get("type").Text()}, []any{nil, "unsubscribe"})
	_, err = socket.Write(make([]byte, 1<<20)) // more than the socket holds
	equal(t, err, nil)
	socket.Close()
}

func TestAnAbandonedConnectLetsTheAppSayHello(t *testing.T) {
	conn, socket := overSocket(t)
	aborted, abort := context.WithCancel(t.Context())
	abort()
	client, err := Connect(aborted, conn)
	t.Cleanup(client.Close)
	failsWith(t, err, "no hello")
	_, _ = io.ReadAll(socket)
	_, err = fmt.Fprintln(socket, helloLine)
	equal(t, err, nil)
	socket.Close()
}

func TestAnAppThatDiesWithARequestUnread(t *testing.T) {
	client, socket, _ := connectOverSocket(t)
	go func() {
		_, _ = socket.Read(make([]byte, 1))
		socket.Close()
	}()
	_, err := client.Invoke(t.Context(), Root(client.State().Root), "go", "", nil)
	failsWith(t, err, "outcome unknown: the app closed the connection")
}

func TestTheLongestRequestFitsAGoProvidersScanner(t *testing.T) {
	client, socket, in := connectOverSocket(t)
	defer socket.Close()
	lines := bufio.NewScanner(in)
	send := func(size int) error {
		const envelope = len(`{"type":"invoke","id":"","params":""}`)
		return client.send(t.Context(), &Request{Type: "invoke", Params: ValueOf(strings.Repeat("x", size-envelope))})
	}
	failsWith(t, send(MaxLineBytes+1), "a request of 65536 bytes is over the limit of 65535 bytes")
	equal(t, send(MaxLineBytes), nil)
	equal(t, []any{lines.Scan(), len(lines.Bytes())}, []any{true, MaxLineBytes})
}

func TestSpawnSpeaksOnEitherPairOfPipes(t *testing.T) {
	for _, redirect := range []string{"", "exec <&4 >&3;"} {
		conn, err := Spawn([]string{"sh", "-c", redirect + `read line; echo "got $line"`})
		equal(t, err, nil)
		equal(t, conn.Send([]byte("x")), nil)
		equal(t, receiveText(t, conn), "got x")
		_, err = conn.Receive()
		equal(t, errors.Is(err, io.EOF), true)
		conn.Close()
	}
	_, err := Spawn([]string{filepath.Join(t.TempDir(), "absent")})
	failsWith(t, err, "no such file")
}

func receiveText(t *testing.T, conn Conn) string {
	r, err := conn.Receive()
	equal(t, err, nil)
	text, _ := io.ReadAll(r)
	return string(text)
}

func TestCloseReapsAStubbornAppAndEndsItsChildren(t *testing.T) {
	lifeline := filepath.Join(t.TempDir(), "fifo") // open for as long as the child lives
	equal(t, syscall.Mkfifo(lifeline, 0o600), nil)
	conn, err := Spawn([]string{"sh", "-c", `trap "" TERM HUP; sleep 600 >"$0" & echo $$; wait`, lifeline})
	equal(t, err, nil)
	defer conn.Close()
	child, err := os.Open(lifeline)
	equal(t, err, nil)
	defer child.Close()
	pid := Value(receiveText(t, conn)).Int()
	conn.Close()
	equal(t, errors.Is(syscall.Kill(pid, 0), syscall.ESRCH), true)
	_, err = io.ReadAll(child)
	equal(t, err, nil)
}

// hijacker lets the WebSocket library answer on a bare connection.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}

func TestKeepaliveFindsADeadWebSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		frozenAt := time.Now().Add(time.Hour)
		go func() {
			request, _ := http.ReadRequest(bufio.NewReader(theirs))
			socket, _ := new(websocket.Upgrader).Upgrade(hijacker{httptest.NewRecorder(), theirs}, request, nil)
			_ = socket.WriteMessage(websocket.TextMessage, []byte(helloLine))
			_, subscribe, _ := socket.ReadMessage()
			_ = socket.WriteMessage(websocket.TextMessage, []byte(snapshotFor(string(subscribe))))
			_ = socket.SetReadDeadline(frozenAt)
			_, _, _ = socket.ReadMessage() // answers pings until then
		}()
		dialer := websocket.Dialer{NetDial: func(string, string) (net.Conn, error) { return ours, nil }}
		socket, _, err := dialer.Dial("ws://localhost/slop", nil)
		equal(t, err, nil)
		client, err := Connect(t.Context(), newWebSocketConn(socket))
		t.Cleanup(client.Close)
		equal(t, err, nil)
		<-client.Done()
		failsWith(t, client.Err(), "answered no ping")
		equal(t, time.Since(frozenAt) > 0 && time.Since(frozenAt) <= silenceTimeout, true)
	})
}

func TestAWebSocketHandshakeCanBeAborted(t *testing.T) {
	ctx, abort := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		abort()
		<-r.Context().Done()
	}))
	defer server.Close()
	_, err := DialWebSocket(ctx, "ws://"+server.Listener.Addr().String(), "")
	failsWith(t, err, "canceled")
}

func TestWhereATokenMayGo(t *testing.T) {
	for address, allowed := range map[string]bool{
		"wss://crm.example": true, "https://crm.example": true, "ws://LOCALHOST:1": true, "ws://[::1]:1": true, "ws://127.0.0.2": true,
		"ws://nas.example": false, "http://localhost.example": false, "ws://127.0.0.1.example": false,
	} {
		u, err := ParseURL(address, "ws", "wss", "http", "https")
		equal(t, err, nil)
		equal(t, CheckTokenRoute(u, "secret", false) == nil, allowed)
		equal(t, errors.Join(CheckTokenRoute(u, "secret", true), CheckTokenRoute(u, "", false)), nil)
	}
	for _, address := range []string{"ws://me:secret@host", "ftp://host/secret", "secret", "ws://secret:x:y"} {
		if _, err := ParseURL(address, "ws"); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
