package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"openclaw-slop/discovery"
	"openclaw-slop/slop/apps/demo"
)

// asProgram makes the test binary the program, so that commands run as real processes without a build.
const asProgram = "OPENCLAW_SLOP_TEST_AS_PROGRAM"

const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// A machine is a folder of descriptors and a configuration of its own.
type machine struct {
	*testing.T
	home, providers, config string
}

func newMachine(t *testing.T) machine {
	t.Parallel()
	home, err := os.MkdirTemp("", "slop") // short, for the socket's sake
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	m := machine{t, home, filepath.Join(home, "providers"), filepath.Join(home, "config.json")}
	m.configure(`{"bridge":{"mode":"off"}}`)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m machine) configure(text string) { must(m.T, os.WriteFile(m.config, []byte(text), 0o600)) }

func (m machine) startBoard() (stop func()) {
	stop, err := demo.Listen(m.providers, "demo")
	must(m.T, err)
	m.Cleanup(stop)
	return stop
}

func (m machine) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.Cleanup(cancel)
	program, err := os.Executable()
	must(m.T, err)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{
		asProgram + "=1", "HOME=" + m.home, discovery.FoldersVariable + "=" + m.providers,
		"OPENCLAW_SLOP_CONFIG=" + m.config, "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

// run runs a command that must exit with a status.
func (m machine) run(status int, args ...string) (stdout, stderr string) {
	m.Helper()
	return m.finish(status, m.command(args...))
}

func (m machine) finish(status int, cmd *exec.Cmd) (stdout, stderr string) {
	m.Helper()
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		m.Fatalf("%v: want status %d, got %v\n%s%s", cmd.Args[1:], status, err, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// expect runs a command that must exit with a status and print each part.
func (m machine) expect(status int, words string, parts ...string) {
	m.Helper()
	stdout, stderr := m.run(status, strings.Fields(words)...)
	m.contains(stdout+stderr, parts...)
}

func (m machine) contains(text string, parts ...string) {
	m.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			m.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// start starts a command, and returns a function that reads its output up to a line with a text.
func (m machine) start(cmd *exec.Cmd) (await func(text string) string, output *os.File) {
	output, input, err := os.Pipe()
	must(m.T, err)
	defer input.Close()
	must(m.T, output.SetDeadline(time.Now().Add(patience)))
	m.Cleanup(func() { output.Close() })
	cmd.Stdout = input
	must(m.T, cmd.Start())
	lines := bufio.NewScanner(output)
	return func(text string) string {
		m.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
		}
		m.Fatalf("the output ended without %q: %v", text, lines.Err())
		return ""
	}, output
}

func (m machine) interrupt(cmd *exec.Cmd) {
	m.Helper()
	must(m.T, cmd.Process.Signal(os.Interrupt))
	must(m.T, cmd.Wait())
}
