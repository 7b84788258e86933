package view

import (
	"container/heap"
	"slices"
	"sync"

	"openclaw-slop/slop"
)

// Among nodes of equal attention, the nearest to the top is shown first. These
// steps put an outline before its details, yet let no long list starve its neighbours.
const (
	levelStep  = 32 // down to a first child
	branchStep = 1  // past a sibling that has children
	leafStep   = 4  // past one that has none
)

// Limits of one value in a view that has no room for everything.
const (
	tightLimit = 200
	leastLimit = 24
)

// A picker chooses the nodes of a scene that fit in about target bytes.
type picker struct {
	*scene
	target int
	limit  int // of one value

	legend  *legend
	tops    []*entry
	queues  queues
	slabs   []*slab
	spare   []entry // of the last slab
	spent   int
	partial bool // some node was left out
	lengthy bool // some value is over tightLimit
}

// pick keeps long values only if no node has to make way for them.
func (s *scene) pick(target int) *picker {
	p := s.pickWith(target, max(target/8, leastLimit))
	if p.partial && p.lengthy {
		p.release()
		return s.pickWith(target, min(p.limit, tightLimit))
	}
	return p
}

func (s *scene) pickWith(target, limit int) *picker {
	p := &picker{scene: s, target: target, limit: limit, legend: newLegend(target / 3)}
	if s.top.Node != nil {
		p.pickTop()
	}
	p.pickListed()
	for p.queues.Len() > 0 {
		// The last eighth goes by breadth, so that a flood of urgent nodes leaves an outline of the rest.
		if !p.queues.breadth && p.spent > target-target/8 {
			p.queues.breadth = true
			heap.Init(&p.queues)
		}
		p.pickChild(false)
	}
	return p
}

// A slab is entries allocated together. They are half of what a view allocates, so they are reused.
type slab [16]entry

var slabs = sync.Pool{New: func() any { return new(slab) }}

// release ends the life of the picker's entries.
func (p *picker) release() {
	for _, s := range p.slabs {
		*s = slab{}
		slabs.Put(s)
	}
}

func (p *picker) newEntry(n *slop.Node, parent string) *entry {
	if len(p.spare) == 0 {
		s := slabs.Get().(*slab)
		p.slabs, p.spare = append(p.slabs, s), s[:]
	}
	e := &p.spare[0]
	p.spare = p.spare[1:]
	e.node, e.parent, e.limit, e.facts = n, parent, p.limit, factsOf(n, false)
	return e
}

func (p *picker) pickTop() {
	e, room := p.newEntry(p.top.Node, ""), p.target/2
	e.joined = p.top.Path
	if p.paged && p.offset == 0 {
		if e.node.Children.Len() == 0 {
			room = p.target - p.target/16
		}
		e.facts, e.limit = factsOf(e.node, true), noLimit
	}
	e.actions = p.legend.setOf(e)
	room = min(room, p.target-p.legend.cost(e.actions)-len(e.path())-cutCost)
	e.limit = max(min(e.limit, e.fairLimit(room)), leastLimit)
	values, keys := e.weigh(room)
	p.accept(e, values+keys+lineCost(e, 0)+p.legend.cost(e.actions))
	p.tops = append(p.tops, e)

	s := spanOf(e.node)
	if q := newQueue(e, 1, 0); p.offset < s.end {
		q.from = max(p.offset-s.start, 0)
		if p.open(q) && p.paged {
			p.pickFirst(q)
		}
	}
}

// pickFirst shows the child at the page's offset whatever it costs, so that paging always advances.
func (p *picker) pickFirst(q *queue) {
	if q.batch[0].position != q.from {
		first := q.parent.node.Children.At(0)
		q.batch = slices.Insert(q.batch, 0, candidate{node: first})
	}
	p.pickChild(true)
}

func (p *picker) pickListed() {
	var previous *entry
	for _, item := range p.listed {
		e := p.newEntry(item.node, item.parent)
		e.joined = item.path
		asRow := previous != nil && previous.parent == e.parent && resembles(e, previous)
		cost := p.cost(e, 0, asRow)
		if previous != nil && p.spent+cost > p.target {
			p.partial = true
			break
		}
		p.accept(e, cost)
		p.tops, previous = append(p.tops, e), e
		if !p.flat {
			p.open(newQueue(e, 1, len(p.tops)))
		}
	}
}

func (p *picker) open(q *queue) bool {
	q.pinned = q.pinned || q.parent.node.Meta.Get("pinned").Bool()
	if !q.ready() {
		return false
	}
	heap.Push(&p.queues, q)
	return true
}

// pickChild takes the next child from the best queue, or closes the queue if the child does not fit.
func (p *picker) pickChild(forced bool) {
	q := p.queues.list[0]
	c, parent := q.batch[0], q.parent
	q.batch = q.batch[1:]
	var below *queue
	if taken := len(parent.children) > 0 && parent.children[0].position == c.position; !taken { // by pickFirst
		e := p.newEntry(c.node, parent.path())
		e.position = c.position
		cost, asRow := p.childCost(q, e)
		if p.spent+cost > p.target && !forced {
			p.partial = true
			heap.Pop(&p.queues)
			return
		}
		p.accept(e, cost)
		parent.children = append(parent.children, e)
		if q.distance += leafStep; c.node.Children.Len() > 0 {
			q.distance += branchStep - leafStep
			below = newQueue(e, q.depth+1, q.distance+levelStep)
			below.pinned, below.asRow = q.pinned, asRow
		}
	}
	if q.ready() {
		heap.Fix(&p.queues, 0)
	} else if heap.Pop(&p.queues); parent.hidden() == 0 {
		p.spent -= moreCost(parent, q.depth)
	}
	if below != nil {
		p.open(below)
	}
}

func (p *picker) childCost(q *queue, e *entry) (cost int, asRow bool) {
	if shown := q.parent.children; len(shown) > 0 {
		asRow = resembles(e, shown[len(shown)-1])
	} else if q.asRow {
		asRow, cost = true, moreCost(q.parent, q.depth)
	}
	return cost + p.cost(e, q.depth, asRow), asRow
}

// cost estimates what an entry adds to the view. It errs on the high side, so that one rendering usually does.
func (p *picker) cost(e *entry, depth int, asRow bool) int {
	e.actions = p.legend.setOf(e)
	values, keys := e.weigh(max(p.target/3, tightLimit))
	p.lengthy = p.lengthy || values > tightLimit
	cost := values + p.legend.cost(e.actions)
	if asRow {
		return cost + 2*depth + min(len(e.node.ID), maxPath) + len("\n")
	}
	return cost + keys + lineCost(e, depth)
}

func (p *picker) accept(e *entry, cost int) {
	p.spent += cost
	p.legend.use(e.actions)
}

// resembles guesses whether two siblings will share a table.
func resembles(a, b *entry) bool {
	x, y := a.props, b.props
	return a.node.Type == b.node.Type && (len(x) == 0 || len(y) == 0 || x[0].Key == y[0].Key && len(x) <= maxColumns)
}

// lineCost estimates an entry's line without its facts, and the line that counts its hidden children.
func lineCost(e *entry, depth int) int {
	cost := 2*depth + min(len(e.node.Type), maxWord) + min(len(e.path()), maxPath) + len("\n[]  ()")
	if e.actions != nil {
		cost += len("  actions: ") + len(e.actions.names)
	}
	if spanOf(e.node).total > 0 {
		cost += moreCost(e, depth+1)
	}
	return cost
}

func moreCost(e *entry, depth int) int { return 2*depth + min(len(e.path()), maxPath) + cutCost }
