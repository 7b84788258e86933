package slop

import (
	"errors"
	"slices"
	"strings"
	"time"
)

const (
	keptEvents    = 5
	maxEventBytes = 2000
)

// State is a mirror at one moment.
type State struct {
	Root     *Node
	Events   []Event // the last few, oldest first
	Revision uint64  // rises with every patch and every new tree
	Behind   bool    // a patch was lost, and Root is the last state known to be true
	Legacy   bool    // the app speaks the older generation
	Polled   bool    // the app sends no patches, so Root is as old as the last Refresh
}

// mirror is the part of a Client that follows the app's tree. Client.mu guards it.
type mirror struct {
	tree     *Tree
	events   []Event
	revision uint64
	behind   bool
	changed  chan struct{} // made when someone waits, closed at the next revision

	subscription     string
	nextSubscription string // asked for; takes over with its snapshot
	seq              int
	version          counter
	firstVersion     counter // the subscription's snapshot's
	snapshotBytes    int
	readAt           time.Time

	followers
}

// State returns the mirror as it is now.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return State{c.tree.Root(), c.events, c.revision, c.behind, c.tree.legacy, c.polled()}
}

// Changed returns a channel that is closed once the mirror is past a revision.
func (c *Client) Changed(revision uint64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision != revision {
		return alreadyClosed
	}
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

var alreadyClosed = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

func (c *Client) polled() bool { return !slices.Contains(c.hello.Capabilities, "patches") }

func (c *Client) advance() {
	c.revision++
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	c.observeTasks()
}

func (c *Client) onSnapshot(m *message, size int) {
	switch {
	case m.id == "":
	case m.tree == nil:
		if m.id == c.subscription {
			c.fallBehind()
		}
	case m.id == c.nextSubscription || m.id == c.subscription:
		if m.id == c.nextSubscription {
			c.subscription, c.nextSubscription = m.id, ""
		}
		c.seq, c.version, c.firstVersion = m.seq.value, m.version, m.version
		c.adopt(m.tree, !m.seq.known, size)
	case c.behind || c.tree == nil || !strings.HasPrefix(m.id, c.idPrefix) || !strings.HasSuffix(m.id, wholeTree):
	case m.version == c.version:
		c.adopt(m.tree, c.tree.legacy, size)
	default: // patches that are on their way would not fit it
		signal(c.resync)
	}
}

func (c *Client) adopt(root *Node, legacy bool, size int) {
	same := c.tree != nil && size <= cheapSnapshotBytes && len(Diff(c.tree.Root(), root)) == 0
	if same {
		root = c.tree.Root() // whatever readers have cached stays good
	}
	tree, err := NewTree(root, legacy)
	if err != nil {
		c.end(err)
		return
	}
	tree.onChild = c.onChild
	wasBehind := c.behind
	c.tree, c.behind, c.snapshotBytes, c.readAt = tree, false, size, time.Now()
	if !same || wasBehind {
		c.searchAgain = true
		c.advance()
	}
}

func (c *Client) onPatch(m *message) {
	if m.subscription != c.subscription || c.tree == nil || c.behind {
		return
	}
	inTurn := c.tree.legacy || m.seq.value == c.seq+1
	if inTurn {
		c.seq++
	}
	if c.predatesSnapshot(m.version) {
		c.recheck() // in case the app's versions mean nothing
		return
	}
	if !inTurn {
		c.fallBehind()
		return
	}
	if err := c.tree.Apply(m.ops); err != nil {
		if tooLarge, ok := errors.AsType[*LimitError](err); ok {
			c.end(tooLarge)
		}
		c.fallBehind()
		return
	}
	c.version = m.version
	if c.tree.legacy {
		c.mayHaveDrifted() // it hides a new order, and a patch lost before it
	}
	c.advance()
}

func (m *mirror) predatesSnapshot(version counter) bool {
	return m.firstVersion.known && version.known && version.value <= m.firstVersion.value
}

// onRefusal notices an error that ends our subscription.
func (c *Client) onRefusal(m *message) {
	if m.kind == "error" && m.id != "" && m.id == c.subscription {
		c.fallBehind()
	}
}

func (c *Client) fallBehind() {
	c.behind = true
	signal(c.resync)
}

func (m *mirror) onEvent(msg *message) {
	event := Event{Number: 1, Name: clip(msg.name), Data: msg.data}
	if len(event.Data) > maxEventBytes {
		event.Data = ValueOf(clip(event.Data.Text()))
	}
	if len(m.events) > 0 {
		event.Number = m.events[len(m.events)-1].Number + 1
	}
	m.events = append(slices.Clone(m.events[max(0, len(m.events)-keptEvents+1):]), event)
}

func clip(text string) string {
	if len(text) > maxEventBytes {
		return strings.ToValidUTF8(text[:maxEventBytes], "") + "…"
	}
	return text
}

// signal asks for something once, however often it is called meanwhile.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
