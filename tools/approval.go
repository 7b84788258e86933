package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/tools/call"
)

// A Policy says what happens to a dangerous action.
type Policy string

// The policies.
const (
	Ask   Policy = "ask"
	Allow Policy = "allow"
	Deny  Policy = "deny"
)

// approved is the host's word for the only decision that lets a step run.
const approved = "allow-once"

// ticketLife outlasts the host's longest wait for an approval.
const ticketLife = 15 * time.Minute

type ticketKey struct{ chat, call string }

// A ticket carries what Review learned of one call to Run, which uses it up.
type ticket struct {
	run, trigger string // the host tells only the hook which run a call belongs to
	turn         Turn
	asked        map[int]dangerousStep // by position in the batch
	decision     string                // the owner's, or why there was none
	issued       time.Time
}

// A dangerousStep is exactly what would be sent, after every repair.
type dangerousStep struct {
	app, path, action string
	label             string // a path such as /current may come to mean another thing
	params            slop.Value
}

func dangerousStepOf(app *discovery.App, t call.Target) dangerousStep {
	return dangerousStep{app.ID, t.At.Path, t.Action.Name, labelOf(t.At.Node), t.Value}
}

// A Verdict says what the host must do before a call runs. The zero Verdict lets it run.
type Verdict struct {
	Block    string    `json:"block,omitzero"`
	Question *Question `json:"ask,omitzero"`
}

// settingsOf returns an app's own settings. A tab has none, whatever it calls itself.
func (s *Service) settingsOf(app *discovery.App) AppConfig {
	if app.Tab {
		return AppConfig{}
	}
	return s.config.Apps[app.ID]
}

func (s *Service) policyOf(app *discovery.App) Policy {
	return cmp.Or(s.settingsOf(app).Approvals, s.config.Approvals)
}

// Review finds the steps of a call that the owner must approve. It only asks:
// Run refuses every dangerous step that was not approved, whatever happened here.
func (s *Service) Review(ctx context.Context, c Call) Verdict {
	turn, ok := s.admit(c.Turn)
	if !ok {
		return Verdict{Block: sentence(errNotAllowed.Error())}
	}
	t := &ticket{run: c.Turn.Run, trigger: c.Turn.Trigger, turn: turn, issued: time.Now()}
	r := &request{Service: s, turn: turn, chat: s.enter(turn.Chat)}
	defer s.leave(r.chat)
	question, err := r.review(ctx, c, t)
	if err != nil {
		return Verdict{Block: sentence(err.Error())}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tickets, func(_ ticketKey, old *ticket) bool { return time.Since(old.issued) > ticketLife })
	if c.ID != "" {
		s.tickets[ticketKey{c.Turn.Chat, c.ID}] = t
	}
	return Verdict{Question: question}
}

// review leaves a faulty call for Run to explain, unless finding that out again would be slow.
func (r *request) review(ctx context.Context, c Call, t *ticket) (*Question, error) {
	batch, acts, err := readActions(c)
	if !acts || err != nil {
		return nil, nil //nolint:nilerr // Run explains it
	}
	app, err := r.resolve(batch.App, connectedOnly)
	if err != nil || r.policyOf(app) != Ask {
		return nil, nil //nolint:nilerr // Run explains it
	}
	began := time.Now()
	v, err := r.connect(ctx, app)
	if err != nil {
		return nil, err
	}
	defer v.link.Release()
	ctx, cancel := context.WithTimeout(ctx, slop.AnswerTimeout)
	defer cancel()
	state := v.client.State()
	if state.Polled || state.Behind {
		state, _ = v.refresh(ctx, began) // Run deals with an app that does not answer
	}
	var targets []call.Target
	t.asked = map[int]dangerousStep{}
	for i, step := range batch.Steps {
		if at, missing := slop.Root(state.Root).Lookup(step.Path); missing == "" {
			if action := at.Node.Actions.Get(step.Action); action != nil && !action.Dangerous {
				continue // spares the plain case a second check of its parameters
			}
		}
		target, err := call.Aim(ctx, v.client, state, step)
		if err != nil && i == 0 && !batch.ContinueOnError {
			break // nothing will run
		}
		if err == nil && target.Action.Dangerous {
			targets, t.asked[i] = append(targets, target), dangerousStepOf(v.app, target)
		}
	}
	if len(targets) == 0 {
		return nil, nil
	}
	return ask(v.app, r.turn, targets, len(batch.Steps)-len(targets))
}

// Decide records the owner's answer to a Question.
func (s *Service) Decide(chat, callID, decision string) {
	s.mu.Lock()
	t := s.tickets[ticketKey{chat, callID}]
	first := t != nil && t.decision == ""
	if first {
		t.decision = decision
	}
	s.mu.Unlock()
	if first && decision != approved {
		for _, step := range t.asked {
			s.record(t.turn, step.app, step.path, step.action, decision, "refused", time.Since(t.issued))
		}
	}
}

func (s *Service) takeTicket(c Call) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := ticketKey{c.Turn.Chat, c.ID}
	t := s.tickets[key]
	delete(s.tickets, key)
	return t
}

var errUnapproved = errors.New("it is dangerous, and the owner has not approved it as it now stands. Call app_action for this step alone, so that they are asked")

// permit lets a step run, or says why not. The word it returns is for the log.
func (r *request) permit(app *discovery.App, position int, target call.Target) (approval string, err error) {
	switch policy := r.policyOf(app); {
	case !target.Action.Dangerous:
		return "none", nil
	case policy == Allow:
		return "by setting", nil
	case policy == Deny:
		return "denied by setting", fmt.Errorf(`it is dangerous, and the owner has set "approvals" to %q. Tell the user`, Deny)
	case r.ticket != nil && r.ticket.decision == approved && r.ticket.asked[position] == dangerousStepOf(app, target):
		return "approved", nil
	}
	return "missing", errUnapproved
}
