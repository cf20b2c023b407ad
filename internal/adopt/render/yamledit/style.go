package yamledit

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

const defaultStep = 2

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	// typedWord matches the words that YAML 1.1 reads as something other than a string.
	typedWord = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// flowSpecials need quotes inside brackets or braces. None of them is part of a number.
const flowSpecials = ",[]{}:?#" + lineBreaks

// style writes values that have no text yet, in the manner of the document around them.
type style struct {
	json bool
	// step is how far a mapping is indented below its key, and dashStep how far a sequence is.
	step, dashStep int
}

func styleOf(text string, root *Value) style {
	s := style{step: defaultStep}
	if root.flow {
		keyed := root
		for keyed.kind == Sequence && len(keyed.items) > 0 {
			keyed = keyed.items[0]
		}
		s.json = len(keyed.entries) > 0 && text[keyed.entries[0].start] == '"'
		return s
	}
	if step, ok := firstStep(text, root, Mapping); ok {
		s.step = step
	}
	s.dashStep, _ = firstStep(text, root, Sequence)
	return s
}

// firstStep returns how far the first block collection of a kind is indented below its key.
func firstStep(text string, v *Value, kind Kind) (int, bool) {
	for _, e := range v.entries {
		if e.value.flow || len(e.value.entries) == 0 {
			continue
		}
		if e.key != nil && e.value.kind == kind {
			return max(column(text, e.value.body)-column(text, e.start), 0), true
		}
		if step, ok := firstStep(text, e.value, kind); ok {
			return step, true
		}
	}
	return 0, false
}

func isPlainWord(text string) bool {
	return plainWord.MatchString(text) && !typedWord.MatchString(text)
}

// canOnlyBeText reports whether quotes make no difference to a scalar.
func canOnlyBeText(text string) bool {
	return isPlainWord(text) || strings.ContainsAny(text, flowSpecials)
}

func (s style) scalar(v *Value) string {
	text := v.text
	switch {
	case v.kind == Null:
		return "null"
	case v.bare && text != "" && !strings.ContainsAny(text, flowSpecials):
	case s.json:
		text = quoteJSON(text)
	case !isPlainWord(text):
		// YAML has each of Go's escapes.
		text = strconv.Quote(text)
	}
	if v.tag != "" {
		return v.tag + " " + text
	}
	return text
}

func quoteJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return strings.TrimSuffix(out.String(), "\n")
}

// inline writes a value on one line.
func (s style) inline(v *Value) string { return s.flow(v, margin{}) }

// margin is what starts each line of a value in flow style, and what each level adds to that. The
// zero margin keeps the value on one line.
type margin struct{ newline, step string }

func (m margin) deeper() margin { return margin{m.newline + m.step, m.step} }

func (m margin) comma() string {
	if m.newline == "" {
		return ", "
	}
	return "," + m.newline
}

func (s style) flow(v *Value, m margin) string {
	if v.kind != Mapping && v.kind != Sequence {
		return s.scalar(v)
	}
	var parts []string
	for _, f := range v.fields {
		parts = append(parts, s.scalar(f.key)+": "+s.flow(f.value, m.deeper()))
	}
	for _, item := range v.items {
		parts = append(parts, s.flow(item, m.deeper()))
	}
	inner := strings.Join(parts, m.deeper().comma())
	if inner != "" {
		inner = m.deeper().newline + inner + m.newline
	}
	if v.kind == Mapping {
		return "{" + inner + "}"
	}
	return "[" + inner + "]"
}

func needsLines(v *Value) bool { return len(v.fields)+len(v.items) > 0 }

func newline(indent int) string { return "\n" + strings.Repeat(" ", indent) }

// block writes a value whose first line is already indented.
func (s style) block(v *Value, indent int) string {
	if !needsLines(v) {
		return s.inline(v)
	}
	var parts []string
	for _, f := range v.fields {
		parts = append(parts, s.blockField(f, indent))
	}
	for _, item := range v.items {
		parts = append(parts, s.blockItem(item, indent))
	}
	return strings.Join(parts, newline(indent))
}

func (s style) blockField(f field, indent int) string {
	return s.scalar(f.key) + ":" + s.afterKey(f.value, indent)
}

func (s style) blockItem(item *Value, indent int) string {
	return "- " + s.block(item, indent+len("- "))
}

// afterKey writes what follows the colon of a key at the given indent.
func (s style) afterKey(v *Value, indent int) string {
	switch {
	case !needsLines(v):
		return " " + s.inline(v)
	case v.kind == Sequence:
		indent += s.dashStep
	default:
		indent += s.step
	}
	return newline(indent) + s.block(v, indent)
}
