package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const (
	itemsKey = "items"
	// bareKey stands for the key of a list that is a document by itself.
	bareKey = ""
)

// snapshotTypes gives the type of the items under each key of a kube-scheduler-simulator snapshot.
var snapshotTypes = map[string]metav1.TypeMeta{
	"pods":            {APIVersion: "v1", Kind: "Pod"},
	"nodes":           {APIVersion: "v1", Kind: "Node"},
	"pvs":             {APIVersion: "v1", Kind: "PersistentVolume"},
	"pvcs":            {APIVersion: "v1", Kind: "PersistentVolumeClaim"},
	"namespaces":      {APIVersion: "v1", Kind: "Namespace"},
	"storageClasses":  {APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"},
	"priorityClasses": {APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
}

// document is one YAML or JSON document that is being read. The items of its lists are visited as
// they come, and the rest of it at the end.
type document struct {
	// TypeMeta is as much of the document's type as has been read.
	metav1.TypeMeta
	visit func(Object) error
	line  int

	// head is the document's text without the items that were streamed, and gaps says where they were.
	head []byte
	gaps []gap

	isList bool
	// held are the items that wait for the list's kind.
	held      []Object
	heldBytes int
}

// gap is a run of lines that is missing from a document's head.
type gap struct{ afterLine, lines int }

func (d *document) noteGap(afterLine, lines int) {
	if lines > 0 {
		d.gaps = append(d.gaps, gap{afterLine, lines})
	}
}

// lineInFile corrects a line number in the head for the items that were taken out above it.
func (d *document) lineInFile(line int) int {
	for _, g := range d.gaps {
		if line > g.afterLine {
			line += g.lines
		}
	}
	return line
}

func (d *document) noteField(key, value string) {
	switch key {
	case "apiVersion":
		d.APIVersion = value
	case "kind":
		d.Kind = value
	}
}

// holdsObjects reports whether an array under key is a list of objects.
func (d *document) holdsObjects(key string) bool {
	if key == itemsKey {
		return d.Kind == "" || strings.HasSuffix(d.Kind, "List")
	}
	_, inSnapshot := snapshotTypes[key]
	return inSnapshot && d.TypeMeta == metav1.TypeMeta{}
}

// addItem takes one element of the array under key.
func (d *document) addItem(key string, item Object) error {
	if implied, inSnapshot := snapshotTypes[key]; inSnapshot {
		// Helm values and the like use these keys too.
		if !item.HasMetadata {
			return item.checkSyntax()
		}
		if item.Kind == "" {
			item.TypeMeta = implied
		}
	}
	d.isList = true
	typeUnknown := key == itemsKey && (d.Kind == "" || d.APIVersion == "")
	if len(d.held) > 0 || typeUnknown && (item.Kind == "" || item.APIVersion == "") {
		return d.hold(item)
	}
	return d.visitItem(item)
}

// hold keeps a compacted item in memory until the list has named its kind.
func (d *document) hold(item Object) error {
	var compact bytes.Buffer
	if json.Compact(&compact, item.JSON) != nil {
		return item.checkSyntax()
	}
	item.JSON, item.Text = withoutManagedFields(compact.Bytes()), nil
	d.heldBytes += len(item.JSON)
	if d.heldBytes > limits.HeldBytes || len(d.held) == limits.Pods {
		return &Error{Line: item.Line, Cause: fmt.Sprintf(
			"items with no kind are over the limit of %d or %d GiB; put the list's apiVersion and kind before its items",
			limits.Pods, limits.HeldBytes>>30)}
	}
	d.held = append(d.held, item)
	return nil
}

// withoutManagedFields returns a copy of valid JSON in which that field, often its larger half, is null.
func withoutManagedFields(data []byte) []byte {
	field := gjson.GetBytes(data, "metadata.managedFields")
	if !field.Exists() {
		return bytes.Clone(data)
	}
	return slices.Concat(data[:field.Index], []byte("null"), data[field.Index+len(field.Raw):])
}

func (d *document) visitItem(item Object) error {
	if kind, typed := strings.CutSuffix(d.Kind, "List"); typed && kind != "" && (item.Kind == "" || item.Kind == kind) {
		item.Kind = kind
		if item.APIVersion == "" {
			item.APIVersion = d.APIVersion
		}
	}
	if item.Kind == "" && item.APIVersion == "" && item.HasMetadata {
		item.TypeMeta = typeByShape(item.JSON)
	}
	if item.Kind == "" || strings.HasSuffix(item.Kind, "List") {
		nested := document{visit: d.visit, line: item.Line}
		return nested.finish(item)
	}
	return d.visit(item)
}

// finish takes what is left of the document once its streamed items are gone.
func (d *document) finish(head Object) error {
	d.TypeMeta = head.TypeMeta
	if d.Kind != "" && !strings.HasSuffix(d.Kind, "List") && !d.isList {
		return d.visit(head)
	}
	if textErr, ok := errors.AsType[*Error](head.checkSyntax()); ok {
		textErr.Line = d.lineInFile(textErr.Line)
		return textErr
	}
	if recorded, ok := recordedObject(head); ok {
		return d.visit(recorded)
	}
	if err := d.visitInlineLists(head); err != nil {
		return err
	}
	for i, item := range d.held {
		d.held[i] = Object{}
		if err := d.visitItem(item); err != nil {
			return err
		}
	}
	head.List = d.isList
	return d.visit(head)
}

// visitInlineLists visits the lists that could not be streamed: nested ones, and YAML's flow style.
func (d *document) visitInlineLists(head Object) error {
	root := gjson.ParseBytes(head.JSON)
	if root.IsArray() {
		return d.addItems(bareKey, root)
	}
	for key, value := range root.ForEach {
		d.isList = d.isList || key.Str == "schedulerConfig" || key.Str == itemsKey && d.Kind != ""
		if d.holdsObjects(key.Str) && value.IsArray() {
			if err := d.addItems(key.Str, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *document) addItems(key string, array gjson.Result) error {
	for _, element := range array.ForEach {
		if err := d.addItem(key, newObject([]byte(element.Raw), nil, d.line)); err != nil {
			return err
		}
	}
	return nil
}

// recordedObject unwraps a line of a kube-scheduler-simulator recording.
func recordedObject(line Object) (Object, bool) {
	event := Event(gjson.GetBytes(line.JSON, "event").Str)
	if line.Kind != "" || event != "Add" && event != "Update" && event != EventDelete {
		return Object{}, false
	}
	resource := []byte(gjson.GetBytes(line.JSON, "resource").Raw)
	object := newObject(resource, nil, line.Line)
	object.Event = event
	if object.Kind == "" {
		object.TypeMeta = typeByShape(resource)
	}
	return object, object.HasMetadata
}

// addAffectedTypes tells an error within the document which types the document holds.
func (d *document) addAffectedTypes(textErr *Error) {
	textErr.Affects = append(textErr.Affects, d.TypeMeta)
	if len(d.held) > 0 {
		textErr.Affects = append(textErr.Affects, typeByShape(d.held[0].JSON))
	}
}
