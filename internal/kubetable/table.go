// Package kubetable reads the tables that kubectl get pods and kubectl get nodes print.
//
// Rows are found by the shape of their cells rather than by position, since pasting a table
// loses its alignment, its header, and at times its line ends.
package kubetable

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/limits"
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
	decoration = regexp.MustCompile("^\\s*(```|~~~|[-+=:| ]+$)|[$%>❯➜#]\\s*$|(^|[\\s$>])(kubectl|oc|k)(\\.exe)?\\s|^No resources found")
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
		if len(cells) == 0 {
			continue
		}
		header, cells := cutHeader(cells)
		if rows := findRows(cells); header.ofPods() || header.ofNodes() || len(rows) > 0 && !isCommentedOut(cells, rows) {
			return true
		}
		if !isComment(cells) && !decoration.MatchString(line) {
			if preamble--; preamble < 0 {
				return false
			}
		}
	}
	return false
}

// Read visits every row of text, which may hold several tables.
func Read(text io.Reader, visit func(Row) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, limits.DocumentBytes)
	var current header
	number := 1
	for ; lines.Scan(); number++ {
		for _, row := range readLine(lines.Text(), &current) {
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

// readLine updates current when the line holds a header, or a command that starts a new table.
func readLine(line string, current *header) []Row {
	found, cells := cutHeader(splitCells(line))
	if found != nil {
		*current = found
	}
	starts := findRows(cells)
	switch {
	case len(cells) == 0:
		return nil
	case isCommentedOut(cells, starts):
		return []Row{{Skipped: "it is commented out"}}
	case len(starts) > 0 && !current.isCustom():
		return readRows(cells, starts, *current)
	case isComment(cells):
		return nil
	case decoration.MatchString(line):
		if strings.Contains(line, " get ") {
			*current = nil
		}
		return nil
	}
	if row, ok := current.readCustom(cells); ok {
		return []Row{row}
	}
	if len(starts) > 0 {
		return readRows(cells, starts, nil)
	}
	return []Row{skip(cells)}
}

// splitCells also drops the "(4m ago)" of a restart count, the only cell we need that has a space.
func splitCells(line string) []string {
	if strings.IndexByte(line, '\x1b') >= 0 {
		line = colourCode.ReplaceAllString(line, "")
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '|' || r == '\u200b' })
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

func isComment(cells []string) bool { return len(cells) > 0 && strings.HasPrefix(cells[0], "#") }

// isCommentedOut is false for a whole table on one line, which may well start with a comment.
func isCommentedOut(cells []string, starts []int) bool { return isComment(cells) && len(starts) == 1 }

// findRows returns the index of each row's name.
func findRows(cells []string) []int {
	var starts []int
	for i := 0; i < len(cells); i++ {
		if startsPod(cells[i:]) || startsNode(cells[i:]) {
			starts = append(starts, i)
			i += leadingCells - 1
		}
	}
	return starts
}

// foundRow is a row of a line, with the cells between it and the row before.
type foundRow struct {
	before []string
	pod    *podCells
	node   *nodeCells
}

func readRows(cells []string, starts []int, h header) []Row {
	found := make([]foundRow, len(starts))
	rest := cells[:starts[0]]
	for i, start := range starts {
		end := len(cells)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		if found[i].before = rest; startsPod(cells[start:]) {
			found[i].pod, rest = cutPod(cells[start:end], h)
		} else {
			found[i].node, rest = cutNode(cells[start:end]), nil
		}
	}

	var rows []Row
	namespaced := h.has(columnNamespace) || !h.ofPods() && allHaveNamespaces(found)
	for _, f := range found {
		if last := len(f.before) - 1; f.pod != nil && namespaced && last >= 0 && isNamespace(f.before[last]) {
			f.pod.namespace, f.before = f.before[last], f.before[:last]
		}
		if len(starts) > 1 {
			rows = append(rows, strayRows(f.before)...)
		}
		rows = append(rows, f.row(h))
	}
	// On a line of its own, what follows a row is more columns.
	if len(starts) > 1 {
		rows = append(rows, strayRows(rest)...)
	}
	return rows
}

func (f foundRow) row(h header) Row {
	switch {
	case f.node != nil:
		return Row{Node: f.node.object()}
	case h.has(columnNode) && f.pod.node == "", h.has(columnNamespace) && f.pod.namespace == "":
		return skip([]string{f.pod.name})
	}
	return Row{Pod: f.pod.object()}
}

// allHaveNamespaces reports whether pod rows with no header come from kubectl get -A.
func allHaveNamespaces(found []foundRow) bool {
	alone := false
	for _, f := range found {
		if f.pod != nil && (len(f.before) == 0 || !isNamespace(f.before[len(f.before)-1])) {
			return false
		}
		alone = alone || len(f.before) == 1
	}
	return alone
}

// strayRows reports a broken row among the cells between two rows on one line. Comments are
// expected there, and have no end but the next row.
func strayRows(cells []string) []Row {
	for i, cell := range cells {
		if strings.HasPrefix(cell, podPrefix) || i+1 < len(cells) && isFraction(cells[i+1]) {
			return []Row{skip(cells[i:])}
		}
	}
	if len(cells) > 0 && isName(cells[0]) && !slices.Contains(cells, "get") {
		return []Row{skip(cells)}
	}
	return nil
}

// skip quotes a cell only if it looks like a generated name, as stray text may be a secret.
func skip(cells []string) Row {
	for _, cell := range cells[:min(len(cells), 2)] {
		if name := strings.TrimPrefix(cell, podPrefix); isName(name) && strings.Contains(name, "-") {
			return Row{Skipped: fmt.Sprintf("the row of %q is cut off, or is not a pod's or a node's", name)}
		}
	}
	return Row{Skipped: "it is cut off, or is not a row of pods or nodes"}
}
