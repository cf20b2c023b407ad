package file

import (
	"encoding/json"
	"errors"
	"reflect"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// decode reads root into target with the API server's strict JSON decoder. That decoder stops at
// the first wrong type and knows no lines, so toJSON first tries each value on it alone.
func decode[T any](doc *document, root *yaml.Node, path *field.Path, target *T) {
	data := doc.toJSON(root, reflect.TypeFor[T](), path)
	if doc.tooLarge() {
		doc.problems = []problem{{line: root.Line, message: "YAML aliases expand to too much data"}}
		return
	}
	strictErrs, err := kjson.UnmarshalStrict(data, target)
	if err := errors.Join(append(strictErrs, err)...); err != nil {
		doc.report(root, path, err.Error())
	}
}

var jsonNull = json.RawMessage("null")

// toJSON converts a node that will be decoded into the type want. It reports each value that
// cannot be, and leaves null in its place.
func (d *document) toJSON(node *yaml.Node, want reflect.Type, path *field.Path) json.RawMessage {
	d.setLine(path, node.Line)
	node, want = dealias(node), withoutPointer(want)
	d.count(node)
	// The API server's own record and the controller's do not affect a policy, and a later release may add to them.
	if d.tooLarge() || want == reflect.TypeFor[metav1.FieldsV1]() || want == reflect.TypeFor[v1alpha1.RolePolicyStatus]() {
		return jsonNull
	}
	value := valueOf(node)
	data := encode(value)
	if value == nil || kjson.UnmarshalCaseSensitivePreserveInts(data, reflect.New(want).Interface()) != nil {
		d.report(node, path, wrongType(node, want))
		if isLoneItem(node, want) {
			// Reading it as a list finds its mistakes too, and saves a policy's one namespace.
			return d.listToJSON([]*yaml.Node{node}, want, path)
		}
		d.lost.Insert(pathText(path))
		return jsonNull
	}
	switch {
	case node.Kind == yaml.SequenceNode:
		return d.listToJSON(node.Content, want, path)
	case node.Kind == yaml.MappingNode && want.Kind() == reflect.Map:
		return d.mapToJSON(node, want, path)
	case node.Kind == yaml.MappingNode:
		return d.objectToJSON(node, want, path)
	}
	return data
}

func (d *document) listToJSON(items []*yaml.Node, want reflect.Type, path *field.Path) json.RawMessage {
	list := []json.RawMessage{}
	for i, item := range items {
		list = append(list, d.toJSON(item, want.Elem(), path.Index(i)))
		if d.tooLarge() {
			return jsonNull
		}
	}
	return encode(list)
}

func (d *document) mapToJSON(node *yaml.Node, want reflect.Type, path *field.Path) json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, e := range d.entries(node, path.Key, nil) {
		if keepsItsText(e.key) {
			values[e.key.Value] = d.toJSON(e.value, want.Elem(), path.Key(e.key.Value))
		} else {
			d.report(e.key, path.Key(e.key.Value), "expected a string as the key, got "+found(e.key)+"; quote it")
		}
	}
	return encode(values)
}

func (d *document) objectToJSON(node *yaml.Node, want reflect.Type, path *field.Path) json.RawMessage {
	values := map[string]json.RawMessage{}
	_, types := fieldsOf(want)
	entries := d.entries(node, func(name string) *field.Path { return path.Child(name) }, nil)
	for _, e := range entries {
		name := e.key.Value
		d.setLine(path.Child(name), e.key.Line)
		switch {
		case types[name] == nil:
			d.reportUnknown(e, entries, want, path)
		case !isNull(e.value): // As for the API server, a null field is an absent one.
			values[name] = d.toJSON(e.value, types[name], path.Child(name))
		}
	}
	return encode(values)
}
