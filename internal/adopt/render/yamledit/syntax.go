package yamledit

import (
	"regexp"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// syntaxError explains why text, which starts at firstLine, is not YAML.
func syntaxError(text string, firstLine int, err error) *Error {
	lineAt := func(offset int) int { return firstLine + strings.Count(text[:max(offset, 0)], "\n") }
	parsed := message.ParseYAMLError(err)
	if match := unknownAnchor.FindStringSubmatch(parsed.Problem); match != nil {
		return &Error{lineAt(strings.Index(text, "*"+match[1])), "invalid YAML: an alias has no anchor before it; quote a value that starts with *"}
	}
	switch {
	case strings.Contains(parsed.Problem, "exceeded max depth"):
		return &Error{firstLine, causeTooDeep}
	case strings.Contains(parsed.Problem, "control characters"):
		isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
		return &Error{lineAt(strings.IndexFunc(text, isControl)), "invalid YAML: control characters are not allowed"}
	case parsed.Grammar:
		// kubectl's parser names the line of the fault, and this one that of the enclosing value.
		if _, err := yaml.YAMLToJSON([]byte(text)); err != nil {
			parsed = message.ParseYAMLError(err)
		}
	}
	fault := &Error{firstLine + max(parsed.Line-1, 0), "invalid YAML"}
	if !parsed.MayQuote {
		fault.Cause += ": " + parsed.Problem
	}
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		fault.Cause += "; remove the Markdown fences"
	case strings.Contains(text, ":\u00a0"), strings.Contains(text, "\n\u00a0"):
		fault.Cause += "; replace no-break spaces with plain ones"
	case strings.Contains(text, "{{"):
		fault.Cause += hintTemplate
	case strings.Contains(text, "\n\t"):
		fault.Cause += "; indent with spaces, not tabs"
	}
	return fault
}

// trailingTextError explains text after a document's value; err is what reading on gave.
func trailingTextError(firstLine int, err error) *Error {
	fault := &Error{firstLine, "invalid YAML: text follows the document's value; check its indentation, or put a line of --- before it"}
	if err != nil {
		fault.Line += max(message.ParseYAMLError(err).Line-1, 0)
	}
	return fault
}
