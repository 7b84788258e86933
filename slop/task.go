package slop

import (
	"slices"
	"strings"
)

const (
	// maxTaskBacklog bounds the states of a task that wait for their reader.
	maxTaskBacklog = 1024
	// keptRemovals is how many removed subtrees are searched for a task that
	// ended before its action's result arrived.
	keptRemovals = 64
)

// A Task follows the node that stands for an accepted action. Unlike a reader
// of the mirror it misses no state that matters, however fast the patches come.
type Task struct {
	ID string

	client  *Client
	updated chan struct{}

	// Guarded by client.mu.
	before  *Node // the tree before the action, until the task's node is found
	last    TaskState
	backlog []TaskState
}

// A TaskState is a task's node at one moment. Node is nil once it has left the tree.
type TaskState struct {
	Path string
	Node *Node
}

// Prop returns a property of the task as text.
func (s TaskState) Prop(key string) string {
	if s.Node == nil {
		return ""
	}
	return s.Node.Props.Get(key).Text()
}

// endings maps the protocol's three endings, and what apps write in their place, to those three.
var endings = map[string]string{
	"done": "done", "completed": "done", "complete": "done", "succeeded": "done", "success": "done",
	"failed": "failed", "error": "failed", "cancelled": "cancelled", "canceled": "cancelled",
}

// Ending returns "done", "failed" or "cancelled", and "" while the task goes on.
func (s TaskState) Ending() string { return endings[strings.ToLower(s.Prop("status"))] }

// Ended reports whether the task has an Ending.
func (s TaskState) Ended() bool { return s.Ending() != "" }

// sameNews reports whether two states differ at most in their progress.
func (s TaskState) sameNews(other TaskState) bool {
	return (s.Node == nil) == (other.Node == nil) &&
		!slices.ContainsFunc([]string{"status", "question", "decision", "milestone", "message"}, func(key string) bool {
			return s.Prop(key) != other.Prop(key)
		})
}

// Follow follows a task that began on an earlier connection. The path where it
// was last seen may be empty.
func (c *Client) Follow(id, path string) *Task {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.follow(id, path, nil)
}

func (c *Client) follow(id, path string, before *Node) *Task {
	t := &Task{ID: id, client: c, before: before, updated: make(chan struct{}, 1), last: TaskState{Path: path}}
	c.tasks = append(c.tasks, t)
	if c.tree != nil {
		t.observe(c.tree.Root(), true, nil, c.removed)
	}
	return t
}

// Updated has a value whenever Take may have something new.
func (t *Task) Updated() <-chan struct{} { return t.updated }

// Take returns the states since the last call, oldest first.
func (t *Task) Take() []TaskState {
	t.client.mu.Lock()
	defer t.client.mu.Unlock()
	states := t.backlog
	t.backlog = nil
	return states
}

// TrustOldEnding takes a status node that had ended before the action for this
// task's own, since the app has had its time to start it afresh.
func (t *Task) TrustOldEnding() {
	c := t.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := t.at(c.tree.Root()); t.last.Node == nil && found.Node != nil && found.Node.Type == "status" {
		t.note(found)
	}
}

// Close stops following.
func (t *Task) Close() {
	c := t.client
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks = slices.DeleteFunc(c.tasks, func(other *Task) bool { return other == t })
}

// followers is what a mirror keeps for its tasks.
type followers struct {
	tasks       []*Task
	added       []TaskState // by the patch in hand
	removed     []TaskState // by that patch, and by earlier ones while an answer was awaited
	searchAgain bool        // the whole tree is new
}

func (c *Client) onChild(path string, n *Node, added bool) {
	switch {
	case added && len(c.tasks) > 0:
		c.added = append(c.added, TaskState{path, n})
	case !added && len(c.tasks)+len(c.awaiting) > 0:
		c.removed = append(c.removed[max(0, len(c.removed)-keptRemovals+1):], TaskState{path, n})
	}
}

// forgetRemovals keeps an earlier task's end from passing for that of a new one with its id.
func (c *Client) forgetRemovals() {
	if len(c.awaiting) == 0 {
		c.removed = nil
	}
}

func (c *Client) observeTasks() {
	for _, t := range c.tasks {
		t.observe(c.tree.Root(), c.searchAgain, c.added, c.removed)
	}
	c.added, c.searchAgain = nil, false
	c.forgetRemovals()
}

// observe notes the task's state in a new tree. It searches the whole tree
// only when the node may be anywhere.
func (t *Task) observe(root *Node, anywhere bool, added, removed []TaskState) {
	found := t.at(root)
	doubtful := found.Node == nil || found.Node.Type != "status" || t.endedBefore(found)
	anywhere = anywhere || found.Node == nil && t.last.Node != nil || doubtful && t.search(added...).Node != nil
	if anywhere && doubtful {
		if best := t.search(TaskState{"/", root}); found.Node == nil || best.Node != nil && (best.Node.Type == "status" || t.endedBefore(found)) {
			found = best
		}
	}
	switch {
	case found.Node != nil && t.endedBefore(found):
		t.last.Path = found.Path // it may yet start afresh there
		return
	case found.Node != nil:
		t.note(found)
		return
	case !anywhere:
		return
	}
	if final := t.search(removed...); final.Ended() {
		t.note(final)
	}
	t.note(TaskState{Path: t.last.Path})
}

// at returns what is where the task was last seen.
func (t *Task) at(root *Node) TaskState {
	if t.last.Path != "" {
		if at, missing := Root(root).Lookup(t.last.Path); missing == "" {
			return TaskState{at.Path, at.Node}
		}
	}
	return TaskState{}
}

// endedBefore reports whether a node's ending is older than the action. Its
// patch can trail its result, and meanwhile an earlier run or a data item may bear the id.
func (t *Task) endedBefore(s TaskState) bool {
	if t.before == nil || !s.Ended() {
		return false
	}
	was, missing := Root(t.before).Lookup(s.Path)
	return missing == "" && TaskState{Node: was.Node}.Ended() && (s.Node.Type != "status" || was.Node.SameFields(s.Node))
}

// search finds the task in some subtrees. Its id is unique only among
// siblings, and /tasks can be the app's own data, so a status node is preferred.
func (t *Task) search(subtrees ...TaskState) (best TaskState) {
	for _, subtree := range slices.Backward(subtrees) {
		for path, n := range subtree.Node.Walk(subtree.Path) {
			if n.ID != t.ID {
				continue
			}
			found := TaskState{path, n}
			if n.Type == "status" && !t.endedBefore(found) {
				return found
			}
			working := slices.Contains([]string{"pending", "running", "waiting"}, found.Prop("status"))
			if (working || found.Ended()) && (best.Node == nil || t.endedBefore(best) && !t.endedBefore(found)) {
				best = found
			}
		}
	}
	return best
}

func (t *Task) note(s TaskState) {
	if s.Node == t.last.Node {
		return
	}
	last := len(t.backlog) - 1
	switch {
	case last < 0:
		t.backlog = append(t.backlog, s)
	case t.backlog[last].sameNews(s), len(t.backlog) >= maxTaskBacklog && !t.backlog[last].Ended():
		t.backlog[last] = s
	case len(t.backlog) <= maxTaskBacklog:
		t.backlog = append(t.backlog, s)
	}
	t.last, t.before = s, nil
	signal(t.updated)
}

func (v Value) taskID() string {
	if !strings.Contains(string(v), `"taskId"`) {
		return ""
	}
	return v.Fields().Get("taskId").Text()
}
