package tasks

import (
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

const (
	maxLabel = 80
	// MaxText bounds each text of a task, in characters.
	MaxText = 4000
	// MaxResultBytes bounds a result, which is saved and sent with every snapshot.
	MaxResultBytes = 64 << 10
)

// A Status is how far a task has come.
type Status string

// The protocol's statuses, and Waiting.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Waiting   Status = "waiting" // for a person's answer to the Question
	Done      Status = "done"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// A State is a task at one moment. D is what the app keeps about it, saved as JSON.
type State[D any] struct {
	// Set by the Hub.
	ID      string    `json:"id"` // random, and unique over all apps and chats
	Chat    string    `json:"chat"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	Label     string     `json:"label"`
	Status    Status     `json:"status"`
	Progress  float64    `json:"progress,omitzero"` // 0 to 1; not shown while 0
	Message   string     `json:"message,omitzero"`
	Milestone string     `json:"milestone,omitzero"`
	Decision  string     `json:"decision,omitzero"`
	Question  string     `json:"question,omitzero"` // dropped when the task stops Waiting
	Error     string     `json:"error,omitzero"`
	Result    slop.Value `json:"result,omitzero"`

	// Data is copied shallowly: replace a slice or map in it, never change one in place.
	Data D `json:"data"`
}

// Fail ends the task with an error.
func (s *State[D]) Fail(why string) { s.Status, s.Error = Failed, why }

// tidy enforces the limits, and what follows from the status.
func (s *State[D]) tidy() {
	s.Label = Clip(s.Label, maxLabel)
	for _, text := range []*string{&s.Message, &s.Milestone, &s.Decision, &s.Question, &s.Error} {
		*text = Clip(*text, MaxText)
	}
	for keep := MaxResultBytes; len(s.Result) > MaxResultBytes; {
		keep = keep * 3 / 4 // quoting makes a text longer
		s.Result = slop.ValueOf(Clip(s.Result.Text(), keep))
	}
	if s.Status != Waiting {
		s.Question = ""
	}
	if !s.Status.Ended() {
		s.Ended = time.Time{}
	} else if s.Ended.IsZero() {
		s.Ended = time.Now()
	}
}

// Clip cuts a text to so many characters, and says so at its end.
func Clip(text string, characters int) string {
	const mark = "… (cut)"
	if len(text) <= characters {
		return text
	}
	count, cut := 0, 0
	for i := range text {
		if count <= characters-len([]rune(mark)) {
			cut = i
		}
		if count++; count > characters {
			return strings.Clone(text[:cut]) + mark
		}
	}
	return text
}

// Extras is what an app adds to a task's node.
type Extras struct {
	Props   slop.Fields
	Actions []slop.Action
}

var (
	onlyCancel = slop.NewActions(cancelAction)

	cancelAction = slop.Action{Name: "cancel", Description: "Stop this task"}

	// A tree that is cut to fit keeps a question first and a finished task last.
	waitingMeta = provider.Props("salience", 1, "urgency", "high")
	workingMeta = provider.Props("salience", 0.8)
	endedMeta   = provider.Props("salience", 0.3)
)

func (s *State[D]) node(extras Extras) *slop.Node {
	var progress any
	if s.Progress > 0 {
		progress = s.Progress
	}
	n := &slop.Node{ID: s.ID, Type: "status", Meta: workingMeta, Actions: onlyCancel}
	n.Props = append(provider.Props("label", s.Label, "status", s.Status, "progress", progress,
		"message", s.Message, "milestone", s.Milestone, "decision", s.Decision, "question", s.Question,
		"error", s.Error, "result", s.Result), extras.Props...)
	switch {
	case s.Status.Ended():
		n.Meta, n.Actions = endedMeta, slop.NewActions(extras.Actions...)
	case len(extras.Actions) > 0:
		n.Actions = slop.NewActions(append([]slop.Action{cancelAction}, extras.Actions...)...)
	}
	if s.Status == Waiting {
		n.Meta = waitingMeta
	}
	return n
}
