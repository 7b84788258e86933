package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/sourcegraph/jsonrpc2"

	"openclaw-slop/discovery"
	"openclaw-slop/plugin"
	"openclaw-slop/slop"
	"openclaw-slop/slop/apps/demo"
	"openclaw-slop/tools"
)

const demoID = "demo"

// Demo shows the plugin at work on a demo board.
type Demo struct {
	Serve bool `help:"Keep the board running, for a real agent to find."`
}

// Help is the command's long help.
func (Demo) Help() string {
	return "It starts a board and a sidecar in a temporary folder, and prints the prompt, a call and the prompt again." +
		examples("demo", "demo --serve")
}

// Run runs the command.
func (c Demo) Run(ctx context.Context) error {
	if c.Serve {
		return serveDemo(ctx)
	}
	scratch, err := os.MkdirTemp("", "slop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	folder := filepath.Join(scratch, "providers")
	stop, err := demo.Listen(folder, demoID)
	if err != nil {
		return err
	}
	defer stop()
	sidecar, err := startSidecar(ctx, folder)
	if err != nil {
		return err
	}
	return errors.Join(tour(ctx, sidecar), sidecar.Close())
}

func serveDemo(ctx context.Context) error {
	folder := discovery.StandardFolders()[0]
	stop, err := demo.Listen(folder, demoID)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Printf("The demo board is running, announced in %s.\nAsk your agent what is on it. Ctrl-C stops it.\n", folder)
	<-ctx.Done()
	return nil
}

// tour makes the calls that the host makes in two turns.
func tour(ctx context.Context, sidecar *jsonrpc2.Conn) error {
	turn := tools.Turn{Chat: "demo", Owner: true}
	run := func(tool string, arguments slop.Value) (string, error) {
		var result plugin.ToolResult
		if err := sidecar.Call(ctx, "call", tools.Call{Turn: turn, Tool: tool, Arguments: arguments}, &result); err != nil {
			return "", err
		}
		if !result.Details.OK {
			return "", errors.New(result.Content[0].Text)
		}
		return result.Content[0].Text, nil
	}
	showPrompt := func(heading string) error {
		var prompt plugin.Injection
		err := sidecar.Call(ctx, "before_prompt_build", plugin.PromptParams{Turn: turn}, &prompt)
		fmt.Printf("# %s\n\n%s\n", heading, prompt.State)
		return err
	}

	if err := sidecar.Call(ctx, "initialize", slop.Value(`{"config":{"bridge":{"mode":"off"}},"host":{"granted":true}}`), nil); err != nil {
		return err
	}
	if _, err := run("connect_app", `{"app":"`+demoID+`"}`); err != nil {
		return err
	}
	if err := showPrompt("The prompt, once the model has connected the board"); err != nil {
		return err
	}
	const move = `{"app":"` + demoID + `","path":"/todo/card-1","action":"move","params":{"column":"doing"}}`
	result, err := run("app_action", move)
	if err != nil {
		return err
	}
	fmt.Printf("\n# The model calls app_action %s\n\n%s\n\n", move, result)
	return showPrompt("The next turn's prompt")
}

// startSidecar runs this program as the host would, on one folder of descriptors.
func startSidecar(ctx context.Context, folder string) (*jsonrpc2.Conn, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, "serve")
	cmd.Env = append(os.Environ(), discovery.FoldersVariable+"="+folder)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	noCalls := jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
		return nil, errors.ErrUnsupported
	})
	return jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(process{out, in, cmd}), noCalls), nil
}

// A process is a child's standard output and input as one stream.
type process struct {
	io.Reader
	io.WriteCloser
	cmd *exec.Cmd
}

func (p process) Close() error { return errors.Join(p.WriteCloser.Close(), p.cmd.Wait()) }
