package slop

import (
	"fmt"
	"testing"
)

const (
	accepted   = `"status":"accepted","data":{"taskId":"t"}`
	removeTask = `{"op":"remove","path":"/b/t"}`
)

func addTask(status string) string {
	return fmt.Sprintf(`{"op":"add","path":"/b/t","value":{"id":"t","type":"status","properties":{"status":%q}}}`, status)
}

func setTask(key string, value any) string {
	return fmt.Sprintf(`{"op":"replace","path":"/b/t/properties/%s","value":%s}`, key, ValueOf(value))
}

// accept runs an action whose result comes after some patches.
func (a *app) accept(patches ...string) *Task {
	r, wait := a.invoke(a.t.Context(), "/a", "")
	for _, ops := range patches {
		a.patch(ops)
	}
	a.result(r, accepted)
	result, err := wait()
	equal(a.t, []any{err, result.Accepted}, []any{nil, true})
	return result.Task
}

func news(task *Task) (states []string) {
	for _, s := range task.Take() {
		if s.Node == nil {
			states = append(states, "gone")
		} else {
			states = append(states, s.Prop("status")+s.Prop("progress"))
		}
	}
	return states
}

func TestATaskMissesNoStateThatMatters(t *testing.T) {
	lookalike := `{"op":"add","path":"/a/t","value":{"id":"t","type":"item","properties":{"status":"open"}}}`
	for name, c := range map[string]struct{ before, after, want []string }{
		"node first":          {[]string{addTask("running")}, []string{setTask("status", "done"), removeTask}, []string{"running", "done", "gone"}},
		"result first":        {nil, []string{addOp("x"), addTask("pending"), setTask("status", "failed")}, []string{"pending", "failed"}},
		"over before result":  {[]string{addTask("running"), setTask("status", "done"), removeTask}, nil, []string{"done", "gone"}},
		"over in one patch":   {nil, []string{addTask("running") + "," + setTask("status", "done") + "," + removeTask}, []string{"done", "gone"}},
		"its parent leaves":   {[]string{addTask("running")}, []string{setTask("status", "done") + `,{"op":"remove","path":"/b"}`}, []string{"running", "done", "gone"}},
		"progress is folded":  {[]string{addTask("running")}, []string{setTask("progress", 0.1), setTask("progress", 0.2)}, []string{"running0.2"}},
		"data with its id":    {[]string{lookalike}, []string{addTask("running")}, []string{"running"}},
		"it vanishes unended": {[]string{addTask("running")}, []string{removeTask}, []string{"running", "gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			current(t, func(t *testing.T, a *app) {
				task := a.accept(c.before...)
				for _, ops := range c.after {
					a.patch(ops)
				}
				<-task.Updated()
				equal(t, news(task), c.want)
				equal(t, news(task), nil)
			})
		})
	}
}

func TestAnOldTaskDoesNotEndANewOneWithItsID(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		a.accept(addTask("done"), removeTask).Close()
		task := a.accept()
		a.patch(addTask("running"))
		equal(t, news(task), []string{"running"})
	})
}

func TestATaskIsFollowedThroughANewSnapshotUntilClosed(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		task := a.client.Follow("t", "/elsewhere/t")
		a.snapshot(`{"id":"r","children":[{"id":"b","children":[{"id":"t","properties":{"status":"running"}}]}]}`)
		task.Close()
		a.patch(setTask("status", "done"))
		equal(t, news(task), []string{"running"})
	})
}

func TestAnUnreadTaskKeepsItsEnd(t *testing.T) {
	current(t, func(t *testing.T, a *app) {
		task := a.accept(addTask("running"))
		for i := range maxTaskBacklog + 10 {
			a.patch(setTask("message", i))
		}
		a.patch(setTask("status", "done"))
		a.patch(removeTask)
		equal(t, news(task)[maxTaskBacklog-1:], []string{"done", "gone"})
	})
}
