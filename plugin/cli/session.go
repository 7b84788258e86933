package cli

import (
	"context"
	"fmt"
	"maps"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"openclaw-slop/plugin"
	"openclaw-slop/slop"
	"openclaw-slop/tools"
)

// chat is the one chat of a command.
const chat = "terminal"

// Common is the flags of every command that reaches apps.
type Common struct {
	JSON   bool   `name:"json" help:"Print JSON, one value a line."`
	Config string `placeholder:"FILE" env:"OPENCLAW_SLOP_CONFIG" help:"Read the plugin's configuration from this JSON file, not from OpenClaw."`
}

func (c Common) readConfig(env *Env) (plugin.Config, error) {
	if c.Config == "" {
		var text []byte
		if env.Host != nil {
			text = env.Host.PluginConfig
		}
		return plugin.ParseConfig(text, env.Kinds)
	}
	text, err := os.ReadFile(c.Config)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return plugin.Config{}, fmt.Errorf("--config: %w", err)
	}
	config, err := plugin.ParseConfig(text, env.Kinds)
	if err != nil {
		err = fmt.Errorf("%s: %w", c.Config, err) // the keys alone would point to openclaw.json
	}
	return config, err
}

// A session is the plugin, run for one command on the owner's behalf.
type session struct {
	*plugin.Core
	printer
	turn  tools.Turn
	wakes wakes
}

// open starts a session, which the caller must Close.
func (c Common) open(env *Env) (*session, error) {
	config, err := c.readConfig(env)
	if err == nil {
		err = env.checkVersion()
	}
	if err != nil {
		return nil, printer{json: c.JSON}.fail(err.Error())
	}
	return c.start(env, config), nil
}

func (e *Env) checkVersion() error {
	if e.Host != nil && e.Host.Version != e.Version {
		return fmt.Errorf("the plugin is version %s, but its binary is %s: install the plugin again, or in a checkout delete bin/", e.Host.Version, e.Version)
	}
	return nil
}

func (c Common) start(env *Env, config plugin.Config) *session {
	if config.Bridge.Mode != "off" {
		config.Bridge.Mode = "join" // the port is the gateway's to take
	}
	config.Wake.Milestones = false
	config.Apps = maps.Clone(config.Apps)
	for id, app := range config.Apps {
		app.AutoConnect = false // a command dials only what it was asked about
		config.Apps[id] = app
	}
	workspace, _ := os.Getwd() // without one, a built-in app refuses to send files
	s := &session{
		printer: printer{c.JSON, config},
		turn:    tools.Turn{Chat: chat, Owner: true, Workspace: workspace},
		wakes:   make(wakes),
	}
	s.Core = plugin.NewCore(config, plugin.Host{Granted: true}, env.Kinds, s.wakes, zerolog.Nop())
	return s
}

// awaitTabs gives the bridge time to name its tabs, unless the wanted app is known without them.
func (s *session) awaitTabs(ctx context.Context, wanted string) {
	if s.Registry.Catalog().Get(wanted) == nil {
		select {
		case <-s.Registry.Bridge().Settled():
		case <-ctx.Done():
		}
	}
}

func (s *session) toolCall(tool string, arguments map[string]any) tools.Call {
	return tools.Call{Turn: s.turn, ID: tool, Tool: tool, Arguments: slop.ValueOf(arguments)}
}

// An outcome is a tool's result, for --json.
type outcome struct {
	OK   bool   `json:"ok"`
	Text string `json:"text"`
}

// wakes takes the news of tasks, which in a gateway would start a turn.
type wakes chan tools.Wake

func (w wakes) Wake(ctx context.Context, wake tools.Wake) error {
	select {
	case w <- wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (wakes) Relay(context.Context, tools.Wake) error { return nil }
