package slop

import (
	"errors"
	"slices"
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
	rereading        string // the id of a query for the whole tree
	seq              int
	version          Value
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

func (m *mirror) advance() {
	m.revision++
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
	m.observeTasks()
}

func (c *Client) onSnapshot(m *message, size int) {
	if m.id == "" || m.tree == nil {
		return
	}
	switch m.id {
	case c.nextSubscription, c.subscription:
		if m.id == c.nextSubscription {
			c.subscription, c.nextSubscription = m.id, ""
		}
		c.seq, c.version = m.seq.Int(), m.version
		c.adopt(m.tree, m.seq.Kind() != '0', size)
	case c.rereading:
		// At another version, patches that are on their way would not fit it.
		if !c.behind && m.version == c.version {
			c.adopt(m.tree, c.tree.legacy, size)
		} else if m.version.Int() > c.version.Int() {
			signal(c.resync)
		}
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
	if !c.tree.legacy {
		if m.seq.Int() != c.seq+1 {
			c.fallBehind()
			return
		}
		c.seq++
	}
	nodes := c.tree.size.nodes
	if err := c.tree.Apply(m.ops); err != nil {
		if tooLarge, ok := errors.AsType[*LimitError](err); ok {
			c.end(tooLarge)
		}
		c.fallBehind()
		return
	}
	c.version = m.version
	if c.tree.legacy && (c.tree.size.nodes > nodes || len(m.ops) > 1) {
		c.mayHaveDrifted() // a legacy patch does not say where a child goes
	}
	c.advance()
}

// onRefusal notices an error that ends our subscription.
func (c *Client) onRefusal(m *message) {
	if m.kind == "error" && m.id != "" && m.id == c.subscription {
		c.fallBehind()
	}
}

// lostMessage deals with a message that could not be read. It may have been a patch.
func (c *Client) lostMessage() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree != nil {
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
		return text[:maxEventBytes] + "…"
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
