// Package apps says what a built-in app is. The apps are in the folders below.
package apps

import (
	"context"
	"io"

	"github.com/rs/zerolog"
)

// An App is a SLOP provider inside the sidecar. Its methods may be called concurrently.
type App interface {
	// Description is one line for the list of apps.
	Description() string
	// Run does the app's background work, such as tasks picked up after a
	// restart, and returns once ctx has ended and that work has stopped.
	Run(ctx context.Context)
	// Serve speaks SLOP, a message a line, with one chat until the stream ends.
	Serve(chat string, stream io.ReadWriteCloser)
	// Check reports what keeps the app from working, and how to mend it. It needs no Run.
	Check(ctx context.Context) error
}

// A Receiver is an App that takes events posted to the gateway.
type Receiver interface {
	// Receive handles one POST, and returns the HTTP status and the JSON body of the answer.
	Receive(authorization string, body []byte) (status int, answer string)
}

// Settings is an app's part of the configuration. Each kind reads what it needs.
type Settings struct {
	URL                string   `json:"url"`
	Token              string   `json:"token"`
	AllowInsecure      bool     `json:"allowInsecure"`
	AllowedWorkflows   []string `json:"allowedWorkflows"`
	CallbackToken      string   `json:"callbackToken"`
	Directory          string   `json:"directory"`
	MaxConcurrentTasks int      `json:"maxConcurrentTasks"`
	Agent              string   `json:"agent"`
}

// Options is all that an app is made from.
type Options struct {
	Settings
	ID        string // its key in the configuration
	StateFile string // where it may keep its tasks; empty if it must keep nothing
	Log       zerolog.Logger
}

// A Constructor makes an app without touching the network. Its error names the setting at fault.
type Constructor func(Options) (App, error)
