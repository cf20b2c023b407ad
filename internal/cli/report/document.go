package report

import (
	"io"
	"strconv"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

// Document is a result as headings, tables and commands, which each format lays out in its own way.
type Document struct {
	Title string
	// Verdict is the result in a line, and Bad is set if that is bad news.
	Verdict  string
	Bad      bool
	Sections []Section
	// Warnings go to standard error beside a table, and into the other formats.
	Warnings []string
}

// Section holds any of a text, a table and commands.
type Section struct {
	Title, Text string
	Header      []string
	Rows        [][]string
	// Script is lines for a shell.
	Script []string
}

func (d *Document) addTable(title string, header []string, rows [][]string) {
	if len(rows) > 0 {
		d.Sections = append(d.Sections, Section{Title: title, Header: header, Rows: rows})
	}
}

func (d *Document) addSummaries(before, after replay.Summary) {
	rows := [][]string{{"placed", strconv.Itoa(before.Placed), strconv.Itoa(after.Placed)}}
	for _, fault := range Faults() {
		if !fault.Rare || fault.Of(before)+fault.Of(after) > 0 {
			rows = append(rows, []string{fault.Key, strconv.Itoa(fault.Of(before)), strconv.Itoa(fault.Of(after))})
		}
	}
	d.addTable("", []string{"", "before", "after"}, rows)
}

// WriteTable writes the document for a terminal. It cuts nothing short: a plan with a move missing would be another plan.
func (d *Document) WriteTable(w io.Writer) error {
	var page message.Page
	page.Line("%s", d.Verdict)
	for _, s := range d.Sections {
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
