// Command openclaw-slop is the sidecar of the OpenClaw plugin, and its command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"openclaw-slop/plugin/cli"
	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/demo"
	"openclaw-slop/slop/apps/gateway"
	"openclaw-slop/slop/apps/langgraph"
	"openclaw-slop/slop/apps/opencode"
)

// version is that of package.json, which is out of go:embed's reach. A test ties them.
const version = "0.1.0"

// kinds are the built-in apps.
var kinds = map[string]apps.Constructor{
	"demo":      demo.New,
	"gateway":   gateway.New,
	"langgraph": langgraph.New,
	"opencode":  opencode.New,
}

type commands struct {
	Setup  cli.Setup    `cmd:"" help:"Let the plugin put app state into the prompt."`
	Doctor cli.Doctor   `cmd:"" help:"Say what is wrong, and how to mend it."`
	Apps   cli.Apps     `cmd:"" help:"List the apps."`
	Show   cli.Show     `cmd:"" help:"Print what the model would see of an app."`
	Watch  cli.Watch    `cmd:"" help:"Print an app's changes as they happen."`
	Call   cli.Call     `cmd:"" help:"Run one of an app's actions."`
	Demo   cli.Demo     `cmd:"" help:"Show the plugin at work on a demo board."`
	Serve  serveCommand `cmd:"" help:"Run the sidecar: JSON-RPC 2.0 on standard input and output."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	status, said := errors.AsType[cli.Exit](err)
	if !said {
		status = cli.Failed
		fmt.Fprintf(os.Stderr, "%s: %v\n", cli.Program, err)
	}
	os.Exit(int(status))
}

func run(arguments []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A write to a reader that has gone must fail, not kill us before we have saved and hung up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	parser := kong.Must(&commands{}, kong.Name(cli.Program), kong.Vars{"version": version},
		kong.Description("Lets an OpenClaw agent see and operate SLOP apps."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.BindTo(ctx, (*context.Context)(nil)))
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	} else if arguments[0] == "help" {
		arguments = append(arguments[1:], "--help")
	}
	command, err := parser.Parse(arguments)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\nSee `%s --help`.\n", cli.Program, err, misused(err))
		return cli.Misused
	}
	host, err := cli.FindHost(stop)
	if err != nil {
		return err
	}
	if err = command.Run(&cli.Env{Version: version, Kinds: kinds, Host: host}); errors.Is(err, syscall.EPIPE) {
		return nil // as when piped into head
	}
	return err
}

// misused returns the command whose help explains an error in the arguments.
func misused(err error) string {
	if parsed, ok := errors.AsType[*kong.ParseError](err); ok && parsed.Context != nil && parsed.Context.Selected() != nil {
		return cli.Program + " " + parsed.Context.Selected().Name
	}
	return cli.Program
}
