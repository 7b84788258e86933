package cli

import (
	"context"
	"os"
	"strings"

	"openclaw-slop/discovery"
)

// maxDescription is how much of an app's description a line shows.
const maxDescription = 200

// Apps lists the apps.
type Apps struct{ Common }

// Help is the command's long help.
func (Apps) Help() string {
	return "It connects to none of them; doctor does." + examples("apps", "apps --json")
}

// Run runs the command.
func (c Apps) Run(ctx context.Context, env *Env) error {
	s, err := c.open(env)
	if err != nil {
		return err
	}
	defer s.Close()
	s.awaitTabs(ctx, "")
	listings := s.Tools.Listings(chat)
	if len(listings) == 0 && !c.JSON {
		s.remark("No apps are running. An app announces itself in " + strings.Join(discovery.StandardFolders(), " or ") +
			".\nTo try one: " + Program + " demo --serve")
		return nil
	}
	lines := make([]string, len(listings))
	for i, l := range listings {
		if lines[i] = l.Line(maxDescription); l.Cause != "" {
			lines[i] = paint(os.Stdout, red, lines[i])
		}
	}
	return s.print(listings, strings.Join(lines, "\n"))
}
