package tools

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"openclaw-slop/discovery"
	"openclaw-slop/tools/view"
)

// How much of an app's text a message of ours repeats.
const (
	maxName   = 80
	maxID     = 200
	maxPath   = 300
	maxReason = 600
)

// title names an app as "Notes (notes)".
func title(app *discovery.App) string {
	if app.Name == app.ID || app.Name == "" {
		return view.Text(app.ID, maxID)
	}
	return fmt.Sprintf("%s (%s)", view.Text(app.Name, maxName), view.Text(app.ID, maxID))
}

// reason returns an error that may repeat an app's words as one inert line.
func reason(err error) string { return view.Text(err.Error(), maxReason) }

// sentence makes one of our error messages a sentence.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	text = string(unicode.ToUpper(first)) + text[size:]
	if strings.Contains(text, "\n") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

// clip is the last guard of a result's size. Whatever is often long has its own way to page.
func clip(text string, budget int) string {
	const mark = "\n(cut to fit)"
	if len(text) <= budget {
		return text
	}
	return strings.ToValidUTF8(text[:budget-len(mark)], "") + mark
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	var out strings.Builder
	for _, part := range parts {
		if part = strings.TrimSuffix(part, "\n"); part == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		out.WriteString(part)
	}
	return out.String()
}

// fitting returns as many of the items as fit the budget, a line each, and how many did not.
func fitting(items []string, budget int) (text string, left int) {
	for i, item := range items {
		if budget -= len(item) + 1; budget < 0 {
			return lines(items[:i]...), len(items) - i
		}
	}
	return lines(items...), 0
}
