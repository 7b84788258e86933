package plugin

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/rs/zerolog"

	"openclaw-slop/slop"
)

// minSecretBytes keeps a token like "test" from blanking ordinary words.
const minSecretBytes = 8

// A redactor blanks the configured tokens. We never write them ourselves, but
// an app may repeat one in its state or in an error.
type redactor struct{ secrets atomic.Pointer[[]string] }

func (r *redactor) learn(tokens []string) {
	var secrets []string
	for _, token := range tokens {
		if len(token) >= minSecretBytes {
			escaped := string(slop.ValueOf(token))
			secrets = append(secrets, token, escaped[1:len(escaped)-1])
		}
	}
	r.secrets.Store(&secrets)
}

func (r *redactor) redact(text string) string {
	if secrets := r.secrets.Load(); secrets != nil {
		for _, secret := range *secrets {
			text = strings.ReplaceAll(text, secret, "[token]")
		}
	}
	return text
}

func newLogger(out io.Writer, secrets *redactor) zerolog.Logger {
	return zerolog.New(logWriter{out, secrets}).Level(zerolog.InfoLevel)
}

// logDelay is how long a line waits for others. Each write wakes the host, and
// a batch of a hundred actions would wake it a hundred times.
const logDelay = 10 * time.Millisecond

// A logBuffer gathers the lines of a moment into one write. It is safe for concurrent use.
type logBuffer struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.out.Buffered() == 0 || len(line) > b.out.Available() {
		time.AfterFunc(logDelay, b.flush)
	}
	return b.out.Write(line)
}

func (b *logBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.out.Flush() // there is nowhere else to say so
}

// A logWriter keeps tokens and terminal controls out of JSON log lines.
type logWriter struct {
	out     io.Writer
	secrets *redactor
}

func (w logWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.out, escapeControls(w.secrets.redact(string(line))))
	return len(line), err
}

// escapeControls escapes what JSON may leave bare: DEL, the C1 controls, line
// separators and the marks that reorder text.
func escapeControls(line string) string {
	hidden := func(c rune) bool { return c > '~' && !unicode.IsPrint(c) }
	if !strings.ContainsFunc(line, hidden) {
		return line
	}
	var out strings.Builder
	for _, c := range line {
		if !hidden(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func (c Config) redactor() *redactor {
	r := new(redactor)
	r.learn(c.tokens())
	return r
}

// Redact blanks the configuration's tokens in a text.
func (c Config) Redact(text string) string { return c.redactor().redact(text) }

// JSONWriter returns a writer of whole JSON lines that keeps the configuration's tokens and terminal controls out of them.
func (c Config) JSONWriter(out io.Writer) io.Writer { return logWriter{out, c.redactor()} }
