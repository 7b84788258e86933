package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"openclaw-slop/plugin/doctor"
)

// hostVariable is set by the entry, which then speaks on hostDescriptor, a JSON
// object a line. Arguments and the environment are no place for tokens.
const (
	hostVariable   = "OPENCLAW_SLOP_HOSTED"
	hostDescriptor = 3
)

var hosted = os.Getenv(hostVariable) != ""

// Program is how the user calls these commands.
var Program = map[bool]string{true: "openclaw slop", false: "openclaw-slop"}[hosted]

// A Host is the OpenClaw process that runs this command.
type Host struct {
	Version      string          `json:"version"` // of the plugin's package
	Config       doctor.OpenClaw `json:"config"`
	PluginConfig json.RawMessage `json:"pluginConfig"`

	stream  *os.File
	answers chan string // an error, or empty, for each request; closed when the host has gone
}

// FindHost returns the host, or nil if there is none. It calls gone if the host dies.
func FindHost(gone context.CancelFunc) (*Host, error) {
	if !hosted {
		return nil, nil
	}
	// The apps that we start must inherit neither.
	syscall.CloseOnExec(hostDescriptor)
	if err := os.Unsetenv(hostVariable); err != nil {
		return nil, err
	}
	h := &Host{stream: os.NewFile(hostDescriptor, "OpenClaw"), answers: make(chan string, 1)}
	messages := json.NewDecoder(h.stream)
	// Channel plugins define their own settings, so one may have a shape that we do not expect.
	if err := messages.Decode(h); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil, fmt.Errorf("read OpenClaw's configuration: %w", err)
	}
	go func() {
		defer gone()
		defer close(h.answers)
		for {
			var answer struct{ Error string }
			if messages.Decode(&answer) != nil {
				return
			}
			h.answers <- answer.Error
		}
	}()
	return h, nil
}

// setHooks has the host write keys of plugins.entries.slop.hooks.
func (h *Host) setHooks(ctx context.Context, hooks map[string]bool) error {
	if err := json.NewEncoder(h.stream).Encode(hooks); err != nil {
		return err
	}
	select {
	case failure, answered := <-h.answers:
		if !answered {
			return errors.New("OpenClaw ended before it had written its configuration")
		}
		if failure != "" {
			return fmt.Errorf("OpenClaw could not write its configuration: %s", failure)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
