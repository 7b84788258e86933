package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"openclaw-slop/slop"
	"openclaw-slop/tools"
)

// Call runs one action.
type Call struct {
	App    string   `arg:"" help:"The app's id or name."`
	Path   string   `arg:"" help:"The node, as /todo/card-1."`
	Action string   `arg:"" help:"One of the node's actions."`
	Params []string `arg:"" optional:"" name:"key=value" help:"The action's parameters."`

	Yes    bool `short:"y" help:"Approve a dangerous action without being asked."`
	NoWait bool `help:"Do not wait for a task that the action starts."`
	Common
}

// Help is the command's long help.
func (Call) Help() string {
	return "A value takes the type that the action declares. Where it declares none, key=value is a string and key:=value is JSON. " +
		"A dangerous action follows the approvals setting, and by default asks first." +
		examples(`call demo /todo add_card title="Buy milk" points=2 tags='["home"]'`, "call demo /todo/card-2 delete --yes", "call demo / export format=csv")
}

// Validate refuses a parameter in the action's place, and those that cannot be read.
func (c Call) Validate() error {
	if strings.Contains(c.Action, "=") && !strings.HasPrefix(c.Path, "/") {
		return errors.New("the path is missing: write APP PATH ACTION key=value, with / for the root")
	}
	_, err := readParams(c.Params)
	return err
}

func readParams(words []string) (params slop.Fields, err error) {
	for _, word := range words {
		key, text, found := strings.Cut(word, "=")
		key, isJSON := strings.CutSuffix(key, ":")
		value, valid := slop.ValueOf(text), true
		if isJSON {
			value, valid = slop.ParseValue(text)
		}
		switch {
		case !found || key == "":
			return nil, fmt.Errorf("%q is not a parameter: write key=value", word)
		case !valid:
			return nil, fmt.Errorf("the value of %q is not JSON: mend it, or write = for :=", key)
		case params.Get(key) != "":
			return nil, fmt.Errorf("%q is given twice: write a list as JSON", key)
		}
		params = append(params, slop.Field{Key: key, Value: value})
	}
	return params, nil
}

// Run runs the command.
func (c Call) Run(ctx context.Context, env *Env) error {
	params, err := readParams(c.Params)
	if err != nil {
		return err
	}
	s, err := c.open(env)
	if err != nil {
		return err
	}
	defer s.Close()
	s.awaitTabs(ctx, c.App)
	call := s.toolCall("app_action", map[string]any{"app": c.App, "path": c.Path, "action": c.Action, "params": params})
	if refusal := c.approve(ctx, s, call); refusal != "" {
		return s.fail(refusal)
	}
	result := s.Tools.Run(ctx, call)
	if !result.OK {
		return s.fail(result.Text)
	}
	if err := s.print(outcome{true, result.Text}, result.Text); err != nil || c.NoWait || !s.Tools.Watching(chat) {
		return err
	}
	return s.awaitTask(ctx)
}

// approve asks what the host would ask. It returns why the call must not run, or "".
func (c Call) approve(ctx context.Context, s *session, call tools.Call) (refusal string) {
	verdict := s.Tools.Review(ctx, call)
	if verdict.Question == nil {
		return verdict.Block
	}
	what := s.config.Redact(verdict.Question.Description)
	switch {
	case c.Yes:
	case !isTerminal(os.Stdin):
		return what + "\nNot sent: it is dangerous, and there is no terminal to ask on. Add --yes to approve it."
	case !confirm(ctx, what+"\n"+paint(os.Stderr, yellow, verdict.Question.Title)):
		return "Not sent."
	}
	s.Tools.Decide(chat, call.ID, "allow-once")
	return ""
}

// taskNews is a wake, for --json.
type taskNews struct {
	outcome
	Status string `json:"status"`
}

// awaitTask prints the news that would wake a chat, until the task ends or needs an answer.
func (s *session) awaitTask(ctx context.Context) error {
	s.remark("Waiting for the task. Ctrl-C stops waiting.")
	for {
		select {
		case wake := <-s.wakes:
			news, _, _ := strings.Cut(wake.Message, "\n") // the rest instructs the model
			goesOn := wake.Status == "running" || wake.Status == "pending"
			ok := goesOn || wake.Status == "done" || wake.Status == "waiting"
			if err := s.print(taskNews{outcome{ok, news}, wake.Status}, news); err != nil {
				return err
			}
			if !goesOn {
				return failedUnless(ok)
			}
		case <-ctx.Done():
			return Interrupted
		}
	}
}
