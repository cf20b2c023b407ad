package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// Event is what a kube-scheduler-simulator recording says happened to an object.
type Event string

// EventDelete removes the object. The other events, Add and Update, give its new state.
const EventDelete Event = "Delete"

// Object is one document or list item, which may turn out not to be a Kubernetes object at all.
type Object struct {
	// TypeMeta is the object's own, or else what its list or its shape implies.
	metav1.TypeMeta
	JSON []byte
	// Text is the object as it was written, starting at Line. It is nil where the object has no
	// lines to itself, and Line is then that of its document.
	Text []byte
	Line int
	// HasMetadata tells an object that lacks its kind from text that was never meant as one.
	HasMetadata bool
	// List marks the end of a list or a snapshot, whose items have been visited already.
	List bool
	// Event is set for an object from a recording.
	Event Event
}

// Error is a fault in the text. It never quotes the text, which may be a Secret's.
type Error struct {
	Line  int
	Cause string
	// Affects holds the types, as far as they can be told, of the broken object, its list, and
	// the documents after it.
	Affects []metav1.TypeMeta
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Decode fills into from the object as the API server would, but ignores unknown fields.
func (o *Object) Decode(into any) error {
	err := kjson.UnmarshalCaseSensitivePreserveInts(o.JSON, into)
	if err != nil {
		if fault := o.syntaxError(); fault != nil {
			return fault
		}
	}
	return err
}

var quotedCharacter = regexp.MustCompile(` '(\\?.|\\\w+)'`)

func (o *Object) syntaxError() *Error {
	if json.Valid(o.JSON) {
		return nil
	}
	fault := &Error{Line: o.Line, Cause: "invalid JSON", Affects: []metav1.TypeMeta{o.TypeMeta, guessType(o.JSON)}}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(o.JSON, new(json.RawMessage))); ok {
		fault.Line += countLines(o.JSON[:max(syntax.Offset-1, 0)])
		fault.Cause += ": " + quotedCharacter.ReplaceAllString(syntax.Error(), "")
	}
	return fault
}

// newObject reads no further into data than its type and the start of its metadata.
func newObject(data, text []byte, line int) Object {
	object := Object{JSON: data, Text: text, Line: line}
	for key, rest := range members(data) {
		switch key {
		case "apiVersion":
			object.APIVersion = stringAt(rest)
		case "kind":
			object.Kind = stringAt(rest)
		case "metadata":
			object.HasMetadata = true
		}
		if object.APIVersion != "" && object.Kind != "" && object.HasMetadata {
			break
		}
	}
	return object
}

// typeByShape recognises the pods and nodes of a list that does not say what it holds.
func typeByShape(data []byte) metav1.TypeMeta {
	status := member(data, "status")
	switch {
	case member(member(data, "spec"), "containers") != nil:
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	case member(status, "nodeInfo") != nil, member(status, "allocatable") != nil, member(member(status, "capacity"), "cpu") != nil:
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
	}
	return metav1.TypeMeta{}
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

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
