package provider

import (
	"context"
	"fmt"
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
func (p *Provider) Listen(dir string) (*Listener, error) {
	base, err := filepath.Abs(filepath.Join(dir, p.config.ID))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &Listener{Socket: base + ".sock", Descriptor: base + ".json"}
	if other, err := net.Dial("unix", l.Socket); err == nil {
		other.Close()
		return nil, fmt.Errorf("%s is already being served at %s: stop that copy first", p.config.ID, l.Socket)
	}
	os.Remove(l.Socket) // left by a crash
	if l.listener, err = net.Listen("unix", l.Socket); err != nil {
		return nil, err
	}
	if err := p.announce(l); err != nil {
		l.listener.Close()
		return nil, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	l.hangUp = hangUp
	l.serving.Go(func() { p.accept(ctx, l) })
	return l, nil
}

func (p *Provider) announce(l *Listener) error {
	if err := os.Chmod(l.Socket, 0o600); err != nil {
		return err
	}
	hello := p.hello()
	descriptor := Props("id", hello.ID, "name", hello.Name, "description", p.config.Description,
		"slop_version", hello.Version, "capabilities", hello.Capabilities,
		"transport", Props("type", "unix", "path", l.Socket), "pid", os.Getpid())
	return renameio.WriteFile(l.Descriptor, []byte(descriptor.Value()), 0o600,
		renameio.WithTempDir(filepath.Dir(l.Descriptor)), renameio.WithStaticPermissions(0o600))
}

func (p *Provider) accept(ctx context.Context, l *Listener) {
	for {
		conn, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.serving.Go(func() {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			p.Serve(conn)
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
