// Conversation holds a scripted talk of 20 turns in a real OpenClaw, and prints
// the model calls and the input tokens that a simulated prompt cache could not
// serve. docs/performance.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"openclaw-slop/plugin/e2e/rig"
	"openclaw-slop/slop"
)

const (
	modelID = "claude-sonnet-4-6"
	// typingPause follows a disconnection, so that a plugin which undoes it after seconds is seen to.
	typingPause = 5 * time.Second
)

func main() {
	peer := flag.String("peer", "", "a plugin to compare with, bundled into one `module`")
	disconnect := flag.Bool("disconnect", false, "the model disconnects the app when the user is done with it")
	save := flag.String("save", "", "a `folder` for the recorded requests")
	flag.Parse()

	plugins := []contestant{{"Ours", rig.Stage}}
	if *peer != "" {
		plugins = append(plugins, contestant{"Peer", func(dir string) error { return stageModule(*peer, dir) }})
	}
	var bills []bill
	for _, plugin := range plugins {
		log.Printf("%s: starting OpenClaw", plugin.name)
		requests, err := converse(plugin, *disconnect)
		if *save != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(*save, plugin.name+".json"), []byte(slop.ValueOf(requests)), 0o600))
		}
		if err != nil {
			log.Fatalf("%s: %v", plugin.name, err)
		}
		b, err := billOf(plugin.name, requests)
		if err != nil {
			log.Fatalf("%s: %v", plugin.name, err)
		}
		bills = append(bills, b)
	}
	report(os.Stdout, bills)
}

// A contestant is a plugin that can write itself into a folder, ready to install.
type contestant struct {
	name  string
	stage func(dir string) error
}

// stageModule wraps an entry module in a package with our id and tool names.
func stageModule(module, dir string) error {
	code, err := os.ReadFile(module)
	if err != nil {
		return err
	}
	// The peer would join a bridge that is someone else's.
	probe, err := net.Listen("tcp", "127.0.0.1:9339")
	if err != nil {
		return fmt.Errorf("the peer needs its bridge port to be free: %w", err)
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644) }
	return errors.Join(probe.Close(), os.MkdirAll(dir, 0o755), write("index.js", string(code)),
		write("package.json", `{"name":"slop","version":"0.0.0","type":"module","openclaw":{"extensions":["./index.js"]}}`),
		write("openclaw.plugin.json", `{"id":"slop","activation":{"onStartup":true},"configSchema":{"type":"object"},
			"contracts":{"tools":["list_apps","connect_app","disconnect_app","app_action","app_action_batch"]}}`))
}

// hostConfig is the same for every plugin. Tool search is off because it hides the peer's tools.
func hostConfig(modelURL string) rig.JSON {
	return rig.JSON{
		"tools": rig.JSON{"toolSearch": false},
		"models": rig.JSON{"providers": rig.JSON{"mock": rig.JSON{
			"baseUrl": modelURL, "api": "anthropic-messages",
			"models": []rig.JSON{{"id": modelID, "name": modelID, "contextWindow": 200_000, "maxTokens": 4096}},
		}}},
		"agents": rig.JSON{"defaults": rig.JSON{
			"model": rig.JSON{"primary": "mock/" + modelID}, "params": rig.JSON{"cacheRetention": "short"},
		}},
	}
}

// converse plays the script in a fresh OpenClaw, and returns what the model was sent.
func converse(plugin contestant, disconnect bool) (requests []request, err error) {
	app := newTracker()
	m := newModel()
	defer m.Close()
	r, err := rig.New(rig.Options{Config: hostConfig(m.URL)})
	if err != nil {
		return nil, err
	}
	defer func() {
		if requests = m.recorded(); err != nil {
			err = fmt.Errorf("%w\ngateway log:\n%s", err, r.Log())
		}
		err = errors.Join(err, r.Close())
	}()
	stop, err := rig.ServeApp(r.Home, appID, appName, func(conn net.Conn) { app.Serve(conn) })
	if err != nil {
		return nil, err
	}
	defer stop()
	staged := filepath.Join(r.Root, "plugin")
	if err := plugin.stage(staged); err != nil {
		return nil, err
	}
	if err := r.Install(staged); err != nil {
		return nil, err
	}
	if err := r.Start(); err != nil {
		return nil, err
	}

	chat, work := r.NewChat(), slices.Clone(appTurns)
	work[len(work)-1].disconnects = disconnect
	for i, t := range slices.Concat(turnsBefore, work, turnsAfter) {
		m.play((&actor{turn: t, app: app}).next)
		got, err := chat.Send(t.user)
		if err == nil && got.Reply != t.reply {
			err = fmt.Errorf("the reply was %q", got.Reply)
		}
		if err != nil {
			return nil, fmt.Errorf("turn %d: %w", i+1, err)
		}
		if t.disconnects {
			time.Sleep(typingPause)
		}
	}
	return nil, nil
}
