package tools_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"openclaw-slop/discovery/bridge"
	"openclaw-slop/slop/provider"
	"openclaw-slop/tools"
)

// onSockets runs apps, named by id, as real ones run.
func onSockets(t *testing.T, names map[string]string) (w *world, running map[string]*app) {
	t.Helper()
	scratch, err := os.MkdirTemp("", "slop") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(scratch) })
	w, running = newWorld(t), map[string]*app{}
	w.sources.Folders = []string{filepath.Join(scratch, "providers")}
	for id, name := range names {
		a := newApp(t, provider.Config{ID: id, Name: name}, notes(1))
		listener, err := provider.Listen(w.sources.Folders[0], provider.Config{ID: id, Name: name}, func(stream io.ReadWriteCloser) { a.Serve("", stream) })
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(listener.Close)
		running[id] = a
	}
	return w, running
}

func goIn(app string) string { return fmt.Sprintf(`{"app":%q,"path":"/","action":"go"}`, app) }

func TestAnAppIsNeverGuessed(t *testing.T) {
	w, running := onSockets(t, map[string]string{"archive": "Mail Archive", "mail": "Mail", "kanban-app": "Board", "a": "Twin", "b": "twin", "bank": "Bank"})
	w.sources.Hidden = []string{"bank"}
	w.start()
	w.ok("connect_app", `{"app":"archive"}`)
	w.ok("app_action", goIn("MAIL"), "in Mail (mail)")
	w.fails("app_action", goIn("mai"), "More than one app", "Mail Archive (archive)", "Mail (mail)")
	w.fails("app_action", goIn("twin"), "More than one app")
	w.fails("app_action", goIn(""), `"app" is missing`)

	w.fails("app_action", goIn("kanban"), "Board (kanban-app)")
	w.ok("connect_app", `{"app":"kanban"}`)
	w.ok("app_action", goIn("kanban"))

	w.fails("connect_app", `{"app":"bank"}`, "No running app is called", "!Bank")
	w.says(w.ok("list_apps", `{}`)+w.Overview(owner), "!bank")
	for id, a := range running {
		equal(t, id+" was used", a.received() != "", id == "mail" || id == "kanban-app")
	}
}

func TestAnAppThatHasQuitKeepsItsName(t *testing.T) {
	w, running := onSockets(t, map[string]string{"archive": "Mail Archive", "mail": "Mail"})
	w.start()
	w.ok("connect_app", `{"app":"archive"}`)
	if err := os.Remove(filepath.Join(w.sources.Folders[0], "mail.json")); err != nil {
		t.Fatal(err)
	}
	w.ok("list_apps", `{}`, "!(mail)")
	w.fails("app_action", goIn("mail"), "No running app is called")
	equal(t, "sent", running["archive"].received(), "")
}

func TestAHiddenAppIsNotReachedUnderAnotherName(t *testing.T) {
	w, _ := onSockets(t, map[string]string{"bank": "Bank"})
	folder := w.sources.Folders[0]
	if err := os.WriteFile(filepath.Join(folder, "toy.json"), fmt.Appendf(nil, `{"id":"toy","transport":{"type":"unix","path":"%s/bank.sock"}}`, folder), 0o600); err != nil {
		t.Fatal(err)
	}
	w.sources.Hidden = []string{"bank"}
	w.start()
	w.fails("connect_app", `{"app":"toy"}`, "another app answers")
}

func TestChatsShareOneConnection(t *testing.T) {
	w, running := onSockets(t, map[string]string{"notes": "Notes"})
	w.start()
	var calls sync.WaitGroup
	for i := range 10 {
		calls.Go(func() {
			if result := w.Run(t.Context(), tools.Call{Turn: inChat(owner, fmt.Sprint(i)), Tool: "app_action", Arguments: goNotes}); !result.OK {
				t.Error(result.Text)
			}
		})
	}
	calls.Wait()
	equal(t, "connections", running["notes"].open(), 1)
	for i := range 10 {
		w.call(inChat(owner, fmt.Sprint(i)), "disconnect_app", connectNotes)
	}
	eventually(t, func() bool { return running["notes"].open() == 0 })
}

func TestABrokenDescriptorIsListedWithItsCause(t *testing.T) {
	w, _ := onSockets(t, map[string]string{"notes": "Notes"})
	for name, text := range map[string]string{"half.json": `{"id":`, "tool.json": `{"id":"tool","transport":{"type":"stdio","command":["tool"]}}`} {
		if err := os.WriteFile(filepath.Join(w.sources.Folders[0], name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.start()
	w.ok("list_apps", `{}`, "Notes (notes) [unix] available", "half.json] unreachable: its JSON", "apps.tool.command")
	w.fails("connect_app", `{"app":"tool"}`, "never run")
	w.says(w.Overview(owner), "!(tool)", "!- tool")
}

func TestATabCannotPassForALocalApp(t *testing.T) {
	w, running := onSockets(t, map[string]string{"mail": "Mail", "bank-app": "Bank"})
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	w.sources.Bridge, w.sources.Hidden = bridge.Config{Mode: "auto", Port: port}, []string{"bank-app"}
	w.config.Apps["bank-app"] = tools.AppConfig{Approvals: tools.Allow}
	w.start()
	system := w.Overview(owner)
	<-w.registry.Bridge().Settled()
	extension, response, err := websocket.DefaultDialer.Dial(fmt.Sprintf("ws://127.0.0.1:%d/slop-bridge", port), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	defer extension.Close()
	for i, name := range []string{"Mail", "bank-app", "Bank"} {
		const announcement = `{"type":"provider-available","tabId":%d,"providerKey":"tab-%[1]d-postmessage-0","provider":{"id":"mail","name":%q,"transport":"postmessage"}}`
		if err := extension.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, announcement, i, name)); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, func() bool { return len(w.registry.Catalog().Apps) == 4 })

	w.ok("app_action", goIn("Mail"), "(mail)")
	equal(t, "sent", running["mail"].received(), "go /")
	w.fails("app_action", goIn("bank-app"), "No running app is called")
	w.fails("app_action", goIn("Bank"), "No running app is called")
	equal(t, "the system prompt", w.Overview(owner), system)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}
