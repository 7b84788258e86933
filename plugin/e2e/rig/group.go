package rig

import (
	"os/exec"
	"syscall"
)

// A group is a process group that does not outlive this process, since a test
// that times out or is interrupted runs no cleanup. Its leader is a shell that
// waits on a pipe from us, and kills the group when the pipe closes.
type group struct{ leader *exec.Cmd }

// groupFor makes a group in which cmd will start. The caller releases it.
func groupFor(cmd *exec.Cmd) (*group, error) {
	leader := exec.Command("sh", "-c", "read -r _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil { // open until the leader is waited for
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	return &group{leader}, nil
}

// kill ends every process in the group, unless it was released: its id may then be another's.
func (g *group) kill() error {
	if g.leader.ProcessState != nil {
		return nil
	}
	return syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
}

// release ends the leader alone.
func (g *group) release() {
	_ = g.leader.Process.Kill()
	_ = g.leader.Wait() // reports that signal
}
