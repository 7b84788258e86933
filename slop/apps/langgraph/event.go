package langgraph

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/tasks"
)

const (
	// maxAnnounced is how many decisions and questions are kept from waking twice.
	maxAnnounced = 256
	// maxDelta is how much of a node's update its milestone shows, in characters.
	maxDelta = 200
)

var kinds = []string{"status", "milestone", "decision", "terminal", "hitl"}

// An event is what a graph reports, in the vocabulary of openclaw-langgraph-bridge.
type event struct {
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitzero"`
}

func newEvent(kind, title, summary string) event {
	text := cmp.Or(title, summary, kind)
	if title != "" && summary != "" {
		text = title + ": " + summary
	}
	return event{Kind: kind, Text: tasks.Clip(text, tasks.MaxText)}
}

// explicitEvent reads an event that names its kind, as a frame or a callback may.
func explicitEvent(f slop.Fields) (event, bool) {
	kind := f.Get("kind").Text()
	summary := f.Get("summary").Text()
	if summary == "" {
		rest := slices.DeleteFunc(slices.Clone(f), func(field slop.Field) bool {
			return slices.Contains([]string{"kind", "title", "summary", "flow_id", "seq", "interrupt_id"}, field.Key)
		})
		if len(rest) > 0 {
			summary = rest.Value().Text()
		}
	}
	return newEvent(kind, f.Get("title").Text(), summary), slices.Contains(kinds, kind)
}

// customEvent reads what a node wrote to the stream.
func customEvent(data slop.Value) event {
	f := data.Fields()
	if e, ok := explicitEvent(f); ok {
		return e
	}
	phase, what := f.Get("phase").Text(), strings.ToLower(f.Get("event").Text())
	if phase == "" || what == "" {
		return newEvent("status", "", data.Text())
	}
	kind := "status"
	switch what {
	case "started", "start":
		kind, what = "milestone", "started"
	case "finished", "complete", "completed", "done":
		kind, what = "milestone", "finished"
	case "failed", "error":
		kind = "terminal"
	}
	e := newEvent(kind, phase+":"+what, cmp.Or(f.Get("summary").Text(), data.Text()))
	e.Failed = kind == "terminal"
	return e
}

// applyFrame takes in one frame of a run's stream. A subgraph's are named like "custom|node:id".
func applyFrame(s *state, name string, data slop.Value) {
	switch {
	case name == "custom" || strings.HasPrefix(name, "custom|"):
		customEvent(data).apply(s)
	case name == "updates":
		for _, node := range data.Fields() {
			if !strings.HasPrefix(node.Key, "__") { // an interrupt is read from the thread, once the run has paused
				newEvent("milestone", "node:"+node.Key, tasks.Clip(node.Value.Text(), maxDelta)).apply(s)
				if s.Status == tasks.Waiting { // on a hitl event, whose answer has come some other way
					s.Status, s.Data.Asking = tasks.Running, ""
				}
			}
		}
	case name == "error":
		f := data.Fields()
		kind := f.Get("error").Text()
		if s.Data.Refused = kind == "UnknownInterruptError"; !s.Data.Refused {
			s.Data.Failure = newEvent("error", kind, cmp.Or(f.Get("message").Text(), data.Text())).Text
		}
	}
}

func (e event) apply(s *state) {
	f := &s.Data
	switch {
	case f.Ending != nil: // nothing wakes after an ending
	case e.Kind == "status":
		s.Message = e.Text
	case e.Kind == "milestone":
		s.Milestone = e.Text
	case e.Kind == "terminal":
		f.Ending = &e
		f.notice()
	case !f.announce(e):
	case e.Kind == "decision":
		s.Decision = e.Text
	case len(f.Gates) == 0:
		f.Asking = e.Text
		f.notice()
	}
}

// announce reports whether an event is new. A graph may send it by stream and
// by callback, and a resumed run repeats what its gate's node has said.
func (f *flow) announce(e event) bool {
	sum := crc32.ChecksumIEEE([]byte(e.Kind + e.Text))
	if slices.Contains(f.Announced, sum) {
		return false
	}
	f.Announced = slices.Concat(f.Announced[max(0, len(f.Announced)-maxAnnounced+1):], []uint32{sum})
	return true
}

// end ends the task as a terminal event says.
func (e event) end(s *state, values slop.Value) {
	s.Status, s.Message, s.Result = tasks.Done, e.Text, values
	if e.Failed {
		s.Message = ""
		s.Fail(e.Text)
	}
}

// heed acts on a hitl or terminal event that its run has not overtaken within the grace.
func (a *app) heed(ctx context.Context, t *task) {
	noticed := make(chan struct{}, 1)
	t.Update(func(s *state) {
		if s.Data.noticed = noticed; s.Data.Ending != nil || s.Data.Asking != "" {
			s.Data.notice()
		}
	})
	for {
		select {
		case <-noticed:
		case <-ctx.Done():
			return
		}
		f := t.State().Data
		if !tasks.Sleep(ctx, a.grace) {
			return
		}
		var thread threadState
		if f.Ending != nil {
			thread, _ = a.server.state(ctx, f.Thread) // the ending stands without the values
		}
		t.Update(func(s *state) {
			switch {
			case ctx.Err() != nil:
			case f.Ending != nil:
				f.Ending.end(s, thread.Values)
			case f.Asking != "" && f.Asking == s.Data.Asking && s.Data.Ending == nil:
				s.Status, s.Question, s.Data.Asking = tasks.Waiting, f.Asking, ""
			}
		})
	}
}

// notice has the worker heed an event. Without a worker, the next one does.
func (f *flow) notice() {
	select {
	case f.noticed <- struct{}{}:
	default:
	}
}
