// Package workload makes the pods that controllers would create, as the API server would admit them.
package workload

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	apisscheduling "k8s.io/kubernetes/pkg/apis/scheduling/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Factory makes and admits pods for one snapshot, which it leaves unchanged.
type Factory struct {
	warnings        *message.Warnings
	priorityClasses map[string]*schedulingv1.PriorityClass
	runtimeClasses  map[string]*nodev1.RuntimeClass
	limitRanges     map[string][]*corev1.LimitRange
	storage         storage
	devices         devices
	namespaces      map[string]*corev1.Namespace
	// replicaSets is by namespace/name.
	replicaSets map[string]*cluster.Manifest
	// names holds the namespace/name of every pod so far, which new pods must not take.
	names sets.Set[string]
}

// NewFactory returns a factory that reports its assumptions to warnings.
func NewFactory(snap *cluster.Snapshot, warnings *message.Warnings) *Factory {
	f := &Factory{
		warnings: warnings, storage: newStorage(snap), devices: newDevices(snap), names: sets.New[string](),
		priorityClasses: map[string]*schedulingv1.PriorityClass{},
		runtimeClasses:  map[string]*nodev1.RuntimeClass{},
		limitRanges:     map[string][]*corev1.LimitRange{},
		namespaces:      map[string]*corev1.Namespace{},
		replicaSets:     map[string]*cluster.Manifest{},
	}
	for _, class := range append(apisscheduling.SystemPriorityClasses(), snap.PriorityClasses...) {
		f.priorityClasses[class.Name] = class
		// A pod that names no class gets the lowest of the global defaults.
		if lowest := f.priorityClasses[""]; class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			f.priorityClasses[""] = class
		}
	}
	for _, class := range snap.RuntimeClasses {
		f.runtimeClasses[class.Name] = class
	}
	for _, limitRange := range snap.LimitRanges {
		f.limitRanges[limitRange.Namespace] = append(f.limitRanges[limitRange.Namespace], limitRange)
	}
	for _, namespace := range snap.Namespaces {
		f.namespaces[namespace.Name] = namespace
	}
	f.Learn(snap.Workloads, snap.Pods)
	return f
}

// Learn tells the factory of controllers and pods that the cluster has.
func (f *Factory) Learn(controllers []*cluster.Manifest, pods []*corev1.Pod) {
	for _, w := range controllers {
		if w.Kind == policy.KindReplicaSet {
			f.replicaSets[w.Namespace+"/"+w.Name] = w
		}
	}
	for _, pod := range pods {
		f.names.Insert(pod.Namespace + "/" + pod.Name)
	}
}

// With returns a factory for the snapshot after a change. It knows the same pods and claims, and those of the change.
func (f *Factory) With(merged, change *cluster.Snapshot) Factory {
	objects := *merged
	objects.Pods, objects.PersistentVolumes, objects.PersistentVolumeClaims = nil, change.PersistentVolumes, change.PersistentVolumeClaims
	next := NewFactory(&objects, f.warnings)
	next.names = f.names
	// A claim or a volume that exists keeps its binding, whatever its manifest says.
	maps.Copy(next.storage.claims, f.storage.claims)
	maps.Copy(next.storage.volumes, f.storage.volumes)
	maps.Copy(next.storage.reservedFor, f.storage.reservedFor)
	return *next
}

// ReleaseName lets a new pod take a generated name again.
func (f *Factory) ReleaseName(namespace, name string) { f.names.Delete(namespace + "/" + name) }

// Lacks names a class or a claim that the workload's pods need, and that the input does not describe, or is empty.
func (f *Factory) Lacks(w *cluster.Manifest) string {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace}, Spec: w.Template.Spec}
	if name := pod.Spec.PriorityClassName; name != "" && f.priorityClasses[name] == nil {
		return "PriorityClass " + name
	}
	if name := pod.Spec.RuntimeClassName; name != nil && f.runtimeClasses[*name] == nil {
		return "RuntimeClass " + *name
	}
	for _, v := range pod.Spec.Volumes {
		if key, claim := f.storage.claimOf(pod, &v); v.PersistentVolumeClaim != nil && !f.storage.locatable(claim) {
			return "the volume of claim " + key.Name
		}
	}
	return ""
}
