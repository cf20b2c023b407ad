package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/internal/message"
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
		lines = append(lines, message.Escape(text+": "+p.message))
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, message.Escape(fmt.Sprintf("%s: and %d more", source, more)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return path.String()
}

// enclosingPaths returns a field path and then each path around it, down to the root's "".
func enclosingPaths(path string) []string {
	paths := []string{path}
	for path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
		paths = append(paths, path)
	}
	return paths
}
