package bridge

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

	"openclaw-slop/slop"
)

const (
	dialTimeout = time.Second
	// retryInterval keeps a takeover within two seconds.
	retryInterval = time.Second
	// secondLook outlasts a host that is just leaving, or just arriving, before the port is called taken.
	secondLook = 100 * time.Millisecond
	// knockInterval spares the log of a program that holds the port and has turned us away.
	knockInterval = 5 * time.Second
	// replayMoment is how long a host gets to name its tabs. No frame marks the last.
	replayMoment = 100 * time.Millisecond
)

// Run joins or hosts the bridge until ctx ends, and returns when all its goroutines have.
func (b *Bridge) Run(ctx context.Context) {
	defer b.settle()
	if b.config.Mode == modeOff {
		return
	}
	if err := b.config.Check(); err != nil {
		b.report(err.Error(), false)
		return
	}
	var e election
	for failures := 0; ctx.Err() == nil; {
		next := time.Now().Add(retryInterval)
		socket, listener, problem := e.hold(ctx, b.config)
		switch {
		case socket != nil:
			failures = 0
			b.join(ctx, socket)
		case listener != nil:
			failures = 0
			b.host(ctx, listener)
		case failures == 0:
			failures++
			e, next = election{}, time.Now().Add(secondLook)
		case ctx.Err() == nil:
			b.report(problem, b.config.Mode == modeJoin && e.refusal == "")
			b.settle()
		}
		select {
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
	}
}

// report logs a problem once, for as long as it lasts.
func (b *Bridge) report(problem string, vacant bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.Vacant = vacant
	if b.status.Problem != problem {
		b.status.Problem = problem
		b.log.Warn().Msg("browser tabs are unavailable: " + problem)
	}
}

// An election chooses our role, and remembers who last turned us away.
type election struct {
	refusal   string
	refusedAt time.Time
}

// hold returns a socket to the host, or else the port, or else why there is neither.
func (e *election) hold(ctx context.Context, config Config) (*websocket.Conn, net.Listener, string) {
	if time.Since(e.refusedAt) >= knockInterval {
		socket, err := knock(ctx, config)
		if err == nil {
			return socket, nil, ""
		}
		*e = election{}
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
			*e = election{explainRefusal(config.address(), err), time.Now()}
		}
	}
	problem := fmt.Sprintf(`no program hosts the bridge on %s: start one, or set bridge.mode to "auto"`, config.address())
	if config.Mode != modeJoin {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", config.address())
		if err == nil {
			return nil, listener, ""
		}
		problem = fmt.Sprintf(`%v: free the port, or set bridge.mode to "off"`, err)
	}
	if e.refusal != "" {
		problem = e.refusal
	}
	return nil, nil, problem
}

func knock(ctx context.Context, config Config) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	header := http.Header{}
	if config.Token != "" {
		header.Set("Sec-WebSocket-Protocol", bearerProtocol+", "+config.Token)
	}
	return slop.Upgrade(ctx, "ws://"+config.address()+bridgePath, header)
}

func explainRefusal(address string, err error) string {
	if refused, ok := errors.AsType[*slop.RefusedError](err); ok {
		switch refused.Status {
		case http.StatusUnauthorized:
			return fmt.Sprintf("the bridge on %s wants its pairing token: set bridge.token to it", address)
		case http.StatusServiceUnavailable:
			return fmt.Sprintf("the program on %s takes no more clients: stop one of them", address)
		}
	}
	return fmt.Sprintf(`%s is held by a program that is not a SLOP bridge: stop it, or set bridge.mode to "off"`, address)
}

// join is a client of another program's bridge, until that or ctx ends.
func (b *Bridge) join(ctx context.Context, socket *websocket.Conn) {
	l := newLink(socket, b.limits)
	up := &uplink{send: l.send}
	pong := socket.PingHandler()
	socket.SetPingHandler(func(payload string) error {
		b.mu.Lock()
		up.tidy = up.tidy || payload == tidyPing
		b.mu.Unlock()
		return pong(payload)
	})
	replay := time.AfterFunc(replayMoment, b.settle)
	defer b.settle()
	defer replay.Stop()
	b.serve(ctx, RoleJoined, up, func(ctx context.Context) { l.run(ctx, b.hear) })
}

// host is the bridge, with ourselves as its first member, until ctx ends.
func (b *Bridge) host(ctx context.Context, listener net.Listener) {
	inbox := newQueue(b.limits.backlogBytes)
	self := &member{func(f *frame) { inbox.push(f) }} // an overflow reaches pop
	h := newHub(self, b.limits, b.crowded)
	up := &uplink{send: func(f *frame) { h.hear(self, f) }, tidy: true}
	b.serve(ctx, RoleHosting, up, func(ctx context.Context) {
		b.settle()
		ctx, stop := context.WithCancel(ctx)
		var reader sync.WaitGroup
		reader.Go(func() {
			defer stop()
			for f, err := inbox.pop(); err == nil; f, err = inbox.pop() {
				b.hear(f)
			}
		})
		serveHub(ctx, listener, h, b.config.Token)
		inbox.end(io.EOF)
		reader.Wait()
	})
}

// serve plays a role for as long as carry keeps frames flowing. When ctx ends,
// we take leave of the pages before carry is told to stop.
func (b *Bridge) serve(ctx context.Context, role Role, up *uplink, carry func(context.Context)) {
	b.attach(role, up)
	carrying, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		carry(carrying)
	}()
	select {
	case <-ctx.Done():
	case <-ended:
	}
	b.detach(ctx.Err() != nil)
	stop()
	<-ended
}
