package langgraph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

// maxGates is how many open gates a task shows. The others follow as these are answered.
const maxGates = 16

// A gate is a place where a run waits for a person.
type gate struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	// Breakpoint marks a pause that the graph was compiled with. It takes no answer but to go on.
	Breakpoint bool `json:"breakpoint,omitzero"`
}

func (t threadState) gates() (gates []gate) {
	open := t.open()
	for _, i := range open[:min(len(open), maxGates)] {
		f := i.Value.Fields()
		question := cmp.Or(f.Get("prompt").Text(), f.Get("message").Text(), f.Get("question").Text(), i.Value.Text(), "(no question)")
		gates = append(gates, gate{ID: i.ID, Question: tasks.Clip(question, tasks.MaxText)})
	}
	if len(gates) == 0 && len(t.Next) > 0 {
		question := "Paused before " + strings.Join(t.Next, ", ") + ". Go on?"
		return []gate{{ID: t.Checkpoint.ID, Question: question, Breakpoint: true}}
	}
	return gates
}

func gateIDs(gates []gate) []string {
	ids := make([]string, len(gates))
	for i, g := range gates {
		ids[i] = g.ID
	}
	return ids
}

func question(gates []gate) string {
	if len(gates) == 1 {
		return gates[0].Question
	}
	lines := make([]string, len(gates))
	for i, g := range gates {
		lines[i] = fmt.Sprintf("Gate %s: %s", g.ID, g.Question)
	}
	return strings.Join(lines, "\n")
}

// resume answers one gate: the one named, or the only one that the caller saw.
func (a *app) resume(t *task, call provider.Call) (provider.Reply, error) {
	id, shown := call.Params.Get("gate").Text(), call.Node.Props.Get("gates")
	if id == "" {
		if len(shown.Items()) != 1 {
			return provider.Reply{}, provider.Errorf("invalid_params", "several gates are open: set gate to one of %s", shown)
		}
		id = shown.Items()[0].Text()
	}
	return t.Continue(func(ctx context.Context, t *task) error {
		thread, err := a.server.state(ctx, t.State().Data.Thread)
		if err != nil {
			return err
		}
		open := thread.gates()
		i := slices.IndexFunc(open, func(g gate) bool { return g.ID == id })
		if i < 0 || id == "" {
			return provider.Errorf("conflict", "the gate %.40q is not open: it has been answered, or never was. Open now: %s", id, slop.ValueOf(gateIDs(open)))
		}
		work, err := open[i].answer(normalize(call.Params.Get("reply")))
		if err == nil {
			err = a.startRun(ctx, t, work)
		}
		if err == nil {
			t.Update(func(s *state) { s.Status, s.Data.Gates = tasks.Running, nil })
		}
		return err
	})
}

// answer returns the part of a run's request that passes the gate.
func (g gate) answer(reply slop.Value) (slop.Fields, error) {
	if !g.Breakpoint {
		// A bare value would answer every open gate, and without strict_resume a stale one would pass unnoticed.
		return provider.Props("command", provider.Props("resume", slop.Fields{{Key: g.ID, Value: reply}}), "strict_resume", true), nil
	}
	if decision := reply.Fields().Get("decision").Text(); decision != "approve" && decision != "extend" {
		return nil, provider.Errorf("invalid_params", `this pause takes no answer but "approve": to stop here, cancel the task`)
	}
	return provider.Props("input", slop.Null), nil
}

// decisions holds the words that openclaw-langgraph-bridge takes for each decision.
var decisions = map[string][]string{
	"approve":      {"approve", "approved", "yes", "ok", "lgtm"},
	"block_revise": {"block", "block_revise", "revise", "no"},
	"block_abort":  {"block_abort", "abort", "stop", "end", "cancel"},
	"extend":       {"extend", "extend_cap", "continue"},
}

// normalize turns "word" or "word: feedback" into a decision. Any other reply passes unchanged.
func normalize(reply slop.Value) slop.Value {
	if reply.Kind() != '"' {
		return reply
	}
	word, feedback, _ := strings.Cut(reply.Text(), ":")
	for decision, words := range decisions {
		if slices.Contains(words, strings.ToLower(strings.TrimSpace(word))) {
			return slop.ValueOf(map[string]string{"decision": decision, "feedback": strings.TrimSpace(feedback)})
		}
	}
	return reply
}
