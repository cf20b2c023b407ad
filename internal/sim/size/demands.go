package size

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// rule stands for the pods that may use the same nodes, whatever room those have.
type rule struct {
	index   int
	pod     *sim.Pod
	spec    *corev1.PodSpec
	volumes []*corev1.PersistentVolume
	// share, if set, narrows the rule to the side that the share asks for.
	share *policy.Share
}

// admits may say yes where a scheduler would not, but never the other way round.
func (r *rule) admits(c *sim.Cluster, node *corev1.Node) bool {
	if !policy.Admits(node, r.spec) || r.share != nil && r.share.HasNode(node) != (r.share.AtLeast != nil) {
		return false
	}
	if c.SchedulerOf(r.pod) == engine.Ours && c.Policies.Excluder(node, r.pod.Role, r.pod.Identity) != nil {
		return false
	}
	return !slices.ContainsFunc(r.volumes, func(pv *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(pv, node.Labels) != nil })
}

// demand is a pod that needs room.
type demand struct {
	pod  *sim.Pod
	size amounts
	// home is nil for a pod that has no node.
	home *member
	rule *rule
	// shareRule is set for a pod that counts towards its role's first share.
	shareRule *rule
	// places holds the groups whose empty nodes could take the pod. Demands that are alike share it.
	places *places
	// onePerNode is set for a pod that shares no node with its replicas.
	onePerNode bool
	// goesByOthers is set where other pods' places bear on it in other ways, as with hard spread.
	goesByOthers bool
	// mayNeedNoRoom is set for a Job's pod, which is waited for, and for a new one under a quota.
	mayNeedNoRoom bool
}

// places is a set of groups.
type places struct{ has []bool }

func (p *places) within(other *places) bool {
	for i, has := range p.has {
		if has && !other.has[i] {
			return false
		}
	}
	return true
}

func (k *catalogue) findDemands(c *sim.Cluster) {
	rules := map[string]*rule{}
	intern := func(r rule) *rule {
		affinity := ptr.Deref(ptr.Deref(r.spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
		key := fmt.Sprintf("%p %p %v %v %v %v", r.pod.Role, r.share, c.SchedulerOf(r.pod), r.spec.NodeSelector, affinity.RequiredDuringSchedulingIgnoredDuringExecution, r.pod.Identity.NodeBound())
		for _, t := range r.spec.Tolerations {
			key += fmt.Sprintln(t.Key, t.Operator, t.Value, t.Effect)
		}
		for _, pv := range r.volumes {
			key += pv.Spec.NodeAffinity.String()
		}
		if rules[key] == nil {
			r.index = len(k.rules)
			rules[key], k.rules = &r, append(k.rules, &r)
		}
		return rules[key]
	}
	shares, counted := c.ShareTally(c.Pods()), map[*sim.Workload]int{}
	for _, p := range c.Pods() {
		if p.Identity.NodeBound() || p.Leaving() || p.Node() == "" && !p.Queued() {
			continue
		}
		d := &demand{pod: p, size: k.amountsOf(requestsOf(p.Object)), mayNeedNoRoom: p.Workload.IsJob() && p.Node() != ""}
		d.mayNeedNoRoom = d.mayNeedNoRoom || p.Node() == "" && c.HasQuota(p.Object.Namespace)
		d.onePerNode, d.goesByOthers = keepsApart(p.Object)
		own := rule{pod: p, volumes: volumesOf(c.Snapshot, p.Object)}
		if sibling := k.demandOf[p.Workload]; sibling != nil && len(own.volumes)+len(sibling.rule.volumes) == 0 && sibling.pod.Identity == p.Identity {
			d.rule = sibling.rule
		} else {
			submitted := policy.BeforePlacement(p.Object)
			if c.SchedulerOf(p) == engine.Ours {
				submitted = policy.Effective(submitted, p.Role)
			}
			own.spec = &submitted.Spec
			d.rule = intern(own)
		}
		if share, want := firstShare(shares, p); counted[p.Workload] < want {
			narrowed := *d.rule
			narrowed.share = share
			d.shareRule = intern(narrowed)
			counted[p.Workload]++
		}
		k.demands, k.demandOf[p.Workload], k.demandOfPod[p] = append(k.demands, d), d, d
	}
}

// firstShare returns the share that no other overrules, if it holds now, and how many replicas it needs on its side.
func firstShare(tally *policy.ShareTally, p *sim.Pod) (*policy.Share, int) {
	if p.Role == nil || len(p.Role.Shares) == 0 || p.Role.PoolsReplicas() {
		return nil, 0
	}
	status, served := tally.Status(p.Role, p.Object.Namespace, p.Identity)
	if !served || status.Off {
		return nil, 0
	}
	share := status.Shares[0]
	if share.AtLeast == nil {
		return share, status.Replicas - share.Want(status.Replicas)
	}
	return share, min(share.Want(status.Replicas), status.Replicas)
}

func volumesOf(snap *cluster.Snapshot, pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for _, v := range pod.Spec.Volumes {
		if pv := snap.VolumeOf(pod.Namespace, v); pv != nil && pv.Spec.NodeAffinity != nil {
			volumes = append(volumes, pv)
		}
	}
	return volumes
}

// keepsApart tells a demand's onePerNode and goesByOthers.
func keepsApart(pod *corev1.Pod) (onePerNode, goesByOthers bool) {
	repelling := ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAntiAffinity, corev1.PodAntiAffinity{})
	rest := *pod
	for _, term := range repelling.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		byNode := term.TopologyKey == corev1.LabelHostname
		onePerNode = onePerNode || byNode && err == nil && selector.Matches(labels.Set(pod.Labels)) && len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		goesByOthers = goesByOthers || !byNode
		rest.Spec.Affinity = &corev1.Affinity{PodAffinity: pod.Spec.Affinity.PodAffinity}
	}
	return onePerNode, goesByOthers || sim.HasHardTerms(&rest)
}

func (k *catalogue) findPlaces() {
	intern := k.internPlaces()
	byShape := map[string]*places{}
	for _, d := range k.demands {
		shape := fmt.Sprint(d.rule.index, d.size)
		if byShape[shape] == nil {
			byShape[shape] = intern(func(g *group) bool { return g.admits[d.rule.index] && g.room.holds(d.size) })
		}
		d.places = byShape[shape]
	}
}

// internPlaces returns a function that makes sets of groups, and gives equal ones the same address.
func (k *catalogue) internPlaces() func(has func(*group) bool) *places {
	known := map[string]*places{}
	return func(has func(*group) bool) *places {
		made, key := &places{make([]bool, len(k.groups))}, make([]byte, len(k.groups))
		for i, g := range k.groups {
			if made.has[i] = has(g); made.has[i] {
				key[i] = 1
			}
		}
		if known[string(key)] == nil {
			known[string(key)] = made
		}
		return known[string(key)]
	}
}
