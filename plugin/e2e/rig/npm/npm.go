// Package npm provides Node and pinned npm packages to tests and linters.
//
// Both live in the user's cache directory, because OpenClaw copies a plugin's
// whole folder each time it loads it. Each is installed once; processes that
// ask at the same time wait for the one that installs.
package npm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// nodeSpec is the conda-forge package that stands in for an unfit Node on PATH.
	nodeSpec = "nodejs>=24.16,<25"
	// installTimeout covers a download of some hundred megabytes, or waiting for another process's.
	installTimeout = 15 * time.Minute
	lockRetry      = 250 * time.Millisecond
)

// NodeDir returns a folder that holds a `node` on which OpenClaw runs: the one
// on PATH if it fits, else conda-forge's, installed with micromamba.
func NodeDir() (string, error) { return nodeDir() }

var nodeDir = sync.OnceValues(func() (string, error) {
	if node, err := exec.LookPath("node"); err == nil && runsOpenClaw(node) {
		return filepath.Dir(node), nil
	}
	prefix, err := cached("node", func(ctx context.Context, dir string) error {
		if runsOpenClaw(filepath.Join(dir, "bin", "node")) {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", nodeSpec))
	})
	if err != nil {
		return "", fmt.Errorf("put Node 24.16 or micromamba on PATH: %w", err)
	}
	return filepath.Join(prefix, "bin"), nil
})

func runsOpenClaw(node string) bool {
	version, err := exec.Command(node, "--version").Output()
	return err == nil && supported(string(version))
}

// supported mirrors `engines.node` in OpenClaw's package.json.
func supported(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "v%d.%d", &major, &minor); err != nil {
		return false
	}
	return major == 24 && minor >= 16 || major == 26 && minor >= 1 || major > 26
}

// Path returns this process's PATH with [NodeDir] in front.
func Path() (string, error) {
	dir, err := NodeDir()
	return dir + string(os.PathListSeparator) + os.Getenv("PATH"), err
}

// Install returns a node_modules folder that holds the packages, each given as
// "name@version". Their commands are in its .bin and need [Path]. No install
// script is run. The folder is shared: do not write to it.
func Install(packages ...string) (string, error) {
	path, err := Path()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(packages)), " ")))
	dir, err := cached(fmt.Sprintf("npm-%x", sum[:6]), func(ctx context.Context, dir string) error {
		// The marker tells a finished install from one that was interrupted.
		marker := filepath.Join(dir, ".installed")
		if _, err := os.Stat(marker); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		// env finds npm on the new PATH, which exec would not.
		args := []string{"PATH=" + path, "npm", "install", "--prefix", dir, "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"}
		if err := run(exec.CommandContext(ctx, "env", append(args, packages...)...)); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o600)
	})
	if err != nil {
		return "", fmt.Errorf("install %s: %w", strings.Join(packages, " "), err)
	}
	return filepath.Join(dir, "node_modules"), nil
}

// cached calls ensure on a folder of the cache while it holds that folder's lock.
func cached(name string, ensure func(ctx context.Context, dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "openclaw-slop", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), installTimeout)
	defer cancel()
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return dir, ensure(ctx, dir)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
