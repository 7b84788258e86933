package provider

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

// A Listener is a provider's socket and the descriptor that announces it.
type Listener struct {
	Socket     string
	Descriptor string

	listener net.Listener
	hangUp   context.CancelFunc
	serving  sync.WaitGroup
}

// Listen serves on the socket <id>.sock in a providers folder, which it makes
// if need be, and announces it there in <id>.json. All are private to the user.
func (p *Provider) Listen(dir string) (*Listener, error) { return Listen(dir, p.config, p.Serve) }

// Listen is Provider.Listen for an app that serves each stream in its own way.
// Of the config it uses ID, Name and Description.
func Listen(dir string, config Config, serve func(io.ReadWriteCloser)) (*Listener, error) {
	base, err := filepath.Abs(filepath.Join(dir, config.ID))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &Listener{Socket: base + ".sock", Descriptor: base + ".json"}
	if other, err := net.Dial("unix", l.Socket); err == nil {
		other.Close()
		return nil, fmt.Errorf("%s is already being served at %s: stop that copy first", config.ID, l.Socket)
	}
	os.Remove(l.Socket) // left by a crash
	if l.listener, err = net.Listen("unix", l.Socket); err != nil {
		return nil, err
	}
	if err := l.announce(config); err != nil {
		l.listener.Close()
		return nil, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	l.hangUp = hangUp
	l.serving.Go(func() { l.accept(ctx, serve) })
	return l, nil
}

func (l *Listener) announce(config Config) error {
	if err := os.Chmod(l.Socket, 0o600); err != nil {
		return err
	}
	hello := config.hello()
	descriptor := Props("id", hello.ID, "name", hello.Name, "description", config.Description,
		"slop_version", hello.Version, "capabilities", hello.Capabilities,
		"transport", Props("type", "unix", "path", l.Socket), "pid", os.Getpid())
	return renameio.WriteFile(l.Descriptor, []byte(descriptor.Value()), 0o600,
		renameio.WithTempDir(filepath.Dir(l.Descriptor)), renameio.WithStaticPermissions(0o600))
}

func (l *Listener) accept(ctx context.Context, serve func(io.ReadWriteCloser)) {
	for {
		conn, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.serving.Go(func() {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			serve(conn)
		})
	}
}

// Close removes the descriptor and the socket, hangs up on every consumer, and
// waits for their handlers. A second call does nothing.
func (l *Listener) Close() {
	if l.listener.Close() == nil {
		os.Remove(l.Descriptor)
	}
	l.hangUp()
	l.serving.Wait()
}
