package replay

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func (s *scenario) noteInput() {
	if len(s.snap.Nodes)+len(s.pods)+len(s.daemonSets) == 0 {
		s.notes.Add("the input holds no nodes, pods or workloads")
	} else if len(s.snap.Nodes) == 0 {
		s.notes.Add("the input holds no nodes, so every pod is pending; add the output of kubectl get nodes -o yaml")
	}
	for _, e := range s.pods {
		if !s.changes.evicts(e) {
			continue
		}
		name := e.written.Namespace + "/" + e.written.Name
		if e.workload.Kind == policy.KindPod {
			s.notes.Add("these evicted pods are placed again here, but have no controller to recreate them", name)
		}
		if !s.changes.drained.Has(e.recordedNode) && len(policy.BlockingTaints(s.nodeByName[e.recordedNode], e.written.Spec.Tolerations)) == 0 {
			s.notes.Add("these pods tolerate a new NoExecute taint only for a time, so they are evicted but may come back; NoSchedule keeps them off", name)
		}
	}
	s.noteIdleRoles()
}

// noteIdleRoles warns of roles that match no pod or no node, and of DaemonSets that miss their role.
func (s *scenario) noteIdleRoles() {
	used := sets.New[*policy.Role]()
	for _, e := range s.pods {
		used.Insert(e.role)
	}
	for _, daemonSet := range s.daemonSets {
		role := s.roleOfTemplate(daemonSet.Workload)
		if used.Insert(role); role != nil && !role.CarriedBy(&daemonSet.Template.Spec) {
			s.notes.Add("a DaemonSet's nodes follow from its own template, so these need rolectl render to get their role's",
				daemonSet.Namespace+"/"+daemonSet.Name)
		}
	}
	noPodText := s.noPodText()
	for _, role := range s.policies.Roles() {
		if !used.Has(role) {
			s.notes.Add(noPodText, role.String())
		}
		if !slices.ContainsFunc(s.snap.Nodes, role.HasNode) {
			s.notes.Add("these roles match no node", role.String())
		}
	}
}

// noPodText points to the usual cause where a policy's namespaces hold no pod at all.
func (s *scenario) noPodText() string {
	const text = "these roles match no pod"
	for _, p := range s.policies.Policies() {
		if slices.ContainsFunc(s.pods, func(e *entry) bool { return p.Holds(e.written.Namespace) }) {
			return text
		}
	}
	return text + " (no pod is in a policy's namespaces; objects with no namespace take -n)"
}

// noteCrowding warns where a node preference packs replicas together while other nodes have none.
func (r *run) noteCrowding(sample *placement, w Workload) {
	role, pod := sample.role, sample.pod
	prefers := len(policy.OwnPreferences(pod)) > 0 || role != nil && len(role.Prefer) > 0
	repels := pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil && (role == nil || !role.PreferFirst)
	if r.name != RunRoleScheduler || !r.covers(sample.entry) || !sample.workload.Replicated() || !prefers || repels ||
		len(w.PerNode) == 0 || slices.Max(slices.Collect(maps.Values(w.PerNode))) < 2 {
		return
	}
	if slices.ContainsFunc(r.snap.Nodes, func(node *corev1.Node) bool { return w.PerNode[node.Name] == 0 && (role == nil || role.HasNode(node)) }) {
		r.notes.Add("replicas share their preferred nodes while other nodes have none, since a preference outranks spread; "+
			"preferred pod anti-affinity, without preferFirst, keeps them apart", sample.workloadID().String())
	}
}

// notePreemption warns where a real scheduler might have evicted pods for a pending one.
func (r *run) notePreemption() {
	lowest := int32(math.MaxInt32)
	for _, p := range r.live {
		if p.node() != "" {
			lowest = min(lowest, corev1helpers.PodPriority(p.pod))
		}
	}
	for _, p := range r.live {
		mayPreempt := ptr.Deref(p.pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
		if p.preemptable && mayPreempt && corev1helpers.PodPriority(p.pod) > lowest {
			r.notes.Add("nothing is preempted here, but in a cluster these pending pods might preempt pods of lower priority",
				p.pod.Namespace+"/"+p.pod.Name)
		}
	}
}
