// Package rig runs the plugin in a real OpenClaw, for tests and benchmarks.
// Only the model and the chat service are scripted.
//
//	r := rig.Up(t, rig.Options{})
//	turn := r.NewChat().Say(t, "What is running?", rig.Call("list_apps", nil), rig.Text("Done."))
//	// turn.Requests is what the model received, and turn.ToolResults what the tools said.
//
// Each [Rig] has its own home folder, ports and environment, and listens on
// loopback only. A start takes many seconds, so tests share one: call [Launch]
// in TestMain, and give each test its own chat. Functions return errors, apart
// from the helpers that take a [testing.TB].
//
// Turns, operators, apps and mocks are safe for concurrent use. Installing,
// configuring, starting and stopping are for one goroutine at a time.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"openclaw-slop/plugin/e2e/rig/npm"
)

// openClaw is the host that the plugin is tested in.
const openClaw = "openclaw@2026.9.6"

// Options adjusts a rig. The zero value is a default OpenClaw with the plugin's bridge off.
type Options struct {
	Config JSON     // merge patch for openclaw.json
	Plugin JSON     // merge patch for the plugin's configuration, applied by Install
	Env    []string // further KEY=value pairs for every OpenClaw process
}

// Rig is a fresh OpenClaw home, its scripted model and, once started, its gateway.
type Rig struct {
	Root      string // temporary folder that holds the three below
	Home      string // HOME of every OpenClaw process
	State     string // OpenClaw's state directory
	Workspace string // the agent's workspace
	URL       string // the gateway, as http://127.0.0.1:PORT
	Token     string // the gateway's token, which speaks for the owner
	Model     *Model

	bin     string
	env     []string
	plugin  JSON
	gateway *Process
}

// New prepares a rig with nothing installed or started. The caller closes it.
func New(opts Options) (*Rig, error) {
	modules, err := npm.Install(openClaw)
	if err != nil {
		return nil, err
	}
	path, err := npm.Path()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	// TMPDIR may be long, and a socket's path must fit in about 100 bytes.
	root, err := os.MkdirTemp("/tmp", "slop-rig-")
	if err != nil {
		return nil, err
	}
	r := &Rig{
		Root:      root,
		Home:      filepath.Join(root, "home"),
		State:     filepath.Join(root, "state"),
		Workspace: filepath.Join(root, "workspace"),
		URL:       fmt.Sprintf("http://127.0.0.1:%d", port),
		Token:     rand.Text(),
		Model:     NewModel(),
		bin:       filepath.Join(modules, ".bin", "openclaw"),
		plugin:    opts.Plugin,
	}
	tmp := filepath.Join(root, "tmp")
	// Built from nothing, so that no real key or proxy is inherited.
	r.env = append([]string{
		"PATH=" + path, "HOME=" + r.Home, "TMPDIR=" + tmp, "OPENCLAW_STATE_DIR=" + r.State,
		"OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1",
		"OPENCLAW_EXEC_SHELL_SNAPSHOT=0", "DO_NOT_TRACK=1", "NO_COLOR=1",
		"OPENCLAW_SLOP_PROVIDERS=" + filepath.Join(r.Home, ".slop", "providers"), // not the machine's /tmp/slop
		"npm_config_offline=true", "npm_config_update_notifier=false",
	}, opts.Env...)
	for _, dir := range []string{r.Home, r.State, r.Workspace, tmp} {
		err = errors.Join(err, os.Mkdir(dir, 0o700))
	}
	if err = errors.Join(err, r.Configure(r.offlineConfig(port), opts.Config)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Launch returns a running gateway in which this checkout's plugin is
// installed, with its prompt hook granted. The caller closes it.
func Launch(opts Options) (*Rig, error) {
	r, err := New(opts)
	if err != nil {
		return nil, err
	}
	if err := r.launch(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rig) launch() error {
	staged := filepath.Join(r.Root, "plugin")
	if err := Stage(staged); err != nil {
		return err
	}
	if err := r.Install(staged); err != nil {
		return err
	}
	return r.Start()
}

// Up is [Launch] for one test, which closes the rig when it ends.
func Up(t testing.TB, opts Options) *Rig {
	t.Helper()
	r, err := Launch(opts)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	r.LogOnFailure(t)
	return r
}

// Close ends what the rig started and removes its folder.
func (r *Rig) Close() error {
	if r.gateway != nil {
		r.gateway.Close()
	}
	r.Model.Close()
	return os.RemoveAll(r.Root)
}

// CLI runs `openclaw ARGS` without a terminal. An exit status other than zero
// is an error that wraps [exec.ExitError]; the output is returned either way.
func (r *Rig) CLI(args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var out, errOut strings.Builder
	cmd := r.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	group, err := groupFor(cmd)
	if err != nil {
		return "", "", err
	}
	defer group.release() // spares the children, so that a test can see whether they leave
	cmd.Cancel = group.kill
	cmd.WaitDelay = stopTimeout // a child that outlives the command holds its pipes
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("openclaw %s: %w\n%s%s", strings.Join(args, " "), errors.Join(err, ctx.Err()), &out, &errOut)
	}
	return out.String(), errOut.String(), err
}

func (r *Rig) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.bin, args...)
	cmd.Dir, cmd.Env = r.Root, r.env
	return cmd
}

// Install installs the plugin from an absolute path or a spec such as
// git:file:///repo, configures it, and grants its prompt hook. Flags, such as
// --link, go to `openclaw plugins install`.
func (r *Rig) Install(source string, flags ...string) error {
	if _, _, err := r.CLI(append([]string{"plugins", "install", source, "--force", "--accept-capabilities"}, flags...)...); err != nil {
		return err
	}
	return r.Configure(
		// The bridge's default port belongs to the machine's real owner.
		PluginEntry(JSON{"hooks": JSON{"allowConversationAccess": true}, "config": JSON{"bridge": JSON{"mode": "off"}}}),
		PluginEntry(JSON{"config": r.plugin}),
	)
}
