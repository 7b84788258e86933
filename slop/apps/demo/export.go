package demo

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/tasks"
	"openclaw-slop/slop/provider"
)

const (
	defaultSeconds = 5
	maxSeconds     = 3600
	steps          = 10
)

// An export is slow on purpose. It goes by the clock, so a restart does not prolong it.
type export struct {
	Format   string        `json:"format"`
	Duration time.Duration `json:"duration"`
}

func (a *app) startExport(chat string, call provider.Call) (provider.Reply, error) {
	seconds, given := call.Params.Get("seconds").Float()
	if !given {
		seconds = defaultSeconds
	}
	if seconds < 0 || seconds > maxSeconds {
		return provider.Reply{}, provider.Errorf("invalid_params", "seconds must be from 0 to %d", maxSeconds)
	}
	e := export{cmp.Or(call.Params.Get("format").Text(), "markdown"), time.Duration(seconds * float64(time.Second))}
	return a.Start(chat, "Export as "+e.Format, e, nil)
}

func (a *app) export(ctx context.Context, task *tasks.Task[export]) error {
	start := task.State()
	for step := int(start.Progress * steps); step < steps; step++ {
		task.Update(func(s *tasks.State[export]) {
			s.Status, s.Progress = tasks.Running, float64(step)/steps
			s.Message = fmt.Sprintf("Step %d of %d", step+1, steps)
			s.Milestone = []string{"Reading the cards", "Writing the export"}[2*step/steps]
		})
		if !tasks.Sleep(ctx, time.Until(start.Started.Add(start.Data.Duration*time.Duration(step+1)/steps))) {
			return nil
		}
	}
	a.mu.Lock()
	text, count := a.board.write(start.Data.Format), len(a.board.cards)
	a.mu.Unlock()
	task.Update(func(s *tasks.State[export]) {
		s.Status, s.Progress, s.Result = tasks.Done, 1, slop.ValueOf(text)
		s.Message = fmt.Sprintf("Exported %d cards", count)
	})
	return nil
}

func (b *board) write(format string) string {
	var out strings.Builder
	if format == "csv" {
		rows := [][]string{{"id", "column", "title"}}
		for _, c := range b.cards {
			rows = append(rows, []string{c.id, c.column, c.title})
		}
		_ = csv.NewWriter(&out).WriteAll(rows) // a Builder cannot fail
		return out.String()
	}
	for _, column := range columns {
		fmt.Fprintf(&out, "# %s\n", column.label)
		for _, c := range b.cards {
			if c.column == column.id {
				fmt.Fprintf(&out, "- %s\n", strings.Join(strings.Fields(c.title), " "))
			}
		}
	}
	return out.String()
}
