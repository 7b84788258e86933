package tools

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"openclaw-slop/slop"
)

// A Turn is what the host reports of one run of the agent.
type Turn struct {
	Chat      string `json:"chat"`               // the session key
	Run       string `json:"run,omitzero"`       // the run's id
	Sender    string `json:"sender,omitzero"`    // as "telegram:222"
	Channel   string `json:"channel,omitzero"`   // as "telegram" or "webchat"
	Owner     bool   `json:"owner,omitzero"`     // the host's claim, which a heartbeat makes too
	Scheduled bool   `json:"scheduled,omitzero"` // by a stored cron job, which only the owner can make
	Trigger   string `json:"trigger,omitzero"`   // user, cron or heartbeat; known only if the prompt hook is granted
	Workspace string `json:"workspace,omitzero"`
	// Route is where a reply to this turn goes, as the host wrote it.
	Route slop.Value `json:"route,omitzero"`
	// ContextWindow is the model's, in tokens; 0 if unknown.
	ContextWindow int `json:"contextWindow,omitzero"`

	woken bool
}

// A grant gives the run that a wake starts the rights of the turn that began the task.
type grant struct {
	Turn  Turn      `json:"turn"`
	Until time.Time `json:"until"`
}

var errNotAllowed = errors.New("only the owner, and the senders in the plugin's allowSenders, may use apps. " +
	"A heartbeat, webhook or subagent may not. If this is the owner, `openclaw slop doctor` says how to name them")

// admit decides whether a turn may see and use apps. A woken turn comes back
// as the turn that it stands for.
func (s *Service) admit(turn Turn) (Turn, bool) {
	if turn.Sender == "" && turn.Run != "" {
		s.mu.Lock()
		g, ok := s.grants[turn.Run]
		s.mu.Unlock()
		if ok && g.Turn.Chat == turn.Chat && time.Now().Before(g.Until) {
			g.Turn.ContextWindow, g.Turn.woken = turn.ContextWindow, true
			turn = g.Turn
		}
	}
	return turn, s.mayUseApps(turn)
}

func (s *Service) mayUseApps(turn Turn) bool {
	switch {
	case turn.Trigger == "heartbeat":
		return false
	case turn.Sender != "":
		return turn.Owner || slices.Contains(s.config.AllowSenders, turn.Sender)
	case turn.Scheduled:
		return true
	}
	// With no sender, the owner comes through the gateway's own doors. On a chat channel it is a heartbeat.
	return turn.Owner && (turn.Channel == "" || turn.Channel == "webchat")
}

// origin returns what is worth keeping of a turn that began a task.
func (t Turn) origin() Turn {
	t.Run, t.Trigger, t.ContextWindow, t.woken = "", "", 0, false
	return t
}

// who names the turn's sender for the log.
func (t Turn) who() string {
	if t.Scheduled {
		return "cron"
	}
	return cmp.Or(t.Sender, "owner")
}
