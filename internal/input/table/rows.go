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
}

// cutRows also returns the cells after the last row.
func cutRows(cells []string, starts []int, h header) (found []foundRow, rest []string) {
	found, rest = make([]foundRow, len(starts)), cells[:starts[0]]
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
	return found, rest
}

func (r *reader) readRows(cells []string, starts []int) []Row {
	found, rest := cutRows(cells, starts, r.header)
	namespaced := r.header.has(columnNamespace) || !r.header.ofPods() && allHaveNamespaces(found)
	// Around a row with a line to itself, other cells are more columns and not broken rows.
	pasted := len(found) > 1
	var rows []Row
	for i, f := range found {
		if last := len(f.before) - 1; f.pod != nil && namespaced && last >= 0 && isNamespace(f.before[last]) {
			f.pod.namespace, f.before = f.before[last], f.before[:last]
		}
		if pasted {
			rows = append(rows, strayRows(f.before)...)
		}
		row := r.row(f, i == len(found)-1 && (pasted || r.unterminated))
		if rows = append(rows, row); i == len(found)-1 && pasted && row.Skipped == "" {
			rows = append(rows, strayRows(rest)...)
		}
	}
	return rows
}

// row is told whether the text may have been cut within the row, leaving half of a node's name.
func (r *reader) row(f foundRow, atCut bool) Row {
	if f.node != nil {
		return Row{Node: f.node.object()}
	}
	above := r.previous
	r.previous = f.pod
	shorter := above != nil && (above.node != "" && f.pod.node == "" || above.nominated != "" && f.pod.nominated == "")
	if atCut && shorter || r.header.has(columnNode) && f.pod.node == "" || r.header.has(columnNamespace) && f.pod.namespace == "" {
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
