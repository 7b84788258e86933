package tools_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

// withTask is the notes tree with the task /jobs/j1.
func withTask(props string) string {
	return notes(1, `{"id":"jobs","type":"group","children":[{"id":"j1","type":"status","properties":{`+props+`},"affordances":[{"action":"cancel"}]}]}`)
}

const (
	running = `"status":"running"`
	done    = `"status":"done","result":"shipped"`
)

// worker is an app whose every action is accepted as the task j1, after it has shown these trees.
func (w *world) worker(trees ...string) *app {
	a := w.app("notes", notes(1))
	a.on(func(context.Context, provider.Call) (provider.Reply, error) {
		for _, tree := range trees {
			a.show(tree)
		}
		return provider.Accepted("j1"), nil
	})
	return a
}

// begin starts the world and a slow task.
func (w *world) begin() *app {
	a := w.worker(withTask(running))
	w.start()
	w.ok("app_action", goNotes, "Task /jobs/j1 is running", "will be told")
	return a
}

func TestAQuickTaskEndsInItsResult(t *testing.T) {
	for name, start := range map[string]func(w *world){
		"after a second": func(w *world) {
			a := w.worker(withTask(running))
			time.AfterFunc(time.Second, func() { a.show(withTask(done)) })
		},
		"gone before the result": func(w *world) { w.worker(withTask(running), withTask(done), notes(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(_ *testing.T, w *world) {
				start(w)
				w.start()
				w.ok("app_action", goNotes, `is done. result="shipped"`, "!will be told")
				w.pass(time.Hour)
				w.woken()
			})
		})
	}
}

func TestWhatWakesAChat(t *testing.T) {
	for name, c := range map[string]struct{ states, wakes []string }{
		"done":      {[]string{done}, []string{`is done. result="shipped"`}},
		"failed":    {[]string{`"status":"failed","error":"no disk"`}, []string{`has failed. error="no disk"`}},
		"cancelled": {[]string{`"status":"cancelled"`, done}, []string{"was cancelled"}},
		"a synonym": {[]string{`"status":"Completed"`}, []string{"is done"}},
		"progress":  {[]string{running + `,"progress":0.5,"message":"half","milestone":"built"`}, nil},
		"questions": {
			[]string{`"status":"waiting","question":"A?"`, `"status":"waiting","question":"A?","progress":1`, `"status":"waiting","question":"B?"`, running, `"status":"waiting","question":"B?"`},
			[]string{"A?", "B?", "B?"},
		},
		"decisions, in order": {
			[]string{running + `,"decision":"one"`, running + `,"decision":"one","message":"x"`, running + `,"decision":"two"`, done},
			[]string{"one", "two", "is done"},
		},
		"removed at once": {[]string{done, ""}, []string{"is done"}},
		"vanished":        {[]string{""}, []string{"outcome unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(_ *testing.T, w *world) {
				a := w.begin()
				for _, state := range c.states {
					if state == "" {
						a.show(notes(1))
					} else {
						a.show(withTask(state))
					}
				}
				w.pass(time.Hour)
				w.woken(c.wakes...)
			})
		})
	}
}

func TestAnOldEndingIsNotTakenForTheNewTasks(t *testing.T) {
	for name, old := range map[string]string{
		"an earlier run": withTask(done),
		"a data item":    notes(1, `{"id":"j1","type":"item","properties":{"status":"done"}}`),
		"a busy item":    notes(1, `{"id":"j1","type":"item","properties":{"status":"running"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(_ *testing.T, w *world) {
				a := w.worker()
				a.show(old)
				with := func(props string) string {
					if old == withTask(done) {
						return withTask(props)
					}
					return strings.TrimSuffix(old, "]}") + `,{"id":"jobs","children":[{"id":"j1","type":"status","properties":{` + props + `}}]}]}`
				}
				time.AfterFunc(15*time.Millisecond, func() { a.show(with(running)) })
				w.start()
				w.ok("app_action", goNotes, "Task /jobs/j1 is running")
				a.show(with(`"status":"failed"`))
				w.woken("has failed")
			})
		})
	}
}

func TestAnAppMayAnswerWithATaskThatHasEnded(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.worker().show(withTask(done))
		w.start()
		w.ok("app_action", goNotes, "Task /jobs/j1 is done")
	})
}

func TestAFloodOfNewsBuysFewTurns(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.begin()
		for i := range 400 {
			a.show(withTask(fmt.Sprintf(`%s,"decision":"number %d"`, running, i)))
		}
		w.pass(time.Hour)
		w.woken(append(slices.Repeat([]string{"number"}, 20), "number 399")...)
	})
}

func TestATaskMayAppearLate(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.worker()
		w.start()
		w.ok("app_action", goNotes, `Task "j1"`, "will be told")
		w.pass(5 * time.Second)
		a.show(withTask(running))
		w.pass(time.Minute)
		a.show(withTask(done))
		w.woken("Task /jobs/j1")
	})
}

func TestATaskOutlastsAShortOutageOnly(t *testing.T) {
	for outage, want := range map[time.Duration]string{10 * time.Second: "is done", time.Hour: "outcome unknown"} {
		inVirtualTime(t, func(_ *testing.T, w *world) {
			a := w.begin()
			a.setDown(true)
			a.show(withTask(done))
			w.pass(outage)
			a.setDown(false)
			w.pass(time.Minute)
			w.woken(want)
		})
	}
}

func TestAnEndingThatAResultShowedDoesNotWake(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.begin()
		a.on(func(context.Context, provider.Call) (provider.Reply, error) {
			a.show(withTask(`"status":"cancelled"`))
			time.Sleep(time.Second)
			return provider.Reply{}, nil
		})
		w.ok("app_action", `{"app":"notes","path":"/jobs/j1","action":"cancel"}`, "cancelled")
		w.pass(time.Hour)
		w.woken()
	})
}

func TestAnEndingThatAResultDidNotShowWakes(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		a := w.begin()
		a.on(func(context.Context, provider.Call) (provider.Reply, error) {
			a.show(withTask(done))
			return provider.Reply{Data: "j1 is not done"}, nil
		})
		w.ok("app_action", `{"app":"notes","path":"/","action":"read_content"}`, "!shipped")
		w.woken("is done")
	})
}

func TestAWatchKeepsItsAppUntilTheChatStartsAfresh(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.begin()
		w.ok("disconnect_app", connectNotes)
		w.pass(2 * time.Hour)
		equal(t, "connections", a.connections(), 1)
		w.EndSession(owner.Chat, "new")
		equal(t, "connections", a.connections(), 0)
		a.show(withTask(done))
		w.pass(time.Hour)
		w.woken()
	})
}

func TestMilestonesFoldAndKeepToTheirRate(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.config.Wake = tools.WakeConfig{Milestones: true, MaxPerMinute: 2, Dedup: 5 * time.Second}
		a := w.begin()
		reach := func(wait time.Duration, texts ...string) {
			for _, text := range texts {
				a.show(withTask(fmt.Sprintf(`%s,"message":%q`, running, text)))
			}
			w.pass(wait)
		}
		reach(6*time.Second, "lint", "test", "lint")
		reach(6*time.Second, "build")
		reach(6*time.Second, "three")
		reach(6*time.Second, "four")
		w.woken(`"test", "lint"`, "build")
		w.pass(time.Minute)
		w.says(w.woken("lint", "build", "four")[2].Message, "!three")

		reach(time.Second, "held")
		a.show(withTask(done))
		w.pass(time.Hour)
		w.woken("lint", "build", "four", "is done")
	})
}

func TestAWokenTurnHasTheRightsOfWhoBeganTheTask(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.worker(withTask(running))
		w.config.AllowSenders = []string{stranger.Sender}
		w.start()
		w.expect(true, w.call(stranger, "app_action", goNotes))
		w.ok("list_apps", `{}`) // the owner writes last
		a.on(nil)
		a.show(withTask(done))
		wake := w.woken("is done")[0]
		equal(t, "route", wake.Route, stranger.Route)

		woken := tools.Turn{Chat: wake.Chat, Run: wake.Key, Route: owner.Route}
		w.says(w.prompt(woken), "Note 1")
		w.expect(true, w.call(woken, "app_action", deleteFirst))
		w.says(w.asked[0].Description, "for `telegram:222`")
		w.says(w.log.String(), `"sender":"telegram:222","app":"notes","path":"/n1"`)
		for name, other := range map[string]tools.Turn{
			"another run":    {Chat: wake.Chat, Run: "other"},
			"another chat":   {Chat: "other", Run: wake.Key},
			"another sender": {Chat: wake.Chat, Run: wake.Key, Sender: "telegram:999"},
		} {
			equal(t, name+" gains something", w.prompt(other) != "" || w.call(other, "list_apps", `{}`).OK, false)
		}
		w.pass(2 * time.Minute)
		equal(t, "the rights outlast the turn", w.call(woken, "list_apps", `{}`).OK, false)
	})
}

func TestAWakeIsRetriedUnderOneKey(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.begin()
		w.host.with(func() { w.host.refusing = true })
		a.show(withTask(running + `,"decision":"first"`))
		a.show(withTask(done))
		w.pass(time.Hour)
		w.host.with(func() { w.host.refusing = false })
		w.pass(2 * time.Minute)
		wakes := w.woken("first", "is done")
		for _, offer := range w.host.offers[:len(w.host.offers)-1] {
			equal(t, "key", offer.Key, wakes[0].Key)
		}
	})
}

// A kill leaves the file as it was at that moment, so each case keeps a copy
// from one step of a wake and starts again from it.
func TestAKillAtAnyStepWakesOnce(t *testing.T) {
	for _, step := range []string{"before the result", "running", "refused", "being accepted", "in the turn", "relayed"} {
		t.Run(step, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				var left []byte
				var known []tools.Wake
				kill := func(at string) {
					if at == step {
						left, _ = os.ReadFile(w.config.StateFile)
						known = w.host.wakes
					}
				}
				reach := func(at string, wait time.Duration) {
					w.pass(wait)
					w.host.with(func() { kill(at) })
				}
				time.AfterFunc(time.Second, func() { w.host.with(func() { kill("before the result") }) })
				w.host.refusing, w.host.onWake = true, func() { kill("being accepted") }
				a := w.begin()
				reach("running", time.Second)
				a.show(withTask(done))
				reach("refused", time.Second)
				w.host.with(func() { w.host.refusing = false })
				reach("in the turn", 10*time.Second)
				reach("relayed", 2*time.Minute)
				w.stop()

				if err := os.WriteFile(w.config.StateFile, left, 0o600); err != nil {
					t.Fatal(err)
				}
				w.host = &host{wakes: known}
				w.start()
				w.pass(5 * time.Minute)
				w.woken("is done")
				equal(t, "a reply is relayed", w.host.relayed == 1, step != "relayed")
				w.says(w.prompt(owner), "Note 1")
			})
		})
	}
}

func TestPatchesAreNotSaved(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		a := w.begin()
		w.pass(time.Second)
		before, _ := os.Stat(w.config.StateFile)
		for i := range 100 {
			a.show(withTask(fmt.Sprintf(`%s,"message":"step %d"`, running, i)))
			w.pass(time.Second)
		}
		after, _ := os.Stat(w.config.StateFile)
		equal(t, "untouched", os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()), true)
		equal(t, "mode", after.Mode().Perm(), 0o600)
	})
}

func TestTheFirstFormatOpens(t *testing.T) {
	saved, err := os.ReadFile("testdata/state-1.json")
	if err != nil {
		t.Fatal(err)
	}
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.app("notes", withTask(done))
		w.app("mail", notes(0))
		w.config.Apps["mail"] = tools.AppConfig{AutoConnect: true}
		if err := os.WriteFile(w.config.StateFile, saved, 0o600); err != nil {
			t.Fatal(err)
		}
		w.start()
		wakes := w.woken("An earlier task is done.", "Task /jobs/j1")
		equal(t, "key", wakes[0].Key, "slop-wake-SAVED")
		equal(t, "route", wakes[1].Route, owner.Route)
		w.says(w.prompt(tools.Turn{Chat: "main", Run: "slop-wake-RUNNING"}), "Note 1", "!mail")
	})
}

func TestAFileThatCannotBeReadIsSetAside(t *testing.T) {
	for _, text := range []string{`{"version":1,"sta`, `{"version":99,"state":{}}`} {
		inVirtualTime(t, func(t *testing.T, w *world) {
			if err := os.WriteFile(w.config.StateFile, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			w.begin()
			aside, _ := filepath.Glob(w.config.StateFile + ".unread-*")
			kept, _ := os.ReadFile(strings.Join(aside, ""))
			equal(t, "kept", string(kept), text)
			w.says(w.log.String(), "set it aside")
		})
	}
}
