// Package cli is the commands that a person runs, as `openclaw slop` or as
// `openclaw-slop`. Each is a struct of flags with a Run method.
//
// They go through the same tools as the model, so they show what it would see
// and refuse what it would be refused. They keep no state, never host the
// bridge, and print no token and no control character of an app's.
package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"openclaw-slop/plugin"
	"openclaw-slop/slop/apps"
)

// Env is what the program gives every command.
type Env struct {
	Version string
	Kinds   map[string]apps.Constructor
	Host    *Host // nil unless run as `openclaw slop`
}

// An Exit ends the program with a status, after the command has said why.
type Exit int

// The statuses besides 0.
const (
	Failed      Exit = 1
	Misused     Exit = 2
	Interrupted Exit = 130
)

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func failedUnless(ok bool) error {
	if ok {
		return nil
	}
	return Failed
}

// examples returns the end of a command's help.
func examples(arguments ...string) string {
	prefix := "\n\t" + Program + " "
	return "\n\nExamples:\n" + prefix + strings.Join(arguments, prefix)
}

// A style is the parameter of an ANSI graphics code.
type style string

const (
	plain  style = ""
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// paint colours a text that is bound for a terminal.
func paint(to *os.File, s style, text string) string {
	if s == plain || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(to) {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// A printer writes results to standard output, and remarks to standard error.
type printer struct {
	json   bool
	config plugin.Config // whose tokens it blanks
}

// print writes a result: the value as one line of JSON, or else the text.
func (p printer) print(value any, text string) error {
	if !p.json {
		_, err := fmt.Println(p.config.Redact(text))
		return err
	}
	line, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = p.config.JSONWriter(os.Stdout).Write(append(line, '\n'))
	}
	return err
}

func (p printer) remark(text string) {
	if !p.json {
		fmt.Fprintln(os.Stderr, paint(os.Stderr, dim, p.config.Redact(text)))
	}
}

// fail reports a failure where a result was due.
func (p printer) fail(text string) error {
	if p.json {
		_ = p.print(outcome{Text: text}, "") // the status tells, if this cannot
	} else {
		fmt.Fprintln(os.Stderr, paint(os.Stderr, red, p.config.Redact(text)))
	}
	return Failed
}

// confirm asks a question on the terminal. Anything but a yes is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(os.Stdin, 1024)).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return false
	}
}
