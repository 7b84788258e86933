package tools

import (
	"cmp"
	"encoding/base64"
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
	head := fmt.Sprintf("Content of %s in %s", view.BriefPath(o.path()), title(r.app))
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
	return success(lines(head+":", r.firstPage(text, r.budget-len(head)-2))), true
}
