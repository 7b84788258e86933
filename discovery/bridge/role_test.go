package bridge

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func TestHostsAFreePortOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	_, listener, problem := new(election).hold(t.Context(), Config{Port: freePort(t)})
	if listener == nil {
		t.Fatal(problem)
	}
	defer listener.Close()
	if address := listener.Addr().String(); !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("listens on %s", address)
	}
	if got := (Config{}).address(); got != "127.0.0.1:9339" {
		t.Errorf("the default address is %s", got)
	}
}

func TestJoinsAndLearnsOfEarlierTabs(t *testing.T) {
	t.Parallel()
	port := startUpstream(t, 0).port
	browse(t, port, &page{}).catchUp(t)
	b := start(t, Config{Port: port})
	addUpTo(t, b.connect(t), 1)
	if status := b.Status(); status.Role != RoleJoined || status.Problem != "" {
		t.Errorf("status %+v", status)
	}
}

func TestTakesOverWhenTheHostExits(t *testing.T) {
	t.Parallel()
	host, app := startUpstream(t, 0), &page{}
	b := start(t, Config{Port: host.port})
	old := browse(t, host.port, app)
	client, before := b.connect(t), b.Tabs()[0]
	call := invoke(t, client, "hang")
	old.await(t, "hang")

	host.stop()
	expectUnknown(t, call, errBridgeLost)
	b.awaitRole(t, RoleHosting)
	b.awaitTabs(t, 0)

	e := browse(t, host.port, app)
	addUpTo(t, b.connect(t), 1)
	if after := b.Tabs()[0]; after.ID != before.ID || after.Arrival == before.Arrival {
		t.Errorf("%+v came back as %+v", before, after)
	}
	e.expectSubscriptions(t, 1) // the one that was cut off has been ended
}

func TestATakeoverIsPlannedWithinTwoSeconds(t *testing.T) {
	if planned := retryInterval + secondLook; planned >= 2*time.Second {
		t.Errorf("the pauses add up to %v", planned)
	}
}

func TestOneOfSeveralTakesOverAndTheRestJoinIt(t *testing.T) {
	t.Parallel()
	first := start(t, Config{})
	second, third := start(t, Config{Port: first.port}), start(t, Config{Port: first.port})
	first.stop()
	eventually(t, "one host and one client", func() bool {
		roles := second.Status().Role + third.Status().Role
		return roles == RoleHosting+RoleJoined || roles == RoleJoined+RoleHosting
	})
	browse(t, first.port, &page{})
	addUpTo(t, second.connect(t), 1)
	addUpTo(t, third.connect(t), 2)
}

func TestJoinModeNeverBinds(t *testing.T) {
	t.Parallel()
	b := start(t, Config{Mode: "join"})
	if status := b.Status(); status.Role != RoleNone || !status.Vacant || !strings.Contains(status.Problem, "no program hosts") {
		t.Fatalf("status %+v", status)
	}
	for range 2 {
		host := startUpstream(t, b.port)
		b.awaitRole(t, RoleJoined)
		if status := b.Status(); status.Problem != "" || status.Vacant {
			t.Errorf("joined, with the status %+v", status)
		}
		host.stop()
		eventually(t, "the problem to return", func() bool { return b.Status().Problem != "" })
	}
}

func TestOffModeNeitherBindsNorDials(t *testing.T) {
	t.Parallel()
	var knocks atomic.Int64
	held, _ := serveHTTP(t, 0, func(http.ResponseWriter, *http.Request) { knocks.Add(1) })
	for _, port := range []int{held, freePort(t)} {
		b := New(Config{Mode: "off", Port: port}, zerolog.Nop(), nil)
		b.Run(t.Context()) // it has nothing to wait for
		await(t, "the bridge to settle", b.Settled())
		if status := b.Status(); status.Role != RoleOff || knocks.Load() != 0 {
			t.Errorf("status %+v after %d knocks", status, knocks.Load())
		}
	}
}

func TestAPortHeldBySomethingElseIsReportedOnce(t *testing.T) {
	t.Parallel()
	port, release := serveHTTP(t, 0, http.NotFound)
	b := start(t, Config{Port: port})
	if status := b.Status(); status.Role != RoleNone || !strings.Contains(status.Problem, "not a SLOP bridge: stop it") {
		t.Fatalf("status %+v", status)
	}
	time.Sleep(retryInterval + secondLook) // another attempt
	b.logged.expect(t, 1)

	release()
	b.awaitRole(t, RoleHosting)
	if problem := b.Status().Problem; problem != "" {
		t.Errorf("hosting, with the problem %q", problem)
	}
}

func TestAProgramThatTurnedUsAwayIsLeftInPeace(t *testing.T) {
	t.Parallel()
	var knocks atomic.Int64
	port, _ := serveHTTP(t, 0, func(http.ResponseWriter, *http.Request) { knocks.Add(1) })
	var e election
	e.hold(t.Context(), Config{Port: port})
	e.refusedAt = time.Now().Add(time.Hour) // however slow the machine
	if _, _, problem := e.hold(t.Context(), Config{Port: port}); knocks.Load() > 1 || !strings.Contains(problem, "not a SLOP bridge") {
		t.Errorf("%d knocks, and the problem %q", knocks.Load(), problem)
	}
}

func TestAPortThatNeverAnswersHoldsNothingUp(t *testing.T) {
	t.Parallel()
	_, port := listen(t, 0)
	b := New(Config{Port: port}, zerolog.Nop(), nil)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		b.Run(ctx)
	}()
	if _, err := b.Dial(t.Context(), "tab-absent"); err == nil || len(b.Tabs()) != 0 {
		t.Errorf("Dial: %v; tabs: %v", err, b.Tabs())
	}
	await(t, "the bridge to settle", b.Settled())
	if problem := b.Status().Problem; !strings.Contains(problem, "not a SLOP bridge") {
		t.Errorf("problem %q", problem)
	}
	cancel()
	await(t, "Run to return", ended)
}

func TestAWrongSettingIsReportedAndOpensNothing(t *testing.T) {
	t.Parallel()
	for setting, config := range map[string]Config{
		"bridge.mode": {Mode: "host"}, "bridge.port": {Port: 70000}, "bridge.token": {Token: "hush, hush"},
	} {
		b := start(t, config)
		if status := b.Status(); status.Role != RoleNone || !strings.HasPrefix(status.Problem, setting) {
			t.Errorf("%s: status %+v", setting, status)
		}
		b.logged.expect(t, 1, setting)
		b.logged.expect(t, 0, "hush")
	}
}

func TestStoppingTakesLeaveOfPages(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := browse(t, b.port, &page{})
		client := b.connect(t)
		b.stop()
		await(t, "the client to end", client.Done())
		e.await(t, typeClose)
		e.expect(t, 1, `"unsubscribe"`)
		b.awaitTabs(t, 0)
	})
}
