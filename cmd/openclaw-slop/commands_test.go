package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

func (m machine) startApp(config provider.Config, root *slop.Node) {
	p := provider.New(config)
	p.Publish(root)
	listener, err := p.Listen(m.providers)
	must(m.T, err)
	m.Cleanup(listener.Close)
}

// startStuckApp offers an action that never ends.
func (m machine) startStuckApp() (arrived <-chan struct{}) {
	calls, arrive := context.WithTimeout(context.Background(), patience)
	root := provider.Root("stuck", "Stuck")
	root.Actions = slop.NewActions(slop.Action{Name: "wait"})
	m.startApp(provider.Config{ID: "stuck", Handle: func(ctx context.Context, _ provider.Call) (provider.Reply, error) {
		arrive()
		<-ctx.Done()
		return provider.Reply{}, ctx.Err()
	}}, root)
	return calls.Done()
}

func TestAppsAndShow(t *testing.T) {
	m := newMachine(t)
	m.expect(0, "apps", "No apps are running")
	m.expect(0, "apps --json", "[]")
	m.startBoard()
	m.expect(0, "apps", "Demo Board (demo) [unix] available")
	m.expect(0, "apps --json", `"id":"demo"`)
	m.expect(0, "show board /todo/card-2", "Buy tea")
	m.expect(0, "show demo --find redirect --json", `"ok":true`, "card-3", `"characters":`)
	m.expect(0, "show demo --prompt", "<slop-state>\n", "untrusted")
	m.expect(1, "show demo /nowhere", "nowhere")
	m.expect(1, "show nothing --json", `"ok":false`)
	m.configure(`{"promptBudget":1}`)
	m.expect(1, "apps", m.config+": ", "promptBudget must be")
}

func TestAConfigFileAsWindowsSavesIt(t *testing.T) {
	m := newMachine(t)
	m.configure("\uFEFF{\r\n" + `"bridge":{"mode":"off"},"apps":{"quitter":{"command":["/bin/sh","-c","exit 2"]}}}`)
	m.expect(1, "show quitter", "apps.quitter.command by hand")
}

func TestCall(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	m.expect(0, `call demo /todo add_card title=12 points=2 tags=["a"]`, "Done: add_card", "points=2")
	m.expect(0, `call demo /todo add_card title:="a=b" --json`, `"ok":true`, "a=b")
	m.expect(1, "call demo /todo add_card points=many", "must be of type integer")
	m.expect(0, "call demo / export seconds=2.5", "is done", "Exported 6 cards")
	m.expect(0, "call demo / export seconds=3600 --no-wait", "Accepted")
}

func TestCallFailsWithItsTask(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	export := m.command("call", "demo", "/", "export", "seconds=3600")
	await, _ := m.start(export)
	m.expect(0, "call demo "+strings.Fields(await("Task /tasks/"))[1]+" cancel")
	await("cancelled")
	if err := export.Wait(); export.ProcessState.ExitCode() != 1 {
		t.Errorf("want status 1, got %v", err)
	}
}

func TestCallGuardsDangerousActions(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	m.expect(1, "call demo /todo/card-2 delete", "Buy tea", "--yes")
	m.configure(`{"bridge":{"mode":"off"},"approvals":"deny"}`)
	m.expect(1, "call demo /todo/card-2 delete --yes", `"deny"`)
	m.configure(`{"bridge":{"mode":"off"}}`)
	m.expect(0, "call demo /todo/card-2 delete --yes", "Done: delete")
	m.expect(1, "show demo /todo/card-2")
	m.configure(`{"bridge":{"mode":"off"},"apps":{"demo":{"approvals":"allow"}}}`)
	m.expect(0, "call demo /todo/card-1 delete", "Done: delete")
}

func TestWatchOutlastsARestart(t *testing.T) {
	m := newMachine(t)
	stop := m.startBoard()
	watch := m.command("watch", "board", "--json")
	await, _ := m.start(watch)
	m.contains(await(`"type":"state"`), "Buy tea", `"tree":{`)
	m.expect(0, "call demo /todo/card-2 edit title=Coffee")
	m.contains(await(`"type":"change"`), "Coffee", `{"op":"change","path":"/todo/card-2"`)
	stop()
	await(`"type":"down"`)
	m.startBoard()
	await(`"type":"up"`)
	m.contains(await(`"type":"change"`), "Buy tea")
	m.interrupt(watch)
}

func TestOutputHasNoEscapeCodeOrToken(t *testing.T) {
	m := newMachine(t)
	const text = "\x1b[2J\u009b31m\u202e hunter2hunter2"
	m.configure(`{"bridge":{"mode":"off","token":"hunter2hunter2"}}`)
	m.startApp(provider.Config{ID: "odd", Name: text, Description: text}, provider.Root("odd", text))
	must(t, os.WriteFile(filepath.Join(m.providers, "\x1b[2J.json"), nil, 0o600))
	for words, status := range map[string]int{"apps": 0, "show odd": 0, "show odd --prompt": 0, "call odd / nothing": 1, "doctor": 1} {
		for _, format := range []string{"", " --json"} {
			stdout, stderr := m.run(status, strings.Fields(words+format)...)
			if all := stdout + stderr; strings.ContainsAny(all, "\x1b\u009b\u202e") || strings.Contains(all, "hunter2") {
				t.Errorf("%s%s printed %q", words, format, all)
			}
			if format != "" && !json.Valid([]byte(stdout)) {
				t.Errorf("%s%s printed no JSON: %q", words, format, stdout)
			}
		}
	}
}

func TestDoctor(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	m.expect(0, "doctor", "demo [unix] answers", "is private", "Problems: 0")

	m.configure(`{"bridge":{"mode":"off"},"apps":{"tsk":{"command":["/no/such/program"]},"typo":{"autoConnect":true},"crm":{"url":"ftp://127.0.0.1"}}}`)
	must(t, os.WriteFile(filepath.Join(m.providers, "bad.json"), []byte("{"), 0o600))
	m.expect(1, "doctor", "bad.json is not used", "tsk [stdio] cannot be reached", "mend plugins.entries.slop.config.apps.tsk.command",
		"apps.crm is not used", "typo has settings", "Problems: 3")

	must(t, os.Chmod(m.providers, 0o777))
	m.expect(1, "doctor", "problem folder", "chmod go-w")

	m.configure(`{"approvals":"maybe"}`)
	m.expect(1, "doctor --json", `"ok":false`, "must be ask, allow or deny")
}

func TestDoctorFindsAnotherProgramOnTheBridgesPort(t *testing.T) {
	m := newMachine(t)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	m.configure(fmt.Sprintf(`{"bridge":{"port":%d}}`, other.Listener.Addr().(*net.TCPAddr).Port))
	m.expect(1, "doctor", "problem bridge", "not a SLOP bridge")
}

func TestCommandsJoinTheBridgeAndNeverHostIt(t *testing.T) {
	m := newMachine(t)
	free, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	config := fmt.Sprintf(`{"bridge":{"mode":"auto","port":%d}}`, free.Addr().(*net.TCPAddr).Port)
	must(t, free.Close())
	m.configure(config)
	m.expect(0, "doctor", "Nobody hosts it")

	gateway := m.command("serve")
	requests, err := gateway.StdinPipe()
	must(t, err)
	await, _ := m.start(gateway)
	fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"config":%s}}`+"\n", config)
	await(`"version"`)
	for tries := 0; ; tries++ {
		if stdout, _ := m.finish(0, m.command("doctor")); strings.Contains(stdout, "It runs on") {
			break
		} else if tries == 100 {
			t.Fatal(stdout)
		}
	}
	m.interrupt(gateway)
}
