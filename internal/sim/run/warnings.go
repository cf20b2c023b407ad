package run

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// WarnOfInput warns of what the input lacks, and of roles that do nothing.
func (r *Run) WarnOfInput() {
	if len(r.Cluster.Nodes())+len(r.Cluster.Workloads()) == 0 {
		r.Warnings.Add("the input holds no nodes, pods or workloads")
	} else if len(r.Cluster.Nodes()) == 0 {
		r.Warnings.Add("the input holds no nodes, so every pod is pending; add the output of kubectl get nodes -o yaml")
	}
	for _, node := range r.Cluster.Nodes() {
		if !r.Cluster.KnowsLabels(node.Name) {
			r.Warnings.Add("the input does not give these nodes' labels, so their pods stay and are not checked, and other pods may be pending "+
				"only for that reason; add the output of kubectl get nodes -o yaml", node.Name)
		}
	}
	r.warnOfIdleRoles()
	r.warnOfUnmodelled()
}

// warnOfIdleRoles warns of roles that match no pod or no node, and of DaemonSets that miss their role.
func (r *Run) warnOfIdleRoles() {
	pods, used := r.Cluster.Pods(), sets.New[*policy.Role]()
	for _, p := range pods {
		used.Insert(p.Role)
	}
	for _, w := range r.Cluster.Workloads() {
		if w.Kind != policy.KindDaemonSet || w.Source == nil {
			continue
		}
		role := r.Cluster.RoleOfTemplate(w.Source)
		used.Insert(role)
		if role != nil && !role.CarriedBy(&w.Source.Template.Spec) {
			r.Warnings.Add("a DaemonSet's nodes follow from its own template, so these need rolectl render to get their role's", w.String())
		}
	}
	noPod := "these roles match no pod"
	if !slices.ContainsFunc(pods, func(p *sim.Pod) bool { return r.Cluster.Policies.Holds(p.Object.Namespace) }) {
		noPod += " (no pod is in a policy's namespaces; objects with no namespace take -n)"
	}
	for _, role := range r.Cluster.Policies.Roles() {
		if !used.Has(role) {
			r.Warnings.Add(noPod, role.String())
		}
		if !slices.ContainsFunc(r.Cluster.Nodes(), func(node *corev1.Node) bool { return role.HasNode(node) || !r.Cluster.KnowsLabels(node.Name) }) {
			r.Warnings.Add("these roles match no node", role.String())
		}
		for _, share := range role.AllShares() {
			if !slices.ContainsFunc(r.Cluster.Nodes(), func(node *corev1.Node) bool {
				return role.HasNode(node) && share.HasNode(node) || !r.Cluster.KnowsLabels(node.Name)
			}) {
				r.Warnings.Add("these shares match no node of their role", role.String()+": "+share.String())
			}
		}
	}
}

// warnOfCrowding warns where a node preference packs replicas together while other nodes have none.
func (r *Run) warnOfCrowding(sample *sim.Pod, w report.WorkloadReport) {
	role, pod := sample.Role, sample.Object
	prefers := len(policy.OwnPreferences(pod)) > 0 || role != nil && len(role.Prefer) > 0
	repels := pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil && (role == nil || !role.PreferFirst)
	if r.Name != report.RunRoleScheduler || !r.Covers(sample) || !sample.Identity.Replicated() || !prefers || repels ||
		len(w.PerNode) == 0 || slices.Max(slices.Collect(maps.Values(w.PerNode))) < 2 {
		return
	}
	if slices.ContainsFunc(r.Cluster.Nodes(), func(node *corev1.Node) bool { return w.PerNode[node.Name] == 0 && (role == nil || role.HasNode(node)) }) {
		r.Warnings.Add("replicas share their preferred nodes while other nodes have none, since a preference outranks spread; "+
			"preferred pod anti-affinity, without preferFirst, keeps them apart", sample.Workload.String())
	}
}
