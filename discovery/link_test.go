package discovery

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

// A counted app knows how many connections it has had, and has.
type counted struct {
	*provider.Listener
	ever, open atomic.Int32
}

func listen(t *testing.T, folder, id string) *counted {
	app, config := new(counted), provider.Config{ID: id}
	p := provider.New(config)
	var err error
	app.Listener, err = provider.Listen(folder, config, func(stream io.ReadWriteCloser) {
		app.ever.Add(1)
		app.open.Add(1)
		defer app.open.Add(-1)
		p.Serve(stream)
	})
	must(t, err)
	t.Cleanup(app.Close)
	return app
}

func connect(t *testing.T, link *Link) *slop.Client {
	t.Helper()
	client, err := link.Client(t.Context())
	must(t, err)
	return client
}

func TestParallelCallersShareOneConnection(t *testing.T) {
	folder := newFolder(t)
	app := listen(t, folder, "a")
	r := start(t, folder)
	must(t, r.Trouble(r.Rescan().Get("a"), ""))

	links := make([]*Link, 5)
	var callers sync.WaitGroup
	for i := range links {
		callers.Go(func() {
			links[i] = r.Open("a", string(rune('A'+i)))
			if _, err := links[i].Client(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	for _, link := range links {
		equal(t, link.Status().Up, true)
		link.Release()
	}
	eventually(t, "the connection to close", func() bool { return app.open.Load() == 0 })
	equal(t, app.ever.Load(), 1)
}

func TestALinkOutlivesItsDescriptorButNotItsAddress(t *testing.T) {
	folder, elsewhere := newFolder(t), newFolder(t)
	old, moved := listen(t, folder, "a"), listen(t, elsewhere, "a")
	r := start(t, folder)
	link := r.Open("a", "")
	client := connect(t, link)
	text, err := os.ReadFile(old.Descriptor)
	must(t, err)
	must(t, os.Remove(old.Descriptor))
	lists(t, r, "")
	write(t, folder, "a.json", string(text))
	lists(t, r, "a")
	equal(t, connect(t, link) == client, true)

	must(t, os.Rename(moved.Descriptor, old.Descriptor))
	eventually(t, "the move", func() bool { return link.Status().Up && old.open.Load() == 0 && moved.open.Load() == 1 })
}

func TestALinkWaitsForItsAppAndKeepsItsLastState(t *testing.T) {
	folder := newFolder(t)
	link := start(t, folder).Open("a", "")
	_, err := link.Client(t.Context())
	equal(t, errors.Is(err, ErrNotRunning), true)
	for range 2 {
		app := listen(t, folder, "a")
		client, err := link.Await(t.Context())
		must(t, err)
		app.Close()
		<-client.Done()
		s := link.Status()
		equal(t, []any{s.Up, s.Err != nil, s.App.ID, s.Client.State().Root.ID}, []any{false, true, "a", "a"})
	}
}

func TestAStaleSocketIsExplainedAndRemembered(t *testing.T) {
	folder := newFolder(t)
	write(t, folder, "a.json", descriptorOf(folder, "a", ""))
	r := start(t, folder)
	app := r.Catalog().Get("a")
	holds(t, r.Trouble(app, ""), "its socket is gone")

	dead := listen(t, filepath.Join(folder, "dead"), "a")
	must(t, os.Rename(dead.Socket, app.socket))
	dead.Close()
	link := r.Open("a", "")
	_, err := link.Client(t.Context())
	holds(t, err, "nothing listens")
	link.Release()
	holds(t, r.Trouble(app, ""), "nothing listens")
}

// A bench is a registry of one app in virtual time, without files.
type bench struct {
	*Registry
	serve   atomic.Pointer[func(io.ReadWriteCloser)] // nil while the app is down
	dials   atomic.Int32
	open    atomic.Int32
	edition int64
}

func newBench(t *testing.T) *bench {
	b := &bench{Registry: newRegistry(Config{Bridge: bridge.Config{Mode: "off"}}, zerolog.Nop())}
	t.Cleanup(b.Close)
	b.announce()
	return b
}

func (b *bench) announce() {
	b.edition++
	b.configured.Apps = []*App{{ID: "a", edition: b.edition, dial: func(context.Context, string) (slop.Conn, error) {
		b.dials.Add(1)
		serve := b.serve.Load()
		if serve == nil {
			return nil, errors.New("down")
		}
		return slop.Pipe(func(stream io.ReadWriteCloser) {
			b.open.Add(1)
			defer b.open.Add(-1)
			(*serve)(stream)
		}), nil
	}}}
	b.Rescan()
	synctest.Wait()
}

func TestALinkRetriesWithBackoffUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		link := b.Open("a", "")
		time.Sleep(time.Hour)
		if dials := b.dials.Load(); dials < 600 || dials > 910 {
			t.Errorf("dialled %d times in an hour, want about every 5 seconds", dials)
		}
		b.serve.Store(new(provider.New(provider.Config{ID: "a"}).Serve))
		time.Sleep(lastRetry * 6 / 5)
		synctest.Wait()
		equal(t, link.Status().Up, true)

		link.Release()
		dials := b.dials.Load()
		time.Sleep(time.Hour)
		equal(t, []int32{b.dials.Load(), b.open.Load()}, []int32{dials, 0})
	})
}

func TestACallOrANewDescriptorCutsTheBackoffShort(t *testing.T) {
	for _, hurry := range []func(*testing.T, *bench, *Link){
		func(_ *testing.T, b *bench, _ *Link) { b.announce() },
		func(t *testing.T, _ *bench, link *Link) { connect(t, link) },
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t)
			link := b.Open("a", "")
			time.Sleep(time.Minute)
			began := time.Now()
			b.serve.Store(new(provider.New(provider.Config{ID: "a"}).Serve))
			hurry(t, b, link)
			equal(t, []any{link.Status().Up, time.Since(began)}, []any{true, time.Duration(0)})
		})
	}
}

// reciting serves some lines, and then only listens.
func reciting(lines string) *func(io.ReadWriteCloser) {
	return new(func(stream io.ReadWriteCloser) {
		_, _ = io.WriteString(stream, lines)
		_, _ = io.Copy(io.Discard, stream)
	})
}

func TestASilentAppFailsInTimeAndLeaksNothing(t *testing.T) {
	for lines, want := range map[string]string{"": "no hello", `{"type":"hello"}` + "\n": "no snapshot"} {
		synctest.Test(t, func(t *testing.T) {
			b, began := newBench(t), time.Now()
			b.serve.Store(reciting(lines))
			link := b.Open("a", "")
			_, err := link.Client(t.Context())
			holds(t, err, want+": the app did not answer within 15s")
			equal(t, time.Since(began), slop.AnswerTimeout)

			hasty, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err = link.Client(hasty)
			equal(t, errors.Is(err, context.DeadlineExceeded), true)
			time.Sleep(time.Hour)
			synctest.Wait()
			equal(t, b.open.Load() <= 1, true)
		})
	}
}

func TestAnAppPastALimitIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.serve.Store(reciting(strings.Repeat(`{"messages":[`, 20) + "\n"))
		link := b.Open("a", "")
		time.Sleep(oversizedRetry - time.Second)
		holds(t, link.Status().Err, "over the limit")
		equal(t, b.dials.Load(), 1)
	})
}
