// Package doctor finds what keeps the plugin from working, and says how to mend
// it. It changes nothing. The text of a Finding is one line, and safe to print.
package doctor

// A Level says how much a Finding matters.
type Level string

// The levels. A Note is worth knowing, and may be just what the owner wants.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Problem Level = "problem"
)

// A Finding is the result of one check. Every Problem has a Fix.
type Finding struct {
	Check string `json:"check"`
	Level Level  `json:"level"`
	Text  string `json:"text"`
	Fix   string `json:"fix,omitzero"`
}

// A check makes the findings that bear its name.
type check string

func (c check) ok(text string) Finding           { return Finding{string(c), OK, text, ""} }
func (c check) note(text, fix string) Finding    { return Finding{string(c), Note, text, fix} }
func (c check) problem(text, fix string) Finding { return Finding{string(c), Problem, text, fix} }
