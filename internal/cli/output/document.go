package output

import (
	"io"
	"strconv"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// Document is a result as headings, tables and commands, which each format lays out in its own way.
type Document struct {
	Title string
	// Verdict is the result in a line, and Bad is set if that is bad news.
	Verdict string
	Bad     bool
	WhatIfs []report.WhatIf
	Counts  []CountChange
	// Pictures show what the sections say. Only the page draws them.
	Pictures []Picture
	Sections []Section
	// Warnings go to standard error beside a table, and into the other formats.
	Warnings []string
}

// Section holds any of a text, a table and commands.
type Section struct {
	Title, Text string
	// IsWarning is set for a text that must not be missed, and IsDetail for a table that the page may fold away.
	IsWarning, IsDetail bool
	Header              []string
	Rows                [][]string
	// Script is lines for a shell.
	Script []string
}

func (d *Document) addTable(title string, header []string, rows [][]string) {
	if len(rows) > 0 {
		d.Sections = append(d.Sections, Section{Title: title, Header: header, Rows: rows})
	}
}

// CountChange is one count of a summary, before and after.
type CountChange struct {
	Key           string
	Before, After int
	Worse, Better bool
}

func countChanges(before, after report.Summary) []CountChange {
	counts := []CountChange{{Key: "placed", Before: before.Placed, After: after.Placed}}
	for _, fault := range Faults() {
		was, is := fault.Of(before), fault.Of(after)
		if !fault.Rare || was+is > 0 {
			counts = append(counts, CountChange{Key: fault.Key, Before: was, After: is, Worse: is > was, Better: is < was})
		}
	}
	return counts
}

// textSections puts the counts before the sections, as a table.
func (d *Document) textSections() []Section {
	if len(d.Counts) == 0 {
		return d.Sections
	}
	counts := Section{Header: []string{"", "before", "after"}}
	for _, count := range d.Counts {
		counts.Rows = append(counts.Rows, []string{count.Key, strconv.Itoa(count.Before), strconv.Itoa(count.After)})
	}
	return append([]Section{counts}, d.Sections...)
}

// WriteTable writes the document for a terminal. It cuts nothing short: a plan with a move missing would be another plan.
func (d *Document) WriteTable(w io.Writer) error {
	var page message.Page
	page.Line("%s", d.Verdict)
	writeWhatIfs(&page, d.WhatIfs)
	for _, s := range d.textSections() {
		page.Blank()
		for _, line := range []string{s.Title, s.Text} {
			if line != "" {
				page.Line("%s", line)
			}
		}
		if len(s.Rows) > 0 {
			page.Table("  ", append([][]string{s.Header}, s.Rows...))
		}
		for _, line := range s.Script {
			page.Line("%s", line)
		}
	}
	_, err := page.WriteTo(w)
	return err
}
