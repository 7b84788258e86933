package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Show prints what the model would see of an app.
type Show struct {
	App  string `arg:"" help:"The app's id or name."`
	Path string `arg:"" optional:"" help:"A node, as /todo."`

	Find          string `placeholder:"QUERY" help:"Show only the nodes that match words, or key=value."`
	Offset        int    `placeholder:"N" help:"Start at this child or match."`
	ContextWindow int    `placeholder:"TOKENS" help:"Size the result for a model with this context window."`
	Prompt        bool   `help:"Show what each turn's prompt gains while the app is connected."`
	Common
}

// Help is the command's long help.
func (Show) Help() string {
	return "The text is the result of connect_app, byte for byte. Its size goes to standard error." +
		examples("show demo", "show demo /todo/card-1", "show demo --find priority=high", "show demo --prompt")
}

// Validate refuses flags that contradict each other.
func (c Show) Validate() error {
	if c.Prompt && (c.Path != "" || c.Find != "" || c.Offset != 0 || c.ContextWindow != 0) {
		return errors.New("--prompt shows the whole app: leave out the path, --find, --offset and --context-window")
	}
	return nil
}

type shown struct {
	outcome
	Characters int `json:"characters"`
	Bytes      int `json:"bytes"`
	Lines      int `json:"lines"`
}

// Run runs the command.
func (c Show) Run(ctx context.Context, env *Env) error {
	s, err := c.open(env)
	if err != nil {
		return err
	}
	defer s.Close()
	s.awaitTabs(ctx, c.App)
	s.turn.ContextWindow = c.ContextWindow
	result := s.Tools.Run(ctx, s.toolCall("connect_app", map[string]any{"app": c.App, "path": c.Path, "find": c.Find, "offset": c.Offset}))
	if !result.OK {
		return s.fail(result.Text)
	}
	text := result.Text
	if c.Prompt {
		text = s.Tools.Overview(s.turn) + "\n\n" + s.Tools.State(ctx, s.turn)
	}
	text = s.config.Redact(text)
	size := shown{outcome{true, text}, utf8.RuneCountInString(text), len(text), strings.Count(text, "\n") + 1}
	err = s.print(size, text)
	s.remark(fmt.Sprintf("%d characters, %d bytes, %d lines", size.Characters, size.Bytes, size.Lines))
	return err
}
