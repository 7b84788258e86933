package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// maxDescriptors bounds one folder.
	maxDescriptors = 2000
	// clockTick is how long a file may change again without its time showing it.
	clockTick = 50 * time.Millisecond
)

// A finding is one descriptor file. Without an app, the reject says why.
type finding struct {
	app    *App
	reject Reject

	descriptor descriptor
	file       fs.FileInfo // as it was when read
}

// A scanner reads the folders of descriptors, and remembers what it has parsed.
type scanner struct {
	found  []finding
	parsed map[string]finding // by path
}

func (s *scanner) scan(folders []string) {
	known, began := s.parsed, time.Now()
	s.found, s.parsed = s.found[:0], make(map[string]finding, len(known))
	for _, folder := range folders {
		paths, err := descriptorPaths(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.found = append(s.found, finding{reject: Reject{Source: folder, Cause: err.Error()}})
		}
		for _, path := range paths {
			info, err := os.Stat(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			f, ok := known[path]
			if !ok || err != nil || !unchanged(f.file, info) {
				f = readFinding(path)
			}
			if f.file != nil && began.Sub(f.file.ModTime()).Abs() > clockTick {
				s.parsed[path] = f
			}
			if f.reject.ID != "" || extension(path) == ".json" { // any other file may be a note
				s.found = append(s.found, f.ifAlive())
			}
		}
	}
}

func descriptorPaths(folder string) ([]string, error) {
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !slices.Contains([]string{".json", ".txt", ""}, extension(e.Name())) // not a backup, a socket or a file being written
	})
	if len(entries) > maxDescriptors {
		entries, err = entries[:maxDescriptors], fmt.Errorf("only its first %d descriptors are read: delete the stale ones", maxDescriptors)
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(folder, entry.Name())
	}
	return paths, err
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func unchanged(a, b fs.FileInfo) bool {
	if !os.SameFile(a, b) {
		return false
	}
	x, y := a.Sys().(*syscall.Stat_t), b.Sys().(*syscall.Stat_t)
	return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode() && x.Uid == y.Uid && x.Gid == y.Gid
}

func readFinding(path string) finding {
	f := finding{reject: Reject{Source: path}}
	if err := f.read(path); err != nil {
		f.reject.Cause = err.Error()
	}
	return f
}

func (f *finding) read(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hold us up
	if err != nil {
		return err
	}
	defer file.Close()
	if f.file, err = file.Stat(); err != nil {
		return err
	}
	if !f.file.Mode().IsRegular() {
		return errors.New("it is not a plain file: move it away")
	}
	if err := checkPrivate(path, f.file); err != nil {
		return err
	}
	if f.descriptor, err = readDescriptor(file); err != nil {
		return err
	}
	f.reject.ID, f.reject.Name = f.descriptor.id, f.descriptor.name
	f.app, err = f.descriptor.app(f.file.ModTime().UnixNano() + f.file.Size())
	return err
}

// ifAlive checks what can change while the file does not: the process and the socket.
func (f finding) ifAlive() finding {
	d := f.descriptor
	if d.pid > 0 && errors.Is(syscall.Kill(d.pid, 0), syscall.ESRCH) {
		f.reject.Exited = true
		return finding{reject: f.reject.because(fmt.Sprintf("it is not running (process %d is gone): start it", d.pid))}
	}
	if f.app != nil && d.transport == "unix" {
		// An app may write its descriptor before it listens.
		if err := checkSocket(d.path); err != nil && !errors.Is(err, errNoSocket) {
			return finding{reject: f.reject.because(err.Error())}
		}
	}
	return f
}
