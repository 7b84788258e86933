package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"openclaw-slop/plugin/doctor"
)

const grantExplanation = `To put the state of your apps into the agent's prompt, the plugin needs OpenClaw's prompt hook.
The grant also lets a plugin read your conversations. This one only adds text to the prompt.
Without the grant the tools still work, but the agent must ask for the state each time.`

// Setup grants the prompt hook.
type Setup struct {
	Yes bool `short:"y" help:"Write the grant without being asked."`
}

// Help is the command's long help.
func (Setup) Help() string { return grantExplanation + examples("setup", "setup --yes") }

// Run runs the command.
func (c Setup) Run(ctx context.Context, env *Env) error {
	if env.Host == nil {
		return errors.New("setup changes OpenClaw's configuration: run it as `openclaw slop setup`")
	}
	if err := c.grant(ctx, env.Host); err != nil {
		return err
	}
	if owner := env.Host.Config.Owner(); owner.Level != doctor.OK {
		fmt.Println("\n" + findingText(owner))
	}
	fmt.Println("\nNext: `openclaw slop doctor` checks everything else.")
	return nil
}

func (c Setup) grant(ctx context.Context, host *Host) error {
	missing := host.Config.MissingGrants()
	if len(missing) == 0 {
		fmt.Println("The prompt hook is granted already.")
		return nil
	}
	fmt.Print(grantExplanation, "\n\nThis sets, in OpenClaw's configuration:\n")
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		fmt.Printf("  plugins.entries.slop.hooks.%s = true\n", key)
	}
	switch {
	case c.Yes:
	case !isTerminal(os.Stdin):
		return errors.New("nothing was changed: there is no terminal to ask on. Add --yes to write it")
	case !confirm(ctx, "\nWrite it?"):
		return errors.New("nothing was changed")
	}
	if err := host.setHooks(ctx, missing); err != nil {
		return err
	}
	fmt.Println("\nThe prompt hook is granted. A running gateway picks that up by itself.")
	return nil
}
