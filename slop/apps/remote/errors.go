package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"openclaw-slop/slop"
)

const (
	maxErrorBytes  = 64 << 10
	maxReasonBytes = 500
)

// ErrUnexpected is wrapped by the error of a call whose answer could not be decoded.
var ErrUnexpected = errors.New("the JSON expected")

func silence(d time.Duration) error { return fmt.Errorf("it was silent for %v", d) }

// A StatusError is an answer with a status other than 2xx.
type StatusError struct {
	Status int
	Reason string // what the server said, cut short and without the token

	server string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.server, e.Status, http.StatusText(e.Status))
	if e.Reason != "" {
		text += fmt.Sprintf(" (%q)", e.Reason)
	}
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return text + `: check the app's "token"`
	case e.Status == http.StatusNotFound || e.Status == http.StatusMethodNotAllowed:
		return text + `: check the app's "url"`
	case e.Status/100 == 3:
		return text + `: redirects are not followed, so set the app's "url" to the final address`
	}
	return text
}

// Status returns the HTTP status that err reports, or 0.
func Status(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// Gone reports whether the server does not know what was asked for.
func Gone(err error) bool { return Status(err) == http.StatusNotFound }

// NotRun reports whether err shows that the server did not act on the request:
// it was never reached, or answered 3xx or 4xx. After any other error it may
// have, so ask it rather than send the request again.
func NotRun(err error) bool {
	status := Status(err)
	return unreached(err) || status >= 300 && status < 500
}

func unreached(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return op != nil && op.Op == "dial" || untrusted || errors.Is(err, http.ErrSchemeMismatch)
}

func (c *Client) refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough
	reason := string(body)
	if v, ok := slop.ParseValue(body); ok {
		reason = message(v)
	} else if strings.Contains(response.Header.Get("Content-Type"), "html") {
		reason = ""
	}
	if reason = strings.TrimSpace(c.Redact(reason)); len(reason) > maxReasonBytes {
		reason = strings.ToValidUTF8(reason[:maxReasonBytes], "") + "…"
	}
	return &StatusError{Status: response.StatusCode, Reason: reason, server: c.server}
}

// message finds the prose in an error of any of the servers' shapes.
func message(v slop.Value) string {
	for range 3 {
		f := v.Fields()
		v = cmp.Or(f.Get("message"), f.Get("detail"), f.Get("error"), f.Get("data"), v)
	}
	return v.Text()
}

// broken describes a failure below HTTP.
func (c *Client) broken(ctx context.Context, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	switch {
	case unreached(err):
		return fmt.Errorf(`cannot reach %s (%w): start it, or check the app's "url"`, c.server, err)
	case ctx.Err() != nil:
		return fmt.Errorf("gave up on %s: %w", c.server, context.Cause(ctx))
	}
	// Not wrapped: it may quote what the server sent.
	return fmt.Errorf("lost the connection to %s: %s", c.server, c.Redact(err.Error()))
}

func (c *Client) tooLarge(what string) error {
	return &slop.LimitError{What: what + " from " + c.server, Limit: MaxBodyBytes >> 20, Unit: "MiB"}
}
