package yamledit

import "strings"

// lineBreaks are those of YAML 1.1, without the carriage return that the input never has.
const lineBreaks = "\n\u0085\u2028\u2029"

const blanks = " \t" + lineBreaks

// scanner moves forwards through text that a parser has already accepted, to find where its values
// start and end.
type scanner struct {
	text string
	at   int
}

// blankWidth returns the length of the space or line break that text starts with, or 0.
func blankWidth(text string) int {
	if text == "" || text[0] > ' ' && text[0] < 0x80 {
		return 0
	}
	for _, blank := range blanks {
		if strings.HasPrefix(text, string(blank)) {
			return len(string(blank))
		}
	}
	return 0
}

func (s *scanner) rest() string { return s.text[s.at:] }

func (s *scanner) peek() byte {
	if s.at == len(s.text) {
		return 0
	}
	return s.text[s.at]
}

func (s *scanner) advance(n int) { s.at = min(s.at+n, len(s.text)) }

// skipTo stops before the first of chars, or at the end.
func (s *scanner) skipTo(chars string) {
	if i := strings.IndexAny(s.rest(), chars); i >= 0 {
		s.at += i
	} else {
		s.at = len(s.text)
	}
}

func (s *scanner) skipLine() { s.skipTo(lineBreaks) }

func (s *scanner) skipBlanks() {
	for width := blankWidth(s.rest()); width > 0; width = blankWidth(s.rest()) {
		s.at += width
	}
}

// skipSpace skips blanks and comments.
func (s *scanner) skipSpace() {
	for s.skipBlanks(); s.peek() == '#'; s.skipBlanks() {
		s.skipLine()
	}
}

// accept moves past the indicator if it comes next, and else stays.
func (s *scanner) accept(indicator byte) {
	ahead := *s
	ahead.skipSpace()
	if ahead.peek() == indicator {
		s.at = ahead.at + 1
	}
}

// skipProperty moves past an anchor or a tag.
func (s *scanner) skipProperty(anchor string) {
	s.skipSpace()
	if s.peek() == '&' {
		s.advance(1 + len(anchor))
	} else {
		s.skipTo(blanks)
	}
}

func (s *scanner) skipQuoted() {
	quote := s.peek()
	for s.advance(1); s.at < len(s.text); s.advance(1) {
		switch {
		case quote == '"' && s.peek() == '\\', quote == '\'' && strings.HasPrefix(s.rest(), "''"):
			s.advance(1)
		case s.peek() == quote:
			s.advance(1)
			return
		}
	}
}

// skipWords moves past a scalar that has no escapes, and so differs from its value only in blanks.
func (s *scanner) skipWords(value string) {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(blanks, r) }) {
		s.skipBlanks()
		s.advance(len(word))
	}
}

// skipBlockScalar also moves past the blank lines at the end that are part of the value.
func (s *scanner) skipBlockScalar(value string) {
	s.skipLine()
	s.skipWords(value)
	s.skipLine()
	words := strings.TrimRight(value, blanks)
	tail := strings.TrimSuffix(value[len(words):], "\n")
	lines := strings.Count(tail, "\n")
	if words == "" && value != "" {
		lines++
	}
	for range lines {
		s.advance(1)
		s.skipLine()
	}
}

// lineStart returns the offset of the line that holds the given offset.
func lineStart(text string, at int) int {
	lastBreak := strings.LastIndexAny(text[:at], lineBreaks)
	if lastBreak < 0 {
		return 0
	}
	return lastBreak + blankWidth(text[lastBreak:])
}

func column(text string, at int) int { return at - lineStart(text, at) }

func followsComment(text string, at int) bool {
	start := lineStart(text, at)
	above := strings.TrimSuffix(text[:start], "\n")
	return strings.HasPrefix(strings.TrimSpace(above[lineStart(above, len(above)):]), "#")
}
