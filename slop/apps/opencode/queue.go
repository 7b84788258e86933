package opencode

import (
	"slices"
	"sync"
)

// A queue is the unfinished tasks of all chats in order of arrival. The first
// few may run. A task keeps its place until it ends, whatever becomes of its worker.
type queue struct {
	capacity int
	changed  func() // called without mu

	mu    sync.Mutex // guards the two below
	ids   []string
	moved chan struct{} // closed and replaced when ids changes
}

func newQueue(capacity int, changed func()) *queue {
	return &queue{capacity: capacity, changed: changed, moved: make(chan struct{})}
}

func (q *queue) join(id string) { q.edit(func() { q.ids = append(q.ids, id) }) }

func (q *queue) leave(id string) {
	q.edit(func() { q.ids = slices.DeleteFunc(q.ids, func(other string) bool { return other == id }) })
}

func (q *queue) edit(change func()) {
	q.mu.Lock()
	change()
	close(q.moved)
	q.moved = make(chan struct{})
	q.mu.Unlock()
	q.changed()
}

// mayRun reports whether it is the task's turn, and when to ask again.
func (q *queue) mayRun(id string) (ok bool, moved <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Index(q.ids, id) < q.capacity, q.moved
}

func (q *queue) count() (running, queued int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return min(len(q.ids), q.capacity), max(len(q.ids)-q.capacity, 0)
}
