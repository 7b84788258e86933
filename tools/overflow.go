package tools

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"openclaw-slop/tools/view"
)

const (
	// overflowPrefix starts the path of a result that was too long. No valid id holds a tilde.
	overflowPrefix = "~result-"
	// A chat keeps so many such results of one app, and so many bytes of them.
	maxOverflows = 16
	maxOverflow  = 16 << 20
	// minPage is shown however little room is left.
	minPage = 100
)

// An overflow is a long result, kept for paging: running the action again would be no way to see the rest.
type overflow struct {
	path string // follows from the text, so it never comes to mean another
	text string
}

// firstPage shows the start of a text, and keeps it if there is more.
func (r *runner) firstPage(text string, budget int) string {
	if dropped := len(text) - maxOverflow; dropped > 0 {
		text = text[:maxOverflow] + fmt.Sprintf("\n(%d more bytes were over the limit of %d MiB, and dropped)", dropped, maxOverflow>>20)
	}
	o := overflow{fmt.Sprintf("%s%08x", overflowPrefix, crc32.ChecksumIEEE([]byte(text))), text}
	shown, more := o.page(r.app.ID, 0, budget)
	if !more {
		return shown
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := append(slices.DeleteFunc(r.conn.overflows, func(old overflow) bool { return old.path == o.path }), o)
	first, size := len(kept)-1, len(text)
	for ; first > 0 && len(kept)-first < maxOverflows; first-- {
		if size += len(kept[first-1].text); size > maxOverflow {
			break
		}
	}
	r.conn.overflows = slices.Delete(kept, 0, first)
	return shown
}

func (r *request) laterPage(v *visit, path string, offset int) (Result, error) {
	var o overflow
	r.mu.Lock()
	if i := slices.IndexFunc(v.conn.overflows, func(o overflow) bool { return o.path == path }); i >= 0 {
		o = v.conn.overflows[i]
	}
	r.mu.Unlock()
	switch {
	case o.text == "":
		return Result{}, errors.New("that result is no longer kept. Read it again only if its action is harmless")
	case offset >= len(o.text):
		return Result{}, fmt.Errorf("that result has only %d bytes: use a smaller offset", len(o.text))
	}
	head := fmt.Sprintf("Result %s of %s, from byte %d:", path, title(v.app), offset)
	return r.fit(func() Result {
		shown, _ := o.page(v.app.ID, offset, r.budget-len(head)-1)
		return success(lines(head, shown))
	}), nil
}

func (o overflow) page(app string, offset, budget int) (shown string, more bool) {
	cut := func(next int) string {
		return fmt.Sprintf("(%d more bytes: connect_app app=%s path=%q offset=%d)", len(o.text)-next, view.Quote(app, maxID), o.path, next)
	}
	const digits = 10 // of the offset
	shown, next := view.Page(o.text, offset, max(minPage, budget-len(cut(0))-digits))
	if next == 0 {
		return shown, false
	}
	return lines(shown, cut(next)), true
}
