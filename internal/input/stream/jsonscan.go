package stream

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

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

// cutValue splits data after the value that it starts with.
func cutValue(data []byte) (value, rest []byte) {
	n, _ := new(valueScanner).scan(data)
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
			rest, more = after(rest, ':')
			if !more || !yield(stringAt(key), rest) {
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

// elements returns the elements of the valid array that data starts with, or none for another value.
func elements(data []byte) []json.RawMessage {
	var all []json.RawMessage
	array, _ := cutValue(data)
	_ = json.Unmarshal(array, &all)
	return all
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
