package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// checkFolder trusts a folder of descriptors, and the one above it, only if
// nobody else can put anything there.
func checkFolder(providers string) error {
	for _, folder := range []string{filepath.Dir(providers), providers} {
		link, err := os.Lstat(folder)
		if err != nil {
			return err
		}
		target, err := os.Stat(folder)
		if err != nil {
			return err
		}
		if !target.IsDir() {
			return fmt.Errorf("%s is a file, and must be a folder: move it away", folder)
		}
		if err := checkOwner(folder, link); err != nil {
			return err
		}
		if err := checkPrivate(folder, target); err != nil {
			return err
		}
	}
	return nil
}

// checkPrivate trusts what is ours, and only ours to write.
func checkPrivate(path string, info fs.FileInfo) error {
	if err := checkOwner(path, info); err != nil {
		return err
	}
	const groupWrite, otherWrite = 0o020, 0o002
	mode := info.Mode().Perm()
	if mode&otherWrite != 0 || mode&groupWrite != 0 && int(info.Sys().(*syscall.Stat_t).Gid) != privateGroup() {
		return fmt.Errorf("other users can write to %s: run chmod go-w on it", path)
	}
	return nil
}

func checkOwner(path string, info fs.FileInfo) error {
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Getuid() {
		return fmt.Errorf("%s belongs to another user (uid %d): run the app as the gateway's user, or chown it", path, owner)
	}
	return nil
}

// privateGroup returns the id of the group that is named after this user and
// is theirs alone by convention, or -1.
var privateGroup = sync.OnceValue(func() int {
	me, err := user.Current()
	if err != nil {
		return -1
	}
	group, err := user.LookupGroupId(me.Gid)
	if err != nil || group.Name != me.Username {
		return -1
	}
	id, _ := strconv.Atoi(group.Gid) // a number on every system that we build for
	return id
})

var errNoSocket = errors.New("its socket is gone: start the app again")

// checkSocket trusts a socket that is ours.
func checkSocket(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoSocket
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s is not a socket: mend the descriptor's path", path)
	}
	return checkOwner(path, info)
}
