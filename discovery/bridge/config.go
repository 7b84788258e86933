package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"openclaw-slop/slop"
)

const (
	modeAuto = "auto"
	modeJoin = "join"
	modeOff  = "off"

	defaultPort = 9339
	bridgePath  = "/slop-bridge"
)

// Config is the plugin's "bridge" setting. Its zero value is the default: auto, on port 9339.
type Config struct {
	Mode  string `json:"mode"` // auto, join or off
	Port  int    `json:"port"`
	Token string `json:"token"`
}

// subprotocol matches what a browser lets the extension offer: an HTTP token.
var subprotocol = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]*$")

// Check says what is wrong with the setting. A Bridge with a wrong one neither joins nor hosts.
func (c Config) Check() error {
	switch {
	case c.Mode != "" && c.Mode != modeAuto && c.Mode != modeJoin && c.Mode != modeOff:
		return fmt.Errorf(`bridge.mode is %.40q: use "auto", "join" or "off"`, c.Mode)
	case c.Port < 0 || c.Port > 65535:
		return fmt.Errorf("bridge.port is %d: use a port from 1 to 65535", c.Port)
	case !subprotocol.MatchString(c.Token):
		return errors.New(`bridge.token holds a character that a browser cannot send: use letters, digits, "-" and "_"`)
	}
	return nil
}

func (c Config) address() string { return "127.0.0.1:" + strconv.Itoa(cmp.Or(c.Port, defaultPort)) }

// limits are constant, except in tests.
type limits struct {
	frameBytes   int
	backlogBytes int // that may wait for one reader
	clients      int
	tabs         int
	tabsPerPage  int // so that one page cannot crowd out the rest
	unanswered   int // requests to one tab
	writeTimeout time.Duration
	helloTimeout time.Duration
}

var defaultLimits = limits{
	// An upstream host passes on 100 MiB, so nobody else's traffic can pass this limit.
	frameBytes:   slop.MaxMessageBytes,
	backlogBytes: slop.MaxMessageBytes,
	clients:      32,
	tabs:         256,
	tabsPerPage:  32,
	unanswered:   4096,
	writeTimeout: 10 * time.Second,
	helloTimeout: 5 * time.Second,
}
