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

	"openclaw-slop/plugin/pack"
)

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
	names, err := pack.Files(os.DirFS(checkout))
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(checkout, name))
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, name), data, 0o644); err != nil {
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
