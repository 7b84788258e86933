//go:build e2e

// Package browser_test drives a page in real Chromium from real OpenClaw,
// through the bridge and the small extension in testdata.
package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/slop/apps/apptest"
)

const (
	title = "Tally Sheet"
	token = "paired-for-this-test"
)

var check, contains = apptest.Must, apptest.Contains

var tabID = regexp.MustCompile(`tab-[a-z2-7]{6}\b`)

func TestATabIsAnAppLikeAnyOther(t *testing.T) {
	port, err := rig.FreePort()
	check(t, err)
	bridge := fmt.Sprintf("ws://127.0.0.1:%d/slop-bridge", port)
	r := rig.Up(t, rig.Options{Plugin: rig.JSON{"bridge": rig.JSON{"mode": "auto", "port": port, "token": token}}})
	browser := openChromium(t, r.Root, bridge)

	chat := r.NewChat()
	call := func(tool string, arguments rig.JSON) string {
		t.Helper()
		return chat.Say(t, "Call "+tool, rig.Call(tool, arguments), rig.Text("Done.")).ToolResults[0]
	}
	act := func(action string, params rig.JSON) string {
		t.Helper()
		return call("app_action", rig.JSON{"app": title, "path": "/", "action": action, "params": params})
	}

	t.Log("The tab is listed, and shown under its id.")
	var id string
	rig.Eventually(t, "the tab to be listed", func() bool {
		id = tabID.FindString(call("list_apps", nil))
		return id != ""
	})
	contains(t, call("connect_app", rig.JSON{"app": id}), "count=0", "loads=1", "add(")

	t.Log("It answers to its name, and the next turn sees the effect.")
	contains(t, act("add", rig.JSON{"amount": 41}), "41")
	turn := chat.Say(t, "What is the count?", rig.Text("41."))
	contains(t, turn.Prompt, "count=41")
	if strings.Contains(turn.System, title) {
		t.Error("the page's title is in the system prompt")
	}

	t.Log("The page cannot open the bridge itself.")
	contains(t, act("knock", rig.JSON{"url": bridge, "token": token}), `"refused"`)

	t.Log("A reload ends the call in flight, and the tab comes back unasked.")
	contains(t, strings.ToLower(act("reload", rig.JSON{})), "outcome", "unknown")
	rig.Eventually(t, "the reloaded page in the prompt", func() bool {
		return strings.Contains(chat.Say(t, "Is it back?", rig.Text("Perhaps.")).Prompt, "loads=2")
	})
	act("add", rig.JSON{"amount": 7})
	contains(t, call("connect_app", rig.JSON{"app": id}), "count=7", "loads=2")

	t.Log("The tab goes with its browser.")
	browser.Close()
	rig.Eventually(t, "the tab to leave the list", func() bool {
		chat = r.NewChat()
		return !strings.Contains(call("list_apps", nil), id)
	})
}

// openChromium starts a browser that can reach only loopback. Its extension opens the page.
func openChromium(t *testing.T, dir, bridge string) *rig.Process {
	t.Helper()
	page := httptest.NewServer(http.FileServer(http.Dir("testdata/page")))
	t.Cleanup(page.Close)
	extension := filepath.Join(dir, "extension")
	check(t, os.CopyFS(extension, os.DirFS("testdata/extension")))
	settings, err := json.Marshal(rig.JSON{"bridge": bridge, "token": token, "page": page.URL})
	check(t, err)
	check(t, os.WriteFile(filepath.Join(extension, "settings.json"), settings, 0o600))

	home := filepath.Join(dir, "chromium")
	cmd := exec.Command("chromium",
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--enable-logging=stderr",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+home, "--load-extension="+extension)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium will not start as root with it
	}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + dir}
	logPath := filepath.Join(dir, "chromium.log")
	browser, err := rig.Spawn(cmd, logPath, func() bool { return true })
	check(t, err)
	t.Cleanup(func() {
		browser.Close()
		if log, _ := os.ReadFile(logPath); t.Failed() {
			t.Logf("Chromium's log:\n%s", log)
		}
	})
	return browser
}
