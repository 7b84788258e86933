package plugin

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"openclaw-slop/discovery"
	"openclaw-slop/slop"
	"openclaw-slop/slop/provider"
)

// BenchmarkMethods times each method as the entry calls it, on an app of 100 items behind a socket.
func BenchmarkMethods(b *testing.B) {
	const step = `"path":"/item-7","action":"toggle"`
	for _, c := range []struct{ name, method, params string }{
		{"ping", "ping", ""},
		{"hook", "before_prompt_build", turn},
		{"list_apps", "call", turn + `,"tool":"list_apps"`},
		{"connect_app", "call", turn + `,"tool":"connect_app","arguments":{"app":"list"}`},
		{"review", "before_tool_call", turn + `,"callId":"1","tool":"app_action","arguments":{"app":"list",` + step + `}`},
		{"app_action", "call", turn + `,"tool":"app_action","arguments":{"app":"list",` + step + `}`},
		{"batch", "call", turn + `,"tool":"app_action_batch","arguments":{"app":"list","actions":[` + strings.Repeat("{"+step+"},", 99) + "{" + step + `}]}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			exchange, line := serveList(b), request(1, c.method, c.params)
			b.ReportAllocs()
			for b.Loop() {
				exchange(line)
			}
		})
	}
}

func serveList(b *testing.B) (exchange func(line string)) {
	b.Helper()
	folder := filepath.Join(b.TempDir(), "p")
	b.Setenv(discovery.FoldersVariable, folder)
	items, actions := make([]*slop.Node, 100), slop.NewActions(slop.Action{Name: "toggle"})
	item := func(i int, count int64) *slop.Node {
		return &slop.Node{ID: fmt.Sprint("item-", i), Type: "item", Props: provider.Props("title", fmt.Sprint("Review invoice ", i), "count", count), Actions: actions}
	}
	for i := range items {
		items[i] = item(i, 0)
	}
	var toggles atomic.Int64
	app, err := provider.New(provider.Config{
		ID: "list",
		Build: func() *slop.Node {
			items[7] = item(7, toggles.Load())
			return provider.Root("list", "List", items...)
		},
		Handle: func(context.Context, provider.Call) (provider.Reply, error) {
			toggles.Add(1)
			return provider.Reply{}, nil
		},
	}).Listen(folder)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(app.Close)

	in, host := io.Pipe()
	replies, out := io.Pipe()
	logs, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	served := make(chan struct{})
	go func() {
		defer close(served)
		Serve(b.Context(), in, out, Options{Logs: logs})
	}()
	b.Cleanup(func() { host.Close(); <-served; logs.Close() })
	lines := bufio.NewScanner(replies)
	exchange = func(line string) {
		_, _ = io.WriteString(host, line)
		if !lines.Scan() || strings.Contains(lines.Text(), `"ok":false`) || strings.Contains(lines.Text(), `"error"`) {
			b.Fatal(lines.Text())
		}
	}
	exchange(request(0, "initialize", `"config":{"bridge":{"mode":"off"}},"host":{"granted":true}`))
	exchange(request(0, "call", turn+`,"tool":"connect_app","arguments":{"app":"list"}`))
	return exchange
}
