package slop

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// IsLoopback reports whether a host name or address, without a port, is this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// ParseURL reads an address that has one of the schemes. Its errors do not
// repeat the address, which may hold a secret.
func ParseURL(text string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme):
		return nil, fmt.Errorf("the url must be %s://, then a host", strings.Join(schemes, ":// or "))
	case u.User != nil:
		return nil, errors.New(`the url must hold no user name or password: use "token"`)
	}
	return u, nil
}

// CheckTokenRoute refuses to let a token cross a network in the clear.
func CheckTokenRoute(u *url.URL, token string, allowInsecure bool) error {
	if token == "" || allowInsecure || u.Scheme == "wss" || u.Scheme == "https" || IsLoopback(u.Hostname()) {
		return nil
	}
	return fmt.Errorf(`the token would travel to %s without TLS: use %ss://, or set "allowInsecure": true for this app`, u.Host, u.Scheme)
}
