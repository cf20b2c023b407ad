package yamledit

import (
	"slices"
	"strings"
)

// printer writes an edit over the text that it is an edit of.
type printer struct {
	style
	text string
	// changed holds the values, so far, that were edited or dropped. An alias comes after its
	// anchor, so it can tell whether it still stands for the same value.
	changed map[*Value]bool
}

// isStale reports whether v holds an alias of a value that has changed.
func (p *printer) isStale(v *Value) bool {
	return v.holdsAlias && (p.changed[v.alias] || slices.ContainsFunc(v.entries, func(e entry) bool { return p.isStale(e.value) }))
}

// drop notes that the anchors in v are gone.
func (p *printer) drop(v *Value) {
	if v.holdsAnchor {
		p.changed[v] = true
		for _, e := range v.entries {
			p.drop(e.value)
		}
	}
}

// canRewrite reports whether want can be written by editing have's entries.
func (p *printer) canRewrite(have, want *Value) bool {
	switch {
	case want.origin != have || have.alias != nil:
		return false
	case have.flow && len(have.entries) == 0:
		return !p.json
	case have.flow:
		return have.entries[0].start > have.body
	}
	return needsLines(want)
}

// rewrite returns the text of a collection, with the entries that want has.
func (p *printer) rewrite(have, want *Value) string {
	if want != have {
		p.changed[have] = true
	}
	var slots []slot
	if have.kind == Mapping {
		slots = p.planFields(have, want)
	} else {
		slots = planItems(have, want)
	}
	kept := make([]bool, len(have.entries))
	for _, s := range slots {
		if s.from != noEntry {
			kept[s.from] = true
		}
	}
	for i, e := range have.entries {
		if !kept[i] {
			p.drop(e.value)
		}
	}
	if have.flow {
		return p.flowEntries(have, slots)
	}
	return p.text[have.start:have.body] + p.blockEntries(have, slots, kept)
}

// inPlace returns an entry's text where its value is unchanged or can be edited.
func (p *printer) inPlace(e entry, want *Value) (string, bool) {
	have := e.value
	var text string
	switch {
	case want == have && !p.isStale(have):
		return p.text[e.start:e.end], true
	case p.canRewrite(have, want):
		text = p.rewrite(have, want)
	case have.kind == Scalar && want.kind == Scalar:
		p.drop(have)
		text = p.requote(have, want)
	default:
		p.drop(have)
		return "", false
	}
	return p.text[e.start:have.start] + text + p.text[have.end:e.end], true
}

// requote writes a string in the quotes of the one that it replaces.
func (p *printer) requote(have, want *Value) string {
	if quote := p.text[have.body : have.body+1]; (quote == `"` || quote == "'") && !want.bare && isPlainWord(want.text) {
		return quote + want.text + quote
	}
	return p.scalar(want)
}

// gapBefore returns the text between an entry and the one before it.
func (p *printer) gapBefore(v *Value, index int) string {
	if index <= 0 {
		return ""
	}
	return p.text[v.entries[index-1].end:v.entries[index].start]
}

func (p *printer) blockEntries(have *Value, slots []slot, kept []bool) string {
	indent := column(p.text, have.body)
	var out strings.Builder
	next := 0
	// The comments above a dropped entry stay.
	keepCommentsUpTo := func(end int) {
		for ; next < end; next++ {
			if !kept[next] {
				out.WriteString(strings.TrimRight(p.gapBefore(have, next), blanks))
			}
		}
	}
	for _, s := range slots {
		keepCommentsUpTo(s.from)
		if s.from > 0 && !s.copied {
			out.WriteString(p.gapBefore(have, s.from))
		} else {
			out.WriteString(newline(indent))
		}
		out.WriteString(p.blockEntry(have, s, indent))
	}
	keepCommentsUpTo(len(kept))
	return strings.TrimLeft(out.String(), blanks)
}

func (p *printer) blockEntry(parent *Value, s slot, indent int) string {
	switch {
	case s.from == noEntry && s.key == nil:
		return p.blockItem(s.value, indent)
	case s.from == noEntry:
		return p.blockField(field{key: s.key, value: s.value}, indent)
	}
	e := parent.entries[s.from]
	if text, ok := p.inPlace(e, s.value); ok {
		return text
	}
	head, comment := strings.TrimRight(p.text[e.start:e.value.start], blanks), p.text[e.value.end:e.end]
	switch {
	case s.key == nil && needsLines(s.value) && comment == "" && head == "-":
		return p.blockItem(s.value, indent)
	case s.key == nil && needsLines(s.value):
		return head + comment + newline(indent+p.step) + p.block(s.value, indent+p.step)
	case needsLines(s.value):
		return head + comment + p.afterKey(s.value, indent)
	case strings.Contains(head, "#"):
		return head + newline(indent+p.step) + p.inline(s.value) + comment
	}
	return head + " " + p.inline(s.value) + comment
}

func (p *printer) flowEntries(have *Value, slots []slot) string {
	opening, closing := have.body+1, have.body+1
	if len(have.entries) > 0 && len(slots) == 0 {
		closing = have.end - 1
	} else if len(have.entries) > 0 {
		opening, closing = have.entries[0].start, have.entries[len(have.entries)-1].end
	}
	m := p.marginOf(have)
	var out strings.Builder
	out.WriteString(p.text[have.start:opening])
	for i, s := range slots {
		switch {
		case i == 0:
		case s.from > 0 && !s.copied:
			out.WriteString(p.gapBefore(have, s.from))
		default:
			out.WriteString(m.comma())
		}
		out.WriteString(p.flowEntry(have, s, m))
	}
	return out.String() + p.text[closing:have.end]
}

// marginOf returns the margin of the entries of a flow collection that gives each its own line.
func (p *printer) marginOf(v *Value) margin {
	if len(v.entries) == 0 || !strings.Contains(p.text[v.body:v.entries[0].start], "\n") {
		return margin{}
	}
	inner, outer := p.indentAt(v.entries[0].start), p.indentAt(v.body)
	return margin{newline: "\n" + inner, step: strings.TrimPrefix(inner, outer)}
}

func (p *printer) indentAt(at int) string {
	line := p.text[lineStart(p.text, at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (p *printer) flowEntry(parent *Value, s slot, m margin) string {
	if s.from != noEntry {
		if text, ok := p.inPlace(parent.entries[s.from], s.value); ok {
			return text
		}
	}
	if s.key == nil {
		return p.flow(s.value, m)
	}
	return p.scalar(s.key) + ": " + p.flow(s.value, m)
}
