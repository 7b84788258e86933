// Package remote is the HTTP and SSE client of the built-in apps that hand work
// to a server.
//
// A request goes to the configured address and nowhere else: no proxy is used
// and no redirect followed. It is sent once. Every wait has a deadline and every
// body a bound. An error names its cause and the setting to check, and never
// holds the token.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
)

const (
	// AnswerTimeout bounds a call, and by default a stream's opening and each silence in it.
	AnswerTimeout = 30 * time.Second
	// MaxBodyBytes bounds an answer, and one event of a stream.
	MaxBodyBytes = 16 << 20

	connectTimeout = 10 * time.Second
	// idleTimeout is below the five seconds after which Node closes an idle
	// connection. A POST that crossed that closing would have an unknown outcome.
	idleTimeout = 3 * time.Second
)

// A Client talks to one server. It is safe for concurrent use.
type Client struct {
	server  string // as errors name it
	base    string
	header  http.Header
	secrets *strings.Replacer
	http    *http.Client
}

// New checks the settings url, token and allowInsecure. The name is the kind of
// server, as "LangGraph". If there is a token, every request carries the
// header, as "Authorization", with the value, as "Bearer "+token.
func New(name string, settings apps.Settings, header, value string) (*Client, error) {
	u, err := slop.ParseURL(settings.URL, "http", "https")
	if err != nil {
		return nil, err
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the url must hold no query and no fragment")
	}
	if err := slop.CheckTokenRoute(u, settings.Token, settings.AllowInsecure); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(settings.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("the token holds a line break or another control character")
	}
	c := &Client{
		server: name + " at " + u.Host, base: strings.TrimRight(u.String(), "/?#"),
		header: http.Header{}, secrets: strings.NewReplacer(),
		http: &http.Client{
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: 16,
			},
		},
	}
	if settings.Token != "" {
		c.header.Set(header, value)
		credential := value[strings.LastIndexByte(value, ' ')+1:] // which may be the token encoded
		c.secrets = strings.NewReplacer(settings.Token, "[token]", cmp.Or(credential, value), "[token]")
	}
	return c, nil
}

// Close frees the idle connections. The client still works afterwards.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Redact takes the token out of a text from the server.
func (c *Client) Redact(text string) string { return c.secrets.Replace(text) }

// A Request is one call or stream.
type Request struct {
	Method  string // GET if empty
	Path    string // below the url; escape what is not constant with url.PathEscape
	Query   url.Values
	Header  http.Header
	Body    any           // sent as JSON. Without one, no Content-Type is sent either.
	Timeout time.Duration // in place of AnswerTimeout
}

// Get is Do for a path.
func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.Do(ctx, Request{Path: path}, answer)
}

// Post is Do for a path and a body.
func (c *Client) Post(ctx context.Context, path string, body, answer any) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: path, Body: body}, answer)
}

// Do makes a call, and decodes its JSON into answer unless that is nil. Field
// names must match in case. Any status but 2xx is a *StatusError.
func (c *Client) Do(ctx context.Context, r Request, answer any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout(), silence(r.timeout()))
	defer cancel()
	response, err := c.send(ctx, r, "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBodyBytes+1))
	switch {
	case err != nil:
		return c.broken(ctx, err)
	case len(body) > MaxBodyBytes:
		return c.tooLarge("an answer")
	case answer != nil && json.Unmarshal(body, answer, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil:
		return fmt.Errorf(`%s did not answer %s with %w: check the app's "url"`, c.server, r.Path, ErrUnexpected)
	}
	return nil
}

func (r *Request) timeout() time.Duration { return cmp.Or(r.Timeout, AnswerTimeout) }

func (c *Client) send(ctx context.Context, r Request, accept string) (*http.Response, error) {
	address := c.base + r.Path
	if len(r.Query) > 0 {
		address += "?" + r.Query.Encode()
	}
	header := c.header.Clone()
	header.Set("Accept", accept)
	var body io.Reader
	if r.Body != nil {
		body = strings.NewReader(string(slop.ValueOf(r.Body)))
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, r.Header)
	request, err := http.NewRequestWithContext(ctx, r.Method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.broken(ctx, err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response, nil
}
