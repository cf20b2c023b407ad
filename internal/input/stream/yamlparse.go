package stream

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

const causeAliasBomb = "YAML aliases expand past the limit on a document's size"

var (
	anchorName = regexp.MustCompile(`(?:^|[\s\[{,:?])&([\w-]+)`)
	aliasName  = regexp.MustCompile(`\*([\w-]+)`)
)

// anchors lets the parts of a document, which are parsed one by one, use each other's anchors.
type anchors struct {
	// parts holds each part that may define an anchor, and definedIn the last to define a name.
	parts     []anchoredPart
	definedIn map[string]int
}

type anchoredPart struct {
	text  []byte
	needs []int
}

func (a *anchors) remember(text []byte) {
	if bytes.IndexByte(text, '&') < 0 {
		return
	}
	names := anchorName.FindAllSubmatch(text, -1)
	if len(names) == 0 {
		return
	}
	if a.definedIn == nil {
		a.definedIn = map[string]int{}
	}
	a.parts = append(a.parts, anchoredPart{text: bytes.Clone(text), needs: a.neededBy(text)})
	for _, name := range names {
		a.definedIn[string(name[1])] = len(a.parts) - 1
	}
}

// neededBy returns, in order, the parts that text refers to, directly or not.
func (a *anchors) neededBy(text []byte) []int {
	if len(a.parts) == 0 {
		return nil
	}
	var needs []int
	for _, name := range aliasName.FindAllSubmatch(text, -1) {
		if part, ok := a.definedIn[string(name[1])]; ok && !slices.Contains(needs, part) {
			needs = append(append(needs, part), a.parts[part].needs...)
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// parse reads a part of the document that starts at the given line, as the last item of a
// sequence. That brings other parts' anchors into scope, and it makes an error of text after the
// part's first value, which the parser would otherwise drop silently.
func (a *anchors) parse(text []byte, line int) (Object, *Error) {
	if countLines(text)+bytes.Count(text, []byte{','}) > limits.DocumentValues {
		return Object{}, newError(line, text, causeTooWide)
	}
	var sequence []byte
	needs := a.neededBy(text)
	for _, part := range needs {
		sequence = appendAsItem(sequence, a.parts[part].text)
		if len(sequence) > expansionLimit(text) {
			return Object{}, newError(line, text, causeAliasBomb)
		}
	}
	linesBefore := countLines(sequence) + 1
	data, textErr := toJSON(appendAsItem(sequence, text))
	if textErr != nil {
		return Object{}, newError(line+max(textErr.Line-linesBefore, 0), text, textErr.Cause)
	}
	parts := gjson.ParseBytes(data).Array()
	if len(parts) == 0 {
		return Object{}, newError(line, text, "invalid YAML")
	}
	if len(needs) > 0 {
		text = nil
	}
	return newObject([]byte(parts[len(parts)-1].Raw), text, line), nil
}

func appendAsItem(sequence, text []byte) []byte {
	sequence = append(sequence, "-\n"...)
	for line := range bytes.Lines(text) {
		sequence = append(append(sequence, ' '), line...)
	}
	return sequence
}

// toJSON converts text as kubectl does. The line of its error counts from 0.
func toJSON(text []byte) ([]byte, *Error) {
	if isAliasBomb(text) {
		return nil, &Error{Cause: causeAliasBomb}
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, describeYAMLError(text, message.ParseYAMLError(err))
	}
	var value valueScanner
	value.scan(data)
	if value.tooDeep {
		return nil, &Error{Cause: causeTooDeep}
	}
	return data, nil
}

func describeYAMLError(text []byte, parsed message.YAMLError) *Error {
	textErr := &Error{Cause: "invalid YAML"}
	if !parsed.MayQuote {
		textErr.Line, textErr.Cause = max(parsed.Line-1, 0), textErr.Cause+": "+parsed.Problem
	}
	switch {
	case strings.Contains(parsed.Problem, "exceeded max depth"):
		textErr.Cause = causeTooDeep
	case strings.Contains(parsed.Problem, "excessive aliasing"):
		textErr.Cause = causeAliasBomb
	case strings.Contains(parsed.Problem, "anchor '"):
		textErr.Cause += ": an alias has no anchor before it; quote a value that starts with *"
	case bytes.Contains(text, []byte("{{")):
		textErr.Cause += "; if this is a chart's template, pass the output of helm template"
	case bytes.Contains(text, []byte("\n \t")):
		textErr.Cause += "; indent with spaces, not tabs"
	}
	return textErr
}

// isAliasBomb measures in bytes. The parser's own guard counts nodes, so it lets one long string
// be repeated without end.
func isAliasBomb(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 || !aliasName.Match(text) {
		return false
	}
	var root yamlv3.Node
	if yamlv3.Unmarshal(text, &root) != nil {
		return false
	}
	return expandedSize(&root, expansionLimit(text), map[*yamlv3.Node]int{}) > expansionLimit(text)
}

func expansionLimit(text []byte) int {
	return min(limits.AliasSlackBytes+limits.AliasRatio*len(text), 2*limits.DocumentBytes)
}

// expandedSize stops counting once it is past limit.
func expandedSize(node *yamlv3.Node, limit int, anchored map[*yamlv3.Node]int) int {
	if node.Kind == yamlv3.AliasNode {
		if size, known := anchored[node.Alias]; known {
			return size
		}
		return limit + 1 // The alias is inside its own anchor.
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		size += expandedSize(child, limit, anchored)
		if size > limit {
			return size
		}
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}
