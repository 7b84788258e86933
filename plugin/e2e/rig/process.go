package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// stopTimeout is how long a process may take to leave once it was asked to.
const stopTimeout = 45 * time.Second

// FreePort returns a loopback port that is free now.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Process is a server that runs in the background, in a process group of its own.
type Process struct {
	cmd    *exec.Cmd
	group  *group
	exited chan struct{} // closed once cmd has been waited for
}

// Spawn starts cmd, appends its output to the file at logPath, and polls until
// ready reports true. The caller closes the process.
func Spawn(cmd *exec.Cmd, logPath string, ready func() bool) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	group, err := groupFor(cmd)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		group.release()
		return nil, err
	}
	p := &Process{cmd: cmd, group: group, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
	}()
	err = WaitFor(cmd.String()+" to be ready", func() bool { return !p.Running() || ready() })
	if err == nil && !p.Running() {
		err = fmt.Errorf("%v ended before it was ready: %v", cmd, cmd.ProcessState)
	}
	if err != nil {
		p.Close()
		output, _ := os.ReadFile(logPath)
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return p, nil
}

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool { return !isClosed(p.exited) }

// Stop sends SIGTERM and waits. Like Kill it spares the children, so that a test can see whether they leave.
func (p *Process) Stop() error { return p.end(syscall.SIGTERM) }

// Kill sends SIGKILL and waits.
func (p *Process) Kill() error { return p.end(syscall.SIGKILL) }

func (p *Process) end(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return fmt.Errorf("signal %v: %w", p.cmd, err)
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopTimeout):
		return fmt.Errorf("%v still runs %v after the signal %q", p.cmd, stopTimeout, signal)
	}
}

// Close stops the process if it still runs, and kills what is left of its group.
func (p *Process) Close() {
	_ = p.Stop()
	_ = p.group.kill()
	p.group.release()
	<-p.exited
}
