package view

import (
	"cmp"
	"slices"
	"strings"

	"openclaw-slop/slop"
)

// maxSignature bounds a signature that is shown by itself.
const maxSignature = 4000

// Signature returns how an action is called, on one line of about 4,000 bytes at most:
//
//	export(format: json|csv, since?: string "ISO date") DANGEROUS — "Write the tasks to a file"
func Signature(a *slop.Action) string {
	text, _ := signature(a, maxSignature)
	return text
}

// signature spends about limit bytes on the parameters and the description. The marks always show.
func signature(a *slop.Action, limit int) (text string, whole bool) {
	w := schemaWriter{limit: limit}
	if a.Params != nil && (len(a.Params.Properties) > 0 || len(a.Params.Options) > 0) {
		w.parameters(a.Params)
	}
	params := clip(string(w.out), limit)
	out := append(appendWord(nil, a.Name), params...)
	if a.Dangerous {
		out = append(out, " DANGEROUS"...)
	}
	if a.Estimate == "async" {
		out = append(out, " ASYNC"...)
	}
	whole = len(w.out) <= limit
	if about := cmp.Or(a.Description, a.Label); about != "" && !strings.EqualFold(about, strings.ReplaceAll(a.Name, "_", " ")) {
		var fits bool
		if out, fits = appendQuoted(append(out, " — "...), about, max(limit-len(params), limit/4)); !fits {
			out, whole = append(out, ellipsis...), false
		}
	}
	return string(out), whole
}

// A schemaWriter spells schemas, and loses interest once it is past its limit.
type schemaWriter struct {
	out   []byte
	limit int
}

func (w *schemaWriter) write(text string) { w.out = append(w.out, text...) }

// room is a little more than is left, so that whatever is cut takes out past the limit.
func (w *schemaWriter) room() int { return w.limit - len(w.out) + len(`"\ud83d\ude00"`) }

func (w *schemaWriter) each(n int, separator string, write func(i int)) {
	for i := 0; i < n && len(w.out) <= w.limit; i++ {
		if i > 0 {
			w.write(separator)
		}
		write(i)
	}
}

func (w *schemaWriter) parameters(s *slop.Schema) {
	w.write("(")
	if len(s.Properties) > 0 {
		w.members(s)
	} else {
		w.shape(s)
	}
	w.write(")")
}

func (w *schemaWriter) members(s *slop.Schema) {
	w.each(len(s.Properties), ", ", func(i int) {
		p := s.Properties[i]
		if w.out = keyAlphabet.append(w.out, p.Name, maxWord); !p.Required {
			w.write("?")
		}
		w.write(": ")
		w.described(p.Schema)
	})
}

// constraints are the keywords that can get a call of the right shape refused.
var constraints = []string{
	"format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"minLength", "maxLength", "minItems", "maxItems", "uniqueItems",
}

func (w *schemaWriter) described(s *slop.Schema) {
	w.shape(s)
	if slices.ContainsFunc(constraints, func(keyword string) bool { return strings.Contains(string(s.JSON), keyword) }) {
		fields := s.JSON.Fields()
		for _, keyword := range constraints {
			w.keyword(keyword, fields.Get(keyword))
		}
	}
	w.keyword("default", s.Default)
	if s.Description != "" {
		w.out, _ = appendQuoted(append(w.out, ' '), s.Description, w.room())
	}
}

func (w *schemaWriter) keyword(name string, v slop.Value) {
	if v != "" {
		w.write(" " + name + "=")
		w.out, _ = appendJSON(w.out, v, w.room())
	}
}

func (w *schemaWriter) shape(s *slop.Schema) {
	switch {
	case len(s.Enum) > 0:
		w.each(len(s.Enum), "|", func(i int) { w.choice(s.Enum[i], len(s.Enum) == 1) })
	case len(s.Options) > 0 && len(s.Properties) == 0:
		w.each(len(s.Options), " or ", func(i int) { w.described(s.Options[i]) })
	case len(s.Types) > 0:
		w.each(len(s.Types), " or ", func(i int) { w.kind(s.Types[i], s) })
	case len(s.Properties) > 0:
		w.kind("object", s)
	case s.Items != nil:
		w.kind("array", s)
	default:
		w.write("any")
	}
}

func (w *schemaWriter) kind(name string, s *slop.Schema) {
	switch {
	case name == "object" && len(s.Properties) > 0:
		w.write("{")
		w.members(s)
		w.write("}")
	case name == "array" && s.Items != nil:
		w.write("[")
		w.described(s.Items)
		w.write(", ...]")
	default:
		w.write(name)
	}
}

var typeNames = []string{"string", "number", "integer", "boolean", "object", "array", "any"}

// choice writes one value of an enum: bare if it is a word that reads as nothing else.
func (w *schemaWriter) choice(v slop.Value, alone bool) {
	if !alone && v.Kind() == '"' && len(v) <= maxWord {
		if word := v.Text(); keyAlphabet.spells(word) && readsAsString(word) && !slices.Contains(typeNames, word) {
			w.write(word)
			return
		}
	}
	w.out, _ = appendJSON(w.out, v, w.room())
}
