//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

// A desk is an app on a real socket. It records what it is asked to do, and
// its tasks end when the test says so.
type desk struct {
	id     string
	secret string // is in its state, and nowhere else
	stop   func()

	provider *provider.Provider

	mu    sync.Mutex // guards what follows
	calls []string
	label string   // of each note
	tasks []string // the status of each
}

func (h host) desk(t *testing.T) *desk {
	t.Helper()
	d := &desk{id: "desk-" + strings.ToLower(rand.Text()[:8]), secret: rand.Text(), label: "Note"}
	d.provider = provider.New(provider.Config{ID: d.id, Name: "Desk", Build: d.tree, Handle: d.handle})
	d.stop = h.App(t, d.id, "Desk", func(conn net.Conn) { d.provider.Serve(conn) })
	rig.Eventually(t, "the desk to be found", func() bool { return strings.Contains(h.invoke(t, "list_apps", JSON{}), d.id) })
	return d
}

func (d *desk) tree() *slop.Node {
	d.mu.Lock()
	defer d.mu.Unlock()
	shred := slop.NewActions(slop.Action{Name: "shred", Dangerous: true, Params: provider.Params("reason?", "string")})
	nodes := []*slop.Node{
		{ID: "a", Type: "item", Props: provider.Props("title", d.label), Actions: shred},
		{ID: "b", Type: "item", Props: provider.Props("title", d.label), Actions: shred},
		{ID: "drawer", Type: "collection", Props: provider.Props("secret", d.secret), Actions: slop.NewActions(
			slop.Action{Name: "add", Params: provider.Params("title", "string", "count?", "integer", "done?", "boolean")},
			slop.Action{Name: "tidy"}, slop.Action{Name: "hang"}, slop.Action{Name: "begin", Estimate: "async"},
		)},
		{
			ID: "photo", Type: "document", Actions: slop.NewActions(slop.Action{Name: "read_content"}),
			Content: provider.Props("type", "binary", "mime", "image/png", "summary", "A photo").Value(),
		},
	}
	for i, status := range d.tasks {
		nodes = append(nodes, &slop.Node{ID: fmt.Sprint("job-", i), Type: "status", Props: provider.Props("status", status)})
	}
	return provider.Root(d.id, "Desk", nodes...)
}

func (d *desk) handle(ctx context.Context, call provider.Call) (provider.Reply, error) {
	var params []string
	for _, field := range call.Params {
		params = append(params, field.Key+"="+string(field.Value))
	}
	slices.Sort(params)
	d.mu.Lock()
	d.calls = append(d.calls, strings.Join(append([]string{call.Action, call.Path}, params...), " "))
	task := fmt.Sprint("job-", len(d.tasks))
	if call.Action == "begin" {
		d.tasks = append(d.tasks, "running")
	}
	d.mu.Unlock()
	switch call.Action {
	case "begin":
		return provider.Accepted(task), nil
	case "hang":
		<-ctx.Done()
	case "read_content":
		return provider.Reply{Data: provider.Props("content", photo(), "encoding", "base64")}, nil
	}
	return provider.Reply{}, nil
}

// photo is a PNG in base64.
func photo() string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 16, 16))) // a Buffer cannot fail
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func (d *desk) change(edit func()) {
	d.mu.Lock()
	edit()
	d.mu.Unlock()
	d.provider.Refresh()
}

func (d *desk) relabel(label string) { d.change(func() { d.label = label }) }

// finish ends the newest task.
func (d *desk) finish() { d.change(func() { d.tasks[len(d.tasks)-1] = "done" }) }

func (d *desk) connect() rig.Step { return rig.Call("connect_app", JSON{"app": d.id}) }

func (d *desk) act(path, action string) rig.Step {
	return rig.Call("app_action", JSON{"app": d.id, "path": path, "action": action})
}

func (d *desk) awaitCall(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the desk to be called", func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(d.calls) > 0
	})
}

// got checks the calls that came since it was last asked.
func (d *desk) got(t *testing.T, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if diff := cmp.Diff(want, d.calls); diff != "" {
		t.Errorf("the app's calls (-want +got):\n%s", diff)
	}
	d.calls = nil
}
