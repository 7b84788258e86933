// Package pack makes the plugin's packages: for one platform, an archive that
// OpenClaw installs with no Go, registry or install script. The same source and
// toolchain give the same bytes.
package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Platforms are those that the plugin is packaged for.
var Platforms = []string{"darwin-amd64", "darwin-arm64", "linux-amd64", "linux-arm64"}

// patterns match what OpenClaw needs of a checkout, besides the binary.
var patterns = []string{"package.json", "openclaw.plugin.json", "plugin/entry/*.js", "tools/definitions.json"}

// Files returns the names of the files that a package takes from a checkout.
func Files(checkout fs.FS) (names []string, err error) {
	for _, pattern := range patterns {
		matches, err := fs.Glob(checkout, pattern)
		if err != nil || len(matches) == 0 {
			return nil, fmt.Errorf("there is no %s: run this at the top of the checkout", pattern)
		}
		names = append(names, matches...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ".test.js") }), nil
}

// Write builds a checkout for a platform, writes its package into dir, and returns the path.
func Write(ctx context.Context, checkout, platform, dir string) (string, error) {
	if !slices.Contains(Platforms, platform) {
		return "", fmt.Errorf("there is no package for %s: the platforms are %s. On Windows, use WSL", platform, strings.Join(Platforms, ", "))
	}
	var manifest struct{ Name, Version string }
	text, err := os.ReadFile(filepath.Join(checkout, "package.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return "", err
	}
	binary, err := build(ctx, checkout, platform)
	if err != nil {
		return "", err
	}
	data, err := archive(os.DirFS(checkout), binary)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("%s-%s-%s.tgz", manifest.Name, manifest.Version, platform))
	return path, os.WriteFile(path, data, 0o644)
}

func build(ctx context.Context, checkout, platform string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "slop-pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "openclaw-slop")
	system, processor, _ := strings.Cut(platform, "-")
	// Stripped, because OpenClaw copies the package each time it loads it.
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/openclaw-slop")
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build for %s: %w\n%s", platform, err, output)
	}
	return os.ReadFile(path)
}

// archive lays the files out as npm does, under package/.
func archive(checkout fs.FS, binary []byte) ([]byte, error) {
	names, err := Files(checkout)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	files := tar.NewWriter(zipped)
	add := func(name string, mode int64, data []byte) error {
		if err := files.WriteHeader(&tar.Header{Name: "package/" + name, Mode: mode, Size: int64(len(data)), ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		_, err := files.Write(data)
		return err
	}
	for _, name := range names {
		data, err := fs.ReadFile(checkout, name)
		if err = errors.Join(err, add(name, 0o644, data)); err != nil {
			return nil, err
		}
	}
	err = errors.Join(add("bin/openclaw-slop", 0o755, binary), files.Close(), zipped.Close())
	return out.Bytes(), err
}
