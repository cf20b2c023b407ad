package yamledit

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const (
	causeAliasBomb = "YAML aliases expand past the limit on a document's size"
	hintTemplate   = "; if this is a chart's template, pass the output of helm template"
)

var causeTooDeep = fmt.Sprintf("values are nested deeper than the limit of %d", limits.DocumentDepth)

// builder walks the parser's tree and the text side by side, because the parser does not say where a value ends.
type builder struct {
	scanner
	firstLine int
	maxSize   int
	anchored  map[*yaml.Node]*Value
}

func parseYAML(text string, line int) (*Value, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); err != nil {
		return nil, syntaxError(text, line, err)
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		return nil, trailingTextError(line, err)
	}
	b := builder{
		scanner: scanner{text: text}, firstLine: line, anchored: map[*yaml.Node]*Value{},
		maxSize: min(limits.AliasSlackBytes+limits.AliasRatio*len(text), 2*limits.DocumentBytes),
	}
	return b.build(document.Content[0])
}

func (b *builder) build(node *yaml.Node) (*Value, error) {
	v := &Value{source: &source{line: b.firstLine + node.Line - 1, size: len(node.Value) + 1, holdsAnchor: node.Anchor != ""}}
	v.origin = v
	if node.Style&yaml.TaggedStyle != 0 {
		v.tag = node.Tag
	}
	b.enter(v, node)
	var err error
	switch node.Kind {
	case yaml.ScalarNode:
		b.scalar(v, node)
	case yaml.AliasNode:
		err = b.alias(v, node)
	default:
		err = b.collection(v, node)
	}
	v.end = b.at
	if node.Anchor != "" {
		b.anchored[node] = v
	}
	return v, err
}

// enter moves to the value's body. A value with no text at all stays where the last token ended.
func (b *builder) enter(v *Value, node *yaml.Node) {
	hasBody := node.Kind != yaml.ScalarNode || node.Value != "" || node.Style&^yaml.TaggedStyle != 0
	if hasBody || v.holdsAnchor || v.tag != "" {
		b.skipSpace()
	}
	v.start = b.at
	for _, property := range []string{node.Anchor, v.tag} {
		if property != "" {
			b.skipProperty(node.Anchor)
		}
	}
	if hasBody {
		b.skipSpace()
	}
	// The parser does not report a lone "!", which only makes a scalar a string.
	if (node.Kind == yaml.ScalarNode || node.Style&yaml.FlowStyle != 0) && hasBody && b.peek() == '!' {
		v.tag = "!"
		b.advance(1)
		b.skipSpace()
	}
	v.body = b.at
}

func (b *builder) scalar(v *Value, node *yaml.Node) {
	v.kind, v.text = Scalar, node.Value
	switch {
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		b.skipQuoted()
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		b.skipBlockScalar(node.Value)
	default:
		v.bare = true
		b.skipWords(node.Value)
	}
	if node.Tag == "!!null" {
		v.kind = Null
	}
}

func (b *builder) alias(v *Value, node *yaml.Node) error {
	target := b.anchored[node.Alias]
	if target == nil {
		return &Error{v.line, "an alias is inside its own anchor"}
	}
	v.kind, v.text, v.bare, v.tag, v.fields, v.items = target.kind, target.text, target.bare, target.tag, target.fields, target.items
	v.alias, v.holdsAlias, v.size, v.depth = target, true, target.size, target.depth
	b.advance(1 + len(node.Value))
	return nil
}

func (b *builder) collection(v *Value, node *yaml.Node) error {
	step, closing := 1, byte(']')
	v.kind = Sequence
	if node.Kind == yaml.MappingNode {
		v.kind, step, closing = Mapping, 2, '}'
	}
	v.flow = node.Style&yaml.FlowStyle != 0
	// The mapping in [a: b] has no braces.
	bracketed := v.flow && (b.peek() == '[' || b.peek() == '{')
	if bracketed {
		b.advance(1)
	}
	for i := 0; i < len(node.Content); i += step {
		if err := b.entry(v, node.Content[i:i+step]); err != nil {
			return err
		}
	}
	if bracketed {
		b.accept(',')
		b.accept(closing)
	}
	return v.resolve()
}

// entry reads an item, or a key and its value.
func (b *builder) entry(parent *Value, nodes []*yaml.Node) (err error) {
	if parent.flow {
		b.accept(',')
	}
	b.skipSpace()
	e := entry{start: b.at, commented: !parent.flow && followsComment(b.text, b.at)}
	if parent.kind == Mapping {
		e.key, err = b.key(nodes[0])
		if err != nil {
			return err
		}
	} else if !parent.flow {
		b.accept('-')
	}
	e.value, err = b.build(nodes[len(nodes)-1])
	if err != nil {
		return err
	}
	if !parent.flow {
		b.skipLine()
	} else if e.value.body == e.value.end {
		// Without its blank, the colon in {a: } would be part of the key.
		b.advance(blankWidth(b.rest()))
	}
	e.end = b.at
	parent.add(e)
	if parent.size > b.maxSize {
		return &Error{e.value.line, causeAliasBomb}
	}
	return nil
}

func (b *builder) key(node *yaml.Node) (*Value, error) {
	if b.peek() == '?' && !strings.HasPrefix(node.Value, "?") {
		b.advance(1)
	}
	key, err := b.build(node)
	if err != nil {
		return nil, err
	}
	if key.kind == Mapping || key.kind == Sequence {
		return nil, &Error{key.line, "a key is not text" + hintTemplate}
	}
	b.accept(':')
	return key, nil
}
