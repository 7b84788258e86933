package slop

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Spawn starts an app that speaks on its standard input and output, or on
// descriptors 4 and 3, which are the same pipes. Closing the connection ends
// and reaps the app and whatever it started.
func Spawn(argv []string) (Conn, error) {
	appIn, toApp, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer appIn.Close()
	fromApp, appOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toApp.Close())
	}
	defer appOut.Close()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = appIn, appOut, []*os.File{appOut, appIn}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	closePipes := func() {
		toApp.Close()
		fromApp.Close()
	}
	if err := cmd.Start(); err != nil {
		closePipes()
		return nil, err
	}
	return newLineConn(stream{fromApp, toApp, sync.OnceValue(func() error {
		closePipes()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // before Wait, while the group's id is still the app's
		_ = cmd.Wait()                                      // killed, as a rule
		return nil
	})}, MaxLineBytes, toApp.Close), nil
}
