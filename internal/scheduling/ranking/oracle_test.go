package ranking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// recount is the ranking as the manual states it, with no index: every question walks every pod.
type recount struct {
	nodes   []fwk.NodeInfo
	written *corev1.Pod
	role    *policy.Role
}

func namespaceLabels(name string) labels.Set { return labels.Set{corev1.LabelMetadataName: name} }

func sameDomain(a, b *corev1.Node, key string) bool {
	valueA, hasA := a.Labels[key]
	valueB, hasB := b.Labels[key]
	return hasA == hasB && valueA == valueB
}

func (r recount) sum(weigh func(other fwk.PodInfo, on *corev1.Node) int32) (total int64) {
	for _, node := range r.nodes {
		for _, other := range node.GetPods() {
			if other.GetPod().DeletionTimestamp == nil {
				total += int64(weigh(other, node.Node()))
			}
		}
	}
	return total
}

func (r recount) relation(other *corev1.Pod) (replica, otherRevision bool) {
	own, theirs := policy.IdentityOf(r.written), policy.IdentityOf(other)
	if other.Namespace != r.written.Namespace || own.NodeBound() || theirs.NodeBound() {
		return false, false
	}
	same := own.Kind != policy.KindPod && own.Kind == theirs.Kind && own.Name == theirs.Name
	if same && own.Revision != theirs.Revision {
		return false, true
	}
	if r.scope() == v1alpha1.SpreadScopeRole {
		theirRole, _ := r.role.Policies().RoleOf(other)
		return theirRole == r.role, false
	}
	return same, false
}

func (r recount) scope() v1alpha1.SpreadScope {
	if r.role == nil {
		return ""
	}
	return r.role.SpreadScope
}

func (r recount) replicasOn(nodes labels.Selector) int {
	return int(r.sum(func(other fwk.PodInfo, on *corev1.Node) int32 {
		if replica, _ := r.relation(other.GetPod()); replica && nodes.Matches(labels.Set(on.Labels)) {
			return 1
		}
		return 0
	}))
}

// shares returns, for each share, by how many replicas it would be missed with the pod on the node.
func (r recount) shares(node *corev1.Node) (costs []int64) {
	own := policy.IdentityOf(r.written)
	if r.role == nil || own.NodeBound() || own.Kind == policy.KindPod && r.scope() != v1alpha1.SpreadScopeRole {
		return nil
	}
	for _, share := range r.role.Shares {
		nodes, _ := metav1.LabelSelectorAsSelector(share.Nodes)
		have, n := r.replicasOn(nodes), r.replicasOn(labels.Everything())+1
		if nodes.Matches(labels.Set(node.Labels)) {
			have++
		}
		if share.AtLeast != nil {
			want, _ := intstr.GetScaledValueFromIntOrPercent(share.AtLeast, n, true)
			costs = append(costs, int64(max(min(want, n)-have, 0)))
		} else {
			allowed, _ := intstr.GetScaledValueFromIntOrPercent(share.AtMost, n, false)
			costs = append(costs, int64(max(have-allowed, 0)))
		}
	}
	return costs
}

// count counts the pods of the node's domain that the pod-affinity and spread rules count and that match.
func (r recount) count(node *corev1.Node, key string, match func(*corev1.Pod, *corev1.Node) bool) int64 {
	return r.sum(func(other fwk.PodInfo, on *corev1.Node) int32 {
		if _, otherRevision := r.relation(other.GetPod()); !otherRevision && sameDomain(node, on, key) && match(other.GetPod(), on) {
			return 1
		}
		return 0
	})
}

// costs returns a node's cost on every criterion, most important first.
func (r recount) costs(node *corev1.Node) []int64 {
	effective := policy.Effective(r.written, r.role)
	var softTaints int64
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !policy.Tolerates(effective.Spec.Tolerations, &taint) {
			softTaints++
		}
	}
	second, third := []int64{r.podAffinity(node)}, r.preference(node)
	if r.role != nil && r.role.PreferFirst {
		second, third = third, second
	}
	otherRevisions := r.sum(func(other fwk.PodInfo, on *corev1.Node) int32 {
		if _, otherRevision := r.relation(other.GetPod()); otherRevision && on == node {
			return 1
		}
		return 0
	})
	return slices.Concat([]int64{softTaints}, r.shares(node), second, third, r.spread(effective, node), []int64{otherRevisions})
}

func (r recount) podAffinity(node *corev1.Node) (cost int64) {
	info, _ := framework.NewPodInfo(r.written)
	weigh := func(term fwk.WeightedAffinityTerm) int64 {
		return int64(term.Weight) * r.count(node, term.TopologyKey, func(other *corev1.Pod, _ *corev1.Node) bool {
			return term.Matches(other, namespaceLabels(other.Namespace))
		})
	}
	for _, term := range info.PreferredAntiAffinityTerms {
		cost += weigh(term)
	}
	for _, term := range info.PreferredAffinityTerms {
		if _, labelled := node.Labels[term.TopologyKey]; labelled {
			cost -= weigh(term)
		}
	}
	return cost
}

func (r recount) preference(node *corev1.Node) []int64 {
	costs := []int64{0, 0}
	if affinity := r.written.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		terms, _ := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		costs[0] = -terms.Score(node)
	}
	if r.role != nil {
		costs[1] = int64(r.role.PreferenceRank(node))
	}
	return costs
}

func (r recount) spread(effective *corev1.Pod, node *corev1.Node) (costs []int64) {
	is := func(p *corev1.NodeInclusionPolicy, want corev1.NodeInclusionPolicy) bool {
		return p != nil && *p == want
	}
	for _, c := range effective.Spec.TopologySpreadConstraints {
		selector, _ := metav1.LabelSelectorAsSelector(c.LabelSelector)
		if c.WhenUnsatisfiable != corev1.ScheduleAnyway || selector.Empty() {
			continue
		}
		costs = append(costs, r.count(node, c.TopologyKey, func(other *corev1.Pod, on *corev1.Node) bool {
			selected, _ := nodeaffinity.GetRequiredNodeAffinity(effective).Match(on)
			return other.Namespace == effective.Namespace && selector.Matches(labels.Set(other.Labels)) &&
				(selected || is(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyIgnore)) &&
				(len(policy.BlockingTaints(on, effective.Spec.Tolerations)) == 0 || !is(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor))
		}))
	}
	if r.scope() == "" && !policy.IdentityOf(r.written).Replicated() {
		return costs
	}
	keys := v1alpha1.DefaultSpreadOver()
	if r.role != nil {
		keys = r.role.SpreadOver
	}
	for _, key := range keys {
		costs = append(costs, r.count(node, key, func(other *corev1.Pod, _ *corev1.Node) bool {
			replica, _ := r.relation(other)
			return replica
		}))
	}
	return costs
}

func (r recount) attraction(node *corev1.Node) int64 {
	return r.sum(func(other fwk.PodInfo, on *corev1.Node) (total int32) {
		add := func(term fwk.AffinityTerm, weight int32) {
			_, labelled := node.Labels[term.TopologyKey]
			if labelled && sameDomain(node, on, term.TopologyKey) && term.Matches(r.written, namespaceLabels(r.written.Namespace)) {
				total += weight
			}
		}
		for _, term := range other.GetRequiredAffinityTerms() {
			add(term, 1)
		}
		for _, term := range other.GetPreferredAffinityTerms() {
			add(term.AffinityTerm, term.Weight)
		}
		for _, term := range other.GetPreferredAntiAffinityTerms() {
			add(term.AffinityTerm, -term.Weight)
		}
		return total
	})
}
