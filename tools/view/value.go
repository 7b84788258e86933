package view

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/slop"
)

// Data returns a value as inert JSON on one line. Past limit it ends in "…".
func Data(v slop.Value, limit int) string {
	return fitted(limit, func(room int) ([]byte, bool) { return appendJSON(nil, v, room) })
}

// appendJSON appends as much of v as fits in room. A string that is cut keeps its closing quote.
func appendJSON(out []byte, v slop.Value, room int) (_ []byte, whole bool) {
	room = min(max(room, 0), noLimit)
	end := len(out) + room
	// No escape is more than six times its character, so what lies beyond cannot show.
	start := v[:min(len(v), 6*(room+tagReach))]
	for text, isString := range pieces(start) {
		switch {
		case !isString:
			out, whole = appendEscaped(out, text, end-len(out), true)
		case end-len(out) < len(`""`):
			whole = false
		default:
			out, whole = appendQuoted(out, text, end-len(out))
		}
		if !whole {
			return out, false
		}
	}
	return out, len(start) == len(v)
}

// pieces yields the characters of each string in some JSON, and the syntax
// between the strings. The JSON may break off anywhere.
func pieces(v slop.Value) iter.Seq2[string, bool] {
	return func(yield func(text string, isString bool) bool) {
		for rest := string(v); rest != ""; {
			syntax, _, _ := strings.Cut(rest, `"`)
			if rest = rest[len(syntax):]; syntax != "" && !yield(syntax, false) || rest == "" {
				return
			}
			text, size := firstString(rest)
			if rest = rest[size:]; !yield(text, true) {
				return
			}
		}
	}
}

// firstString decodes the JSON string that raw starts with.
func firstString(raw string) (text string, size int) {
	end, escaped := 1, false
	for ; end < len(raw) && raw[end] != '"'; end++ {
		if raw[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	size = min(end+1, len(raw))
	if !escaped {
		return raw[1:end], size
	}
	decoded, _ := jsontext.AppendUnquote(nil, raw[:size]) // on an error it holds all that could be read
	return string(decoded), size
}

// appendCell is appendJSON, but drops the quotes of a string that cannot be misread without them.
func appendCell(out []byte, v slop.Value, room int) (_ []byte, whole bool) {
	if len(v) > room {
		return appendJSON(out, v, room)
	}
	switch v.Kind() {
	case '0', 't', 'f', 'n':
		return append(out, v...), true
	case '[':
		if isWordList(v) {
			return append(out, strings.ReplaceAll(string(v), `"`, "")...), true
		}
	case '"':
		text := string(v[1 : len(v)-1])
		if isHarmless(text) && readsAsString(text) {
			return append(out, text...), true
		}
		if text = v.Text(); readsAsString(text) && !strings.Contains(text, ellipsis) && strings.TrimSpace(text) == text {
			if bare, _ := appendEscaped(out, text, len(text), true); string(bare[len(out):]) == text {
				return bare, true
			}
		}
	}
	return appendJSON(out, v, room)
}

// isWordList reports whether v is an array of words, such as tags, that need no quotes.
func isWordList(v slop.Value) bool {
	inner, opens := strings.CutPrefix(string(v), `["`)
	inner, closes := strings.CutSuffix(inner, `"]`)
	if !opens || !closes {
		return false
	}
	for word := range strings.SplitSeq(inner, `","`) {
		if !startsLower(word) || !keyAlphabet.spells(word) || !readsAsString(word) || opensMarker(word+"]") {
			return false
		}
	}
	return true
}

func isHarmless(text string) bool {
	for i := range len(text) {
		if !harmless[text[i]] {
			return false
		}
	}
	return true
}

// readsAsString reports whether text, without quotes, looks like no other kind of value.
func readsAsString(text string) bool {
	if !isTrimmed(text) || text == "true" || text == "false" || text == "null" {
		return false
	}
	switch first, _ := utf8.DecodeRuneInString(text); {
	case first == '[' || first == '{' || first == '(':
		return false
	case first == '-' || first == '+' || first == '.' || unicode.IsDigit(first):
		return !isNumeric(text)
	}
	return true
}

func isNumeric(text string) bool {
	if strings.Trim(text, "0123456789+-.eE") != "" || strings.Count(text[1:], "-") > 1 { // a date has two
		return false
	}
	f, err := strconv.ParseFloat(text, 64)
	return err == nil || f != 0 // too large a number is an error and infinite
}
