package table

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Column is a column that kubectl adds for -L. Its title is the last part of the label's key, in capitals.
type Column struct {
	Title, Value string
	// Unclear is set where the row has empty cells and has lost its alignment, so Value is unknown.
	Unclear bool
}

const columnRuntime = "CONTAINER-RUNTIME"

var (
	wideColumns = []string{
		"IP", columnNode, columnNominated, "READINESS GATES",
		"INTERNAL-IP", "EXTERNAL-IP", "OS-IMAGE", "KERNEL-VERSION", columnRuntime,
	}
	word = regexp.MustCompile(`[^\s|]+`)
)

// labelTitles returns the titles of the columns that -L added.
func (h header) labelTitles() []string {
	if !h.ofPods() && !h.ofNodes() || h.isCustom() {
		return nil
	}
	titles := h[slices.Index(h, columnName)+leadingCells:]
	for len(titles) > 0 && slices.Contains(wideColumns, titles[0]) {
		titles = titles[1:]
	}
	if h[len(h)-1] == columnLabels && len(titles) > 0 {
		titles = titles[:len(titles)-1]
	}
	return titles
}

// labelColumns reads the -L columns of a node's row, whose cells start with its name.
func (r *reader) labelColumns(cells []string) []Column {
	titles := r.header.labelTitles()
	values := cells[leadingCells:]
	if r.header.has(columnRuntime) {
		// The name of the operating system has spaces, so count from the runtime's cell.
		at := slices.IndexFunc(values, func(cell string) bool { return strings.Contains(cell, "://") })
		values = values[at+1:]
	}
	if len(values) != len(titles) {
		values = cellsUnder(r.headerLine, r.line, len(titles))
	}
	columns := make([]Column, len(titles))
	for i, title := range titles {
		columns[i] = Column{Title: title, Unclear: values == nil}
		if values != nil {
			columns[i].Value = valueOf(values[i])
		}
	}
	if len(cells) == leadingCells && !r.header.has(columnRuntime) {
		for i := range columns {
			columns[i].Unclear = false
		}
	}
	return columns
}

// cellsUnder returns the row's cells, empty ones too, under the header's last count titles. It
// returns nil if the layout does not tell.
func cellsUnder(headerLine, line string, count int) []string {
	if count == 0 || headerLine == line {
		return nil
	}
	for _, separator := range []string{"|", "\t"} {
		titles, cells := strings.Split(headerLine, separator), strings.Split(line, separator)
		if len(titles) <= count || len(titles) != len(cells) {
			continue
		}
		var values []string
		for i, title := range titles {
			if strings.TrimSpace(title) != "" {
				values = append(values, strings.TrimSpace(cells[i]))
			}
		}
		if len(values) >= count {
			return values[len(values)-count:]
		}
	}
	return alignedCells(headerLine, line, count)
}

func alignedCells(headerLine, line string, count int) []string {
	starts, _ := wordsOf(headerLine)
	offsets, words := wordsOf(line)
	// A row that is aligned has a cell right under the title before these.
	if len(starts) <= count || !strings.Contains(headerLine, "  ") || !slices.Contains(offsets, starts[len(starts)-count-1]) {
		return nil
	}
	before, starts := starts[len(starts)-count-1], starts[len(starts)-count:]
	values := make([]string, count)
	for i, offset := range offsets {
		if column := slices.Index(starts, offset); column >= 0 {
			values[column] = words[i]
		} else if offset > before {
			return nil
		}
	}
	return values
}

// wordsOf returns each word of a line, and how many characters come before it.
func wordsOf(line string) (offsets []int, words []string) {
	counted, characters := 0, 0
	for _, at := range word.FindAllStringIndex(line, -1) {
		characters += utf8.RuneCountInString(line[counted:at[0]])
		counted = at[0]
		offsets, words = append(offsets, characters), append(words, line[at[0]:at[1]])
	}
	return offsets, words
}
