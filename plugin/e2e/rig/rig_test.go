package rig

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestConfigureMergesPatches(t *testing.T) {
	r := &Rig{State: t.TempDir()}
	shared := JSON{"on": true}
	check(t, r.Configure(JSON{"a": shared, "b": shared, "list": []int{1, 2}, "gone": 1}, JSON{"a": JSON{"on": false}}))
	check(t, r.Configure(JSON{"a": JSON{"more": "x"}, "b": JSON(nil), "list": []int{3}, "gone": nil}))

	data, err := os.ReadFile(filepath.Join(r.State, "openclaw.json"))
	check(t, err)
	var got JSON
	check(t, json.Unmarshal(data, &got))
	want := JSON{"a": JSON{"on": false, "more": "x"}, "b": JSON{"on": true}, "list": []any{3.0}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpawnReportsAnEarlyExitWithItsOutput(t *testing.T) {
	_, err := Spawn(exec.Command("sh", "-c", "printf %s%s port taken; exit 3"), filepath.Join(t.TempDir(), "log"), func() bool { return false })
	if err == nil || !strings.Contains(err.Error(), "exit status 3\nporttaken") {
		t.Errorf("got %v", err)
	}
}

func TestSpawnLeavesNoGrandchildWhenTheTestDies(t *testing.T) {
	const logVariable = "RIG_TEST_DYING_LOG"
	if log := os.Getenv(logVariable); log != "" {
		server := exec.Command("sh", "-c", "sleep 300 & echo started; wait")
		server.ExtraFiles = []*os.File{os.Stdout}
		_, err := Spawn(server, log, func() bool {
			output, _ := os.ReadFile(log)
			return len(output) > 0
		})
		check(t, err)
		os.Exit(7) // with no cleanup, as on a timeout
	}
	dying := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	dying.Env = append(os.Environ(), logVariable+"="+filepath.Join(t.TempDir(), "log"))
	output, input, err := os.Pipe()
	check(t, err)
	defer output.Close()
	dying.Stdout = input
	if err := dying.Run(); dying.ProcessState.ExitCode() != 7 {
		t.Fatalf("want status 7, got %v", err)
	}
	check(t, errors.Join(input.Close(), output.SetDeadline(time.Now().Add(time.Minute))))
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the grandchild still holds its pipe: %v", err)
	}
}

func TestAppIsServedAtItsDescriptorUntilStopped(t *testing.T) {
	home, err := os.MkdirTemp("/tmp", "slop-rig-")
	check(t, err)
	defer os.RemoveAll(home)
	descriptor := filepath.Join(home, ".slop", "providers", "echo.json")

	for range 2 { // the second round serves the same id anew
		stop := (&Rig{Home: home}).App(t, "echo", "Echo", func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
		data, err := os.ReadFile(descriptor)
		check(t, err)
		var found struct{ Transport struct{ Type, Path string } }
		check(t, json.Unmarshal(data, &found))
		conn, err := net.Dial(found.Transport.Type, found.Transport.Path)
		check(t, err)
		_, err = conn.Write([]byte("x"))
		check(t, err)
		_, err = io.ReadFull(conn, make([]byte, 1))
		check(t, err)

		stop()
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("read after stop: got %v, want EOF", err)
		}
		if _, err := os.Stat(descriptor); !os.IsNotExist(err) {
			t.Errorf("descriptor after stop: %v", err)
		}
		conn.Close()
	}
}
