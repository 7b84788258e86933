package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// hosted returns a command as the entry would run it, and the entry's end of their socket.
func (m machine) hosted(packageVersion string, args ...string) (*exec.Cmd, *os.File) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	syscall.ForkLock.RUnlock()
	must(m.T, err)
	entry, child := os.NewFile(uintptr(ends[0]), "entry"), os.NewFile(uintptr(ends[1]), "child")
	m.Cleanup(func() { entry.Close(); child.Close() })
	// The channel's odd shape must not keep the rest from being read.
	fmt.Fprintf(entry, `{"config":{"channels":{"odd":{"dm":true,"enabled":false}}},"version":%q,`+
		`"pluginConfig":{"bridge":{"mode":"off"},"apps":{"hosted":{"kind":"demo"}}}}`+"\n", packageVersion)
	cmd := m.command(args...)
	cmd.Env, cmd.ExtraFiles = append(cmd.Env, "OPENCLAW_SLOP_HOSTED=1", "OPENCLAW_SLOP_CONFIG="), []*os.File{child}
	return cmd, entry
}

func TestSetupWritesNothingUnasked(t *testing.T) {
	m := newMachine(t)
	setup, _ := m.hosted(version, "setup")
	stdout, stderr := m.finish(1, setup)
	m.contains(stdout+stderr, "allowConversationAccess = true", "nothing was changed", "--yes")
}

func TestSetupReportsAFailedWrite(t *testing.T) {
	m := newMachine(t)
	setup, entry := m.hosted(version, "setup", "--yes")
	go func() {
		if request, _ := bufio.NewReader(entry).ReadString('\n'); request == `{"allowConversationAccess":true}`+"\n" {
			fmt.Fprintln(entry, `{"error":"it is read-only"}`)
		}
	}()
	_, stderr := m.finish(1, setup)
	m.contains(stderr, "it is read-only")
}

func TestABinaryOfAnotherVersionSaysSo(t *testing.T) {
	m := newMachine(t)
	for _, command := range []string{"apps", "doctor"} {
		cmd, _ := m.hosted("0.0.1", command)
		stdout, stderr := m.finish(1, cmd)
		m.contains(stdout+stderr, "version 0.0.1, but its binary is "+version, "install the plugin again")
	}
}

func TestWatchEndsWithItsHost(t *testing.T) {
	m := newMachine(t)
	watch, entry := m.hosted(version, "watch", "hosted")
	await, _ := m.start(watch)
	await("Buy tea")
	must(t, entry.Close())
	must(t, watch.Wait())
}
