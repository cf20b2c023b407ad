// Package yamledit edits YAML and JSON in place. A document is read into immutable values that
// know their text; an edit is a copy, and printing it rewrites only the text of what differs.
// YAML libraries print a whole document anew, which moves comments and changes indentation.
package yamledit

import (
	"encoding/json"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Kind is the shape of a value.
type Kind int

// A missing value is Null too.
const (
	Null Kind = iota
	Scalar
	Mapping
	Sequence
)

// Value is a value as kubectl reads it: aliases and merge keys are resolved, and the last of two
// equal keys counts. A nil Value is a missing one, and every method accepts it.
type Value struct {
	kind Kind
	text string
	// bare marks a scalar without quotes, whose type depends on its spelling.
	bare   bool
	tag    string
	fields []field
	items  []*Value

	// origin is the parsed value of which this is an edit, or itself. A new value has none.
	origin *Value
	*source
}

type field struct {
	key, value *Value
	// from is the index of the source's entry that gives the field, or noEntry.
	from int
}

const noEntry = -1

// source says how a value is written. Its offsets count from the start of the document.
type source struct {
	line int
	// start includes an anchor and a tag, and body does not.
	start, body, end int
	flow             bool
	entries          []entry
	// alias is the value that an alias stands for.
	alias                   *Value
	holdsAnchor, holdsAlias bool
	// size and depth are those with aliases expanded.
	size, depth int
}

// entry is a key with its value, or an item. In block style it runs from the key or the dash to
// the end of its last line.
type entry struct {
	start, end int
	key, value *Value
	// commented is set where the line above is a comment.
	commented bool
}

// String returns a new string.
func String(text string) *Value { return &Value{kind: Scalar, text: text} }

// New returns a new value for what encoding/json makes of object.
func New[T any](object T) (*Value, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return parseJSON(string(data), 1)
}

// Kind returns the value's shape.
func (v *Value) Kind() Kind {
	if v == nil {
		return Null
	}
	return v.kind
}

// Line returns the line on which the value starts, or 0 for a new or missing one.
func (v *Value) Line() int {
	if v == nil || v.source == nil {
		return 0
	}
	return v.line
}

// Text returns a scalar's text, and nothing for other kinds.
func (v *Value) Text() string {
	if v.Kind() != Scalar {
		return ""
	}
	return v.text
}

// Items returns a sequence's items.
func (v *Value) Items() []*Value {
	if v == nil {
		return nil
	}
	return v.items
}

// Fields yields a mapping's keys and values in order.
func (v *Value) Fields(yield func(string, *Value) bool) {
	if v == nil {
		return
	}
	for _, f := range v.fields {
		if !yield(f.key.text, f.value) {
			return
		}
	}
}

// Get returns the value at a path of keys.
func (v *Value) Get(path ...string) *Value {
	for _, key := range path {
		i := v.index(key)
		if i < 0 {
			return nil
		}
		v = v.fields[i].value
	}
	return v
}

func (v *Value) index(key string) int {
	if v == nil {
		return -1
	}
	return slices.IndexFunc(v.fields, func(f field) bool { return f.key.text == key })
}

// IsEmpty reports whether the value has no text, fields or items.
func (v *Value) IsEmpty() bool {
	return v.Text() == "" && (v == nil || len(v.fields)+len(v.items) == 0)
}

// IsFlow reports whether the value was written in brackets or braces.
func (v *Value) IsFlow() bool { return v != nil && v.source != nil && v.flow }

// Decode reads the value into target by kubectl's rules.
func Decode[T any](v *Value, target *T) error {
	if v == nil {
		return nil
	}
	data, err := yaml.YAMLToJSON([]byte(v.String()))
	if err != nil {
		return err
	}
	return kjson.Unmarshal(data, target)
}

// String returns the value as one line of YAML.
func (v *Value) String() string { return style{}.inline(v) }

// With returns the mapping with key set, or removed if value is nil. A new key goes last, but
// before the keys that follow it in order, so that the result does not depend on which came first.
func (v *Value) With(key string, value *Value, order ...string) *Value {
	if v.Get(key) == value {
		return v
	}
	edited := v.editAs(Mapping)
	edited.fields = slices.Clone(edited.fields)
	switch i := v.index(key); {
	case value == nil:
		edited.fields = slices.Delete(edited.fields, i, i+1)
	case i >= 0:
		edited.fields[i].value = value
	default:
		at := edited.placeOf(key, order)
		edited.fields = slices.Insert(edited.fields, at, field{key: String(key), value: value, from: noEntry})
	}
	return edited
}

func (v *Value) placeOf(key string, order []string) int {
	var later []string
	if i := slices.Index(order, key); i >= 0 {
		later = order[i:]
	}
	for i, f := range slices.Backward(v.fields) {
		if !slices.Contains(later, f.key.text) || f.from != noEntry && v.alias == nil && v.entries[f.from].commented {
			return i + 1
		}
	}
	return 0
}

// WithItems returns the sequence with other items. Those that are its own, or edits of its own,
// keep their text.
func (v *Value) WithItems(items []*Value) *Value {
	if slices.Equal(v.Items(), items) {
		return v
	}
	edited := v.editAs(Sequence)
	edited.items = items
	return edited
}

func (v *Value) editAs(kind Kind) *Value {
	if v.Kind() != kind {
		return &Value{kind: kind}
	}
	return new(*v)
}

// sameMeaning reports whether got, which was read back from text, is what want asked for.
func sameMeaning(want, got *Value) bool {
	switch {
	case want.kind != got.kind:
		return false
	case want.kind == Scalar:
		return want.text == got.text && want.tag == got.tag && (want.bare == got.bare || canOnlyBeText(want.text))
	case want.kind == Sequence:
		return slices.EqualFunc(want.items, got.items, sameMeaning)
	}
	values := make(map[string]*Value, len(got.fields))
	for key, value := range got.Fields {
		values[key] = value
	}
	return len(want.fields) == len(got.fields) && !slices.ContainsFunc(want.fields, func(f field) bool {
		return values[f.key.text] == nil || !sameMeaning(f.value, values[f.key.text])
	})
}
