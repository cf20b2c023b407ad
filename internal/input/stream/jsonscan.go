package stream

import "github.com/role-scheduler/role-scheduler/internal/input/limits"

const jsonSpace = " \t\r\n"

// valueScanner finds where a JSON value ends, across any number of chunks. It checks no syntax: that is
// left to the decoder, so that the text is fully parsed only once.
type valueScanner struct {
	depth             int
	inString, escaped bool
	tooDeep           bool
}

// scan returns how many bytes of chunk belong to the value, and whether the value ends there.
func (v *valueScanner) scan(chunk []byte) (n int, done bool) {
	for i := 0; i < len(chunk); i++ {
		if v.inString {
			i += v.scanString(chunk[i:])
			if !v.inString && v.depth == 0 {
				return i + 1, true
			}
			continue
		}
		switch chunk[i] {
		case '"':
			v.inString = true
		case '{', '[':
			v.depth++
			v.tooDeep = v.tooDeep || v.depth > limits.DocumentDepth
		case '}', ']':
			if v.depth == 0 {
				return i, true
			}
			v.depth--
			if v.depth == 0 {
				return i + 1, true
			}
		case ',', '\n':
			if v.depth == 0 {
				return i, true
			}
		}
	}
	return len(chunk), false
}

// scanString returns the index of the closing quote, or the length of chunk. A line end closes
// the string too, so that a missing quote is reported on its own line.
func (v *valueScanner) scanString(chunk []byte) int {
	for i, b := range chunk {
		switch {
		case v.escaped:
			v.escaped = false
		case b == '\\':
			v.escaped = true
		case b == '"', b == '\n':
			v.inString = false
			return i
		}
	}
	return len(chunk)
}
