package bridge

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"

	"openclaw-slop/slop"
)

// offline returns a Bridge that hears only what the test tells it.
func offline() *Bridge {
	b := New(Config{}, zerolog.Nop(), func() {})
	b.attach(RoleJoined, &uplink{send: func(*frame) {}})
	return b
}

func TestTabsHaveShortLastingDistinctIDs(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := attend(t, b.port)
		e.announce(1, "tab-1-postmessage-0", "Board")
		e.announce(1, "tab-1-postmessage-0", "Board")
		e.announce(2, "tab-2-postmessage-0", "Board")
		tabs := b.awaitTabs(t, 2)
		if got := fmt.Sprint(tabs[0].ID, " ", tabs[1].ID); got != "tab-gbtddt tab-lojeos" {
			t.Errorf("ids %s", got)
		}
		eventually(t, "word of the change", func() bool { return b.changes.Load() >= 2 })
	})
}

func TestKeysWhoseShortIDsClashStayDistinct(t *testing.T) {
	b := offline()
	for _, key := range []string{"tab-11384-postmessage-0", "tab-25852-postmessage-0"} {
		b.hear(&frame{Type: typeAvailable, Key: key})
	}
	if tabs := b.Tabs(); len(tabs) != 2 || !regexp.MustCompile("^"+tabs[0].ID+".$").MatchString(tabs[1].ID) {
		t.Errorf("tabs %+v", tabs)
	}
}

func TestNamesAreBoundedAndFollowThePage(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := attend(t, b.port)
		e.announce(1, "k", "")
		if name := b.awaitTabs(t, 1)[0].Name; name != "Untitled tab" {
			t.Errorf("name %q", name)
		}
		e.announce(1, "k", strings.Repeat("é", 100_000))
		eventually(t, "the new name", func() bool { return strings.HasPrefix(b.Tabs()[0].Name, "é") })
		if name := b.Tabs()[0].Name; len(name) > maxNameBytes || !utf8.ValidString(name) {
			t.Errorf("name %.300q", name)
		}
	})
}

func TestTabsAreBounded(t *testing.T) {
	inBothRoles(t, func(t *testing.T, b *running) {
		e := attend(t, b.port)
		for i := range 5 {
			e.announce(1, fmt.Sprint("greedy-", i), "Greedy")
		}
		for i := range 5 {
			e.announce(2+i, fmt.Sprint("modest-", i), "Modest")
		}
		e.control(typeUnavailable, "modest-0")
		e.announce(9, "last", "Last")
		eventually(t, "the last tab", func() bool { return strings.Contains(fmt.Sprint(b.Tabs()), "Last") })
		if tabs := b.Tabs(); len(tabs) != 4 || strings.Count(fmt.Sprint(tabs), "Greedy") != 2 {
			t.Errorf("tabs %+v", tabs)
		}
		b.logged.expect(t, 1, "close a tab")
	}, func(l *limits) { l.tabs, l.tabsPerPage = 4, 2 })
}

func TestAWebSocketTabIsDialledOnRequestWithNoToken(t *testing.T) {
	t.Parallel()
	requests := make(chan http.Header, 2)
	port, _ := serveHTTP(t, 0, func(w http.ResponseWriter, r *http.Request) {
		requests <- r.Header
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			socket.Close()
		}
	})
	b, e := start(t, Config{Token: "s3cret"}), new(party)
	e.attend(t, b.port, offer("slop.bearer, s3cret"), func([]byte) {})
	for _, url := range []string{"", "http://127.0.0.1/slop", "ws://user:word@127.0.0.1/slop", "ws://127.0.0.1/" + strings.Repeat("x", maxURLBytes)} {
		e.announceURL("unusable", url)
	}
	host := fmt.Sprint("127.0.0.1:", port)
	e.announceURL("direct", "ws://"+host+"/slop")
	tab := b.awaitTabs(t, 1)[0]
	if tab.Host != host || tab.URL != "ws://"+host+"/slop" || len(requests) != 0 {
		t.Fatalf("tab %+v, dialled %d times", tab, len(requests))
	}

	conn, err := b.Dial(patient(t), tab.ID)
	must(t, err)
	conn.Close()
	if header := fmt.Sprint(<-requests); regexp.MustCompile("s3cret|Authorization|Origin|Protocol").MatchString(header) {
		t.Errorf("sent %s", header)
	}
	e.catchUp(t)
	e.expect(t, 0, typeOpen)
}

func TestArrivalChangesOnlyWhenARedialMayHelp(t *testing.T) {
	b := offline()
	arrival := func(url string) uint64 {
		b.hear(&frame{Type: typeAvailable, Key: "k", Provider: provider{URL: url}})
		return b.Tabs()[0].Arrival
	}
	if first, again := arrival("ws://a"), arrival("ws://a"); first != again || arrival("ws://b") == first {
		t.Error("a direct tab arrives anew only with a new URL")
	}
	idle := arrival("")
	if arrival("") == idle {
		t.Error("a repeat may mean that the extension is back")
	}
	b.mu.Lock()
	var live slop.Conn = b.openRelay(b.tabs["k"])
	b.mu.Unlock()
	defer live.Close()
	if before := b.Tabs()[0].Arrival; arrival("") != before {
		t.Error("it changed under a live relay")
	}
}
