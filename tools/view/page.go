package view

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// linePrefix starts every line of a page, so that none can pass for one of ours.
const linePrefix = "> "

// riskyTag matches what follows a "<" that may speak to the host or the model.
// The tags of HTML, and the "<" of most code, stay as they are.
var riskyTag = regexp.MustCompile(`(?i)^(<<|[|｜]|[\s/\\]*(slop|openclaw|system|user|assistant|human|developer|think|thought|` +
	`final|tool|function|invoke|ant|untrusted|prompt|s>|[a-z]+_)|[\s/\\]{16})`)

// tagReach is how far after a "<" riskyTag looks.
const tagReach = 48

// Page returns long app text from a byte offset on, inert and with its lines
// kept, each after "> ". Next is the offset of the following page, or 0 at the
// end. A budget with no room for one character gives "" and 0.
func Page(text string, offset, budget int) (page string, next int) {
	at := min(max(offset, 0), len(text))
	for back := 1; back < utf8.UTFMax && back <= at; back++ {
		if _, size := utf8.DecodeRuneInString(text[at-back:]); size > back {
			at -= back // into the start of the character
			break
		}
	}
	out := make([]byte, 0, max(0, min(budget, len(text)-at)))
	for at < len(text) {
		before := len(out)
		if before == 0 {
			out = append(out, linePrefix...)
		}
		var size int
		if out, size = appendPageRune(out, text[at:]); len(out) > budget {
			if before == 0 {
				return "", 0
			}
			return string(out[:before]), at
		}
		at += size
	}
	return string(out), 0
}

// appendPageRune appends the first character of text, and returns its size there.
func appendPageRune(out []byte, text string) (_ []byte, size int) {
	r, size := utf8.DecodeRuneInString(text)
	after := text[size:]
	switch {
	case r == '\r' && strings.HasPrefix(after, "\n"):
		return append(out, "\n"+linePrefix...), len("\r\n")
	case r == '\n':
		return append(out, "\n"+linePrefix...), size
	case r == '<' && riskyTag.MatchString(after[:min(len(after), tagReach)]), r != '\t' && isUnsafe(r, after):
		return appendEscape(out, r), size
	}
	return utf8.AppendRune(out, r), size
}
