// Package table reads the tables that kubectl get pods and kubectl get nodes print.
//
// Rows are found by the shape of their cells rather than by position, since pasting a table
// loses its alignment, its header, and at times its line ends.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// Row is a pod, a node, or text that was skipped. Exactly one of its last three fields is set.
type Row struct {
	Line int
	// Pod has no namespace unless the table shows it.
	Pod  *corev1.Pod
	Node *corev1.Node
	// Skipped says why.
	Skipped string
}

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// decoration is a command, a Markdown fence or a rule.
	decoration = regexp.MustCompile("^\\s*(```|~~~|[-+=:| ]+$)|^[^<]*[$%>❯➜#]\\s*$|(^|[\\s$>])(kubectl|oc|k)(\\.exe)?\\s|^No resources found")
	// objectField shows that text is YAML or JSON, even if a table is quoted further down.
	objectField = regexp.MustCompile(`^[\s-]*(apiVersion|kind|metadata|items|data)\s*:|^\s*(\[\s*)?(\{|\[\s*$)|^==== START logs`)
)

// Detect reports whether head, the start of a file, has a header or a row of a table of pods or
// nodes after no more than preamble lines of other text.
func Detect(head string, preamble int) bool {
	for line := range strings.Lines(head) {
		if objectField.MatchString(line) {
			return false
		}
		cells := splitCells(line)
		rows := findRows(cells)
		if len(cells) == 0 || isComment(cells, rows) {
			continue
		}
		if header, _ := cutHeader(cells); header.ofPods() || header.ofNodes() || len(rows) > 0 {
			return true
		}
		if !decoration.MatchString(line) {
			preamble--
			if preamble < 0 {
				return false
			}
		}
	}
	return false
}

// reader holds the state that carries from line to line.
type reader struct {
	header header
	// previous is the table's last pod row.
	previous *podCells
	// unterminated is set on a last line that has no end.
	unterminated bool
}

// Read visits every row of text, which may hold several tables.
func Read(text io.Reader, visit func(Row) error) error {
	var r reader
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, limits.DocumentBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		r.unterminated = atEOF && bytes.IndexByte(data, '\n') < 0
		return bufio.ScanLines(data, atEOF)
	})
	number := 1
	for ; lines.Scan(); number++ {
		for _, row := range r.readLine(lines.Text()) {
			row.Line = number
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d MiB", number, limits.DocumentBytes>>20)
	}
	return lines.Err()
}

func (r *reader) readLine(line string) []Row {
	cells := splitCells(line)
	starts := findRows(cells)
	if isComment(cells, starts) {
		return slices.Repeat([]Row{{Skipped: "it is commented out"}}, len(starts))
	}
	if found, rest := cutHeader(cells); found != nil {
		r.header, r.previous = found, nil
		cells, starts = rest, findRows(rest)
	}
	switch {
	case len(cells) == 0:
		return nil
	case len(starts) > 0 && !r.header.isCustom():
		return r.readRows(cells, starts)
	case len(starts) == 0 && decoration.MatchString(line):
		if slices.Contains(cells, "get") {
			r.header, r.previous = nil, nil
		}
		return nil
	}
	if row, ok := r.header.readCustom(cells); ok {
		return []Row{row}
	}
	return []Row{skip(cells)}
}

// splitCells also drops the "(4m ago)" of a restart count, the only cell we need that has a space.
func splitCells(line string) []string {
	if strings.IndexByte(line, '\x1b') >= 0 {
		line = colourCode.ReplaceAllString(line, "")
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '|' })
	cells := words[:0]
	for i := 0; i < len(words); i++ {
		if strings.HasPrefix(words[i], "(") && i+1 < len(words) && words[i+1] == "ago)" {
			i++
			continue
		}
		cells = append(cells, words[i])
	}
	return cells
}

// isComment is false for a whole table on one line, which may well start with a comment.
func isComment(cells []string, starts []int) bool {
	return len(cells) > 0 && strings.HasPrefix(cells[0], "#") && len(starts) < 2
}
