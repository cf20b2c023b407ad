package stream

import (
	"bytes"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const causeCutOff = "the JSON ends too early: the file is cut off, or lacks a closing bracket"

func (s *stream) readJSON(d *document) error {
	if s.skipSpace(nil) == '[' {
		if err := s.streamArray(d, bareKey); err != nil {
			return err
		}
	} else if err := s.readMembers(d); err != nil {
		return err
	}
	return d.finish(newObject(d.head, d.head, d.line))
}

// readMembers copies an object to d.head, except for its lists, which it streams.
func (s *stream) readMembers(d *document) error {
	s.take(d, '{')
	for first := true; !s.take(d, '}'); first = false {
		if !first && !s.take(d, ',') {
			return s.expected(d, "a comma or a closing brace")
		}
		if s.skipSpace(&d.head) != '"' {
			return s.expected(d, "a key in double quotes")
		}
		key, err := s.copyValue(d)
		if err != nil {
			return err
		}
		if !s.take(d, ':') {
			return s.expected(d, "a colon")
		}
		if err := s.readMemberValue(d, gjson.ParseBytes(key).Str); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) readMemberValue(d *document, key string) error {
	if s.skipSpace(&d.head) == '[' && d.holdsObjects(key) {
		return s.streamArray(d, key)
	}
	value, err := s.copyValue(d)
	if bytes.HasPrefix(value, []byte(`"`)) {
		d.noteField(key, gjson.ParseBytes(value).Str)
	}
	return err
}

func (s *stream) streamArray(d *document, key string) error {
	start := s.line
	s.take(d, '[')
	size := 0
	for first := true; s.skipSpace(nil) != ']'; first = false {
		if !first && !s.take(nil, ',') {
			return s.expected(d, "a comma or a closing bracket")
		}
		if next := s.skipSpace(nil); next == ']' || next == '}' || next == ',' {
			return s.expected(d, "an item")
		}
		line := s.line
		item, err := s.appendValue(make([]byte, 0, size+size/8), line)
		if err != nil {
			return err
		}
		size = len(item)
		if err := d.addItem(key, newObject(item, item, line)); err != nil {
			return err
		}
	}
	s.take(d, ']')
	d.noteGap(start, s.line-start)
	return nil
}

// copyValue moves the next value to d.head, and returns it.
func (s *stream) copyValue(d *document) ([]byte, error) {
	start := len(d.head)
	head, err := s.appendValue(d.head, d.line)
	if err != nil {
		return nil, err
	}
	d.head = head
	return head[start:], nil
}

// appendValue moves the next value to text, which starts at the given line.
func (s *stream) appendValue(text []byte, line int) ([]byte, error) {
	var value valueScanner
	for {
		chunk := s.buffered()
		if len(chunk) == 0 {
			return nil, s.endsEarly(text, line)
		}
		n, done := value.scan(chunk)
		text = append(text, chunk[:n]...)
		s.discard(chunk[:n])
		switch {
		case value.tooDeep:
			return nil, newError(line, text, causeTooDeep)
		case len(text) > limits.DocumentBytes:
			return nil, newError(line, text, causeTooLarge)
		case done:
			return text, nil
		}
	}
}

func (s *stream) endsEarly(text []byte, line int) *Error {
	textErr := newError(s.line, text, causeCutOff)
	textErr.Affects = append(textErr.Affects, typeByShape(text))
	if line < s.line {
		textErr.Cause += " for the value that starts on line " + strconv.Itoa(line)
	}
	return textErr
}

// skipSpace moves white space to kept, if that is not nil, and returns the next byte or else 0.
func (s *stream) skipSpace(kept *[]byte) byte {
	for skipped := 0; skipped <= limits.DocumentBytes; {
		chunk := s.buffered()
		if len(chunk) == 0 {
			return 0
		}
		rest := bytes.TrimLeft(chunk, jsonSpace)
		space := chunk[:len(chunk)-len(rest)]
		if kept != nil && len(*kept) <= limits.DocumentBytes {
			*kept = append(*kept, space...)
		}
		skipped += s.discard(space)
		if len(rest) > 0 {
			return rest[0]
		}
	}
	return ' '
}

// take consumes punctuation if it comes next, and copies it to the head of d, if that is not nil.
func (s *stream) take(d *document, punctuation byte) bool {
	var kept *[]byte
	if d != nil {
		kept = &d.head
	}
	if s.skipSpace(kept) != punctuation {
		return false
	}
	if d != nil {
		d.head = append(d.head, punctuation)
	}
	s.discard(s.peek(1))
	return true
}

func (s *stream) expected(d *document, what string) *Error {
	switch next := s.peek(1); {
	case len(next) == 0:
		return newError(s.line, d.head, causeCutOff)
	case len(bytes.TrimSpace(next)) == 0:
		return newError(s.line, d.head, causeTooLarge)
	}
	return newError(s.line, d.head, "invalid JSON: expected "+what)
}
