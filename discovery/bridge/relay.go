package bridge

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"openclaw-slop/slop"
)

const (
	// connectInterval repeats the handshake for a page that is not listening yet.
	connectInterval = 200 * time.Millisecond
	// answerGrace is how long an answer is waited for once it has probably been lost.
	answerGrace = time.Second

	// The extension's accessibility adapter sends every update under one fixed id.
	adapterID           = "ax-adapter"
	adapterSubscription = "sub-1"
)

var (
	errSilent     = errors.New("the page does not answer: bring its tab to the front, or reload it")
	errAnswerLost = errors.New("the browser extension restarted before the tab had answered")
	errGarbled    = errors.New("the tab sent a message that cannot be read")
	errUnanswered = errors.New("the tab has left too many requests unanswered")
)

// A relay is a slop.Conn to a page, on a channel that all consumers share. It
// follows the ids that we send, so that it lets in only what is ours, and
// serves one subscription at a time.
type relay struct {
	bridge *Bridge
	tab    *tab
	inbox  *queue // of bare SLOP messages

	// Bridge.mu guards the rest.
	ended        error
	greeting     *time.Timer // repeats the handshake; nil once the page has said hello
	doubt        *time.Timer
	greeted      bool // ever
	isAdapter    bool
	unanswered   map[string]bool // ids of our requests
	subscription string
	subscribe    slop.Value // the request that began it
}

func (b *Bridge) openRelay(t *tab) *relay {
	r := &relay{bridge: b, tab: t, inbox: newQueue(b.limits.backlogBytes), unanswered: map[string]bool{}}
	t.relays[r] = true
	r.greet()
	return r
}

func (r *relay) Receive() (io.Reader, error) {
	f, err := r.inbox.pop()
	if err != nil {
		return nil, err
	}
	return bytes.NewReader(f.raw), nil
}

func (r *relay) Send(message []byte) error {
	p, err := readPart(message)
	if err != nil {
		return err
	}
	id, request := p.ID.Text(), slop.Value(strings.ToValidUTF8(string(message), "\uFFFD"))
	r.bridge.mu.Lock()
	defer r.bridge.mu.Unlock()
	if len(r.unanswered) >= r.bridge.limits.unanswered {
		r.leave(errUnanswered)
	}
	if r.ended != nil {
		return r.ended
	}
	switch p.Type.Text() {
	case "unsubscribe":
		delete(r.unanswered, id)
		if id == r.subscription {
			r.subscription = ""
		}
	case "subscribe":
		r.subscription, r.subscribe = id, request
		fallthrough
	default:
		r.unanswered[id] = true
	}
	r.tell(request)
	return nil
}

func (r *relay) MaxSend() int { return slop.MaxFrameBytes }

// Hangup ends Receive too, because a page never hangs up.
func (r *relay) Hangup() { r.locked(func() { r.leave(io.EOF) }) }

func (r *relay) Close() error {
	r.locked(func() { r.leave(net.ErrClosed) })
	return nil
}

// locked runs do under Bridge.mu, unless the relay has ended. The methods below need that lock.
func (r *relay) locked(do func()) {
	r.bridge.mu.Lock()
	defer r.bridge.mu.Unlock()
	if r.ended == nil {
		do()
	}
}

func (r *relay) tell(message slop.Value) { r.bridge.uplink.send(relayFrame(r.tab.key, message)) }

func (r *relay) unsubscribe(id string) {
	if id != "" {
		r.tell(slop.ValueOf(slop.Request{Type: "unsubscribe", ID: id}))
	}
}

// greet opens the relay, at first or after a gap, and asks for a hello until one comes.
func (r *relay) greet() {
	if r.subscription != "" {
		r.unanswered[r.subscription] = true // its patches are of no use until a new snapshot
	}
	r.tab.otherUsers-- // our own relay-open will be echoed
	r.bridge.uplink.send(controlFrame(typeOpen, r.tab.key))
	r.connect(time.Now().Add(r.bridge.limits.helloTimeout))
}

func (r *relay) connect(deadline time.Time) {
	stop(r.greeting)
	if time.Now().After(deadline) {
		r.leave(errSilent)
		return
	}
	r.tell(`{"type":"connect"}`)
	var retry *time.Timer
	retry = time.AfterFunc(connectInterval, func() {
		r.locked(func() {
			if r.greeting == retry {
				r.connect(deadline)
			}
		})
	})
	r.greeting = retry
}

// doubtAnswers ends the relay unless the requests now under way are answered soon.
func (r *relay) doubtAnswers() {
	doubted := slices.DeleteFunc(slices.Collect(maps.Keys(r.unanswered)), func(id string) bool { return id == r.subscription })
	stop(r.doubt)
	r.doubt = time.AfterFunc(answerGrace, func() {
		r.locked(func() {
			if slices.ContainsFunc(doubted, func(id string) bool { return r.unanswered[id] }) {
				r.leave(errAnswerLost)
			}
		})
	})
}

func (r *relay) hear(f *frame) {
	if f.garbled {
		r.leave(errGarbled)
	}
	for _, p := range f.parts {
		if r.ended == nil {
			r.sift(p)
		}
	}
}

// sift takes in a relayed message, which may be anyone's and going either way.
func (r *relay) sift(p part) {
	ours := false
	switch kind, id := p.Type.Text(), p.ID.Text(); kind {
	case "hello":
		ours = !r.greeted
		r.onHello(p)
	case "event":
		ours = r.greeted
	case "patch":
		ours = r.subscription != "" && p.Subscription.Text() == r.subscription && !r.unanswered[r.subscription]
	case "snapshot", "result", "error":
		if r.isAdapter && kind == "snapshot" && id == adapterSubscription {
			id = r.subscription
			p.text = []byte(slop.Value(p.text).Fields().With("id", slop.ValueOf(id)).Value())
		}
		ours = id != "" && (r.unanswered[id] || id == r.subscription)
		delete(r.unanswered, id)
	}
	if ours && !r.inbox.push(&frame{raw: p.text}) {
		r.leave(errBacklog)
	}
}

func (r *relay) onHello(p part) {
	if r.greeting == nil {
		return // another consumer asked for it
	}
	stop(r.greeting)
	r.greeting, r.greeted = nil, true
	r.isAdapter = p.Provider.Fields().Get("id").Text() == adapterID
	r.unsubscribe(r.bridge.orphans[r.tab.key])
	delete(r.bridge.orphans, r.tab.key)
	if r.subscription != "" { // a snapshot under the same id replaces whatever the gap has cost
		r.unsubscribe(r.subscription)
		r.tell(r.subscribe)
	}
}

// leave ends the relay from our side.
func (r *relay) leave(cause error) {
	if r.ended != nil {
		return
	}
	r.unsubscribe(r.subscription)
	r.subscription = ""
	r.cutOff(cause)
	if up := r.bridge.uplink; len(r.tab.relays) == 0 && (up.tidy || r.tab.otherUsers <= 0) {
		up.send(controlFrame(typeClose, r.tab.key))
	}
}

// cutOff ends the relay without a word. The page may live on and keep serving
// our subscription, so the next relay to it ends that.
func (r *relay) cutOff(cause error) {
	if b := r.bridge; r.subscription != "" {
		if len(b.orphans) >= b.limits.tabs {
			clear(b.orphans) // mostly of tabs that are closed
		}
		b.orphans[r.tab.key] = r.subscription
	}
	r.ended = cause
	stop(r.greeting)
	stop(r.doubt)
	delete(r.tab.relays, r)
	r.inbox.end(cause)
}

func stop(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
