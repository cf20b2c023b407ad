package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// parse returns the document as a tree whose nodes know their lines.
func parse(document []byte) (*yaml.Node, *problem) {
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	// The YAML parser refuses some valid JSON, such as escaped surrogate pairs.
	if json.Valid(document) {
		return parseJSON(document)
	}
	return parseYAML(document)
}

func parseYAML(document []byte) (*yaml.Node, *problem) {
	var root *yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(document))
	for {
		var next yaml.Node
		switch err := stream.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &problem{message: "the document is empty; expected a " + kind}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblem(err)
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			return nil, &problem{line: next.Line, message: "a second document starts here; expected one " + kind}
		default:
			root = next.Content[0]
		}
	}
}

func syntaxProblem(err error) *problem {
	p := &problem{message: err.Error()}
	if match := yamlErrorPrefix.FindStringSubmatch(p.message); match != nil {
		p.line, _ = strconv.Atoi(match[1]) // With no line given, 0 is right.
		p.message = p.message[len(match[0]):]
	}
	switch {
	case strings.Contains(p.message, "unknown anchor"), strings.Contains(p.message, "expected alphabetic or numeric"):
		p.message += `; quote a glob that starts with *, as in "*"`
	case strings.Contains(p.message, "cannot start any token"):
		p.message += "; indent with spaces, not tabs"
	}
	p.message = "invalid YAML: " + p.message
	return p
}

// jsonParser builds YAML nodes from JSON tokens.
type jsonParser struct {
	document []byte
	tokens   *json.Decoder
	// line is the line at offset.
	line   int
	offset int64
}

func parseJSON(document []byte) (*yaml.Node, *problem) {
	p := &jsonParser{document: document, tokens: json.NewDecoder(bytes.NewReader(document)), line: 1}
	p.tokens.UseNumber()
	root, err := p.value()
	if err != nil {
		return nil, &problem{line: p.line, message: "invalid JSON: " + err.Error()}
	}
	return root, nil
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	end := p.tokens.InputOffset()
	p.line += bytes.Count(p.document[p.offset:end], []byte("\n"))
	p.offset = end
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		return node, p.collection(node, token)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (p *jsonParser) collection(node *yaml.Node, opening json.Delim) error {
	node.Kind = yaml.SequenceNode
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for p.tokens.More() {
		child, err := p.value()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := p.tokens.Token()
	return err
}
