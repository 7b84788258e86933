package slop

import (
	"iter"
	"slices"
	"sync/atomic"
)

// Attention orders nodes by how much the app wants them seen: by pinned, then
// focus, then urgency, then salience.
type Attention uint16

// Ordinary is the Attention of a node without hints, whose salience counts as 0.5.
const Ordinary Attention = 50

const (
	urgencyStep Attention = 1 << 7 // above any salience, which is in hundredths
	focused     Attention = 1 << 10
	pinned      Attention = 1 << 11
)

var urgencies = []Value{`"low"`, `"medium"`, `"high"`, `"critical"`}

// Attention returns the node's own claim to be seen.
func (n *Node) Attention() Attention {
	if len(n.Meta) == 0 {
		return Ordinary
	}
	a := Ordinary
	if salience, ok := n.Meta.Get("salience").Float(); ok {
		a = Attention(min(max(salience, 0), 1)*100 + 0.5)
	}
	a += urgencyStep * Attention(slices.Index(urgencies, n.Meta.Get("urgency"))+1)
	if n.Meta.Get("focus").Bool() {
		a += focused
	}
	if n.Meta.Get("pinned").Bool() {
		a += pinned
	}
	return a
}

// Peak returns the highest Attention in the subtree. Like Size it is cached,
// so after a patch it costs only what the patch touched.
func (n *Node) Peak() Attention { return n.digested().peak() }

// Size returns the number of nodes in the subtree, n included.
func (n *Node) Size() int { return n.digested().size() }

// Above yields, with their positions, the children whose Peak is higher than
// floor() is at that moment. It passes quickly over the others.
func (c *Children) Above(floor func() Attention) iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) {
		start := 0
		for _, r := range c.allRuns() {
			if r.digested().peak() > floor() {
				for i, n := range r.nodes {
					if n.Peak() > floor() && !yield(start+i, n) {
						return
					}
				}
			}
			start += len(r.nodes)
		}
	}
}

// A digest packs the size and the peak of some subtrees into one cacheable word.
type digest uint64

func (d digest) size() int       { return int(d >> 16) }
func (d digest) peak() Attention { return Attention(d) }

func (d digest) plus(other digest) digest {
	return digest(d.size()+other.size())<<16 | digest(max(d.peak(), other.peak()))
}

func cached(slot *atomic.Uint64, compute func() digest) digest {
	d := digest(slot.Load())
	if d == 0 {
		d = compute()
		slot.Store(uint64(d))
	}
	return d
}

func (n *Node) digested() digest {
	return cached(&n.digest, func() digest {
		d := 1<<16 | digest(n.Attention())
		for _, r := range n.Children.allRuns() {
			d = d.plus(r.digested())
		}
		return d
	})
}

func (r *run) digested() digest {
	return cached(&r.digest, func() (d digest) {
		for _, n := range r.nodes {
			d = d.plus(n.digested())
		}
		return d
	})
}
