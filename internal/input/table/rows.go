package table

import (
	"fmt"
	"slices"
	"strings"
)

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
	// cells are a node's, from its name on.
	cells []string
}

// cutRows also returns the cells after the last row.
func cutRows(cells []string, starts []int, h header) (found []foundRow, rest []string) {
	found, rest = make([]foundRow, len(starts)), cells[:starts[0]]
	for i, start := range starts {
		end := len(cells)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		found[i].before = rest
		if startsPod(cells[start:]) {
			found[i].pod, rest = cutPod(cells[start:end], h)
		} else {
			found[i].node, rest = cutNode(cells[start:end]), nil
			found[i].cells = cells[start:end]
		}
	}
	return found, rest
}

func (r *reader) readRows(cells []string, starts []int) []Row {
	found, rest := cutRows(cells, starts, r.header)
	namespaced := r.header.has(columnNamespace) || !r.header.ofPods() && allHaveNamespaces(found)
	// With one row on the line, other cells are extra columns. With several, they are broken rows.
	joined := len(found) > 1
	var rows []Row
	for i, f := range found {
		if last := len(f.before) - 1; f.pod != nil && namespaced && last >= 0 && isNamespace(f.before[last]) {
			f.pod.namespace, f.before = f.before[last], f.before[:last]
		}
		if joined {
			rows = append(rows, brokenRows(f.before)...)
		}
		isLast := i == len(found)-1
		row := r.row(f, isLast && (joined || r.unterminated))
		rows = append(rows, row)
		if isLast && joined && row.Skipped == "" {
			rows = append(rows, brokenRows(rest)...)
		}
	}
	return rows
}

// row skips a pod's row that lacks cells. If the text may end within the row, a row with fewer
// cells than the one above it may hold only half of a node's name.
func (r *reader) row(f foundRow, mayBeCut bool) Row {
	if f.node != nil {
		row := f.node.row()
		if !row.AllLabels && r.header.ofNodes() {
			row.Columns = r.labelColumns(f.cells)
		}
		return row
	}
	above := r.previous
	r.previous = f.pod
	shorter := above != nil && (above.node != "" && f.pod.node == "" || above.nominated != "" && f.pod.nominated == "")
	if mayBeCut && shorter || r.header.has(columnNode) && f.pod.node == "" || r.header.has(columnNamespace) && f.pod.namespace == "" {
		return skip([]string{f.pod.name})
	}
	row := Row{pod: f.pod}
	if f.pod.labels == "" {
		for _, title := range r.header.labelTitles() {
			row.Columns = append(row.Columns, Column{Title: title})
		}
	}
	return row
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

// brokenRows reports a broken row among the cells between two rows on one line. A comment
// there is not reported; it runs up to the next row.
func brokenRows(cells []string) []Row {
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
