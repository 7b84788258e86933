package slop

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
)

// runLength is how many siblings are copied to change one of them.
const runLength = 256

// Children is an ordered list of nodes that finds one by id, and shares most
// of itself with its earlier versions, however long it is. The nil list is empty.
type Children struct {
	runs    []keyedRun
	length  int
	lastKey uint32
	odd     bool     // some id is, or was, one that a path cannot spell plainly
	locator *locator // only once a list of several runs has been patched
	epoch   epoch
}

// A keyedRun names a run, so that it can be found after it has been copied or moved.
type keyedRun struct {
	key uint32
	*run
}

// A run is a stretch of siblings. It is never empty.
type run struct {
	nodes  []*Node
	tags   []byte // a byte of each id's hash, to search without touching the nodes
	epoch  epoch
	digest atomic.Uint64
}

// A locator knows which run holds an id in the newest version of a list. All
// versions share it, so to the older ones it is only a hint.
type locator struct {
	lineage epoch

	mu   sync.Mutex
	keys map[string]uint32
}

// twins is a locator's key for an id that several children have. No run has it.
const twins = 0

var tagSeed = maphash.MakeSeed()

func tagOf(id string) byte { return byte(maphash.String(tagSeed, id)) }

// NewChildren returns the list of these nodes.
func NewChildren(nodes ...*Node) *Children {
	if len(nodes) == 0 {
		return nil
	}
	c := &Children{length: len(nodes)}
	for part := range slices.Chunk(nodes, runLength) {
		r := &run{nodes: slices.Clone(part), tags: make([]byte, len(part))}
		for i, n := range part {
			r.tags[i] = tagOf(n.ID)
			c.odd = c.odd || isOddID(n.ID)
		}
		c.lastKey++
		c.runs = append(c.runs, keyedRun{c.lastKey, r})
	}
	return c
}

// Len returns the number of children.
func (c *Children) Len() int {
	if c == nil {
		return 0
	}
	return c.length
}

// All yields the children in order.
func (c *Children) All() iter.Seq[*Node] { return c.From(0) }

// From yields the children from a position on.
func (c *Children) From(position int) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		skip := position
		for _, r := range c.allRuns() {
			for i := skip; i < len(r.nodes); i++ {
				if !yield(r.nodes[i]) {
					return
				}
			}
			skip = max(0, skip-len(r.nodes))
		}
	}
}

// At returns the child at a position, which must exist.
func (c *Children) At(position int) *Node { return c.node(c.placeOf(position)) }

// Get returns the first child with this id, or nil.
func (c *Children) Get(id string) *Node {
	if at, ok := c.find(id); ok {
		return c.node(at)
	}
	return nil
}

// A place is where a child is kept.
type place struct{ run, index int }

func (c *Children) allRuns() []keyedRun {
	if c == nil {
		return nil
	}
	return c.runs
}

func (c *Children) node(at place) *Node { return c.runs[at.run].nodes[at.index] }

// placeOf returns the place of a position. The end of the list is in its last run.
func (c *Children) placeOf(position int) place {
	last := len(c.runs) - 1
	for i, r := range c.runs[:last] {
		if position < len(r.nodes) {
			return place{i, position}
		}
		position -= len(r.nodes)
	}
	return place{last, position}
}

func (c *Children) find(id string) (place, bool) {
	if c == nil {
		return place{}, false
	}
	tag := tagOf(id)
	if key, ok := c.locator.get(id); ok {
		if r := c.runWith(key); r >= 0 {
			if i := c.runs[r].search(id, tag, 0); i >= 0 {
				return place{r, i}, true
			}
		}
	}
	for r := range c.runs {
		if i := c.runs[r].search(id, tag, 0); i >= 0 {
			return place{r, i}, true
		}
	}
	return place{}, false
}

// runWith returns the index of the run with this key, or -1.
func (c *Children) runWith(key uint32) int {
	if i := int(key) - 1; i >= 0 && i < len(c.runs) && c.runs[i].key == key { // until runs come or go
		return i
	}
	return slices.IndexFunc(c.runs, func(r keyedRun) bool { return r.key == key })
}

func (r *run) search(id string, tag byte, from int) int {
	for i := from; ; i++ {
		skip := bytes.IndexByte(r.tags[i:], tag)
		if skip < 0 {
			return -1
		}
		if i += skip; r.nodes[i].ID == id {
			return i
		}
	}
}

func newLocator(c *Children, lineage epoch) *locator {
	keys := make(map[string]uint32, c.length)
	for _, r := range c.runs {
		for _, n := range r.nodes {
			distinct := len(keys)
			if keys[n.ID] = r.key; len(keys) == distinct {
				keys[n.ID] = twins
			}
		}
	}
	return &locator{lineage: lineage, keys: keys}
}

func (l *locator) get(id string) (uint32, bool) {
	if l == nil {
		return 0, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key, ok := l.keys[id]
	return key, ok
}

func (l *locator) set(key uint32, nodes ...*Node) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range nodes {
		if old, ok := l.keys[n.ID]; !ok || old != twins {
			l.keys[n.ID] = key
		}
	}
}

func (l *locator) forget(id string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.keys, id)
}
