package view

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	ellipsis = "…" // marks a cut
	noLimit  = 1 << 28
)

// Text returns app text made inert on one line. Past limit it ends in "…".
func Text(text string, limit int) string {
	out, whole := appendEscaped(nil, text, limit, false)
	if whole {
		return string(out)
	}
	if limit < len(ellipsis) {
		return ""
	}
	out, _ = appendEscaped(out[:0], text, limit-len(ellipsis), false)
	return string(out) + ellipsis
}

// Quote is Text as a JSON string. The "…" of a cut follows the closing quote.
// The result is empty if limit has no room for the quotes.
func Quote(text string, limit int) string {
	return fitted(limit, func(room int) ([]byte, bool) { return appendQuoted(nil, text, room) })
}

// Path returns a path made inert, spelled as the inside of a JSON string.
func Path(path string) string {
	out, _ := appendEscaped(nil, path, noLimit, true)
	return string(out)
}

// Unescape undoes Path. Text that Path cannot have written is returned as it is.
func Unescape(path string) string {
	plain, err := jsontext.AppendUnquote(nil, `"`+path+`"`)
	if err != nil {
		return path
	}
	return string(plain)
}

// fitted returns all that write has to say if that fits, and else its start with a mark.
func fitted(limit int, write func(room int) (out []byte, whole bool)) string {
	out, whole := write(limit)
	if !whole {
		out, _ = write(limit - len(ellipsis))
		out = append(out, ellipsis...)
	}
	if len(out) > limit {
		return ""
	}
	return string(out)
}

// appendQuoted appends as much of text as fits in room with its quotes, which it always writes.
func appendQuoted(out []byte, text string, room int) (_ []byte, whole bool) {
	out, whole = appendEscaped(append(out, '"'), text, room-len(`""`), true)
	return append(out, '"'), whole
}

// harmless holds the bytes that never need an escape.
var harmless = func() (set [256]bool) {
	for c := ' '; c <= '~'; c++ {
		set[c] = !strings.ContainsRune(`"\|<[`, c)
	}
	return set
}()

// appendEscaped appends as much of text as fits in room, with JSON's escapes.
func appendEscaped(out []byte, text string, room int, inQuotes bool) (_ []byte, whole bool) {
	end := len(out) + min(max(room, 0), noLimit)
	for text != "" {
		plain, most := 0, min(len(text), end-len(out))
		for plain < most && harmless[text[plain]] {
			plain++
		}
		if out, text = append(out, text[:plain]...), text[plain:]; text == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		before := len(out)
		if r == '"' && inQuotes || r == '\\' || r == '|' || r == '<' && !isComparison(text[size:]) || isUnsafe(r, text[size:]) {
			out = appendEscape(out, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
		if len(out) > end {
			return out[:before], false
		}
		text = text[size:]
	}
	return out, true
}

func appendEscape(out []byte, r rune) []byte {
	if i := strings.IndexRune("\"\\\n\r\t", r); i >= 0 {
		return append(out, '\\', `"\nrt`[i])
	}
	var units [2]uint16
	for _, unit := range utf16.AppendRune(units[:0], r) {
		out = hex.AppendEncode(append(out, `\u`...), []byte{byte(unit >> 8), byte(unit)})
	}
	return out
}

// isComparison reports whether a "<" before this text is sure not to open a tag.
func isComparison(after string) bool {
	after = strings.TrimPrefix(after, " ")
	return after != "" && (isDigit(after[0]) || after[0] == '=')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// markers are how the bracketed marks of the host and of chat templates begin.
var markers = []string{
	"[openclaw", "[reply_to", "[audio_as", "[tts", "inst]", "/inst]", "system]", "system message", "internal task", "inter-session",
}

// opensMarker reports whether a "[" before this text would begin one of the markers.
func opensMarker(after string) bool {
	after, double := strings.CutPrefix(after, "[")
	after = strings.TrimLeft(after, " \t")
	return slices.ContainsFunc(markers, func(marker string) bool {
		marker, needsDouble := strings.CutPrefix(marker, "[")
		return double == needsDouble && len(after) >= len(marker) && strings.EqualFold(after[:len(marker)], marker)
	})
}

// angles are the characters that OpenClaw reads as "<" when it looks for its markers.
const angles = "<«‹〈〈《⟨⟪⟬⟮❬❮˂＜﹤"

// isUnsafe reports whether r, before this text, is invisible, steers a
// terminal or the text's direction, or is part of a marker of the host's.
func isUnsafe(r rune, after string) bool {
	switch {
	case r == '[':
		return opensMarker(after)
	case r < utf8.RuneSelf:
		return r < ' ' || r == 0x7f
	case r == '⟦' || r == '⟧' || r == '＜' || r == '﹤' || r == '｜':
		return true
	case unicode.IsLetter(r):
		return unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) // the Hangul fillers
	case strings.ContainsRune(angles, r):
		next, _ := utf8.DecodeRuneInString(after)
		return after == "" || next == '/' || strings.ContainsRune(angles, next)
	}
	return !unicode.IsGraphic(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// clip cuts one line of inert text to limit, between characters and escapes.
func clip(line string, limit int) string {
	if len(line) <= limit {
		return line
	}
	if limit < len(ellipsis) {
		return ""
	}
	for end := 0; ; {
		_, size := utf8.DecodeRuneInString(line[end:])
		if strings.HasPrefix(line[end:], `\u`) {
			size = len(`\u0000`)
		} else if line[end] == '\\' {
			size = len(`\n`)
		}
		if end+size > limit-len(ellipsis) {
			return line[:end] + ellipsis
		}
		end += size
	}
}

// BriefPath is Path for a message, cut to a length that leaves room for the rest.
func BriefPath(path string) string { return Text(Path(path), 300) }
