package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"openclaw-slop/plugin"
)

func TestVersionIsThePackages(t *testing.T) {
	text, err := os.ReadFile("../../package.json")
	must(t, err)
	var manifest struct{ Version string }
	must(t, json.Unmarshal(text, &manifest))
	newMachine(t).expect(0, "--version", manifest.Version+"\n")
}

func TestHelpAndMisuse(t *testing.T) {
	m := newMachine(t)
	m.expect(0, "", "Commands:")
	for _, command := range []string{"setup", "doctor", "apps", "show", "watch", "call", "demo"} {
		m.expect(0, command+" --help", "Examples:", "openclaw-slop "+command)
	}
	m.expect(0, "help", "Commands:")
	m.expect(0, "help call", "Examples:", "key=value")
	m.expect(2, "dance", "`openclaw-slop --help`")
	m.expect(2, "show", "<app>", "`openclaw-slop show --help`")
	m.expect(2, "call demo / export --format csv", "`openclaw-slop call --help`")
	m.expect(2, "call demo export format=csv", "the path is missing")
	m.expect(2, "show demo /todo --prompt", "leave out")
	m.expect(2, "call demo / export csv", "key=value")
	m.expect(2, "call demo / export a:={", "not JSON")
	m.expect(2, "call demo / export a=1 a=2", "twice")
	m.expect(1, "setup --yes", "openclaw slop setup")
}

func TestDemo(t *testing.T) {
	newMachine(t).expect(0, "demo", "<slop-state>", "Done: move on /todo/card-1", "The next turn's prompt")
}

func TestDemoServesUntilInterrupted(t *testing.T) {
	m := newMachine(t)
	board := m.command("demo", "--serve")
	await, _ := m.start(board)
	await("Ctrl-C")
	m.expect(0, "show demo", "Buy tea")
	m.interrupt(board)
	if left, _ := filepath.Glob(filepath.Join(m.providers, "*")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"config":{"bridge":{"mode":"off"}},"host":{"granted":true}}}` + "\n"
	callTool   = `{"jsonrpc":"2.0","id":2,"method":"call","params":{"turn":{"chat":"c","owner":true},"tool":%q,"arguments":%s}}` + "\n"
)

func TestShowIsWhatServeAnswersToAPipe(t *testing.T) {
	m := newMachine(t)
	m.startBoard()
	serve := m.command("serve")
	serve.Stdin = strings.NewReader(initialize + "nonsense\n" + fmt.Sprintf(callTool, "connect_app", `{"app":"demo"}`))
	stdout, _ := m.finish(0, serve)
	replies := strings.Split(strings.TrimSpace(stdout), "\n")
	if len(replies) != 3 {
		t.Fatalf("want three replies:\n%s", stdout)
	}
	m.contains(stdout, `"version":"`+version+`"`, "-32700")
	var reply struct{ Result plugin.ToolResult }
	must(t, json.Unmarshal([]byte(replies[2]), &reply))
	want := reply.Result.Content[0].Text
	shown, size := m.run(0, "show", "demo")
	if shown != want+"\n" {
		t.Errorf("show printed\n%s\nbut the model gets\n%s", shown, want)
	}
	m.contains(size, fmt.Sprintf("%d bytes", len(want)))
}

func TestServeExitsMidActionWhenItsParentIsKilled(t *testing.T) {
	m := newMachine(t)
	arrived := m.startStuckApp()
	parent := m.command()
	// The colon keeps the shell from replacing itself with the sidecar.
	parent.Path, parent.Args = "/bin/sh", []string{"sh", "-c", `"$0" serve; :`, parent.Path}
	requests, err := parent.StdinPipe()
	must(t, err)
	_, output := m.start(parent)
	_, err = io.WriteString(requests, strings.Replace(initialize, `"config":{`, `"config":{"actionTimeoutSeconds":3600,`, 1)+
		fmt.Sprintf(callTool, "app_action", `{"app":"stuck","path":"/","action":"wait"}`))
	must(t, err)
	<-arrived
	must(t, parent.Process.Kill())
	_ = parent.Wait() // closes the sidecar's input, as a parent's death does
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("the sidecar still holds its output: %v", err)
	}
}
