package discovery

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

var soakFor = flag.Duration("soak", 2*time.Second, "how long TestSoak keeps up its load")

const (
	soakApps         = 200
	soakCallers      = 16
	patchesPerSecond = 10_000
	upsetsPerSecond  = 20
	callTimeout      = 500 * time.Millisecond
)

// A soakApp is an app on a socket that can be killed, frozen and restarted.
type soakApp struct {
	id, folder string
	provider   *provider.Provider
	listener   *provider.Listener // nil while it is dead; only the upsetter touches it
	frozenTill atomic.Int64       // in Unix nanoseconds

	mu    sync.Mutex
	items []*slop.Node
	edits int
}

// edit changes, replaces or moves one item.
func (a *soakApp) edit() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.edits++
	i, j := a.edits*7%len(a.items), a.edits%len(a.items)
	item := &slop.Node{ID: a.items[i].ID, Type: "item", Props: slop.Fields{{Key: "n", Value: slop.Value(strconv.Itoa(a.edits))}}}
	if a.edits%5 == 0 {
		item.ID = "new-" + strconv.Itoa(a.edits)
	}
	a.items[i] = item
	if a.edits%11 == 0 {
		a.items[i], a.items[j] = a.items[j], a.items[i]
	}
	a.provider.Publish(a.tree())
}

var runAction = slop.NewActions(slop.Action{Name: "run"})

func (a *soakApp) tree() *slop.Node {
	return &slop.Node{ID: a.id, Type: "root", Actions: runAction, Children: slop.NewChildren(a.items...)}
}

func (a *soakApp) start() (err error) {
	a.listener, err = provider.Listen(a.folder, provider.Config{ID: a.id}, func(stream io.ReadWriteCloser) {
		a.provider.Serve(freezable{stream, a})
	})
	return err
}

// kill drops every connection with whatever is unread. A crash leaves the descriptor behind.
func (a *soakApp) kill(crash bool) error {
	text, err := os.ReadFile(a.listener.Descriptor)
	a.frozenTill.Store(0)
	a.listener.Close()
	if crash && err == nil {
		err = os.WriteFile(a.listener.Descriptor, text, 0o600)
	}
	a.listener = nil
	return err
}

// A freezable stream neither reads nor writes while its app is frozen.
type freezable struct {
	io.ReadWriteCloser
	app *soakApp
}

func (f freezable) thaw() {
	for time.Now().UnixNano() < f.app.frozenTill.Load() {
		time.Sleep(10 * time.Millisecond)
	}
}

func (f freezable) Read(p []byte) (int, error) {
	defer f.thaw()
	return f.ReadWriteCloser.Read(p)
}

func (f freezable) Write(p []byte) (int, error) {
	f.thaw()
	return f.ReadWriteCloser.Write(p)
}

// A ledger knows, of every call by its number, whether it ran.
type ledger struct {
	mu   sync.Mutex
	runs []uint8
	// notSent are the calls that the client said had not left.
	notSent []int

	succeeded, unknown, unreachable atomic.Int64
}

func (l *ledger) open() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs = append(l.runs, 0)
	return len(l.runs) - 1
}

func (l *ledger) handle(_ context.Context, call provider.Call) (provider.Reply, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	number := call.Params.Get("call")
	l.runs[number.Int()]++
	return provider.Reply{Data: number}, nil
}

func (l *ledger) call(t *testing.T, link *Link) {
	ctx, cancel := context.WithTimeout(t.Context(), callTimeout)
	defer cancel()
	client, err := link.Client(ctx)
	if err != nil {
		l.unreachable.Add(1)
		return
	}
	number := l.open()
	result, err := client.Invoke(ctx, slop.Root(client.State().Root), "run", provider.Props("call", number).Value(), nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(err, slop.ErrOutcomeUnknown):
		l.unknown.Add(1)
	case err != nil:
		l.notSent = append(l.notSent, number)
	case result.Data.Int() != number || l.runs[number] != 1:
		t.Errorf("call %d ran %d times and got the answer %s", number, l.runs[number], result.Data)
	default:
		l.succeeded.Add(1)
	}
}

// paced calls do so many times a second, as far as the machine allows, until ctx ends.
func paced(ctx context.Context, perSecond float64, do func()) (done int) {
	for began := time.Now(); ctx.Err() == nil; {
		if float64(done) > time.Since(began).Seconds()*perSecond {
			time.Sleep(2 * time.Millisecond)
		} else {
			do()
			done++
		}
	}
	return done
}

type usage struct{ goroutines, files, heapKB int }

func measureUsage() usage {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/dev/fd")
	return usage{runtime.NumGoroutine(), len(files), int(memory.HeapAlloc >> 10)}
}

func TestSoak(t *testing.T) {
	before := measureUsage()
	t.Run("load", soak)
	var after usage
	defer func() { t.Logf("before: %+v, after: %+v", before, after) }()
	eventually(t, "goroutines, files and memory to be given back", func() bool {
		const runtimeKB = 4 << 10 // Go keeps the records of goroutines that have ended
		after = measureUsage()
		return after.goroutines <= before.goroutines && after.files <= before.files && after.heapKB <= before.heapKB+runtimeKB
	})
}

func soak(t *testing.T) {
	folder, calls := newFolder(t), new(ledger)
	r := start(t, folder)
	apps, links := make([]*soakApp, soakApps), make([]*Link, soakApps)
	for i := range apps {
		a := &soakApp{id: fmt.Sprint("app", i), folder: folder}
		for item := range 20 {
			a.items = append(a.items, &slop.Node{ID: fmt.Sprint(item), Type: "item"})
		}
		a.provider = provider.New(provider.Config{ID: a.id, Legacy: i%2 == 1, Handle: calls.handle})
		a.edit()
		must(t, a.start())
		apps[i], links[i] = a, r.Open(a.id, "")
	}
	awaitMirrors(t, apps, links)
	atStart := measureUsage()

	ctx, stop := context.WithTimeout(t.Context(), *soakFor)
	defer stop()
	var load sync.WaitGroup
	var patches, upsets int
	load.Go(func() { patches = paced(ctx, patchesPerSecond, func() { apps[rand.N(soakApps)].edit() }) })
	load.Go(func() {
		random := rand.New(rand.NewPCG(1, 1))
		upsets = paced(ctx, upsetsPerSecond, func() { upset(t, random, apps) })
	})
	for range soakCallers {
		load.Go(func() { paced(ctx, 50, func() { calls.call(t, links[rand.N(soakApps)]) }) })
	}
	load.Wait() // so every call has returned

	for _, a := range apps {
		if a.frozenTill.Store(0); a.listener == nil {
			must(t, a.start())
		}
	}
	awaitMirrors(t, apps, links)
	t.Logf("with all connected, at the start: %+v, at the end: %+v", atStart, measureUsage())
	for i, a := range apps {
		links[i].Release()
		a.listener.Close()
	}
	calls.audit(t)
	t.Logf("%d patches, %d upsets; calls: %d succeeded, %d unknown, %d not sent, %d unreachable",
		patches, upsets, calls.succeeded.Load(), calls.unknown.Load(), len(calls.notSent), calls.unreachable.Load())
}

func upset(t *testing.T, random *rand.Rand, apps []*soakApp) {
	var err error
	switch a, fate := apps[random.IntN(len(apps))], random.IntN(40); {
	case a.listener == nil:
		err = a.start()
	case fate == 0:
		a.frozenTill.Store(time.Now().Add(slop.AnswerTimeout + 5*time.Second).UnixNano())
	case fate < 20:
		a.frozenTill.Store(time.Now().Add(time.Duration(fate) * 100 * time.Millisecond).UnixNano())
	case fate < 30:
		err = errors.Join(a.kill(fate%2 == 0), a.start())
	default:
		err = a.kill(fate%2 == 0)
	}
	if err != nil {
		t.Error(err)
	}
}

// awaitMirrors waits until every mirror equals its app, with no call to hurry it.
func awaitMirrors(t *testing.T, apps []*soakApp, links []*Link) {
	for i, a := range apps {
		eventually(t, "the mirror of "+a.id, func() bool {
			s := links[i].Status()
			return s.Up && !s.Client.State().Behind && len(slop.Diff(s.Client.State().Root, a.tree())) == 0
		})
	}
}

func (l *ledger) audit(t *testing.T) {
	for number, runs := range l.runs {
		if runs > 1 {
			t.Errorf("call %d ran %d times", number, runs)
		}
	}
	for _, number := range l.notSent {
		if l.runs[number] > 0 {
			t.Errorf("call %d ran, though it was reported as not sent", number)
		}
	}
	if l.succeeded.Load() == 0 {
		t.Error("no call succeeded")
	}
}
