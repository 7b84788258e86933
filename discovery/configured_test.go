package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/provider"
)

const token = "s3cret"

// A site is a web app that notes each request's path and credentials.
type site struct {
	journal
	host       string
	advertised string // its socket's URL, if not its own
	redirect   string
	guarded    bool
}

func newSite(t *testing.T) *site {
	s, p := new(site), provider.New(provider.Config{ID: "web"})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(s, "%s(%s)", r.URL.Path, r.Header.Get("Authorization"))
		switch {
		case s.guarded && r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case s.redirect != "":
			http.Redirect(w, r, s.redirect, http.StatusTemporaryRedirect)
		case r.URL.Path == wellKnownPath:
			fmt.Fprintf(w, `{"transport":{"type":"ws","url":%q}}`, cmp.Or(s.advertised, "ws://"+s.host+"/slop"))
		default:
			p.ServeHTTP(w, r) // which refuses any Origin
		}
	}))
	t.Cleanup(server.Close)
	s.host = server.Listener.Addr().String()
	return s
}

// reach connects to a configured app, and checks that its token shows nowhere.
func reach(t *testing.T, app Configured) error {
	t.Helper()
	app.ID = "a"
	r, log := startLogged(t, Config{Apps: []Configured{app}})
	defer r.Close()
	_, err := r.Open("a", "").Client(t.Context())
	if rejects := r.Catalog().Rejects; len(rejects) > 0 {
		err = errors.New(rejects[0].Cause)
	} else {
		fmt.Fprint(log, r.Catalog().Apps[0].Transport)
	}
	fmt.Fprint(log, err)
	equal(t, log.count(token), 0)
	return err
}

func TestATokenReachesItsOwnOrigin(t *testing.T) {
	s := newSite(t)
	s.guarded = true
	must(t, reach(t, Configured{URL: "ws://" + s.host + "/slop?key=" + token, Token: token}))
	must(t, reach(t, Configured{URL: "http://" + s.host + "/board", Token: token}))
	holds(t, reach(t, Configured{URL: "ws://" + s.host, Token: token + "x"}), "401 Unauthorized: check its token")
	holds(t, reach(t, Configured{URL: "http://" + s.host}), wellKnownPath+": the server answered 401")
}

func TestATokenReachesNoOtherOrigin(t *testing.T) {
	s, other := newSite(t), newSite(t)
	app := Configured{URL: "http://" + s.host, Token: token}
	s.advertised = "ws://" + other.host + "/slop"
	must(t, reach(t, app))
	other.guarded = true
	holds(t, reach(t, app), "not given the token")
	s.advertised = strings.Replace(s.advertised, "127.0.0.1", "localhost", 1)
	holds(t, reach(t, app), "points to another host")
	s.redirect = "http://" + other.host + wellKnownPath
	holds(t, reach(t, app), "307")
	holds(t, reach(t, Configured{URL: "ws://" + s.host, Token: token}), "307")
	equal(t, other.count(token)+other.count(wellKnownPath), 0)
}

func TestASiteBehindTLSIsNeverDialledInTheClear(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"transport":{"type":"ws","url":"ws://%s/slop"}}`, r.Host)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	defer func(usual http.RoundTripper) { direct = usual }(direct)
	direct = server.Client().Transport // the WebSocket's dialler still distrusts the test's certificate
	address, _ := url.Parse(server.URL)
	_, err := dialSite(t.Context(), address, token)
	holds(t, err, "certificate")
}

func TestABadSettingIsShownWithItsFix(t *testing.T) {
	for want, app := range map[string]Configured{
		`"allowInsecure": true`: {URL: "ws://nas.invalid/slop", Token: token},
		`use "token"`:           {URL: "wss://me:" + token + "@crm.invalid"},
		"must be wss://":        {URL: "crm.invalid"},
		"no such kind":          {Problem: errors.New("no such kind")},
	} {
		_, err := app.app()
		holds(t, err, want)
		holds(t, reach(t, app), want)
	}
}

// TestMain lets the test binary stand in for an app that speaks on stdio.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "stdio-app" {
		provider.New(provider.Config{ID: "tsk"}).Serve(struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout})
		return
	}
	os.Exit(m.Run())
}

func TestACommandIsSpawned(t *testing.T) {
	must(t, reach(t, Configured{Command: []string{os.Args[0], "stdio-app"}}))
	holds(t, reach(t, Configured{Command: []string{"false"}}), "the app closed the connection")
}

// A chatEcho is a built-in app that is named after the chat that it serves.
type chatEcho struct{ apps.App }

func (chatEcho) Description() string     { return "" }
func (chatEcho) Run(ctx context.Context) { <-ctx.Done() }
func (chatEcho) Serve(chat string, stream io.ReadWriteCloser) {
	provider.New(provider.Config{ID: chat}).Serve(stream)
}

func TestABuiltInAppIsOpenedOncePerChat(t *testing.T) {
	r, _ := startLogged(t, Config{Apps: []Configured{{ID: "a", BuiltIn: chatEcho{}}}})
	for _, chat := range []string{"one", "two"} {
		equal(t, connect(t, r.Open("a", chat)).Hello().ID, chat)
		equal(t, r.Open("a", chat).Status().Up, true)
	}
}
