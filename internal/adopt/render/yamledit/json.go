package yamledit

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// cutJSON cuts a section that holds only JSON into its values. Any other section is one YAML document.
func cutJSON(section string) []*Document {
	var documents []*Document
	s := scanner{text: section}
	for {
		start := s.at
		s.skipSpace()
		if s.at == len(section) {
			return append(documents, &Document{text: section[start:]})
		}
		length := jsonLength(s.rest())
		if length == 0 && len(documents) > 0 && s.peek() == '{' {
			return append(documents, &Document{text: section[start:], parse: refuseJSON})
		}
		if length == 0 {
			return []*Document{{text: section, parse: parseYAML}}
		}
		s.advance(length)
		documents = append(documents, &Document{text: section[start:s.at], parse: parseJSON})
	}
}

// jsonLength returns the length of the JSON object or array that text starts with, or 0.
func jsonLength(text string) int {
	var value json.RawMessage
	if text[0] != '{' && text[0] != '[' || json.NewDecoder(strings.NewReader(text)).Decode(&value) != nil {
		return 0
	}
	return len(value)
}

func refuseJSON(text string, line int) (*Value, error) {
	end := len(strings.TrimSpace(text))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		end = max(int(syntax.Offset)-1, 0)
	}
	return nil, &Error{line + strings.Count(text[:end], "\n"), "the JSON is invalid or cut off"}
}

// jsonReader reads valid JSON. The YAML parser refuses some, such as escaped surrogate pairs.
type jsonReader struct {
	scanner
	// line is the line at the offset counted.
	line, counted int
}

func parseJSON(text string, line int) (*Value, error) {
	r := jsonReader{scanner: scanner{text: text}, line: line}
	return r.value(0)
}

func (r *jsonReader) value(depth int) (v *Value, err error) {
	r.skipSpace()
	r.line, r.counted = r.line+strings.Count(r.text[r.counted:r.at], "\n"), r.at
	if depth > limits.DocumentDepth || r.at == len(r.text) {
		return nil, &Error{r.line, causeTooDeep}
	}
	v = &Value{kind: Scalar, source: &source{line: r.line, start: r.at, body: r.at}}
	v.origin = v
	switch r.peek() {
	case '{', '[':
		err = r.collection(v, depth)
	case '"':
		r.skipQuoted()
		err = json.Unmarshal([]byte(r.text[v.start:r.at]), &v.text)
	default:
		r.skipTo(",]}" + blanks)
		v.text, v.bare = r.text[v.start:r.at], true
		if v.text == "null" {
			v.kind = Null
		}
	}
	v.end = r.at
	return v, err
}

func (r *jsonReader) collection(v *Value, depth int) (err error) {
	v.kind, v.flow = Sequence, true
	if r.peek() == '{' {
		v.kind = Mapping
	}
	r.advance(1)
	for r.skipSpace(); r.peek() != '}' && r.peek() != ']'; r.skipSpace() {
		e := entry{start: r.at}
		if v.kind == Mapping {
			e.key, err = r.value(depth + 1)
			if err != nil {
				return err
			}
			r.accept(':')
		}
		e.value, err = r.value(depth + 1)
		if err != nil {
			return err
		}
		e.end = r.at
		v.add(e)
		r.accept(',')
	}
	r.advance(1)
	return v.resolve()
}
