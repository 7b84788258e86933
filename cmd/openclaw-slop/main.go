// Command openclaw-slop is the sidecar of the OpenClaw plugin, and its command line.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"openclaw-slop/slop/apps"
	"openclaw-slop/slop/apps/demo"
	"openclaw-slop/slop/apps/gateway"
	"openclaw-slop/slop/apps/langgraph"
	"openclaw-slop/slop/apps/opencode"
)

const version = "0.1.0"

// kinds are the built-in apps.
var kinds = map[string]apps.Constructor{
	"demo":      demo.New,
	"gateway":   gateway.New,
	"langgraph": langgraph.New,
	"opencode":  opencode.New,
}

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the sidecar: JSON-RPC 2.0 on standard input and output."`
	Demo  demoCommand  `cmd:"" help:"Show the plugin at work on a demo board."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cli := kong.Parse(&commands{}, kong.Name("openclaw-slop"), kong.Vars{"version": version},
		kong.Description("Lets an OpenClaw agent see and operate SLOP apps."), kong.BindTo(ctx, (*context.Context)(nil)))
	cli.FatalIfErrorf(cli.Run())
}
