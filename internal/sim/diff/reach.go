package diff

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// reach tells which workloads a change can leave with a latent fault, so that the others need not be tried.
type reach struct {
	cluster *sim.Cluster
	// before holds each pod's object before the change. It is nil for a change that may bear on every workload.
	before map[*sim.Pod]*corev1.Pod
	edited sets.Set[cluster.WorkloadID]
}

func newReach(r *run.Run, request Request) reach {
	change, doomed, opts := request.Apply, request.Delete, r.Options
	others := len(change.Nodes) + len(change.Policies) + len(change.Namespaces) + len(change.LimitRanges) + len(change.ResourceQuotas) +
		len(change.DisruptionBudgets) + len(change.PersistentVolumes) + len(change.PersistentVolumeClaims) + len(change.StorageClasses) +
		len(change.CSINodes) + len(change.PriorityClasses) + len(change.RuntimeClasses) + len(change.DeviceClasses) + len(change.DeviceTaintRules) +
		len(change.ResourceSlices) + len(change.ResourceClaims) + len(change.ResourceClaimTemplates) +
		len(doomed.Workloads) + len(doomed.Pods) + len(doomed.Policies) + len(doomed.DisruptionBudgets) +
		len(opts.AddNodes) + len(opts.Labels) + len(opts.Taints) + len(opts.Cordons) + len(opts.Drains)
	found := reach{cluster: r.Cluster, edited: sets.New[cluster.WorkloadID]()}
	if others > 0 {
		return found
	}
	for _, manifest := range change.Workloads {
		found.edited.Insert(cluster.IDOf(manifest))
	}
	found.before = map[*sim.Pod]*corev1.Pod{}
	for _, p := range r.Cluster.Pods() {
		found.before[p] = p.Object
	}
	return found
}

// workloads is for after the change.
func (h reach) workloads() []*sim.Workload {
	c := h.cluster
	if h.before == nil {
		return c.Workloads()
	}
	var changed []*sim.Pod
	for _, p := range c.Pods() {
		if h.before[p] != p.Object {
			changed = append(changed, p)
		}
	}
	for p := range h.before {
		if p.Deleted {
			changed = append(changed, p)
		}
	}
	// Budgets, quotas and terms reach over a namespace. Room, ports and devices are a node's.
	namespaces, nodes := sets.New[string](), sets.New[*corev1.Node]()
	for _, p := range changed {
		if looksAcrossNamespaces(p.Object) || len(p.Object.Spec.ResourceClaims) > 0 {
			return c.Workloads()
		}
		namespaces.Insert(p.Object.Namespace)
		if node := c.Node(p.Node()); node != nil {
			nodes.Insert(node)
		}
	}
	filled := nodes.UnsortedList()
	return slices.DeleteFunc(c.Workloads(), func(w *sim.Workload) bool {
		pods := w.Pods()
		if len(pods) == 0 || h.edited.Has(w.WorkloadID) || namespaces.Has(w.Namespace) || looksAcrossNamespaces(pods[0].Object) {
			return false
		}
		sample := pods[0]
		isHeldToRole := sample.Role != nil && c.SchedulerOf(sample) == engine.Ours && !slices.ContainsFunc(pods, func(p *sim.Pod) bool { return p.Role != sample.Role })
		return isHeldToRole && !slices.ContainsFunc(filled, sample.Role.HasNode)
	})
}

func looksAcrossNamespaces(pod *corev1.Pod) bool {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	terms := slices.Concat(ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
		ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution)
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	})
}
