package stream

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const jsonSpace = " \t\r\n"

// extent finds where a JSON value ends, across any number of chunks. It checks no syntax: that is
// left to the decoder, so that the text is parsed in earnest only once.
type extent struct {
	depth             int
	inString, escaped bool
	tooDeep           bool
}

// scan returns how many bytes of chunk belong to the value, and whether the value ends there.
func (e *extent) scan(chunk []byte) (n int, done bool) {
	for i := 0; i < len(chunk); i++ {
		if e.inString {
			if i += e.scanString(chunk[i:]); !e.inString && e.depth == 0 {
				return i + 1, true
			}
			continue
		}
		switch chunk[i] {
		case '"':
			e.inString = true
		case '{', '[':
			e.depth++
			e.tooDeep = e.tooDeep || e.depth > limits.DocumentDepth
		case '}', ']':
			if e.depth == 0 {
				return i, true
			}
			if e.depth--; e.depth == 0 {
				return i + 1, true
			}
		case ',', '\n':
			if e.depth == 0 {
				return i, true
			}
		}
	}
	return len(chunk), false
}

// scanString returns the index of the closing quote, or the length of chunk. A line end closes
// the string too, so that a lost quote is reported where it was lost.
func (e *extent) scanString(chunk []byte) int {
	for i, b := range chunk {
		switch {
		case e.escaped:
			e.escaped = false
		case b == '\\':
			e.escaped = true
		case b == '"', b == '\n':
			e.inString = false
			return i
		}
	}
	return len(chunk)
}

// cutValue splits data after the value that it starts with.
func cutValue(data []byte) (value, rest []byte) {
	n, _ := new(extent).scan(data)
	return data[:n], data[n:]
}

// after returns what follows the punctuation that data starts with, if it does.
func after(data []byte, punctuation byte) ([]byte, bool) {
	data = bytes.TrimLeft(data, jsonSpace)
	if len(data) == 0 || data[0] != punctuation {
		return nil, false
	}
	return bytes.TrimLeft(data[1:], jsonSpace), true
}

// members yields each key of the object that data starts with, and the text from its value on.
func members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for rest, more := after(data, '{'); more; rest, more = after(rest, ',') {
			var key []byte
			key, rest = cutValue(rest)
			if rest, more = after(rest, ':'); !more || !yield(stringAt(key), rest) {
				return
			}
			_, rest = cutValue(rest)
		}
	}
}

// member returns the text from the value of key on, or nil.
func member(data []byte, key string) []byte {
	for name, rest := range members(data) {
		if name == key {
			return rest
		}
	}
	return nil
}

// elements yields each element of the array that data starts with.
func elements(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest, more := after(data, '['); more; rest, more = after(rest, ',') {
			var element []byte
			if element, rest = cutValue(rest); len(element) == 0 || !yield(element) {
				return
			}
		}
	}
}

// stringAt returns the string that data starts with, or "" for any other value.
func stringAt(data []byte) string {
	value, _ := cutValue(data)
	var text string
	if json.Unmarshal(value, &text) != nil {
		return ""
	}
	return text
}

func isArray(data []byte) bool { return bytes.HasPrefix(data, []byte("[")) }
