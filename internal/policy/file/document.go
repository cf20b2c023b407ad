package file

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Nested aliases multiply, so these limit how much they may add to a document.
const (
	maxAliasNodes = 200_000
	maxAliasBytes = 32 << 20
)

// document holds the line of each field of a policy, and the mistakes found so far.
type document struct {
	problems []problem
	lines    map[string]int
	// lost holds the paths that have no value because of a mistake that is already reported.
	lost                 sets.Set[string]
	nodesLeft, bytesLeft int
}

func newDocument(size int) *document {
	return &document{lines: map[string]int{}, lost: sets.New[string](), nodesLeft: 2*size + maxAliasNodes, bytesLeft: 2*size + maxAliasBytes}
}

func (d *document) count(node *yaml.Node) {
	d.nodesLeft--
	d.bytesLeft -= len(node.Value)
}

func (d *document) tooLarge() bool { return d.nodesLeft < 0 || d.bytesLeft < 0 }

// setLine keeps the first line that it is given, which is that of a field's key.
func (d *document) setLine(path *field.Path, line int) {
	if text := pathText(path); d.lines[text] == 0 {
		d.lines[text] = line
	}
}

func (d *document) report(node *yaml.Node, path *field.Path, message string) {
	d.problems = append(d.problems, problem{line: node.Line, path: pathText(path), message: message})
}

// reportInvalid places each error on the line of its field, or of the nearest field around a
// missing one. It drops the errors that only follow from a mistake in decoding.
func (d *document) reportInvalid(errs field.ErrorList) {
	for _, err := range errs {
		paths := enclosingPaths(err.Field)
		if !d.lost.HasAny(paths...) {
			nearest := slices.IndexFunc(paths, func(path string) bool { return d.lines[path] > 0 })
			d.problems = append(d.problems, problem{line: d.lines[paths[nearest]], path: err.Field, message: err.ErrorBody()})
		}
	}
}

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that YAML's << key merges in and that it
// does not override. merging holds the mappings whose merges led here.
func (d *document) entries(mapping *yaml.Node, pathOf func(string) *field.Path, merging []*yaml.Node) []entry {
	var own, merged []entry
	seen := sets.New[string]()
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := dealias(pair[0])
		d.count(key)
		switch {
		case d.tooLarge():
			return nil
		case key.Kind != yaml.ScalarNode:
			d.report(key, pathOf("?"), "expected a string as the key, got "+found(key)+"; if this is a template, render it first")
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.mergedEntries(dealias(pair[1]), pathOf, append(merging, mapping))...)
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

func (d *document) mergedEntries(value *yaml.Node, pathOf func(string) *field.Path, merging []*yaml.Node) []entry {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var entries []entry
	for _, source := range sources {
		d.nodesLeft -= len(merging)
		switch mapping := dealias(source); {
		case d.tooLarge():
			return nil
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
