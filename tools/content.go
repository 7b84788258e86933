package tools

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"openclaw-slop/tools/view"
)

const (
	// readContent is the action that fetches what a content reference stands for.
	readContent = "read_content"
	// overflowPath pages the last result that was too long. No valid id holds a tilde.
	overflowPath = "~result"
	// maxOverflow bounds what is kept of that result.
	maxOverflow = 16 << 20
	// maxImageBytes stays under the 5 MB of base64 that the strictest model provider takes.
	maxImageBytes = 3_750_000
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// content shows what read_content returned, if it has the usual shape.
func (r *runner) content(o *outcome) (Result, bool) {
	data := o.result.Data.Fields()
	body := data.Get("content")
	if o.result.Data.Kind() == '"' {
		body = o.result.Data
	}
	if body.Kind() != '"' {
		return Result{}, false
	}
	head := fmt.Sprintf("Content of %s in %s", pathText(o.path()), title(r.app))
	if rest := data.With("content", "").With("encoding", ""); len(rest) > 0 {
		head += " " + view.Data(rest.Value(), maxReason)
	}
	text, reference := body.Text(), o.target.At.Node.Content.Fields()
	encoding := cmp.Or(data.Get("encoding").Text(), reference.Get("encoding").Text())
	if strings.EqualFold(encoding, "base64") || encoding == "" && reference.Get("type").Text() == "binary" {
		raw, err := base64.StdEncoding.DecodeString(text)
		switch kind := http.DetectContentType(raw); { // a wrong label would fail the model's whole request
		case err != nil:
			return failure(fmt.Errorf("%s cannot be read: the app's base64 is damaged", head)), true
		case slices.Contains(imageTypes, kind) && len(raw) <= maxImageBytes:
			return Result{true, head + ": the image is attached.", &Image{kind, base64.StdEncoding.EncodeToString(raw)}}, true
		case !utf8.Valid(raw) || !strings.HasPrefix(kind, "text/"):
			return success(fmt.Sprintf("%s: %d bytes of %s. Only text, and images up to %d bytes, can be shown.", head, len(raw), kind, maxImageBytes)), true
		}
		text = string(raw)
	}
	if text == "" {
		return success(head + " is empty."), true
	}
	return success(lines(head+":", r.overflow(text, r.budget-len(head)-2))), true
}

// overflow shows the first page of a text, and keeps it for the others. Running
// the action again would be no way to see them.
func (r *runner) overflow(text string, budget int) string {
	if len(text) > maxOverflow {
		text = text[:maxOverflow] + fmt.Sprintf("\n(%d more bytes were over the limit of %d MiB, and dropped)", len(text)-maxOverflow, maxOverflow>>20)
	}
	shown, more := page(r.app.ID, text, 0, budget)
	if more {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.conn.overflow = text
	}
	return shown
}

func (r *request) pageOverflow(v *visit, offset int) (Result, error) {
	r.mu.Lock()
	text := v.conn.overflow
	r.mu.Unlock()
	switch {
	case text == "":
		return Result{}, errors.New("no long result of this app is kept for this chat any more")
	case offset >= len(text):
		return Result{}, fmt.Errorf("the last long result has only %d bytes: use a smaller offset", len(text))
	}
	head := fmt.Sprintf("The last long result of %s, from byte %d:", title(v.app), offset)
	return r.fit(func() Result {
		shown, _ := page(v.app.ID, text, offset, r.budget-len(head)-1)
		return success(lines(head, shown))
	}), nil
}

func page(app, text string, offset, budget int) (shown string, more bool) {
	cut := func(next int) string {
		return fmt.Sprintf("(%d more bytes: connect_app app=%s path=%q offset=%d)", len(text)-next, view.Quote(app, maxID), overflowPath, next)
	}
	shown, next := view.Page(text, offset, budget-len(cut(0))-20)
	if next == 0 {
		return shown, false
	}
	return lines(shown, cut(next)), true
}
