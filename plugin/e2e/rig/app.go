package rig

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// ServeApp offers an app to whoever has home as HOME: it listens on a Unix
// socket there, and writes a descriptor into .slop/providers. Each connection
// goes to serve, which must return once the connection is closed.
//
// stop removes the descriptor, closes every connection and waits for serve. It
// may be called again, and the same id can be served anew afterwards.
func ServeApp(home, id, name string, serve func(net.Conn)) (stop func(), err error) {
	providers := filepath.Join(home, ".slop", "providers")
	if err := os.MkdirAll(providers, 0o700); err != nil {
		return nil, err
	}
	socket := filepath.Join(home, ".slop", id+".sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	descriptor := filepath.Join(providers, id+".json")
	if err := writeJSON(descriptor, JSON{
		"id": id, "name": name, "slop_version": "0.1", "pid": os.Getpid(),
		"capabilities": []string{"state", "patches", "affordances"},
		"transport":    JSON{"type": "unix", "path": socket},
	}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				serve(conn)
			})
		}
	})
	return sync.OnceFunc(func() {
		os.Remove(descriptor)
		listener.Close()
		cancel()
		running.Wait()
	}), nil
}

// App is [ServeApp] in the rig's home for a test, which stops the app when it ends.
func (r *Rig) App(t testing.TB, id, name string, serve func(net.Conn)) (stop func()) {
	t.Helper()
	stop, err := ServeApp(r.Home, id, name, serve)
	check(t, err)
	t.Cleanup(stop)
	return stop
}
