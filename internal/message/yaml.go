package message

import (
	"regexp"
	"strconv"
)

var (
	yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// yamlFixedPhrase matches the problems that quote nothing of the document.
	yamlFixedPhrase = regexp.MustCompile(`^(did not|could not|found|mapping|block|control|invalid (leading|trailing|Unicode)) [\w <>',:%!\]}-]+$`)
	// yamlGrammarPhrase matches the problems for which the parser counts lines from 0.
	yamlGrammarPhrase = regexp.MustCompile(`^did not find expected (key|node content|'-'|','|<document)`)
)

// YAMLError is an error of go-yaml, v2 or v3, taken apart. The library gives it only as text.
type YAMLError struct {
	// Line counts from 1. It is 0 if the parser names no line, as it does for the first.
	Line int
	// Problem is the parser's message without its prefix and line.
	Problem string
	// MayQuote is true if Problem may repeat part of the document, which could be a Secret.
	MayQuote bool
	// Grammar is true for a problem of structure. For these, v3 names the line of the enclosing
	// value, and v2, which kubectl uses, the line of the fault.
	Grammar bool
}

// ParseYAMLError reads the line and the problem from an error of a YAML parser.
func ParseYAMLError(err error) YAMLError {
	parsed := YAMLError{Problem: err.Error(), MayQuote: true}
	match := yamlErrorPrefix.FindStringSubmatch(parsed.Problem)
	if match == nil {
		return parsed
	}
	parsed.Line, _ = strconv.Atoi(match[1]) // With no line given, 0 is right.
	parsed.Problem = parsed.Problem[len(match[0]):]
	parsed.MayQuote = !yamlFixedPhrase.MatchString(parsed.Problem)
	parsed.Grammar = yamlGrammarPhrase.MatchString(parsed.Problem)
	if parsed.Grammar && parsed.Line > 0 {
		parsed.Line++
	}
	return parsed
}
