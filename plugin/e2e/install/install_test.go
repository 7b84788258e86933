//go:build e2e

// Package install tests each way to install the plugin, and `openclaw slop`.
package install

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/pack"
	"openclaw-slop/slop/apps/demo"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// openclaw runs a command that must exit with a status, and returns its standard output.
func openclaw(t *testing.T, r *rig.Rig, status int, args ...string) string {
	t.Helper()
	stdout, _, err := r.CLI(args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); status == 0 && err != nil || status != 0 && (!ok || exit.ExitCode() != status) {
		t.Fatalf("openclaw %v: want status %d, got %v\n%s", args, status, err, stdout)
	}
	return stdout
}

// newRig returns an OpenClaw without the plugin, and with a board running in its home.
func newRig(t *testing.T, env ...string) (r *rig.Rig, checkout string) {
	t.Helper()
	checkout, err := rig.Checkout()
	must(t, err)
	r, err = rig.New(rig.Options{Env: env})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	r.LogOnFailure(t)
	stop, err := demo.Listen(filepath.Join(r.Home, ".slop", "providers"), "board")
	must(t, err)
	t.Cleanup(stop)
	return r, checkout
}

// mainJob has the model act on the board, and see the effect in its next prompt.
func mainJob(t *testing.T, r *rig.Rig, title string) {
	t.Helper()
	chat := r.NewChat()
	add := rig.Call("app_action", rig.JSON{"app": "board", "path": "/todo", "action": "add_card", "params": rig.JSON{"title": title}})
	contains(t, strings.Join(chat.Say(t, "Add a card.", add, rig.Text("Added.")).ToolResults, "\n"), "Done: add_card")
	contains(t, chat.Say(t, "What is there?", rig.Text("Cards.")).Prompt, "<slop-state>", title)
}

func awaitSidecars(t *testing.T, r *rig.Rig, what string, done func(pids []int) bool) (pids []int) {
	t.Helper()
	rig.Eventually(t, what, func() bool {
		var err error
		pids, err = r.Sidecars()
		must(t, err)
		return done(pids)
	})
	return pids
}

func isOne(pids []int) bool { return len(pids) == 1 }

// TestPackage takes the steps of `task install`, and goes on to the uninstall.
func TestPackage(t *testing.T) {
	r, checkout := newRig(t)
	archive, err := pack.Write(t.Context(), checkout, runtime.GOOS+"-"+runtime.GOARCH, r.Root)
	must(t, err)
	openclaw(t, r, 0, "plugins", "install", archive, "--force", "--accept-capabilities")
	must(t, r.Configure(rig.PluginEntry(rig.JSON{"config": rig.JSON{
		"bridge": rig.JSON{"mode": "off"}, "apps": rig.JSON{"configured": rig.JSON{"kind": "demo"}},
	}})))

	contains(t, openclaw(t, r, 1, "slop", "doctor"), "problem grant", "openclaw slop setup", "board [unix] answers", "Problems: 1")
	contains(t, openclaw(t, r, 0, "slop", "setup", "--yes"), "allowConversationAccess = true", "is granted", "commands.ownerAllowFrom")
	contains(t, openclaw(t, r, 0, "slop", "doctor", "--json"), `{"ok":true,`)
	contains(t, openclaw(t, r, 0, "slop", "apps"), "Demo Board (board)", "configured [built-in]")
	contains(t, openclaw(t, r, 0, "slop", "call", "--help"), "openclaw slop call demo")
	contains(t, openclaw(t, r, 0, "plugins", "inspect", "slop", "--runtime"), "app_action_batch", "before_prompt_build")

	must(t, r.Start())
	mainJob(t, r, "From the package")
	first := awaitSidecars(t, r, "one sidecar", isOne)

	openclaw(t, r, 0, "plugins", "reload", "slop")
	awaitSidecars(t, r, "a new sidecar", func(pids []int) bool { return isOne(pids) && pids[0] != first[0] })
	mainJob(t, r, "After the reload")

	openclaw(t, r, 0, "plugins", "disable", "slop")
	awaitSidecars(t, r, "the sidecar to exit", func(pids []int) bool { return len(pids) == 0 })
	if turn := r.NewChat().Say(t, "Anything?", rig.Text("No.")); slices.Contains(turn.Tools, "app_action") {
		t.Errorf("a disabled plugin offers %v", turn.Tools)
	}

	installed := filepath.Join(r.State, "extensions", "slop")
	_, err = os.Stat(installed)
	must(t, err)
	openclaw(t, r, 0, "plugins", "uninstall", "slop", "--force")
	if _, err := os.Stat(installed); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is left after the uninstall: %v", installed, err)
	}
}

// TestGit has no binary, so the gateway builds one.
func TestGit(t *testing.T) {
	caches := strings.Split(run(t, "", "go", "env", "GOMODCACHE", "GOCACHE"), "\n")
	r, checkout := newRig(t, "GOMODCACHE="+caches[0], "GOCACHE="+caches[1], "GOPROXY=off", "GOTOOLCHAIN=local")
	// The repository holds the checkout as it is now, committed or not.
	repository := filepath.Join(r.Root, "repository")
	run(t, "", "git", "init", "--quiet", repository)
	run(t, repository, "git", "--work-tree", checkout, "add", "--all")
	run(t, repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--quiet", "--no-gpg-sign", "--message", "test")
	must(t, r.Install("git:file://"+repository))

	must(t, r.Start())
	awaitSidecars(t, r, "the build", isOne)
	mainJob(t, r, "From git")
	must(t, r.Stop())
	stdout, stderr, err := r.CLI("slop", "apps")
	must(t, err)
	contains(t, stdout, "Demo Board (board)")
	if builds := strings.Count(r.Log()+stderr, "building the plugin's binary"); builds != 1 {
		t.Errorf("it was built %d times", builds)
	}
}

// TestLink also loses the executable bit.
func TestLink(t *testing.T) {
	r, _ := newRig(t)
	staged := filepath.Join(r.Root, "linked")
	must(t, rig.Stage(staged))
	must(t, os.Chmod(filepath.Join(staged, "bin", "openclaw-slop"), 0o644))
	must(t, r.Install(staged, "--link"))
	must(t, r.Start())
	mainJob(t, r, "From a link")
}
