package table

import (
	"regexp"
	"slices"
	"strings"
)

const (
	columnNamespace = "NAMESPACE"
	columnName      = "NAME"
	columnReady     = "READY"
	columnStatus    = "STATUS"
	columnRestarts  = "RESTARTS"
	columnAge       = "AGE"
	columnNode      = "NODE"
	columnNominated = "NOMINATED NODE"
	columnRoles     = "ROLES"
	columnVersion   = "VERSION"
	columnLabels    = "LABELS"
)

var (
	columnTitle = regexp.MustCompile(`^[A-Z][A-Z0-9_().-]*$`)

	twoWordTitles = []string{columnNominated, "READINESS GATES", "NODE SELECTOR"}
	podColumns    = []string{columnName, columnReady, columnStatus, columnRestarts, columnAge}
	nodeColumns   = []string{columnName, columnStatus, columnRoles, columnAge, columnVersion}
)

// header holds a table's column titles, and is nil for a table that has none.
type header []string

// cutHeader returns the header among cells, if there is one, and the cells after it.
func cutHeader(cells []string) (header, []string) {
	start := slices.IndexFunc(cells, func(cell string) bool { return cell == columnName || cell == columnNamespace })
	if start < 0 || len(findRows(cells[:start])) > 0 {
		return nil, cells
	}
	for start > 0 && columnTitle.MatchString(cells[start-1]) {
		start--
	}
	var titles header
	rest := cells[start:]
	for ; len(rest) > 0 && columnTitle.MatchString(rest[0]); rest = rest[1:] {
		if last := len(titles) - 1; last >= 0 && slices.Contains(twoWordTitles, titles[last]+" "+rest[0]) {
			titles[last] += " " + rest[0]
		} else {
			titles = append(titles, rest[0])
		}
	}
	if len(titles) < 2 {
		return nil, cells
	}
	return titles, rest
}

func (h header) has(title string) bool { return slices.Contains(h, title) }

func (h header) ofPods() bool {
	return h.has(columnName) && (h.has(columnNode) || h.has(columnRestarts) && h.has(columnStatus))
}

func (h header) ofNodes() bool {
	return h.has(columnName) && h.has(columnStatus) && h.has(columnRoles)
}

// isCustom reports whether columns were chosen, cut or moved, so that only the header tells them.
func (h header) isCustom() bool {
	if !h.ofPods() && !h.ofNodes() {
		return false
	}
	leading := h[slices.Index(h, columnName):]
	leading = leading[:min(len(leading), leadingCells)]
	return !slices.Equal(leading, podColumns) && !slices.Equal(leading, nodeColumns)
}

// readCustom reads a row that has one cell for each column.
func (h header) readCustom(cells []string) (Row, bool) {
	if !h.isCustom() || len(cells) != len(h) {
		return Row{}, false
	}
	cell := func(title string) string {
		if i := slices.Index(h, title); i >= 0 {
			return cells[i]
		}
		return ""
	}
	if h.ofNodes() {
		node := nodeCells{name: cell(columnName), status: cell(columnStatus), roles: cell(columnRoles), labels: cell(columnLabels)}
		return node.row(), isName(node.name) && nodeStatus.MatchString(node.status)
	}
	pod := podCells{
		namespace: cell(columnNamespace), name: strings.TrimPrefix(cell(columnName), podPrefix),
		ready: cell(columnReady), status: cell(columnStatus),
		node: cell(columnNode), nominated: cell(columnNominated), labels: cell(columnLabels),
	}
	valid := isName(pod.name) && (pod.namespace == "" || isNamespace(pod.namespace)) && (valueOf(pod.node) == "" || isName(pod.node))
	return Row{pod: &pod}, valid
}
