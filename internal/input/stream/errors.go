package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Error is a problem in the text. It never quotes the text, which may be a Secret's.
type Error struct {
	Line  int
	Cause string
	// Affects holds the types, as far as they can be told, of the broken object, its list, and
	// the documents after it.
	Affects []metav1.TypeMeta
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// newError makes an Error about text that cannot be read.
func newError(line int, text []byte, cause string) *Error {
	return &Error{Line: line, Cause: cause, Affects: []metav1.TypeMeta{guessType(text)}}
}

var quotedCharacter = regexp.MustCompile(` '(\\?.|\\\w+)'`)

// checkSyntax returns an *Error if the object is not valid JSON.
func (o *Object) checkSyntax() error {
	if json.Valid(o.JSON) {
		return nil
	}
	textErr := &Error{Line: o.Line, Cause: "invalid JSON", Affects: []metav1.TypeMeta{o.TypeMeta, guessType(o.JSON)}}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(o.JSON, new(json.RawMessage))); ok {
		textErr.Line += countLines(o.JSON[:max(syntax.Offset-1, 0)])
		textErr.Cause += ": " + quotedCharacter.ReplaceAllString(syntax.Error(), "")
	}
	return textErr
}

var typeField = regexp.MustCompile(`\b(apiVersion|kind)["']?[ \t]*:[ \t]*["']?([\w./-]+)`)

// guessType tells the type of text that does not parse, by its least indented type fields.
func guessType(text []byte) metav1.TypeMeta {
	const enough = 64 << 10
	text = text[:min(len(text), enough)]
	values, columns := map[string]string{}, map[string]int{}
	for _, at := range typeField.FindAllSubmatchIndex(text, -1) {
		key := string(text[at[2]:at[3]])
		column := at[0] - bytes.LastIndexByte(text[:at[0]], '\n')
		if best, seen := columns[key]; !seen || column < best {
			values[key], columns[key] = string(text[at[4]:at[5]]), column
		}
	}
	return metav1.TypeMeta{APIVersion: values["apiVersion"], Kind: values["kind"]}
}
