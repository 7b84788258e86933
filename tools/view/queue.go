package view

import (
	"cmp"
	"slices"

	"openclaw-slop/slop"
)

// A candidate is a child that may be shown.
type candidate struct {
	node     *slop.Node
	position int
	peak     slop.Attention
}

func (c candidate) before(other candidate) bool {
	return c.peak > other.peak || c.peak == other.peak && c.position < other.position
}

// A queue hands out one node's children, those that want attention first. It
// ranks them in batches that double, so a long list costs only what is taken from it.
type queue struct {
	parent *entry
	batch  []candidate
	last   candidate // the last one ranked
	ranked int
	peak   slop.Attention // of batch[0], kept here for the heap's sake
	from   int            // if above 0, the children come in order from this position

	depth    int
	distance int  // from the top of the view; see picker
	pinned   bool // the parent or an ancestor is
	asRow    bool // the parent is likely to be a table's row
}

const firstBatch = 8

func newQueue(parent *entry, depth, distance int) *queue {
	return &queue{parent: parent, depth: depth, distance: distance, last: candidate{position: -1, peak: parent.node.Peak()}}
}

// ready reports whether there is another child, which is then batch[0].
func (q *queue) ready() bool {
	if left := q.parent.node.Children.Len() - q.from - q.ranked; len(q.batch) == 0 && left > 0 {
		q.rank(min(left, max(firstBatch, q.ranked)))
		q.ranked += len(q.batch)
		q.last = q.batch[len(q.batch)-1]
	}
	if len(q.batch) == 0 {
		return false
	}
	q.peak = q.batch[0].peak
	return true
}

// rank fills the batch with the best size children that come after the last.
func (q *queue) rank(size int) {
	children := q.parent.node.Children
	q.batch = make([]candidate, 0, size)
	position := 0
	if q.from > 0 {
		position = q.from + q.ranked
	}
	for n := range children.From(position) {
		if c := (candidate{n, position, n.Peak()}); q.from > 0 || q.last.before(c) {
			q.batch = append(q.batch, c)
		}
		if position++; len(q.batch) == size {
			break
		}
	}
	if q.from > 0 {
		return
	}
	floor := q.keepBest(size)
	if floor == q.last.peak {
		return // none of the others can be better
	}
	for i, n := range children.Above(func() slop.Attention { return floor }) {
		if c := (candidate{n, i, n.Peak()}); i >= position && q.last.before(c) {
			if q.batch = append(q.batch, c); len(q.batch) == 2*size {
				floor = q.keepBest(size)
			}
		}
	}
	q.keepBest(size)
}

// keepBest sorts the batch, cuts it to size, and returns the lowest peak left in it.
func (q *queue) keepBest(size int) slop.Attention {
	slices.SortFunc(q.batch, func(a, b candidate) int { return cmp.Or(int(b.peak)-int(a.peak), a.position-b.position) })
	q.batch = q.batch[:size]
	return q.batch[size-1].peak
}

// queues is a heap of the queues that are ready, by whose child should be shown next.
type queues struct {
	list    []*queue
	breadth bool // no child counts for more than an ordinary one
}

func (h *queues) claim(q *queue) int {
	switch peak := q.peak; {
	case h.breadth:
		return int(min(peak, slop.Ordinary))
	case q.pinned:
		return int(peak) + 1<<16
	default:
		return int(peak)
	}
}

func (h *queues) Less(i, j int) bool {
	a, b := h.list[i], h.list[j]
	if x, y := h.claim(a), h.claim(b); x != y {
		return x > y
	}
	return a.distance < b.distance
}

func (h *queues) Len() int      { return len(h.list) }
func (h *queues) Swap(i, j int) { h.list[i], h.list[j] = h.list[j], h.list[i] }
func (h *queues) Push(q any)    { h.list = append(h.list, q.(*queue)) }

func (h *queues) Pop() any {
	last := h.list[len(h.list)-1]
	h.list = h.list[:len(h.list)-1]
	return last
}
