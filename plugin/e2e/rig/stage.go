package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// pluginFiles matches what OpenClaw needs of the checkout, besides the binary.
var pluginFiles = []string{"package.json", "openclaw.plugin.json", "plugin/entry/*.js", "tools/definitions.json"}

// Checkout returns the top folder of the repository.
func Checkout() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

// Stage writes the plugin into dir, with bin/openclaw-slop built from this checkout.
func Stage(dir string) error {
	checkout, err := Checkout()
	if err != nil {
		return err
	}
	for _, pattern := range pluginFiles {
		if err := copyMatches(checkout, dir, pattern); err != nil {
			return err
		}
	}
	program, err := binary()
	if err != nil {
		return err
	}
	// A fork during the write would inherit the open file, and running it would fail as busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return writeFile(filepath.Join(dir, "bin", "openclaw-slop"), program, 0o755)
}

func copyMatches(from, to, pattern string) error {
	names, err := fs.Glob(os.DirFS(from), pattern)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("stage the plugin: %s has no %s", from, pattern)
	}
	for _, name := range names {
		if strings.HasSuffix(name, ".test.js") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(to, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// binary builds the program once, and keeps it in memory, where nobody has to clean up after it.
var binary = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "slop-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "openclaw-slop")
	if output, err := exec.Command("go", "build", "-o", path, "openclaw-slop/cmd/openclaw-slop").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w\n%s", err, output)
	}
	return os.ReadFile(path)
})

func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}
