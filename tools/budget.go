package tools

import (
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// unknownWindowBudget is under what the host keeps for any usual model.
	unknownWindowBudget = 15_000
	// maxResultBudget holds however large the window: a result stays in the
	// history, and paging is cheaper than carrying more.
	maxResultBudget = 30_000
)

// resultBudget returns the size of a result that the host will not cut.
func (t Turn) resultBudget() int {
	switch window := t.ContextWindow; {
	case window <= 0:
		return unknownWindowBudget
	case window >= 100_000:
		return maxResultBudget
	default:
		return max(1000, min(unknownWindowBudget, window*15/32)) // the host keeps half a character a token
	}
}

// fit renders a result until it fits by the host's measure, which for some
// scripts is more than their bytes. Render works within r.budget.
func (r *request) fit(render func() Result) Result {
	limit := r.budget
	defer func() { r.budget = limit }()
	for {
		result := render()
		weight := hostWeight(result.Text)
		if weight <= limit || r.budget < 1000 {
			return result
		}
		r.budget = min(r.budget, len(result.Text)) * limit / weight * 19 / 20
	}
}

// hostWeight is at least the host's count of a text: 4 for a common CJK
// character, and up to 16 for a rare one.
func hostWeight(text string) (weight int) {
	for _, c := range text {
		switch {
		case c < utf8.RuneSelf:
			weight++
		case c >= 0x3000 && c <= 0x30FF, c >= 0x4E00 && c <= 0x9FA5, c >= 0xAC00 && c <= 0xD7AF, c >= 0xFF01 && c <= 0xFF60:
			weight += 4
		case c >= 0x2E80 && c <= 0xA4FF, c >= 0xF900 && c <= 0xFFEF, c >= 0x16FE0 && c <= 0x1B2FF, unicode.In(c, unicode.Han, unicode.Hangul):
			weight += 16
		default:
			weight += utf16.RuneLen(c)
		}
	}
	return weight
}
