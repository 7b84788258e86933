// Package statefile keeps one value in a private, versioned JSON file that
// survives a crash at any moment. One process at a time may use a file.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// A File is where a T is kept. With an empty Path, nothing is kept.
type File[T any] struct {
	Path    string
	Version int // of T's format
}

type envelope struct {
	Version int             `json:"version"`
	State   json.RawMessage `json:"state"`
}

// Load returns what was saved, or the zero T. A file that is damaged, or from
// a newer release, is set aside under a name that the error gives. If even
// that fails, f keeps nothing from then on, so the file is never overwritten.
func (f *File[T]) Load() (T, error) {
	var state, none T
	data, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	if err == nil {
		err = f.decode(data, &state)
	}
	if err == nil {
		return state, nil
	}
	path := f.Path
	aside := path + ".unread-" + time.Now().UTC().Format("20060102T150405.000000")
	if moveErr := os.Rename(path, aside); moveErr != nil {
		f.Path = ""
		return none, fmt.Errorf("cannot read %s (%w) nor set it aside (%w): nothing will be saved", path, err, moveErr)
	}
	return none, fmt.Errorf("cannot read %s (%w): set it aside as %s and started empty", path, err, filepath.Base(aside))
}

func (f *File[T]) decode(data []byte, state *T) error {
	var saved envelope
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if saved.Version != f.Version {
		return fmt.Errorf("its format is version %d, and this release reads version %d", saved.Version, f.Version)
	}
	if err := json.Unmarshal(saved.State, state); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// Save replaces the file atomically.
func (f *File[T]) Save(state T) error {
	if f.Path == "" {
		return nil
	}
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{f.Version, encoded})
	if err != nil {
		return err
	}
	dir := filepath.Dir(f.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(f.Path, data, 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
}
