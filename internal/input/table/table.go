// Package table reads the tables that kubectl get pods and kubectl get nodes print, and the
// output of kubectl describe nodes.
//
// Rows are found by the shape of their cells rather than by position, since pasting a table
// loses its alignment, its header, and at times its line ends.
package table

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// Row has exactly one of Pod, Node, Other and Skipped.
type Row struct {
	Line int
	// Pod has no namespace unless the table shows it.
	Pod   *corev1.Pod
	Node  *corev1.Node
	Other *Other
	// Skipped says why text was skipped.
	Skipped string

	// Columns are those of -L, unless all labels are shown. A pod's have only their titles.
	Columns []Column
	// AllLabels is set for a node that has all its labels.
	AllLabels bool
	// Cut is set where the row's line seems to have been cut or wrapped, so that its last cell may be only a part.
	Cut bool
	// Described is set for a node or a pod from kubectl describe nodes.
	Described bool

	// pod becomes Pod when the row is visited.
	pod *podCells
}

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// decoration is a command, a Markdown fence or a rule.
	decoration = regexp.MustCompile("^\\s*(```|~~~|[-+=:| ]+$)|^[^<]*[$%>❯➜#]\\s*$|(^|[\\s$>])(kubectl|oc|k)(\\.exe)?\\s|^No resources found")
	// objectField shows that text is YAML or JSON, even if a table is quoted further down.
	objectField = regexp.MustCompile(`^[\s-]*apiVersion\s*:|^\s*(\[\s*)?(\{|\[\s*$)|^==== START logs`)
	// likelyField may be prose as well. After it, an indented table is taken as quoted.
	likelyField = regexp.MustCompile(`^[\s-]*(kind|metadata|items|data)\s*:`)
)

// Detect reports whether head, the start of a file, has a table of pods or nodes, or a node's
// description, after no more than preamble lines of other text.
func Detect(head string, preamble int) bool {
	mayBeYAML, above := false, ""
	for line := range strings.Lines(head) {
		if isToolJSON(line) {
			continue
		}
		if objectField.MatchString(line) {
			return false
		}
		mayBeYAML = mayBeYAML || likelyField.MatchString(line)
		cells := splitCells(line)
		if len(cells) == 0 || isComment(cells, findRows(cells)) {
			continue
		}
		quoted := mayBeYAML && indentOf(line) > 0
		if !quoted && (startsTable(cells) || describedNode(above, line) != "") {
			return true
		}
		above = line
		if !decoration.MatchString(line) && !describedName.MatchString(line) {
			preamble--
			if preamble < 0 {
				return false
			}
		}
	}
	return false
}

// isToolJSON reports whether the line is one JSON value and no Kubernetes object, as a tool may print above a table.
func isToolJSON(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), "{") && !strings.Contains(line, `"metadata"`) && !strings.Contains(line, `"items"`) && json.Valid([]byte(line))
}

func startsTable(cells []string) bool {
	header, _ := cutHeader(cells)
	return header.ofPods() || header.ofNodes() || len(findRows(cells)) > 0
}

// reader holds the state that carries from line to line.
type reader struct {
	header header
	// previous is the table's last pod row.
	previous *podCells
	// unterminated is set on a last line that has no end.
	unterminated bool
	// line is the one being read. With headerLine, it shows which cells are empty.
	line, headerLine string
	// nameLine is a line such as "Name: n1" that waits for the next to show whether it starts a node.
	nameLine   string
	nameNumber int
	described  *description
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
	held := backlog{visit: visit, pods: sets.New[uint64](), seed: maphash.MakeSeed()}
	number := 1
	for ; lines.Scan(); number++ {
		rows, err := r.read(withoutColours(lines.Text()), number)
		if err != nil {
			return &Error{Line: number, Cause: err}
		}
		if err := held.add(rows); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d MiB", number, limits.DocumentBytes>>20)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if err := held.add(r.endDescription()); err != nil {
		return err
	}
	return held.flush()
}

// read hands a line to the description that it is part of, or else reads it as a table's.
func (r *reader) read(line string, number int) ([]Row, error) {
	if strings.TrimSpace(line) == "" || isToolJSON(line) {
		return nil, nil
	}
	if name := describedNode(r.nameLine, line); name != "" {
		r.described = newDescription(name, r.nameNumber, indentOf(r.nameLine))
		r.nameLine, r.header, r.previous = "", nil, nil
		return nil, nil
	}
	r.nameLine = ""
	if strings.Contains(line, "Name:") && describedName.MatchString(line) && (r.described == nil || indentOf(line) <= r.described.indent) {
		r.nameLine, r.nameNumber = line, number
		return r.endDescription(), nil
	}
	if r.described != nil && !r.described.endsAt(line) {
		return nil, r.described.readLine(line, number)
	}
	ended, rows := r.endDescription(), r.readLine(line)
	for i := range rows {
		rows[i].Line, rows[i].Cut = number, rows[i].Skipped == "" && rows[i].Other == nil && r.isCut(line)
	}
	return append(ended, rows...), nil
}

func (r *reader) endDescription() []Row {
	if r.described == nil {
		return nil
	}
	rows := r.described.rows()
	r.described = nil
	return rows
}

func (r *reader) readLine(line string) []Row {
	r.line = line
	cells := splitCells(line)
	starts := findRows(cells)
	if isComment(cells, starts) {
		return slices.Repeat([]Row{{Skipped: "it is commented out"}}, len(starts))
	}
	if found, rest := cutHeader(cells); found != nil {
		r.header, r.headerLine, r.previous = found, line, nil
		cells, starts = rest, findRows(rest)
		if len(starts) == 0 && !found.ofPods() && !found.ofNodes() {
			return nil
		}
	}
	if len(starts) == 0 {
		if other := otherRow(cells, r.header); other != nil {
			return []Row{{Other: other}}
		}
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
	words := strings.FieldsFunc(withoutColours(line), func(r rune) bool { return unicode.IsSpace(r) || r == '|' })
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

func withoutColours(line string) string {
	if strings.IndexByte(line, '\x1b') < 0 {
		return line
	}
	return colourCode.ReplaceAllString(line, "")
}

// isComment is false for a whole table on one line, which may well start with a comment.
func isComment(cells []string, starts []int) bool {
	return len(cells) > 0 && strings.HasPrefix(cells[0], "#") && len(starts) < 2
}
