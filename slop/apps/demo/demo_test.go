package demo

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"openclaw-slop/slop"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/apptest"
)

func TestChatsShareTheBoard(t *testing.T) {
	app := apptest.New(t, New, apps.Options{ID: "board"})
	chat, other := apptest.Connect(t, app, "a"), apptest.Connect(t, app, "b")
	if id := chat.Do("/todo", "add_card", `{"title":"Ship","points":2.0,"tags":["x"]}`); id != `{"id":"card-5"}` {
		t.Fatal(id)
	}
	chat.Do("/todo/card-5", "edit", `{"priority":"high"}`)
	chat.Do("/todo/card-5", "move", `{"column":"doing","position":0}`)
	chat.Do("/todo/card-2", "move", `{"column":"doing"}`)
	if !chat.Node("/doing/card-3").Actions.Get("delete").Dangerous {
		t.Error("delete is not dangerous")
	}
	chat.Do("/doing/card-3", "delete", "")

	doing := other.Await("/doing", func(n *slop.Node) bool { return n.Children.Get("card-3") == nil }).Children
	if got := doing.At(0).Props.Value(); got != `{"title":"Ship","priority":"high","points":2,"tags":["x"]}` || doing.At(1).ID != "card-2" {
		t.Errorf("doing holds %s, then %s", got, doing.At(1).ID)
	}
	if strings.Contains(string(chat.State().Root.Value()), "closed trial") ||
		chat.Do("/todo/card-1", "read_content", "").Fields().Get("content").Text() != launchPlan {
		t.Error("the description is not behind its reference")
	}
}

func TestBadInput(t *testing.T) {
	chat := apptest.Connect(t, apptest.New(t, New, apps.Options{ID: "board"}), "a")
	before := chat.State().Root
	for _, c := range [][4]string{
		{"/todo", "add_card", `{"title":" "}`, "must not be empty"},
		{"/todo", "add_card", `{"title":"` + strings.Repeat("x", maxCardBytes) + `"}`, "at most 16 KiB"},
		{"/todo/card-1", "move", `{"column":"later"}`, "must be one of"},
		{"/todo/card-1", "move", `{"column":"done","position":-1}`, "0 or more"},
		{"/", "export", `{"seconds":-1}`, "from 0 to 3600"},
	} {
		if _, err := chat.Try(c[0], c[1], slop.Value(c[2])); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[3])
		}
	}
	if chat.State().Root != before {
		t.Error("a refused action changed the board")
	}
}

func TestExportOutlivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := apps.Options{ID: "board", StateFile: filepath.Join(t.TempDir(), "board.json")}
		app := apptest.New(t, New, options)
		stop, began := apptest.Run(t, app), time.Now()
		task := apptest.Connect(t, app, "a").Start("/", "export", `{"format":"csv"}`)
		task.Await("progress", "0.6")
		task.Expect("milestone", "Reading the cards", "Writing the export")
		stop()

		app = apptest.New(t, New, options)
		apptest.Run(t, app)
		done := apptest.Connect(t, app, "a").Watch(task).Await("status", "done")
		if !strings.Contains(done.Prop("result"), "card-2,todo,Buy tea\n") || time.Since(began) != 5*time.Second {
			t.Errorf("after %v: %s", time.Since(began), done.Node.Value())
		}
	})
}

func TestListen(t *testing.T) {
	dir := t.TempDir()
	stop, err := Listen(dir, "board")
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	conn, err := slop.DialUnix(t.Context(), filepath.Join(dir, "board.sock"))
	if err != nil {
		t.Fatal(err)
	}
	client, err := slop.Connect(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if result, err := client.Invoke(t.Context(), slop.Root(client.State().Root), "export", "", nil); err != nil || result.Task == nil {
		t.Errorf("got %v, %v", result, err)
	}
}
