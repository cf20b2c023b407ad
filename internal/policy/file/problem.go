package file

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// maxProblems keeps a file that is no policy at all from flooding the terminal.
const maxProblems = 200

// problem is one mistake in a document. Its line counts from the document's start; 0 is unknown.
type problem struct {
	line    int
	path    string
	message string
}

// describe makes one error of the problems, a line for each, in the document's order.
func describe(source string, firstLine int, problems []problem) error {
	slices.SortStableFunc(problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	for _, p := range problems[:min(len(problems), maxProblems)] {
		text := source
		if firstLine > 0 {
			text += ":" + strconv.Itoa(firstLine+max(p.line, 1)-1)
		}
		if p.path != "" {
			text += ": " + p.path
		}
		lines = append(lines, printable(text+": "+p.message))
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, printable(fmt.Sprintf("%s: and %d more", source, more)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// printable escapes what could break a line or drive the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// enclosingPaths yields a field path and then each path around it, down to the root's "".
func enclosingPaths(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && path != "" {
			path = path[:max(strings.LastIndexAny(path, ".["), 0)]
		}
	}
}
