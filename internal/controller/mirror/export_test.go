package mirror

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Put does what a watch does for an object that is new or has changed.
func (m *Mirror) Put(object client.Object) {
	kind := object.GetObjectKind().GroupVersionKind()
	m.deliver(key{kind, nameOf(object)}, trim(kind, object))
}

// Remove does what a watch does for an object that is deleted.
func (m *Mirror) Remove(object client.Object) {
	m.deliver(key{object.GetObjectKind().GroupVersionKind(), nameOf(object)}, nil)
}
