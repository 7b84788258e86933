package slop

import (
	"errors"
	"slices"
	"sync/atomic"
)

// An epoch is a stretch of edits during which no reader took the tree. What
// was made in the current epoch is unseen, and is changed in place; everything
// older is copied first.
type epoch uint64

var epochs atomic.Uint64

func newEpoch() epoch { return epoch(epochs.Add(1)) }

// An editor changes a tree without disturbing its readers.
type editor struct {
	epoch   epoch
	lineage epoch // renewed when edits are rolled back, which the locators are not
}

func (e editor) node(n *Node) *Node {
	if n.epoch != e.epoch {
		n = n.WithChildren(n.Children)
		n.epoch = e.epoch
	}
	return n
}

// children makes the list of an editable node editable.
func (e editor) children(parent *Node) *Children {
	c := parent.Children
	switch {
	case c == nil:
		c = &Children{epoch: e.epoch}
	case c.epoch != e.epoch:
		copied := *c
		copied.runs, copied.epoch = slices.Clone(c.runs), e.epoch
		c = &copied
	}
	if c.locator != nil && c.locator.lineage != e.lineage {
		c.locator = nil
	}
	if c.locator == nil && len(c.runs) > 1 {
		c.locator = newLocator(c, e.lineage)
	}
	parent.Children = c
	return c
}

func (e editor) run(c *Children, i int) *run {
	r := c.runs[i].run
	if r.epoch != e.epoch {
		r = &run{nodes: slices.Clone(r.nodes), tags: slices.Clone(r.tags), epoch: e.epoch}
		c.runs[i].run = r
	}
	return r
}

// child makes one child of an editable list editable.
func (e editor) child(c *Children, at place) *Node {
	slot := &e.run(c, at.run).nodes[at.index]
	*slot = e.node(*slot)
	return *slot
}

// find is Children.find for an editable list, whose locator is exact. Of two
// children with one id, nobody can tell which the app means.
func (e editor) find(c *Children, id string) (place, error) {
	key, known := c.locator.get(id)
	switch {
	case len(c.runs) == 0 || c.locator != nil && !known:
		return place{}, errNoTarget
	case known && key == twins:
		return place{}, errAmbiguous
	}
	r, tag := 0, tagOf(id)
	if known {
		r = c.runWith(key)
	}
	i := c.runs[r].search(id, tag, 0)
	switch {
	case i < 0:
		return place{}, errNoTarget
	case !known && c.runs[r].search(id, tag, i+1) >= 0:
		return place{}, errAmbiguous
	}
	return place{r, i}, nil
}

func (e editor) has(c *Children, id string) bool {
	_, err := e.find(c, id)
	return !errors.Is(err, errNoTarget)
}

func (e editor) insert(c *Children, position int, n *Node) {
	if len(c.runs) == 0 {
		e.addRun(c, 0, nil, nil)
	}
	at := c.placeOf(position)
	r := e.run(c, at.run)
	r.nodes = slices.Insert(r.nodes, at.index, n)
	r.tags = slices.Insert(r.tags, at.index, tagOf(n.ID))
	c.length++
	c.odd = c.odd || isOddID(n.ID)
	c.locator.set(c.runs[at.run].key, n)
	if len(r.nodes) >= 2*runLength {
		e.addRun(c, at.run+1, slices.Clone(r.nodes[runLength:]), slices.Clone(r.tags[runLength:]))
		r.nodes, r.tags = slices.Delete(r.nodes, runLength, len(r.nodes)), r.tags[:runLength]
	}
}

func (e editor) addRun(c *Children, i int, nodes []*Node, tags []byte) {
	c.lastKey++
	c.runs = slices.Insert(c.runs, i, keyedRun{c.lastKey, &run{nodes: nodes, tags: tags, epoch: e.epoch}})
	c.locator.set(c.lastKey, nodes...)
}

func (e editor) remove(c *Children, at place) *Node {
	r := e.run(c, at.run)
	n := r.nodes[at.index]
	r.nodes = slices.Delete(r.nodes, at.index, at.index+1)
	r.tags = slices.Delete(r.tags, at.index, at.index+1)
	if len(r.nodes) == 0 {
		c.runs = slices.Delete(c.runs, at.run, at.run+1)
	}
	c.length--
	c.locator.forget(n.ID)
	return n
}

func (c *Children) positionOf(at place) int {
	position := at.index
	for _, r := range c.runs[:at.run] {
		position += len(r.nodes)
	}
	return position
}
