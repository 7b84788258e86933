package rig

import "syscall"

// ownGroup also ties the child to this process, since a test that panics or is interrupted runs no cleanup.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
