package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"openclaw-slop/plugin/doctor"
)

// Doctor says what is wrong, and how to mend it.
type Doctor struct{ Common }

// Help is the command's long help.
func (Doctor) Help() string {
	return "It checks the binary, OpenClaw's settings, the descriptors and the bridge, and connects once to each app. " +
		"It changes nothing, and exits with 1 if there is a problem." + examples("doctor", "doctor --json")
}

// Run runs the command.
func (c Doctor) Run(ctx context.Context, env *Env) error {
	findings := []doctor.Finding{checkBinary(env)}
	config, err := c.readConfig(env)
	if env.Host != nil {
		findings = append(findings, env.Host.Config.Check(config)...)
	} else {
		findings = append(findings, doctor.Finding{Check: "openclaw", Level: doctor.Note, Text: "OpenClaw's settings were not checked.", Fix: "Run `openclaw slop doctor`."})
	}
	if err != nil {
		for fault := range strings.Lines(err.Error()) {
			findings = append(findings, doctor.Finding{Check: "config", Level: doctor.Problem, Text: strings.TrimSpace(fault) + ".", Fix: "Mend it: until then the plugin does not start."})
		}
	} else {
		s := c.start(env, config)
		defer s.Close()
		s.awaitTabs(ctx, "")
		findings = append(findings, doctor.CheckApps(ctx, s.Core, config)...)
	}
	if ctx.Err() != nil {
		return Interrupted
	}

	var text strings.Builder
	problems := 0
	for _, f := range findings {
		text.WriteString(findingText(f) + "\n")
		if f.Level == doctor.Problem {
			problems++
		}
	}
	fmt.Fprintf(&text, "\nProblems: %d", problems)
	report := struct {
		OK       bool             `json:"ok"`
		Findings []doctor.Finding `json:"findings"`
	}{problems == 0, findings}
	if err := (printer{c.JSON, config}).print(report, text.String()); err != nil {
		return err
	}
	return failedUnless(report.OK)
}

// checkBinary has little left to find: the entry has refused one that cannot run.
func checkBinary(env *Env) doctor.Finding {
	if err := env.checkVersion(); err != nil {
		text, fix, _ := strings.Cut(err.Error(), ": ")
		return doctor.Finding{Check: "binary", Level: doctor.Problem, Text: text, Fix: fix}
	}
	return doctor.Finding{Check: "binary", Level: doctor.OK, Text: fmt.Sprintf("Version %s for %s-%s.", env.Version, runtime.GOOS, runtime.GOARCH)}
}

var levelStyles = map[doctor.Level]style{doctor.OK: green, doctor.Note: yellow, doctor.Problem: red}

func findingText(f doctor.Finding) string {
	text := fmt.Sprintf("%s %-10s %s", paint(os.Stdout, levelStyles[f.Level], fmt.Sprintf("%-7s", f.Level)), f.Check, f.Text)
	if f.Fix != "" {
		text += fmt.Sprintf("\n%18s %s", "fix:", f.Fix)
	}
	return text
}
