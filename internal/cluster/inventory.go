package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Item is one workload.
type Item struct {
	policy.Workload
	Namespace string
	// Source is nil where the snapshot has only pods.
	Source *Workload
	// Pods leaves out those that are terminating.
	Pods []*corev1.Pod
}

func (i *Item) String() string { return i.Namespace + "/" + i.Name }

// Inventory lists the workloads, whether the snapshot has their manifests, their pods or both.
// They are in input order, those with a manifest first.
func Inventory(snap *Snapshot) []*Item {
	var items []*Item
	byKey := map[[3]string]*Item{}
	itemFor := func(namespace string, id policy.Workload) *Item {
		key := [3]string{namespace, id.Kind, id.Name}
		if byKey[key] == nil {
			byKey[key] = &Item{Workload: id, Namespace: namespace}
			items = append(items, byKey[key])
		}
		return byKey[key]
	}
	for _, w := range snap.Workloads {
		// A Deployment's ReplicaSets and a CronJob's Jobs are no workloads of their own.
		if id := policy.WorkloadOfTemplate(w.Kind, w.Name, &w.Template.ObjectMeta); id.Kind == w.Kind || metav1.GetControllerOfNoCopy(w) == nil {
			itemFor(w.Namespace, id).Source = w
		}
	}
	for _, pod := range snap.Pods {
		if pod.DeletionTimestamp == nil {
			item := itemFor(pod.Namespace, policy.WorkloadOf(pod))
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
	return set.RoleFor(i.Namespace, specimen.Labels, i.Workload)
}
