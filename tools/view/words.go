package view

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on app text that names something. A path is of use only whole, so its limit is far off.
const (
	maxWord = 120
	maxPath = 3000
)

// An alphabet is the ASCII that may go without quotes in some place, where it
// cannot be taken for the marks around it. Letters of any script may too.
type alphabet [utf8.RuneSelf]bool

var (
	keyAlphabet  = newAlphabet("_-")
	wordAlphabet = newAlphabet("_-.:+~@/")
	nameAlphabet = newAlphabet("_-.+~@/ ,'&#!?%$")
)

func newAlphabet(punctuation string) *alphabet {
	var a alphabet
	for r := range rune(len(a)) {
		a[r] = unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(punctuation, r)
	}
	return &a
}

func (a *alphabet) spells(text string) bool {
	for _, r := range text {
		if r < utf8.RuneSelf {
			if !a[r] {
				return false
			}
		} else if !unicode.In(r, unicode.Letter, unicode.Digit) || isUnsafe(r, "") {
			return false
		}
	}
	return isTrimmed(text) && text[len(text)-1] != ':'
}

// isTrimmed reports whether text is not empty, and has no space at either end.
func isTrimmed(text string) bool { return text != "" && text[0] != ' ' && text[len(text)-1] != ' ' }

// append appends text bare if the alphabet spells it, and else in quotes.
func (a *alphabet) append(out []byte, text string, limit int) []byte {
	if len(text) <= limit && a.spells(text) {
		return append(out, text...)
	}
	return append(out, Quote(text, limit)...)
}

func appendWord(out []byte, word string) []byte { return wordAlphabet.append(out, word, maxWord) }
func appendPath(out []byte, path string) []byte { return wordAlphabet.append(out, path, maxPath) }
func appendInt(out []byte, n int) []byte        { return strconv.AppendInt(out, int64(n), 10) }

// appendCall appends the call that shows path from offset on.
func appendCall(out []byte, path string, offset int) []byte {
	out = append(out, "connect_app path="...)
	out, whole := appendQuoted(out, path, maxPath)
	if !whole {
		out = append(out, ellipsis...)
	}
	if offset > 0 {
		out = appendInt(append(out, " offset="...), offset)
	}
	return out
}

// appendCut appends the mark of a cut within a line: how much, and the path that shows it.
func appendCut(out []byte, amount, path string) []byte {
	out = append(append(append(out, ellipsis+"("...), amount...), ": "...)
	return append(appendCall(out, path, 0), ')')
}

// count returns "1 child" or "2 children".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// within returns the first of the texts that fits, or "".
func within(budget int, texts ...string) string {
	for _, text := range texts {
		if len(text) <= budget {
			return text
		}
	}
	return ""
}

func startsLower(text string) bool { return text != "" && 'a' <= text[0] && text[0] <= 'z' }
