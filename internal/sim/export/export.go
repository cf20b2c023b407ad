// Package export writes a simulated cluster as a snapshot for kube-scheduler-simulator.
package export

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Snapshot is a cluster in the snapshot format of kube-scheduler-simulator.
type Snapshot struct {
	Pods                   []*corev1.Pod                   `json:"pods"`
	Nodes                  []*corev1.Node                  `json:"nodes"`
	PersistentVolumes      []*corev1.PersistentVolume      `json:"pvs"`
	PersistentVolumeClaims []*corev1.PersistentVolumeClaim `json:"pvcs"`
	StorageClasses         []*storagev1.StorageClass       `json:"storageClasses"`
	PriorityClasses        []*schedulingv1.PriorityClass   `json:"priorityClasses"`
	Namespaces             []*corev1.Namespace             `json:"namespaces"`
	// SchedulerConfig is the default one, since that simulator has no RoleFit.
	SchedulerConfig metav1.TypeMeta `json:"schedulerConfig"`
	// Input is not part of the format.
	Input report.Input `json:"-"`
}

// Cluster returns the cluster at the end of one run. Its pods are effective pods, so that their
// roles hold under a scheduler that knows of none.
func Cluster(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*Snapshot, error) {
	return run.One(ctx, snap, opts, func(r *run.Run) (*Snapshot, error) {
		results := map[*sim.Pod]map[string]string{}
		r.OnPlaced = func(p *sim.Pod) (err error) {
			results[p], err = resultAnnotations(r, p)
			return err
		}
		if err := r.Play(); err != nil {
			return nil, err
		}
		for _, p := range r.Waiting() {
			if err := r.OnPlaced(p); err != nil {
				return nil, err
			}
		}
		return snapshotOf(r, results), nil
	})
}

func snapshotOf(r *run.Run, results map[*sim.Pod]map[string]string) *Snapshot {
	var pods []*corev1.Pod
	claims := map[string]*corev1.PersistentVolumeClaim{}
	namespaces := byName(r.Given.Namespaces)
	for _, p := range r.Cluster.Pods() {
		if p.NotCreated {
			continue
		}
		pod := exportedPod(r, p, results[p])
		pods = append(pods, pod)
		if len(p.Object.Spec.ResourceClaims) > 0 {
			r.Warnings.Add("the format has no place for devices, so these workloads' pods are exported without their claims", p.Workload.String())
		}
		for _, claim := range r.Cluster.Factory.ClaimsOf(p.Object) {
			claims[claim.Namespace+"/"+claim.Name] = claim
		}
		// An API server takes no pod whose namespace is missing.
		namespaces[pod.Namespace] = cmp.Or(namespaces[pod.Namespace], &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pod.Namespace}})
	}
	for _, claim := range r.Given.PersistentVolumeClaims {
		key := claim.Namespace + "/" + claim.Name
		claims[key] = cmp.Or(claims[key], claim)
	}
	classes := priorityClassesFor(pods, r.Given.PriorityClasses)
	out := &Snapshot{
		Input: r.Input(),
		Pods:  items(pods), Nodes: items(r.Cluster.Nodes()), PersistentVolumes: items(r.Cluster.Factory.Volumes()),
		PersistentVolumeClaims: items(sortedValues(claims)), StorageClasses: items(r.Given.StorageClasses),
		PriorityClasses: items(classes), Namespaces: items(sortedValues(namespaces)),
		SchedulerConfig: metav1.TypeMeta{APIVersion: configv1.SchemeGroupVersion.String(), Kind: "KubeSchedulerConfiguration"},
	}
	for _, class := range out.StorageClasses {
		// They may hold credentials, and no scheduler reads them.
		class.Parameters = nil
	}
	for _, node := range out.Nodes {
		// A support bundle redacts the addresses in the rest of the spec, which makes them invalid.
		node.Annotations, node.Spec = nil, corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	}
	for _, namespace := range out.Namespaces {
		importableNamespace(namespace)
	}
	for _, volume := range out.PersistentVolumes {
		// An import gives the claim a new UID. A released volume's claim is gone for good.
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			claim.UID, claim.ResourceVersion = "", ""
		}
	}
	return out
}

func exportedPod(r *run.Run, p *sim.Pod, results map[string]string) *corev1.Pod {
	pod := *p.Object
	if r.Name == report.RunRoleScheduler && r.Covers(p) {
		pod = *policy.Effective(p.Object, p.Role)
	}
	annotations := maps.Collect(maps.All(results))
	for _, key := range []string{v1alpha1.AppliedAnnotation, corev1.MirrorPodAnnotationKey} {
		if value, ok := pod.Annotations[key]; ok {
			annotations[key] = value
		}
	}
	pod.Annotations, pod.Status = annotations, corev1.PodStatus{Phase: corev1.PodPending}
	if p.Node() != "" {
		pod.Status.Phase = corev1.PodRunning
	}
	return importablePod(&pod)
}

func byName[T metav1.Object](objects []T) map[string]T {
	named := make(map[string]T, len(objects))
	for _, object := range objects {
		named[object.GetName()] = object
	}
	return named
}

func sortedValues[T any](named map[string]T) []T {
	var values []T
	for _, name := range slices.Sorted(maps.Keys(named)) {
		values = append(values, named[name])
	}
	return values
}
