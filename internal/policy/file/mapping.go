package file

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// structField is a Go field under its JSON name.
type structField struct {
	name  string
	index []int
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, path *field.Path) {
	if node.Kind != yaml.MappingNode {
		d.mismatch(node, path, "a mapping", mappingHint(node, into.Type()))
		return
	}
	fields := fieldsOf(into.Type())
	entries := d.entries(node, func(name string) *field.Path { return path.Child(name) }, nil)
	unset := unsetFields(fields, entries)
	for _, e := range entries {
		child := path.Child(e.key.Value)
		d.lines[child.String()] = e.key.Line
		switch known, ok := fieldNamed(fields, e.key.Value); {
		case !ok:
			meant, hint := fieldHint(e, into.Type(), unset)
			d.report(e.key, child, "unknown field"+hint)
			if meant != "" {
				d.explained.Insert(path.Child(meant).String())
			}
		case !isNull(dealias(e.value)): // As for the API server, a null field is an absent one.
			d.decode(e.value, into.FieldByIndex(known.index), child)
		}
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, path *field.Path) {
	if node.Kind != yaml.MappingNode {
		d.mismatch(node, path, "a mapping", mappingHint(node, into.Type()))
		return
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range d.entries(node, path.Key, nil) {
		if !keepsItsText(e.key) {
			d.report(e.key, path.Key(e.key.Value), "expected a string as the key, got "+found(e.key)+"; quote it")
			continue
		}
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(e.value, value, path.Key(e.key.Value))
		into.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
}

// entries returns a mapping's own entries, then those that YAML's << key merges in and that it
// does not override. merging holds the mappings whose merges led here.
func (d *decoder) entries(mapping *yaml.Node, pathOf func(string) *field.Path, merging []*yaml.Node) []entry {
	if d.budget -= len(mapping.Content)/2 + len(merging); d.exhausted() {
		return nil
	}
	var own, merged []entry
	seen := sets.New[string]()
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := dealias(pair[0]); {
		case key.Kind != yaml.ScalarNode:
			d.report(key, pathOf("?"), "expected a string as the key, got "+found(key)+"; if this is a template, render it first")
		case tagOf(key) == mergeTag:
			merged = append(merged, d.merged(dealias(pair[1]), pathOf, append(merging, mapping))...)
		case seen.Has(key.Value):
			d.report(key, pathOf(key.Value), `duplicate field; remove one, or start a new list item with "- "`)
		default:
			seen.Insert(key.Value)
			own = append(own, entry{key: key, value: pair[1]})
		}
	}
	for _, e := range merged {
		if !seen.Has(e.key.Value) {
			seen.Insert(e.key.Value)
			own = append(own, e)
		}
	}
	return own
}

func (d *decoder) merged(value *yaml.Node, pathOf func(string) *field.Path, merging []*yaml.Node) []entry {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	if d.budget -= len(sources); d.exhausted() {
		return nil
	}
	var entries []entry
	for _, source := range sources {
		switch mapping := dealias(source); {
		case mapping.Kind != yaml.MappingNode:
			d.report(source, pathOf("<<"), "expected a mapping to merge, got "+found(mapping))
		case slices.Contains(merging, mapping):
			d.report(source, pathOf("<<"), "a mapping cannot merge itself")
		default:
			entries = append(entries, d.entries(mapping, pathOf, merging)...)
		}
	}
	return entries
}

// fieldsOf lists the JSON fields of a struct, those of inlined structs included.
func fieldsOf(structType reflect.Type) []structField {
	var fields []structField
	for f := range structType.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" {
			fields = append(fields, structField{name: name, index: f.Index})
		} else if f.Anonymous && f.Type.Kind() == reflect.Struct {
			for _, inlined := range fieldsOf(f.Type) {
				fields = append(fields, structField{name: inlined.name, index: slices.Concat(f.Index, inlined.index)})
			}
		}
	}
	return fields
}

func fieldNamed(fields []structField, name string) (structField, bool) {
	for _, f := range fields {
		if f.name == name {
			return f, true
		}
	}
	return structField{}, false
}

func unsetFields(fields []structField, entries []entry) []string {
	var names []string
	for _, f := range fields {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.key.Value == f.name }) {
			names = append(names, f.name)
		}
	}
	return names
}
