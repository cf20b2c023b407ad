package yamledit

import (
	"fmt"
	"iter"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const markerBytes = len("---")

// Error is a fault at a line of the stream. It quotes no value, as that may be a secret.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Document is a piece of a stream. The pieces' texts add up to the stream.
type Document struct {
	// Root is nil for a piece that holds only separators and comments.
	Root *Value

	text  string
	line  int
	parse func(text string, line int) (*Value, error)
}

// Documents yields the pieces of a stream of YAML documents or JSON values, up to the first error.
// The stream is UTF-8 with LF line ends.
func Documents(stream string) iter.Seq2[*Document, error] {
	return func(yield func(*Document, error) bool) {
		line := 1
		for section := range sections(stream) {
			for _, d := range cutJSON(section) {
				d.line = line
				line += strings.Count(d.text, "\n")
				err := d.read()
				if !yield(d, err) || err != nil {
					return
				}
			}
		}
	}
}

// Source returns the piece's text, and the line of the stream at which it starts.
func (d *Document) Source() (text string, line int) { return d.text, d.line }

// sections yields each document marker, and the text between markers.
func sections(stream string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, at := 0, 0
		for line := range strings.Lines(stream) {
			if isMarker(line) {
				if !yield(stream[start:at]) || !yield(line[:markerBytes]) {
					return
				}
				start = at + markerBytes
			}
			at += len(line)
		}
		yield(stream[start:])
	}
}

func isMarker(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) &&
		(len(line) == markerBytes || blankWidth(line[markerBytes:]) > 0)
}

// holdsNoValue is true of a marker, and of comments and directives.
func holdsNoValue(text string) bool {
	s := scanner{text: text}
	for s.skipSpace(); s.peek() == '%'; s.skipSpace() {
		s.skipLine()
	}
	return s.at == len(text) || isMarker(text)
}

func (d *Document) read() (err error) {
	switch {
	case holdsNoValue(d.text):
		return nil
	case len(d.text) > limits.DocumentBytes:
		return &Error{d.line, fmt.Sprintf("the document is over the limit of %d MiB; split a list into documents", limits.DocumentBytes>>20)}
	case strings.Count(d.text, "\n")+strings.Count(d.text, ",") > limits.DocumentValues:
		return &Error{d.line, fmt.Sprintf("the document is over the limit of %d values; split a list into documents", limits.DocumentValues)}
	}
	d.Root, err = d.parse(endLine(d.text), d.line)
	return err
}

// endLine ends the last line, as kubectl does. That matters to a block scalar.
func endLine(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// Print returns the document's text with root, an edit of Root, in Root's place. It reads the
// result back, and fails rather than return text that means anything else.
func (d *Document) Print(root *Value) (string, error) {
	if root == d.Root {
		return d.text, nil
	}
	text := endLine(d.text)
	p := printer{text: text, style: styleOf(text, d.Root), changed: map[*Value]bool{}}
	printed := text[:d.Root.start] + p.rewrite(d.Root, root) + text[d.Root.end:]
	if got, err := d.parse(printed, d.line); err != nil || !sameMeaning(root, got) {
		return "", &Error{d.Root.line, "the document cannot be edited safely as it is written; write it without explicit keys, tags and aliases"}
	}
	if text != d.text {
		printed = strings.TrimSuffix(printed, "\n")
	}
	return printed, nil
}
