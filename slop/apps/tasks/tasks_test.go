package tasks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
	"openclaw-slop/slop/provider"
)

// A job names the step that goes wrong, if any, and counts its workers.
type job struct {
	Fault   string
	Workers int
}

func failing(step string) Step[job] {
	return func(_ context.Context, t *Task[job]) error {
		switch t.State().Data.Fault {
		case step:
			return errors.New(step + " went wrong")
		case "slow " + step:
			time.Sleep(time.Minute)
		}
		return nil
	}
}

type fixture struct {
	*Hub[job]
	chat apptest.Chat
	stop func()
}

func start(t *testing.T, file string) (f fixture) {
	f.Hub = NewHub(apps.Options{ID: "app", StateFile: file}, Config[job]{
		Name: "App", Version: 1, Cancel: failing("cancel"),
		Handle: func(_ context.Context, chat string, call provider.Call) (provider.Reply, error) {
			return f.Start(chat, "job", job{Fault: call.Params.Get("fault").Text()}, failing("begin"))
		},
		Work: func(ctx context.Context, t *Task[job]) error {
			t.Update(func(s *State[job]) { s.Data.Workers++ })
			switch t.State().Data.Fault {
			case "panic":
				panic("oh")
			case "work":
				return errors.New("work went wrong")
			}
			<-ctx.Done()
			return ctx.Err()
		},
		Show: func(s State[job]) Extras {
			extras := Extras{Props: provider.Props("workers", s.Data.Workers)}
			if s.Status == Waiting || s.Status == Done {
				extras.Actions = []slop.Action{{Name: "more"}}
			}
			return extras
		},
		Act: func(_ context.Context, t *Task[job], _ provider.Call) (provider.Reply, error) {
			return t.Continue(failing("more"))
		},
	})
	f.Publish(&slop.Node{ID: "app", Type: "root", Actions: slop.NewActions(slop.Action{Name: "go"})})
	f.chat = apptest.Connect(t, f.Hub, "a")
	f.stop = apptest.Run(t, f.Hub)
	return f
}

func (f fixture) begin(fault string) *apptest.Task {
	task := f.chat.Start("/", "go", provider.Props("fault", fault).Value())
	synctest.Wait()
	return task
}

func (f fixture) set(task *apptest.Task, status Status, result slop.Value) {
	f.Task(task.ID).Update(func(s *State[job]) { s.Status, s.Question, s.Result = status, "Well?", result })
	synctest.Wait()
}

func bubble(t *testing.T, test func(t *testing.T, f fixture, file string)) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "app.json")
		test(t, start(t, file), file)
	})
}

func wantError(t *testing.T, chat apptest.Chat, path, action string, params slop.Value, want string) {
	t.Helper()
	if _, err := chat.Try(path, action, params); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", action, err, want)
	}
}

func TestATaskBelongsToItsChat(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, _ string) {
		task, other := f.begin(""), apptest.Connect(t, f.Hub, "b")
		wantError(t, other, task.Path, "cancel", "", "not_found")
		if other.Node("/tasks").Children.Len() != 0 || apptest.Connect(t, f.Hub, "a").Node(task.Path).Type != "status" {
			t.Error("the task is in the wrong tree")
		}
	})
}

func TestEveryStateIsSeenAndAnEndingIsFinal(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, _ string) {
		task := f.begin("")
		for _, status := range []Status{Running, Waiting, Running, Done, Failed} {
			f.Task(task.ID).Update(func(s *State[job]) { s.Status, s.Question = status, "Well?" })
		}
		synctest.Wait()
		task.Expect("status", "pending", "running", "waiting", "running", "done")
		if n := f.chat.Node(task.Path); n.Props.Get("question") != "" || n.Actions.Get("cancel") != nil {
			t.Errorf("ended as %s", n.Value())
		}
	})
}

func TestFailures(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, file string) {
		wantError(t, f.chat, "/", "go", `{"fault":"begin"}`, "begin went wrong")
		synctest.Wait()
		if f.chat.Node("/tasks").Children.Len() != 0 || len(start(t, file).tasks) != 0 {
			t.Error("a failed start left a task")
		}
		f.begin("work").Await("error", "work went wrong")
		f.begin("panic").Await("error", "internal error: oh")
	})
}

func TestAStartThatCannotBeSavedIsNotSent(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, file string) {
		if err := os.Mkdir(file, 0o700); err != nil {
			t.Fatal(err)
		}
		wantError(t, f.chat, "/", "go", `{"fault":"begin"}`, "cannot save")
	})
}

func TestCancel(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, _ string) {
		task := f.begin("")
		f.chat.Do(task.Path, "cancel", "")
		task.Expect("status", "pending", "cancelled")

		task = f.begin("cancel")
		wantError(t, f.chat, task.Path, "cancel", "", "not cancelled: cancel went wrong")
		synctest.Wait()
		task.Expect("status", "pending")
		task.Await("workers", "2")
	})
}

func TestContinue(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, _ string) {
		task := f.begin("")
		f.set(task, Done, "1")
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { _, _ = f.chat.Try(task.Path, "more", "") })
		}
		calls.Wait()
		synctest.Wait()
		if s := f.Task(task.ID).State(); s.Status != Running || s.Result != "" || s.Data.Workers != 2 || !s.Ended.IsZero() {
			t.Errorf("continued as %+v", s)
		}

		task = f.begin("more")
		f.set(task, Waiting, "")
		wantError(t, f.chat, task.Path, "more", "", "more went wrong")
		task.Await("workers", "2")
		task.Expect("status", "pending", "waiting")
	})
}

func TestATaskThatContinuesAsItExpiresIsKept(t *testing.T) {
	bubble(t, func(_ *testing.T, f fixture, _ string) {
		task := f.begin("slow more")
		f.set(task, Done, "1")
		time.Sleep(keepFor - time.Second)
		f.chat.Start(task.Path, "more", "").Await("status", "running")
	})
}

func TestRestart(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, file string) {
		waiting, done := f.begin(""), f.begin("")
		f.set(waiting, Waiting, "")
		f.set(done, Done, `{"n":12345678901234567890}`)
		saved, _ := os.ReadFile(file) // as a kill would leave it
		f.stop()
		wantError(t, f.chat, "/", "go", "", "stopping")
		waiting.Expect("status", "pending", "waiting")
		if err := os.WriteFile(file, saved, 0o600); err != nil {
			t.Fatal(err)
		}

		f = start(t, file)
		if f.chat.Node(waiting.Path).Props.Get("question") != `"Well?"` || f.chat.Node(done.Path).Props.Get("result") != `{"n":12345678901234567890}` {
			t.Errorf("the first snapshot is %s", f.chat.State().Root.Value())
		}
		synctest.Wait()
		if f.Task(waiting.ID).State().Data.Workers != 2 || f.Task(done.ID).State().Data.Workers != 1 {
			t.Error("only the unfinished task should have got a worker")
		}
	})
}

func TestProgressIsSavedLate(t *testing.T) {
	bubble(t, func(t *testing.T, f fixture, file string) {
		f.Task(f.begin("").ID).Update(func(s *State[job]) { s.Message = "halfway" })
		for _, want := range []bool{false, true} {
			synctest.Wait()
			if saved, _ := os.ReadFile(file); strings.Contains(string(saved), "halfway") != want {
				t.Errorf("saved: %s", saved)
			}
			time.Sleep(saveInterval)
		}
	})
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, "")
		var all []*apptest.Task
		for range maxUnfinished {
			all = append(all, f.begin(""))
			all[len(all)-1].Close()
		}
		wantError(t, f.chat, "/", "go", "", "256 tasks are unfinished")
		for _, task := range all {
			f.set(task, Done, "")
		}
		unfinished, last := f.begin(""), f.begin("")
		f.set(last, Done, slop.ValueOf(strings.Repeat(`"é`, MaxResultBytes)))
		if result := f.chat.Node(last.Path).Props.Get("result"); len(result) > MaxResultBytes || !strings.HasSuffix(result.Text(), "(cut)") {
			t.Errorf("the result has %d bytes", len(result))
		}
		if f.chat.Node(all[0].Path) != nil || f.chat.Node(all[1].Path) == nil {
			t.Error("only the oldest ended task should be gone")
		}
		time.Sleep(keepFor + 2*saveInterval)
		if left := f.chat.Node("/tasks").Children; left.Len() != 1 || left.At(0).ID != unfinished.ID {
			t.Errorf("%d tasks are left after a day", left.Len())
		}
	})
}

func TestClip(t *testing.T) {
	for length := range 30 {
		text := strings.Repeat("é", length)
		got := Clip(text, 20)
		if utf8.RuneCountInString(got) != min(length, 20) || (got == text) != (length <= 20) || !utf8.ValidString(got) {
			t.Errorf("%d characters became %q", length, got)
		}
	}
}
