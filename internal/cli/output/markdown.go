package output

import (
	"io"
	"regexp"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

const (
	// A pull request's comment may have 65,536 characters.
	maxMarkdownRows = 30
	maxMarkdownCell = 400
)

// WriteMarkdown writes the document as a pull request's comment.
func (d *Document) WriteMarkdown(w io.Writer) error {
	var page message.Page
	row := func(cells []string, write func(string) string) {
		written := make([]string, len(cells))
		for i, cell := range cells {
			written[i] = write(cell)
		}
		page.Line("| %s |", strings.Join(written, " | "))
	}
	page.Line("### %s: %s", d.Title, d.Verdict)
	for _, whatIf := range d.WhatIfs {
		page.Line("- with %s", markdownText(whatIf.String()))
	}
	warnings := Section{Title: "Warnings", Header: []string{"What had to be assumed"}}
	for _, warning := range d.Warnings {
		warnings.Rows = append(warnings.Rows, []string{warning})
	}
	for _, s := range append(d.textSections(), warnings) {
		if len(s.Rows) == 0 {
			continue
		}
		page.Blank()
		if s.Title != "" {
			page.Line("**%s**", s.Title)
			page.Blank()
		}
		row(s.Header, func(text string) string { return text })
		row(s.Header, func(string) string { return "---" })
		for _, cells := range s.Rows[:min(len(s.Rows), maxMarkdownRows)] {
			row(cells, markdownText)
		}
		if more := len(s.Rows) - maxMarkdownRows; more > 0 {
			page.Blank()
			page.Line("And %d more; `-o json` lists all.", more)
		}
	}
	_, err := page.WriteTo(w)
	return err
}

var plainCell = regexp.MustCompile(`^[a-z-]*$|^\d+$`)

// markdownText puts users' text in a code span, where no link, mention or tag comes to life.
func markdownText(text string) string {
	if plainCell.MatchString(text) {
		return text
	}
	if runes := []rune(text); len(runes) > maxMarkdownCell {
		text = string(runes[:maxMarkdownCell]) + "…"
	}
	return "`" + strings.NewReplacer("`", "'", "|", "¦").Replace(text) + "`"
}
