//go:build e2e

// Package opencode tests the opencode app against the real OpenCode.
package opencode

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/plugin/e2e/rig/npm"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/apptest"
)

const (
	release  = "opencode-ai@1.19.5"
	password = "open-sesame-7"
)

var check, contains = apptest.Must, apptest.Contains

// A server is the real OpenCode with a scripted model, and a Git project that is not its working directory.
type server struct {
	*rig.Model
	URL, project string

	home, binary, port string
	process            *rig.Process
}

func newServer(t *testing.T) *server {
	modules, err := npm.Install(release)
	check(t, err)
	port, err := rig.FreePort()
	check(t, err)
	s := &server{
		Model: rig.NewModel(), URL: fmt.Sprint("http://127.0.0.1:", port), port: fmt.Sprint(port), home: t.TempDir(), project: newProject(t),
		binary: filepath.Join(modules, "opencode-"+runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1), "bin", "opencode"),
	}
	t.Cleanup(s.Close)
	check(t, exec.Command("git", "init", "--quiet", s.project).Run())
	config := slop.ValueOf(rig.JSON{
		"autoupdate": false, "share": "disabled", "enabled_providers": []string{"mock"}, "model": "mock/m",
		"permission": rig.JSON{"bash": "ask"},
		"provider": rig.JSON{"mock": rig.JSON{
			"npm": "@ai-sdk/openai-compatible", "models": rig.JSON{"m": rig.JSON{"tool_call": true}},
			"options": rig.JSON{"baseURL": s.Model.URL, "apiKey": "unused"},
		}},
	})
	check(t, os.WriteFile(filepath.Join(s.home, "config.json"), []byte(config), 0o600))
	s.start(t)
	t.Cleanup(func() { s.process.Close() })
	return s
}

func newProject(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	dir = filepath.Join(dir, "my café")
	check(t, os.Mkdir(dir, 0o700))
	return dir
}

func (s *server) start(t *testing.T) {
	cmd := exec.Command(s.binary, "serve", "--hostname", "127.0.0.1", "--port", s.port)
	cmd.Dir = s.home
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "OPENCODE_CONFIG=" + filepath.Join(s.home, "config.json"),
		"OPENCODE_SERVER_PASSWORD=" + password, "OPENCODE_PURE=1", "OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_registry=" + s.Model.URL, // it asks for a package in any case, and does without
	}
	client := http.Client{Timeout: time.Second} // a request that comes as it starts is never answered
	var err error
	s.process, err = rig.Spawn(cmd, filepath.Join(s.home, "log"), func() bool {
		response, err := client.Get(s.URL + "/global/health")
		return err == nil && response.Body.Close() == nil
	})
	check(t, err)
}

func (s *server) restart(t *testing.T) {
	check(t, s.process.Kill())
	s.process.Close()
	s.start(t)
}

// script has the model answer a prompt, which it returns, with the steps.
func (s *server) script(t *testing.T, prompt string, steps ...rig.Step) string {
	prompt = t.Name() + ": " + prompt + "."
	t.Cleanup(s.On(prompt, steps...).Cancel)
	return prompt
}

func bash(command string) rig.Step {
	return rig.Call("bash", rig.JSON{"command": command, "description": "Run it"})
}

// echoResult answers with what the last tool call returned.
var echoResult = rig.Func(func(r rig.Request) rig.Step {
	results := r.ToolResults()
	return rig.Text("Got: " + results[len(results)-1])
})
