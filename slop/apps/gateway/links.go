package gateway

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxLinks      = 8 // the gateway's default
	maxLinkLength = 2048
)

var (
	// domainName wants two labels or more, the last beginning with a letter.
	// That leaves out every spelling that a fetcher would read as an address,
	// such as 127.1, 0x7f.1, or digits of another script.
	domainName = regexp.MustCompile(`^([a-z0-9_-]+\.)+[a-z][a-z0-9-]*$`)

	localDomains = []string{"localhost", "localdomain", "local", "internal", "intranet", "lan", "home", "corp", "arpa"}

	// Public IPv6 addresses are all in globalIPv6. The special ranges are those
	// that netip counts as global unicast and not as private.
	globalIPv6    = netip.MustParsePrefix("2000::/3")
	specialRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carriers and tailnets
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 wrap any IPv4 address
		netip.MustParsePrefix("2002::/16"),
	}
)

// linkParts checks URLs for the other gateway to fetch. It looks nothing up:
// only that gateway knows what a name means on its network, and it checks that itself.
func linkParts(links []string) (parts []part, err error) {
	if len(links) > maxLinks {
		return nil, fmt.Errorf("%d urls are too many: attach at most %d", len(links), maxLinks)
	}
	for i, link := range links {
		u, err := publicURL(link)
		if err != nil {
			return nil, fmt.Errorf("cannot attach urls[%d]: %w", i, err) // the URL may hold a password
		}
		p := part{Type: "input_file", Source: source{Type: "url", URL: u.String()}}
		if isImage(mediaType(u.Path)) {
			p.Type = "input_image"
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func publicURL(link string) (*url.URL, error) {
	if utf8.RuneCountInString(link) > maxLinkLength {
		return nil, fmt.Errorf("it is longer than %d characters", maxLinkLength)
	}
	u, err := url.Parse(link)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		return nil, errors.New("it must be http:// or https://, then a host")
	case u.User != nil:
		return nil, errors.New("it must hold no user name or password")
	case !isPublic(u.Hostname()):
		return nil, errors.New("its host must be a public address or a public name in ASCII, nothing local or private")
	}
	return u, nil
}

func isPublic(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		special := slices.ContainsFunc(specialRanges, func(p netip.Prefix) bool { return p.Contains(address) })
		return address.IsGlobalUnicast() && !address.IsPrivate() && !special && (address.Is4() || globalIPv6.Contains(address))
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return domainName.MatchString(host) && !slices.Contains(localDomains, host[strings.LastIndexByte(host, '.')+1:])
}
