package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// WorkloadID identifies a workload over all its revisions.
type WorkloadID struct{ Namespace, Kind, Name string }

func (id WorkloadID) String() string { return id.Namespace + "/" + id.Name }

// Key is String with the kind, and so differs for any two workloads.
func (id WorkloadID) Key() string { return id.Kind + " " + id.String() }

// IDOf returns the workload of the pods that a controller makes. For a Deployment's ReplicaSet or
// a CronJob's Job, that is not the controller itself.
func IDOf(w *Manifest) WorkloadID {
	pods := policy.IdentityOfTemplate(w.Kind, w.Name, &w.Template.ObjectMeta)
	return WorkloadID{w.Namespace, pods.Kind, pods.Name}
}

// IsOutermost reports whether the controller is the manifest of its workload, and not a part of one
// that another controller owns.
func IsOutermost(w *Manifest) bool {
	return IDOf(w).Kind == w.Kind || metav1.GetControllerOfNoCopy(w) == nil
}

// Item is one workload of an inventory.
type Item struct {
	policy.Identity
	Namespace string
	// Source is nil where the snapshot has only pods.
	Source *Manifest
	// Pods leaves out those that are terminating or released.
	Pods []*corev1.Pod
}

func (i *Item) String() string { return i.Namespace + "/" + i.Name }

// Inventory lists the workloads, whether the snapshot has their manifests, their pods or both.
// They are in input order, those with a manifest first.
func Inventory(snap *Snapshot) []*Item {
	var items []*Item
	byID := map[WorkloadID]*Item{}
	itemFor := func(namespace string, workload policy.Identity) *Item {
		id := WorkloadID{namespace, workload.Kind, workload.Name}
		if byID[id] == nil {
			byID[id] = &Item{Identity: workload, Namespace: namespace}
			items = append(items, byID[id])
		}
		return byID[id]
	}
	for _, w := range snap.Workloads {
		if IsOutermost(w) {
			itemFor(w.Namespace, policy.IdentityOfTemplate(w.Kind, w.Name, &w.Template.ObjectMeta)).Source = w
		}
	}
	for _, pod := range snap.Pods {
		if pod.DeletionTimestamp == nil && !IsReleased(pod) {
			item := itemFor(pod.Namespace, policy.IdentityOf(pod))
			item.Pods = append(item.Pods, pod)
		}
	}
	return items
}

// Specimens returns the item's pods, or, if it has none, a pod made of its template.
func (i *Item) Specimens() []*corev1.Pod {
	if len(i.Pods) > 0 {
		return i.Pods
	}
	return []*corev1.Pod{{ObjectMeta: i.Source.Template.ObjectMeta, Spec: i.Source.Template.Spec}}
}

// RoleOf returns the role of one of the item's specimens.
func (i *Item) RoleOf(set *policy.Set, specimen *corev1.Pod) (*policy.Role, error) {
	if len(i.Pods) > 0 {
		return set.RoleOf(specimen)
	}
	return set.RoleFor(i.Namespace, specimen.Labels, i.Identity)
}

// Compare orders workloads by namespace, name and kind.
func (id WorkloadID) Compare(other WorkloadID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name), cmp.Compare(id.Kind, other.Kind))
}

// Manifest returns that of a workload, or nil.
func (s *Snapshot) Manifest(id WorkloadID) *Manifest {
	if i := slices.IndexFunc(s.Workloads, func(w *Manifest) bool { return w.Name == id.Name && w.Kind == id.Kind && w.Namespace == id.Namespace }); i >= 0 {
		return s.Workloads[i]
	}
	return nil
}
