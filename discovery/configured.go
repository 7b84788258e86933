package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

// A Configured app has no descriptor. It has one of BuiltIn, Command and URL.
type Configured struct {
	ID            string
	BuiltIn       apps.App
	Command       []string
	URL           string
	Token         string
	AllowInsecure bool
	Problem       error // why it could not be made
}

func (c Configured) app() (*App, error) {
	app := &App{ID: c.ID, Name: c.ID}
	switch {
	case c.Problem != nil:
		return nil, c.Problem
	case c.BuiltIn != nil:
		app.BuiltIn, app.Transport, app.Description = true, "built-in", c.BuiltIn.Description()
		app.dial = func(_ context.Context, chat string) (slop.Conn, error) {
			return slop.Pipe(func(stream io.ReadWriteCloser) { c.BuiltIn.Serve(chat, stream) }), nil
		}
	case len(c.Command) > 0:
		app.Transport = "stdio"
		app.dial = func(context.Context, string) (slop.Conn, error) { return slop.Spawn(c.Command) }
	default:
		site, err := slop.ParseURL(c.URL, "wss", "ws", "https", "http")
		if err == nil {
			err = slop.CheckTokenRoute(site, c.Token, c.AllowInsecure)
		}
		if err != nil {
			return nil, err
		}
		app.Transport, app.Networked = site.Scheme+" "+site.Host, true
		app.dial = func(ctx context.Context, _ string) (slop.Conn, error) { return dialSite(ctx, site, c.Token) }
	}
	return app, nil
}

func dialSite(ctx context.Context, site *url.URL, token string) (slop.Conn, error) {
	if strings.HasPrefix(site.Scheme, "ws") {
		return slop.DialWebSocket(ctx, site.String(), token)
	}
	socket, err := askSite(ctx, site, token)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wellKnownPath, err)
	}
	if !strings.EqualFold(socket.Hostname(), site.Hostname()) {
		return nil, fmt.Errorf("%s points to another host, %s: if you trust it, make that the app's url", wellKnownPath, socket.Host)
	}
	if site.Scheme == "https" {
		socket.Scheme = "wss" // SDKs say ws:// even behind TLS
	}
	if token == "" || origin(socket) == origin(site) {
		return slop.DialWebSocket(ctx, socket.String(), token)
	}
	conn, err := slop.DialWebSocket(ctx, socket.String(), "")
	if _, refused := errors.AsType[*slop.RefusedError](err); refused {
		return nil, fmt.Errorf("%s points to %s://%s, which was not given the token and refused us: if you trust it, make that the app's url",
			wellKnownPath, socket.Scheme, socket.Host)
	}
	return conn, err
}

// origin tells apart the endpoints on one host.
func origin(u *url.URL) string {
	if u.Scheme == "https" || u.Scheme == "wss" {
		return "tls:" + cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

const wellKnownPath = "/.well-known/slop"

// direct follows no redirect and uses no proxy, so a token goes where it was meant to.
var direct http.RoundTripper = &http.Transport{DisableKeepAlives: true}

// askSite returns the WebSocket address that a site advertises.
func askSite(ctx context.Context, site *url.URL, token string) (*url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site.Scheme+"://"+site.Host+wellKnownPath, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &slop.RefusedError{Status: response.StatusCode}
	}
	d, err := readDescriptor(response.Body)
	if err != nil {
		return nil, err
	}
	if d.transport != "ws" {
		return nil, errors.New("it names no WebSocket")
	}
	return slop.ParseURL(d.url, "wss", "ws")
}
