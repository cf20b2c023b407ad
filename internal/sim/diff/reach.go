package diff

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// reach tells which workloads a change can leave with a latent fault, so that the others need not be tried.
type reach struct {
	cluster *sim.Cluster
	// before holds each pod's object before the change. It is nil for a change that may bear on every workload.
	before map[*sim.Pod]*corev1.Pod
	edited sets.Set[cluster.WorkloadID]
}

func newReach(r *run.Run, request Request) reach {
	found := reach{cluster: r.Cluster, edited: sets.New[cluster.WorkloadID]()}
	change, nodeChanges := request.Apply, r.Options
	nodeChanges.Scales, nodeChanges.Rollouts = nil, nil
	deletes := len(request.Delete.Workloads)+len(request.Delete.Pods) > 0
	if deletes || !hasOnlyWorkloads(*change) || !hasOnlyWorkloads(*request.Delete) || nodeChanges.HasWhatIfs() {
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

// hasOnlyWorkloads clears what is known to act only through pods, so that a new kind counts as bearing on all.
func hasOnlyWorkloads(s cluster.Snapshot) bool {
	s.Workloads, s.Pods, s.Services, s.Autoscaled = nil, nil, nil, nil
	s.NamespaceAssumed, s.Operated, s.Unrendered, s.Skipped, s.SkippedFiles, s.Warnings = nil, nil, nil, nil, 0, nil
	return equality.Semantic.DeepEqual(s, cluster.Snapshot{})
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
	// Budgets, quotas and terms reach over a namespace. Room and ports are a node's. Volumes and devices may be anyone's.
	namespaces, nodes := sets.New[string](), sets.New[*corev1.Node]()
	for _, p := range changed {
		if looksAcrossNamespaces(&p.Object.Spec) || hasClaims(&p.Object.Spec) {
			return c.Workloads()
		}
		namespaces.Insert(p.Object.Namespace)
		if node := c.Node(p.Node()); node != nil {
			nodes.Insert(node)
		}
	}
	filled := nodes.UnsortedList()
	return slices.DeleteFunc(c.Workloads(), func(w *sim.Workload) bool {
		role := h.onlyRoleOf(w)
		return role != nil && !h.edited.Has(w.WorkloadID) && !namespaces.Has(w.Namespace) && !slices.ContainsFunc(filled, role.HasNode)
	})
}

// onlyRoleOf returns the role to which a workload's pods and their successors are held, if nothing else outside
// their namespace bears on them.
func (h reach) onlyRoleOf(w *sim.Workload) *policy.Role {
	c, pods := h.cluster, w.Pods()
	if len(pods) == 0 {
		return nil
	}
	role := pods[0].Role
	if slices.ContainsFunc(pods, func(p *sim.Pod) bool {
		return p.Role != role || c.SchedulerOf(p) != engine.Ours || looksAcrossNamespaces(&p.Object.Spec)
	}) {
		return nil
	}
	if w.Source != nil {
		next := &w.Source.Template.Spec
		isOurs := next.SchedulerName == v1alpha1.SchedulerName || next.SchedulerName == corev1.DefaultSchedulerName && c.Snapshot.AdmissionSetsScheduler
		if !isOurs || c.RoleOfTemplate(w.Source) != role || looksAcrossNamespaces(next) {
			return nil
		}
	}
	return role
}

func hasClaims(spec *corev1.PodSpec) bool {
	return len(spec.ResourceClaims) > 0 || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

func looksAcrossNamespaces(spec *corev1.PodSpec) bool {
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	terms := slices.Concat(ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
		ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution)
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	})
}
