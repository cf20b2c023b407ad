package stream

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"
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

// Name returns metadata.name, even of an object that cannot be decoded.
func (o *Object) Name() string { return gjson.GetBytes(o.JSON, "metadata.name").Str }

// Decode fills into from the object as the API server would, but ignores unknown fields.
func (o *Object) Decode(into any) error {
	err := kjson.UnmarshalCaseSensitivePreserveInts(o.JSON, into)
	if err != nil {
		return cmp.Or(o.checkSyntax(), err)
	}
	return nil
}

// newObject reads no further into data than its type and its metadata.
func newObject(data, text []byte, line int) Object {
	object := Object{JSON: data, Text: text, Line: line}
	for key, value := range gjson.ParseBytes(data).ForEach {
		switch key.Str {
		case "apiVersion":
			object.APIVersion = value.Str
		case "kind":
			object.Kind = value.Str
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
	has := func(path string) bool { return gjson.GetBytes(data, path).Exists() }
	switch {
	case has("spec.containers"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	case has("status.nodeInfo"), has("status.allocatable"), has("status.capacity.cpu"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
	}
	return metav1.TypeMeta{}
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
