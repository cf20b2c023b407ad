package replay

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

func (r *run) warnOfInput() {
	if len(r.Nodes())+len(r.Workloads()) == 0 {
		r.warnings.Add("the input holds no nodes, pods or workloads")
	} else if len(r.Nodes()) == 0 {
		r.warnings.Add("the input holds no nodes, so every pod is pending; add the output of kubectl get nodes -o yaml")
	}
	for _, node := range r.Nodes() {
		if !r.KnowsLabels(node.Name) {
			r.warnings.Add("the input does not give these nodes' labels, so their pods stay and are not checked, and other pods may be pending "+
				"only for that reason; add the output of kubectl get nodes -o yaml", node.Name)
		}
	}
	r.warnOfIdleRoles()
}

// warnOfIdleRoles warns of roles that match no pod or no node, and of DaemonSets that miss their role.
func (r *run) warnOfIdleRoles() {
	pods, used := r.Pods(), sets.New[*policy.Role]()
	for _, p := range pods {
		used.Insert(p.Role)
	}
	for _, w := range r.Workloads() {
		if w.Kind != policy.KindDaemonSet || w.Source == nil {
			continue
		}
		role := r.RoleOfTemplate(w.Source)
		used.Insert(role)
		if role != nil && !role.CarriedBy(&w.Source.Template.Spec) {
			r.warnings.Add("a DaemonSet's nodes follow from its own template, so these need rolectl render to get their role's", w.String())
		}
	}
	noPod := "these roles match no pod"
	if !slices.ContainsFunc(pods, func(p *sim.Pod) bool { return r.Policies.Holds(p.Object.Namespace) }) {
		noPod += " (no pod is in a policy's namespaces; objects with no namespace take -n)"
	}
	for _, role := range r.Policies.Roles() {
		if !used.Has(role) {
			r.warnings.Add(noPod, role.String())
		}
		if !slices.ContainsFunc(r.Nodes(), func(node *corev1.Node) bool { return role.HasNode(node) || !r.KnowsLabels(node.Name) }) {
			r.warnings.Add("these roles match no node", role.String())
		}
		for _, share := range role.AllShares() {
			if !slices.ContainsFunc(r.Nodes(), func(node *corev1.Node) bool {
				return role.HasNode(node) && share.HasNode(node) || !r.KnowsLabels(node.Name)
			}) {
				r.warnings.Add("these shares match no node of their role", role.String()+": "+share.String())
			}
		}
	}
}

// warnOfCrowding warns where a node preference packs replicas together while other nodes have none.
func (r *run) warnOfCrowding(sample *sim.Pod, w Workload) {
	role, pod := sample.Role, sample.Object
	prefers := len(policy.OwnPreferences(pod)) > 0 || role != nil && len(role.Prefer) > 0
	repels := pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil && (role == nil || !role.PreferFirst)
	if r.name != RunRoleScheduler || !r.covers(sample) || !sample.Identity.Replicated() || !prefers || repels ||
		len(w.PerNode) == 0 || slices.Max(slices.Collect(maps.Values(w.PerNode))) < 2 {
		return
	}
	if slices.ContainsFunc(r.Nodes(), func(node *corev1.Node) bool { return w.PerNode[node.Name] == 0 && (role == nil || role.HasNode(node)) }) {
		r.warnings.Add("replicas share their preferred nodes while other nodes have none, since a preference outranks spread; "+
			"preferred pod anti-affinity, without preferFirst, keeps them apart", sample.Workload.String())
	}
}
