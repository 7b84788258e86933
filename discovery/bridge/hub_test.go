package bridge

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestReplaysAndRebroadcastsVerbatim(t *testing.T) {
	t.Parallel()
	b := start(t, Config{})
	frames := []string{
		`{"type":"provider-available","tabId":1,"providerKey":"k","provider":{"id":"k","name":"A","transport":"postmessage","tabTitle":"late"}}`,
		`{"type":"relay-open","providerKey":"k"}`,
		`{"message":{"type":"event","data":[12345678901234567890,"\ud83d"]},"providerKey":"k","type":"slop-relay"}`,
		`{"type":"relay-close","providerKey":"k"}`,
		`{"type":"provider-unavailable","tabId":1,"providerKey":"k"}`,
	}
	sender := attend(t, b.port)
	sender.say("%s", frames[0])
	sender.catchUp(t)
	newcomer := attend(t, b.port)
	for _, frame := range frames[1:] {
		sender.say("%s", frame)
	}
	for _, p := range []*party{sender, newcomer} {
		p.await(t, frames[4])
		if got := p.with(`"k"`); fmt.Sprint(got) != fmt.Sprint(frames) {
			t.Errorf("heard %q", got)
		}
	}
	attend(t, b.port).expect(t, 0, `"k"`)
}

func TestPassesOnNothingButTheProtocol(t *testing.T) {
	t.Parallel()
	p := attend(t, start(t, Config{}).port)
	for _, junk := range []string{
		`junk`, `["junk"]`, `{"type":"junk","providerKey":"k"}`, `{"type":"relay-open","junk":1}`,
		`{"type":"slop-relay","providerKey":"k","message":"junk"}`, `{"type":"slop-relay","providerKey":"k","message":{"junk`,
	} {
		p.say("%s", junk)
	}
	p.catchUp(t)
	p.expect(t, 0, "junk")
}

func TestForgetsAClientsTabsWhenItLeaves(t *testing.T) {
	t.Parallel()
	b := start(t, Config{})
	leaver, stayer := attend(t, b.port), attend(t, b.port)
	leaver.announce(1, "lost", "Lost")
	leaver.announce(2, "adopted", "Adopted")
	leaver.catchUp(t)
	stayer.announce(2, "adopted", "Adopted")
	stayer.catchUp(t)
	stayer.expect(t, 1, typeUnavailable, "adopted") // whatever was under way is lost
	b.awaitTabs(t, 2)

	leaver.leave()
	stayer.await(t, `{"type":"provider-unavailable","tabId":1,"providerKey":"lost"}`)
	eventually(t, "only the adopted tab", func() bool {
		tabs := b.Tabs()
		return len(tabs) == 1 && tabs[0].Name == "Adopted"
	})
	newcomer := attend(t, b.port)
	newcomer.expect(t, 0, "lost")
	newcomer.expect(t, 1, "adopted")
}

func TestClosesARelayOnlyWhenItsLastUserHas(t *testing.T) {
	t.Parallel()
	host := start(t, Config{})
	guest := start(t, Config{Port: host.port})
	e, other, stranger := browse(t, host.port, &page{}), attend(t, host.port), attend(t, host.port)
	ours, guests := host.connect(t), guest.connect(t)
	other.control(typeOpen, pageKey)
	other.control(typeClose, pageKey)
	other.control(typeOpen, pageKey)
	other.catchUp(t)
	stranger.control(typeClose, pageKey)
	stranger.catchUp(t)
	ours.Close()
	other.leave()
	addUpTo(t, guests, 1)
	e.catchUp(t)
	e.expect(t, 0, typeClose)

	guests.Close()
	e.await(t, typeClose)
}

func TestClosesTheRelayOfAUserWhoVanishes(t *testing.T) {
	t.Parallel()
	b := start(t, Config{})
	e, user := browse(t, b.port, &page{}), attend(t, b.port)
	user.await(t, typeAvailable)
	user.control(typeOpen, pageKey)
	user.catchUp(t)
	user.leave()
	e.await(t, typeClose, pageKey)
}

func TestDropsASlowClientAndServesTheRestInFull(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*limits){
		"by its backlog": func(l *limits) { l.backlogBytes, l.writeTimeout = 8<<20, time.Hour },
		"by a stall":     func(l *limits) { l.writeTimeout = 2 * time.Second },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := start(t, Config{}, adjust)
			slow, err := upgrade(b.port, bridgePath, nil)
			must(t, err)
			defer slow.Close()
			must(t, slow.WriteJSON(map[string]string{"type": typeAvailable, "providerKey": "slow"}))
			b.awaitTabs(t, 1)

			const count = 24
			sender, padding := attend(t, b.port), strings.Repeat("x", 1<<20)
			for i := range count {
				sender.relay(`{"n":%d,"padding":"%s"}`, i, padding)
				eventually(t, "the echo", func() bool { return len(sender.with(`"n":`)) > i })
			}
			b.awaitTabs(t, 0)

			// What did reach the slow client has no gap, and ends with the connection.
			heard := 0
			for _, raw, err := slow.ReadMessage(); err == nil; _, raw, err = slow.ReadMessage() {
				if text := string(raw); strings.Contains(text, padding) {
					if !strings.Contains(text, fmt.Sprintf(`"n":%d,`, heard)) {
						t.Fatalf("message %d is %.100s", heard, text)
					}
					heard++
				}
			}
			if heard == count {
				t.Error("the client was never slow")
			}
		})
	}
}

func TestDropsAClientWhoseFrameCannotBePassedOn(t *testing.T) {
	t.Parallel()
	b := start(t, Config{}, func(l *limits) { l.frameBytes = 1 << 10 })
	bystander := attend(t, b.port)
	for _, text := range []string{strings.Repeat("x", 1<<10), "\xff"} {
		p := attend(t, b.port)
		p.relay(`{"text":"%s"}`, text)
		await(t, "the sender to be dropped", p.gone)
	}
	bystander.catchUp(t)
	bystander.expect(t, 0, typeRelay)
}
