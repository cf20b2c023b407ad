package yamledit

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"
)

var (
	// fixedPhrase matches the parser's errors that quote nothing of the text.
	fixedPhrase = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not|could not|found|mapping|block|control) [\w <>',:%!\]}-]+)$`)
	// grammarPhrase matches the errors whose lines count from 0.
	grammarPhrase = regexp.MustCompile(`did not find expected (key|node content|'-'|','|<document)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxError explains why text, which starts at firstLine, is not YAML.
func syntaxError(text string, firstLine int, err error) *Error {
	lineAt := func(offset int) int { return firstLine + strings.Count(text[:max(offset, 0)], "\n") }
	message := err.Error()
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		return &Error{lineAt(strings.Index(text, "*"+match[1])), "invalid YAML: an alias has no anchor before it; quote a value that starts with *"}
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return &Error{firstLine, causeTooDeep}
	case strings.Contains(message, "control characters"):
		isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
		return &Error{lineAt(strings.IndexFunc(text, isControl)), "invalid YAML: control characters are not allowed"}
	case grammarPhrase.MatchString(message):
		// kubectl's parser names the line of the fault, and this one that of the enclosing value.
		if _, err := yaml.YAMLToJSON([]byte(text)); err != nil {
			message = err.Error()
		}
	}
	fault := phraseError(firstLine, message)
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

func phraseError(firstLine int, message string) *Error {
	match := fixedPhrase.FindStringSubmatch(message)
	if match == nil {
		return &Error{firstLine, "invalid YAML"}
	}
	line, _ := strconv.Atoi(match[1]) // With no line given, 0 is right.
	if !grammarPhrase.MatchString(message) {
		line = max(line-1, 0)
	}
	return &Error{firstLine + line, "invalid YAML: " + match[2]}
}

// trailingTextError explains text after a document's value; err is what reading on gave.
func trailingTextError(firstLine int, err error) *Error {
	fault := &Error{firstLine, "invalid YAML: text follows the document's value; check its indentation, or put a line of --- before it"}
	if err != nil {
		fault.Line = phraseError(firstLine, err.Error()).Line
	}
	return fault
}
