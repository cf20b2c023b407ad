package stream

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const causeAliasBomb = "YAML aliases expand past the limit on a document's size"

var (
	anchorName = regexp.MustCompile(`(?:^|[\s\[{,:?])&([\w-]+)`)
	aliasName  = regexp.MustCompile(`\*([\w-]+)`)
	// syntaxProblem matches the parser's errors that are fixed phrases. The others quote the text.
	syntaxProblem = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not|could not|found|mapping|block|control|invalid (?:leading|trailing|Unicode)) [\w <>',:%!\]}-]+)$`)
	// countsFromZero matches the problems of grammar, whose lines count from 0 and not from 1.
	countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-'|','|<document)`)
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
// part's first value, which the parser would otherwise drop without a word.
func (a *anchors) parse(text []byte, line int) (Object, *Error) {
	if countLines(text)+bytes.Count(text, []byte{','}) > limits.DocumentValues {
		return Object{}, newFault(line, text, causeTooWide)
	}
	var sequence []byte
	needs := a.neededBy(text)
	for _, part := range needs {
		if sequence = appendAsItem(sequence, a.parts[part].text); len(sequence) > expansionLimit(text) {
			return Object{}, newFault(line, text, causeAliasBomb)
		}
	}
	linesBefore := countLines(sequence) + 1
	data, fault := toJSON(appendAsItem(sequence, text))
	if fault != nil {
		return Object{}, newFault(line+max(fault.Line-linesBefore, 0), text, fault.Cause)
	}
	parts := slices.Collect(elements(data))
	if len(parts) == 0 {
		return Object{}, newFault(line, text, "invalid YAML")
	}
	if len(needs) > 0 {
		text = nil
	}
	return newObject(parts[len(parts)-1], text, line), nil
}

func appendAsItem(sequence, text []byte) []byte {
	sequence = append(sequence, "-\n"...)
	for line := range bytes.Lines(text) {
		sequence = append(append(sequence, ' '), line...)
	}
	return sequence
}

// toJSON converts text as kubectl does. The line of its fault counts from 0.
func toJSON(text []byte) ([]byte, *Error) {
	if isAliasBomb(text) {
		return nil, &Error{Cause: causeAliasBomb}
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, describeYAMLError(text, err.Error())
	}
	var value extent
	if value.scan(data); value.tooDeep {
		return nil, &Error{Cause: causeTooDeep}
	}
	return data, nil
}

func describeYAMLError(text []byte, message string) *Error {
	fault := &Error{Cause: "invalid YAML"}
	if match := syntaxProblem.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		if !countsFromZero.MatchString(match[2]) {
			line--
		}
		fault.Line, fault.Cause = max(line, 0), fault.Cause+": "+match[2]
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		fault.Cause = causeTooDeep
	case strings.Contains(message, "excessive aliasing"):
		fault.Cause = causeAliasBomb
	case strings.Contains(message, "anchor '"):
		fault.Cause += ": an alias has no anchor before it; quote a value that starts with *"
	case bytes.Contains(text, []byte("{{")):
		fault.Cause += "; if this is a chart's template, pass the output of helm template"
	case bytes.Contains(text, []byte("\n \t")):
		fault.Cause += "; indent with spaces, not tabs"
	}
	return fault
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
		if size += expandedSize(child, limit, anchored); size > limit {
			return size
		}
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}
