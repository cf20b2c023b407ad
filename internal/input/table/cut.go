package table

import (
	"slices"
	"strings"
)

// wideTitles are those that a narrow terminal cuts.
var wideTitles = []string{columnNode, columnNominated, "READINESS GATES", columnLabels, "INTERNAL-IP", "EXTERNAL-IP", "OS-IMAGE", "KERNEL-VERSION", "CONTAINER-RUNTIME"}

// isCut reports whether a row's line, or its header, ends where kubectl would not end it.
func (r *reader) isCut(line string) bool {
	cells := splitCells(line)
	last := cells[len(cells)-1]
	switch {
	case last != none && strings.HasPrefix(none, last), strings.HasSuffix(last, "…"), strings.HasSuffix(last, "..."),
		strings.HasSuffix(last, ">") && !strings.Contains(last, "<"):
		return true
	case r.header.has(columnLabels) && last != none:
		// Labels are sorted, and every node has its hostname.
		lastLabel := last[strings.LastIndexByte(last, ',')+1:]
		return !strings.Contains(lastLabel, "=") || strings.HasPrefix(last, "beta.kubernetes.io/") && !strings.Contains(last, "kubernetes.io/os=")
	case r.header.has(columnNominated) && r.previous != nil && r.previous.nominated == "":
		return true
	}
	return r.isHeaderCut(line)
}

func (r *reader) isHeaderCut(line string) bool {
	if len(r.header) == 0 || r.header.isCustom() {
		return false
	}
	last := r.header[len(r.header)-1]
	if last == columnNode {
		// kubectl pads no last column.
		return strings.HasSuffix(r.headerLine, " ") && len(line) == len(r.headerLine) && !strings.HasSuffix(line, " ")
	}
	halfOf := func(title string) bool {
		return !slices.Contains(wideTitles, last) && (strings.HasPrefix(title, last) || len(r.header) > 1 && strings.HasPrefix(title, r.header[len(r.header)-2]+" "+last))
	}
	return last == "IP" || slices.ContainsFunc(wideTitles, halfOf)
}
