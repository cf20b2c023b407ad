package input

import (
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// WatchedKinds returns the built-in kinds that bear on moving a pod, and those that a cluster need not have.
func WatchedKinds() (always, optional []schema.GroupVersionKind) {
	// A Job's pods never move, and only the stock scheduler's scores read Services.
	unwatched := []string{policy.KindJob, policy.KindCronJob, "Service", admissionBindingKind.name}
	watched := func(kinds []*kind) (found []schema.GroupVersionKind) {
		for _, k := range kinds {
			if !slices.Contains(unwatched, k.name) {
				found = append(found, k.groupVersionKind())
			}
		}
		return found
	}
	// A cluster may serve no devices.
	isDevice := func(k *kind) bool { return k.group == resourcev1.GroupName }
	others := slices.DeleteFunc(slices.Clone(builtInKinds), isDevice)
	devices := slices.DeleteFunc(slices.Clone(builtInKinds), func(k *kind) bool { return !isDevice(k) })
	return watched(others), watched(slices.Concat(devices, optionalKinds))
}

// FromWatch turns an object of a watched kind into what a snapshot holds, trimming it in place.
// The result may be given to it again.
func FromWatch(gvk schema.GroupVersionKind, given metav1.Object) (metav1.Object, error) {
	o, ok := given.(object)
	if !ok {
		return nil, fmt.Errorf("a %T is no Kubernetes object", given)
	}
	if raw, ok := o.(*unstructured.Unstructured); ok {
		k, err := kindOf(metav1.TypeMeta{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind})
		if k == nil || err != nil {
			return nil, fmt.Errorf("%s is no watched kind", gvk)
		}
		o = k.empty()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, o); err != nil {
			return nil, fmt.Errorf("%s %s/%s: %w", gvk.Kind, raw.GetNamespace(), raw.GetName(), err)
		}
		setDefaults(o)
	}
	o.GetObjectKind().SetGroupVersionKind(gvk)
	if w := asWorkload(o); w != nil {
		// Its controller makes its pods, so the simulator need not.
		w.HasPods = true
		o = w
	}
	trim(o)
	return o, nil
}

// AddWatched adds what FromWatch returned to a snapshot.
func AddWatched(s *cluster.Snapshot, watched metav1.Object) {
	if o, ok := watched.(object); ok {
		addTo(s, o)
	}
}
