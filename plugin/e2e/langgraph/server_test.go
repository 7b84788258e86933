//go:build e2e

// Package langgraph tests the langgraph app on the real LangGraph dev server,
// with the graphs in testdata.
package langgraph

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/npm"
	"openclaw-slop/slop/apps/apptest"
)

const apiKey, callbackToken = "key-of-the-server", "token-of-the-callback"

var packages = []string{
	"@langchain/langgraph-cli@1.7.0", "@langchain/langgraph@1.7.5", "@langchain/core@1.5.1", "zod@4.6.7", "typescript@5.9.3",
}

// A server is the dev server in a folder of its own, where it keeps its state.
type server struct {
	URL     string
	dir     string
	port    int
	process *rig.Process
}

var check, contains = apptest.Must, apptest.Contains

func newServer(t *testing.T) *server {
	modules, err := npm.Install(packages...)
	check(t, err)
	port, err := rig.FreePort()
	check(t, err)
	s := &server{URL: fmt.Sprint("http://127.0.0.1:", port), dir: t.TempDir(), port: port}
	check(t, os.CopyFS(s.dir, os.DirFS("testdata")))
	check(t, os.Symlink(modules, filepath.Join(s.dir, "node_modules")))
	check(t, os.WriteFile(filepath.Join(s.dir, "package.json"), []byte(`{"type":"module"}`), 0o600))
	s.start(t)
	t.Cleanup(func() { s.process.Close() })
	return s
}

func (s *server) start(t *testing.T) {
	path, err := npm.Path()
	check(t, err)
	cmd := exec.Command(filepath.Join(s.dir, "node_modules", ".bin", "langgraphjs"),
		"dev", "--host", "127.0.0.1", "--port", strconv.Itoa(s.port), "--no-browser", "--no-reload")
	cmd.Dir = s.dir
	cmd.Env = []string{
		"PATH=" + path, "HOME=" + s.dir, "LANGGRAPH_CLI_NO_ANALYTICS=1", "LANGSMITH_TRACING=false",
		"API_KEY=" + apiKey, "CALLBACK_TOKEN=" + callbackToken, "PID_FILE=" + filepath.Join(s.dir, "pid"),
	}
	process, err := rig.Spawn(cmd, filepath.Join(s.dir, "log"), s.answers)
	check(t, err)
	s.process = process
}

func (s *server) answers() bool {
	response, err := (&http.Client{Timeout: time.Second}).Get(s.URL + "/info")
	if err == nil {
		response.Body.Close()
	}
	return err == nil
}

// restart signals the server itself: its launchers would kill it before a busy machine has let it
// save. Unless it is killed it saves its runs, which it never does while a stream is open.
func (s *server) restart(t *testing.T, signal syscall.Signal) {
	text, err := os.ReadFile(filepath.Join(s.dir, "pid"))
	check(t, err)
	pid, err := strconv.Atoi(string(text))
	check(t, err)
	check(t, syscall.Kill(pid, signal))
	rig.Eventually(t, "the server to be gone", func() bool { return syscall.Kill(pid, 0) != nil })
	s.process.Close()
	s.start(t)
}

// A latch holds a node in mid-run.
type latch string

func newLatch(t *testing.T) latch { return latch(filepath.Join(t.TempDir(), "latch")) }

// release lets the node go on, or fail with the fault if there is one.
func (l latch) release(t *testing.T, fault string) {
	check(t, renameio.WriteFile(string(l), []byte(fault), 0o600))
}

// await waits until the node's log is exactly these lines.
func (l latch) await(t *testing.T, lines ...string) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint("the node to have ", lines), func() bool {
		log, _ := os.ReadFile(string(l) + ".log")
		return string(log) == strings.Join(lines, "\n")+"\n"
	})
}
