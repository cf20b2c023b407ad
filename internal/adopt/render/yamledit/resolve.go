package yamledit

import (
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// add appends an entry to a collection that is being read.
func (v *Value) add(e entry) {
	v.entries = append(v.entries, e)
	for _, part := range []*Value{e.key, e.value} {
		if part != nil {
			v.size += part.size
			v.depth = max(v.depth, part.depth+1)
			v.holdsAnchor = v.holdsAnchor || part.holdsAnchor
			v.holdsAlias = v.holdsAlias || part.holdsAlias
		}
	}
}

// resolve works out a collection's items or fields from its entries.
func (v *Value) resolve() error {
	if v.depth > limits.DocumentDepth {
		return &Error{v.line, causeTooDeep}
	}
	if v.kind == Sequence {
		for _, e := range v.entries {
			v.items = append(v.items, e.value)
		}
		return nil
	}
	places := map[string]int{}
	for i, e := range v.entries {
		if e.isMerge() && slices.ContainsFunc(e.merged(), func(m *Value) bool { return m.kind != Mapping }) {
			return &Error{e.key.line, "the merge key << takes a mapping or a list of mappings"}
		}
		for _, f := range e.fields() {
			f.from = i
			if at, seen := places[f.key.text]; seen {
				v.fields[at] = f
			} else {
				places[f.key.text] = len(v.fields)
				v.fields = append(v.fields, f)
			}
		}
	}
	return nil
}

func (e entry) isMerge() bool {
	return e.key.text == "<<" && (e.key.bare && e.key.tag == "" || e.key.tag == "!!merge")
}

func (e entry) merged() []*Value {
	if e.value.kind == Sequence {
		return e.value.items
	}
	return []*Value{e.value}
}

// fields returns what the entry sets, the weakest first.
func (e entry) fields() []field {
	if !e.isMerge() {
		return []field{{key: e.key, value: e.value}}
	}
	var fields []field
	for _, mapping := range slices.Backward(e.merged()) {
		fields = append(fields, mapping.fields...)
	}
	return fields
}

// SecondLine returns the line on which a mapping gives the key again, or 0.
func (v *Value) SecondLine(key string) int {
	if v.Kind() != Mapping || v.source == nil {
		return 0
	}
	seen := false
	for _, e := range v.entries {
		if e.key.text == key && seen {
			return e.key.line
		}
		seen = seen || e.key.text == key
	}
	return 0
}
