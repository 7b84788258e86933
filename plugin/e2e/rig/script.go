package rig

import (
	"fmt"
	"slices"
)

// Script is the part that a model plays in one turn, or in several that match alike.
type Script struct {
	model    *Model
	match    func(Request) bool
	steps    []Step
	requests journal[Request]
	replies  journal[reply]
}

func (s *Script) play(request Request) reply {
	step, position := unscripted, s.requests.add(request)
	if position <= len(s.steps) {
		step = s.steps[position-1]
	}
	answer := step.answer(request)
	s.replies.add(answer)
	if position >= len(s.steps) && len(answer.calls) == 0 {
		s.Cancel()
	}
	return answer
}

// Cancel ends the script, so that it answers no more requests.
func (s *Script) Cancel() {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	s.model.scripts = slices.DeleteFunc(s.model.scripts, func(other *Script) bool { return other == s })
}

func (s *Script) over() bool {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return !slices.Contains(s.model.scripts, s)
}

// Wait waits until the script is over, and returns its turn. The host may not have delivered the reply yet.
func (s *Script) Wait() (Turn, error) {
	if err := WaitFor("the model's script to end", s.over); err != nil {
		return s.Turn(), fmt.Errorf("%w: %d steps, %d requests", err, len(s.steps), len(s.requests.all()))
	}
	return s.Turn(), nil
}

// Turn returns what the script has seen and said so far.
func (s *Script) Turn() Turn {
	turn := Turn{Requests: s.requests.all()}
	if replies := s.replies.all(); len(replies) > 0 {
		turn.Reply = replies[len(replies)-1].text
	}
	if len(turn.Requests) > 0 {
		first, results := turn.Requests[0], turn.Requests[len(turn.Requests)-1].ToolResults()
		turn.Prompt, turn.System, turn.Tools = first.Prompt(), first.System(), first.ToolNames()
		turn.ToolResults = results[min(len(first.ToolResults()), len(results)):]
	}
	return turn
}

// Turn is one agent turn, as the model saw it.
type Turn struct {
	Reply       string
	Prompt      string   // see [Request.Prompt]
	System      string   // the system prompt
	Tools       []string // the names of the tools offered
	ToolResults []string // what the calls of this turn returned, in order
	Requests    []Request
}
