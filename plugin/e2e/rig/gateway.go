package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// client keeps no connection, because the gateway closes idle ones and a POST is not sent again.
var client = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Start starts the gateway, or starts it again after Stop or Kill, and waits until it is ready.
func (r *Rig) Start() (err error) {
	if r.gateway != nil {
		if r.gateway.Running() {
			return errors.New("the gateway is already running")
		}
		r.gateway.Close()
	}
	r.gateway, err = Spawn(r.command(context.Background(), "gateway", "run"), r.logPath(), func() bool {
		status, _, err := r.HTTP("/readyz", nil, nil)
		return err == nil && status == http.StatusOK
	})
	return err
}

// Stop ends the gateway with SIGTERM. Like Kill, it does not signal the sidecar.
func (r *Rig) Stop() error { return r.gateway.Stop() }

// Kill ends the gateway with SIGKILL.
func (r *Rig) Kill() error { return r.gateway.Kill() }

// Sidecars returns the ids of the `openclaw-slop serve` processes that run from inside the rig's folder.
func (r *Rig) Sidecars() ([]int, error) {
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	if err != nil {
		return nil, fmt.Errorf("ps: %w", err)
	}
	var pids []int
	for row := range strings.Lines(string(table)) {
		fields := strings.Fields(row)
		if len(fields) < 3 || !strings.Contains(fields[1], r.Root+"/") || fields[2] != "serve" {
			continue
		}
		pid, err := strconv.Atoi(fields[0])
		if err != nil {
			return nil, fmt.Errorf("ps: %w", err)
		}
		pids = append(pids, pid)
	}
	return pids, nil
}

func (r *Rig) logPath() string { return filepath.Join(r.Root, "gateway.log") }

// Log returns what the gateway has printed, over all its starts.
func (r *Rig) Log() string {
	log, _ := os.ReadFile(r.logPath()) // missing until the first start
	return string(log)
}

// LogOnFailure shows what the gateway prints from now on, if the test fails.
func (r *Rig) LogOnFailure(t testing.TB) {
	before := r.Log()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("gateway log:\n" + strings.TrimPrefix(r.Log(), before))
		}
	})
}

// HTTP sends the gateway a POST with body as JSON, or a GET if body is nil.
// It carries the owner's token, unless header has another Authorization.
func (r *Rig) HTTP(path string, body any, header http.Header) (status int, reply string, err error) {
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		if data, err = json.Marshal(body); err != nil {
			return 0, "", err
		}
	}
	request, err := http.NewRequest(method, r.URL+path, bytes.NewReader(data))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", "Bearer "+r.Token)
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, header)
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}
