package bridge

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"openclaw-slop/slop"
)

// answer returns the status of an upgrade, and the subprotocol that was selected.
func answer(t *testing.T, port int, path string, header http.Header) (int, string) {
	t.Helper()
	socket, err := upgrade(port, path, header)
	if refused, ok := errors.AsType[*slop.RefusedError](err); ok {
		return refused.Status, ""
	}
	must(t, err)
	defer socket.Close()
	return http.StatusSwitchingProtocols, socket.Subprotocol()
}

func TestWhoGetsIn(t *testing.T) {
	t.Parallel()
	b := start(t, Config{})
	for _, test := range []struct {
		header http.Header
		want   int
	}{
		{nil, 101},
		{http.Header{"Origin": {extensionOrigin}}, 101},
		{http.Header{"Origin": {"moz-extension://0f1e2d3c"}}, 101},
		{http.Header{"Origin": {"safari-web-extension://0f1e2d3c"}}, 101},
		{http.Header{"Host": {"localhost:1"}}, 101},
		{http.Header{"Host": {"[::1]:1"}}, 101},
		{http.Header{"Origin": {"https://example.com"}}, 403},
		{http.Header{"Origin": {"http://localhost:3000"}}, 403},
		{http.Header{"Origin": {"http://" + b.Status().Address}}, 403},
		{http.Header{"Origin": {"https://chrome-extension.example"}}, 403},
		{http.Header{"Origin": {"file://"}}, 403},
		{http.Header{"Origin": {"null"}}, 403},
		{http.Header{"Origin": {""}}, 403},
		{http.Header{"Origin": {extensionOrigin, "https://example.com"}}, 403},
		{http.Header{"Host": {"example.com"}}, 403},
		{http.Header{"Host": {"127.0.0.1.example.com"}, "Origin": {extensionOrigin}}, 403},
	} {
		if got, _ := answer(t, b.port, bridgePath, test.header); got != test.want {
			t.Errorf("%v: got %d, want %d", test.header, got, test.want)
		}
	}
	for _, path := range []string{"/slop", "/", bridgePath + "/more"} {
		if got, _ := answer(t, b.port, path, nil); got != http.StatusNotFound {
			t.Errorf("%s: got %d", path, got)
		}
	}
	b.logged.expect(t, 0)
}

func offer(protocols string) http.Header {
	return http.Header{"Origin": {extensionOrigin}, "Sec-Websocket-Protocol": {protocols}}
}

func TestAPairedExtensionGetsInWhenNoTokenIsSet(t *testing.T) {
	t.Parallel()
	if _, selected := answer(t, start(t, Config{}).port, bridgePath, offer("slop.bearer, any")); selected != bearerProtocol {
		t.Errorf("selected %q, so the extension would hang up", selected)
	}
}

func TestWithATokenEveryClientMustPresentIt(t *testing.T) {
	t.Parallel()
	b := start(t, Config{Token: "s3cret"})
	for _, header := range []http.Header{
		nil,
		{"Origin": {extensionOrigin}},
		{"Authorization": {"Bearer s3cret"}},
		offer("slop.bearer"), offer("s3cret"), offer("slop.bearer, s3cre"), offer("slop.bearer, s3cret2"), offer("slop.bearer, guess, s3cret"),
	} {
		if got, _ := answer(t, b.port, bridgePath, header); got != http.StatusUnauthorized {
			t.Errorf("%v: got %d", header, got)
		}
	}
	header := offer("slop.bearer, s3cret")
	if got, selected := answer(t, b.port, bridgePath, header); selected != bearerProtocol {
		t.Errorf("the right token: got %d, with %q selected", got, selected)
	}
	header.Set("Origin", "https://example.com")
	if got, _ := answer(t, b.port, bridgePath, header); got != http.StatusForbidden {
		t.Errorf("a page with the right token: got %d", got)
	}
}

func TestPresentsTheTokenWhenJoining(t *testing.T) {
	t.Parallel()
	host := start(t, Config{Token: "s3cret"})
	start(t, Config{Port: host.port, Token: "s3cret"}).awaitRole(t, RoleJoined)

	unpaired := start(t, Config{Port: host.port, Token: "0utdated"})
	eventually(t, "advice", func() bool { return strings.Contains(unpaired.Status().Problem, "set bridge.token") })
	unpaired.logged.expect(t, 0, "0utdated")
}

func TestClientsAreBounded(t *testing.T) {
	t.Parallel()
	b := start(t, Config{}, func(l *limits) { l.clients = 2 })
	first := attend(t, b.port)
	attend(t, b.port)
	late := start(t, Config{Port: b.port})
	eventually(t, "advice", func() bool { return strings.Contains(late.Status().Problem, "no more clients") })
	late.stop()

	first.leave()
	eventually(t, "a free seat", func() bool {
		got, _ := answer(t, b.port, bridgePath, nil)
		return got == http.StatusSwitchingProtocols
	})
}
