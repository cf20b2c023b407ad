package message

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Escape spells out control and formatting characters, newlines and tabs among them, so that a
// name can neither drive the terminal nor fake a line or a column.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isUnsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// EscapeLines is Escape for a message of several lines.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

func isUnsafe(r rune) bool { return !unicode.IsGraphic(r) }

// Page collects a command's output, so that it is written whole or not at all.
type Page struct{ text strings.Builder }

// Line adds one line, with users' text escaped.
func (p *Page) Line(format string, args ...any) {
	p.text.WriteString(Escape(fmt.Sprintf(format, args...)) + "\n")
}

// Blank adds an empty line.
func (p *Page) Blank() { p.text.WriteByte('\n') }

// Table adds rows in aligned columns, each after indent.
func (p *Page) Table(indent string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		// Writing to a strings.Builder does not fail.
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\n")
	}
	_ = columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.text.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}

// WriteTo implements io.WriterTo.
func (p *Page) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, p.text.String())
	return int64(n), err
}

// Warn writes warnings, one to a line.
func Warn(w io.Writer, warnings ...string) {
	for _, warning := range warnings {
		// There is nowhere left to report that standard error is broken.
		_, _ = fmt.Fprintln(w, "warning:", Escape(warning))
	}
}

var plainWord = regexp.MustCompile(`^[\w./:=,@-]+$`)

// Command returns a command line on which a POSIX shell sees exactly these words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
