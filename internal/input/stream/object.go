package stream

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"unsafe"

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

// DecodeStrict is Decode, and also returns the paths of the unknown fields.
func (o *Object) DecodeStrict(into any) (unknown []string, err error) {
	complaints, err := kjson.UnmarshalStrict(o.JSON, into, kjson.DisallowUnknownFields)
	if err != nil {
		return nil, cmp.Or(o.checkSyntax(), err)
	}
	for _, complaint := range complaints {
		if field, ok := errors.AsType[kjson.FieldError](complaint); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, nil
}

// newObject reads no further into data than its type and its metadata.
func newObject(data, text []byte, line int) Object {
	object := Object{JSON: data, Text: text, Line: line}
	// ParseBytes would copy the whole object. Nothing that points into data is kept.
	view := unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // It is only read.
	for key, value := range gjson.Parse(view).ForEach {
		switch key.Str {
		case "apiVersion":
			object.APIVersion = strings.Clone(value.Str)
		case "kind":
			object.Kind = strings.Clone(value.Str)
		case "metadata":
			object.HasMetadata = true
		}
		if object.APIVersion != "" && object.Kind != "" && object.HasMetadata {
			break
		}
	}
	return object
}

// TypeByShape returns the type that the object's fields show, or else the type that it has.
func (o *Object) TypeByShape() metav1.TypeMeta {
	shape := typeByShape(o.JSON)
	if shape.Kind == "" || o.APIVersion != "" && o.APIVersion != shape.APIVersion {
		return o.TypeMeta
	}
	return shape
}

// typeByShape recognises an object with no kind, by fields that no other kind has.
func typeByShape(data []byte) metav1.TypeMeta {
	has := func(path string) bool { return gjson.GetBytes(data, path).Exists() }
	switch {
	case has("spec.containers") && !has("spec.replicas"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	case has("status.nodeInfo"), has("status.allocatable"), has("status.capacity.cpu"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
	case has("status.disruptionsAllowed"):
		return metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}
	case has("spec.persistentVolumeReclaimPolicy") && has("spec.capacity"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}
	case has("spec.accessModes") && has("spec.resources.requests.storage"):
		return metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	case has("provisioner") && has("volumeBindingMode"):
		return metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}
	case has("spec.template.spec.containers") && has("spec.progressDeadlineSeconds") && has("spec.strategy.type"):
		return metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	case has("spec.template.spec.containers") && has("spec.podManagementPolicy"):
		return metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}
	case has("spec.template.spec.containers") && has("status.desiredNumberScheduled"):
		return metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}
	}
	return metav1.TypeMeta{}
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
