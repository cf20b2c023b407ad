package sim

import (
	"maps"
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Ranker asks RoleFit's ranking how well pods are placed.
type Ranker struct{ cluster *Cluster }

// WorstFirst returns one pod for each node and version among the pods that could rank better on
// another node, by the rules that asked picks, or by any rule if all is set. The pod on the worst
// node comes first.
func (r Ranker) WorstFirst(pods []*Pod, asked func(ranking.Rule) bool, all bool) ([]*Pod, error) {
	suspects, costs, err := r.suspects(pods, asked, all)
	if err != nil || len(suspects) < 2 {
		return suspects, err
	}
	slices.SortStableFunc(suspects, func(a, b *Pod) int { return slices.Compare(costs[b], costs[a]) })

	// Of equals, the one that would land best goes first. Taking one from another zone than the
	// empty node's would fill that zone, and cost a move more.
	ties := 1
	for ties < min(len(suspects), maxTies) && slices.Equal(costs[suspects[ties]], costs[suspects[0]]) {
		ties++
	}
	if ties == 1 {
		return suspects, nil
	}
	for _, p := range suspects[:ties] {
		costs[p], err = r.landingCosts(p)
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(suspects[:ties], func(a, b *Pod) int { return slices.Compare(costs[a], costs[b]) })
	return suspects, nil
}

// maxTies bounds the cycles that one choice among equals takes.
const maxTies = 12

// landingCosts returns the costs of the best node that the pod fits, with the pod taken off its own.
func (r Ranker) landingCosts(p *Pod) (costs []int64, err error) {
	costs = []int64{math.MaxInt64}
	err = r.cluster.ProbeAs(engine.Ours, p, p.Object, func(probe *engine.Probe) error {
		if probe.Refusal != nil {
			return nil
		}
		order, err := probe.Ranking()
		if err != nil {
			return err
		}
		if best := order.Search(1, ranking.OneByOne(func(node fwk.NodeInfo) bool { return probe.Filter(node).IsSuccess() })); len(best) > 0 {
			costs = order.Costs(best[0])
		}
		return nil
	})
	return costs, err
}

// suspects is WorstFirst in no order, with the costs of each pod's node. It takes one cycle for
// each version of the pods, not one for each pod.
func (r Ranker) suspects(pods []*Pod, asked func(ranking.Rule) bool, all bool) (suspects []*Pod, costs map[*Pod][]int64, err error) {
	costs = map[*Pod][]int64{}
	for _, version := range versionsOf(pods) {
		probe, err := r.cluster.engine.Probe(engine.Ours, engine.Unbound(version[0].Object))
		if err != nil {
			return nil, nil, err
		}
		// A pod that is refused outright has no ranking. Taken off its node, it may have one.
		order, _ := probe.Ranking()
		seen := sets.New[string]()
		for _, p := range version {
			home := probe.Node(p.Node())
			if seen.Has(p.Node()) || order != nil && !all && !order.MayImprove(home, asked) {
				continue
			}
			seen.Insert(p.Node())
			suspects = append(suspects, p)
			if order != nil {
				costs[p] = order.Costs(home)
			}
		}
	}
	return suspects, costs, nil
}

// versionsOf groups the pods that every rule ranks alike. A pod with a volume is a group of its
// own, as it may fit where its siblings do not.
func versionsOf(pods []*Pod) [][]*Pod {
	var versions [][]*Pod
	for _, p := range pods {
		i := slices.IndexFunc(versions, func(version []*Pod) bool { return p.ranksLike(version[0]) })
		if i < 0 {
			versions = append(versions, []*Pod{p})
		} else {
			versions[i] = append(versions[i], p)
		}
	}
	return versions
}

func (p *Pod) ranksLike(other *Pod) bool {
	a, b := &p.Object.Spec, &other.Object.Spec
	return p.Identity == other.Identity && p.Role == other.Role && !hasClaims(a) && !hasClaims(b) && maps.Equal(a.NodeSelector, b.NodeSelector) &&
		reflect.DeepEqual(a.Affinity, b.Affinity) && reflect.DeepEqual(a.TopologySpreadConstraints, b.TopologySpreadConstraints)
}

func hasClaims(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// Rankable reports whether the pod stands on a node that the ranking can judge: one of known labels
// that its role allows.
func (r Ranker) Rankable(p *Pod) bool {
	return p.Node() != "" && !p.Leaving() && r.cluster.KnowsLabels(p.Node()) && r.cluster.FaultOfPlace(p) == ""
}

// CanSpread reports whether anything keeps the pod apart from, or near, other pods.
func (p *Pod) CanSpread(replicas int) bool {
	return (replicas > 1 || p.Role.PoolsReplicas()) && p.Role.Spreads(p.Identity) || p.HasPodTerms()
}

// HasPodTerms reports whether the pod's own spec speaks of other pods.
func (p *Pod) HasPodTerms() bool {
	affinity := p.Object.Spec.Affinity
	return len(p.Object.Spec.TopologySpreadConstraints) > 0 || affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
}

// RanksByOthers reports whether pods of other workloads bear on how nodes rank for the pod.
func (p *Pod) RanksByOthers() bool { return p.HasPodTerms() || p.Role.PoolsReplicas() }

// KnownSpread reports whether isEven has found that no room could spread the workload better, and
// its pods, the nodes and the policies are as they were then.
func (r Ranker) KnownSpread(w *Workload) bool { return w.spreadIn == r.cluster.epoch }

// forgetSpread is for a change to nodes or policies, which bears on every workload.
func (c *Cluster) forgetSpread() { set(c, &c.epoch, c.epoch+1) }

// isEven reports whether no replica, taken off its node, would move because of anti-affinity or
// spread. It asks RoleFit, whichever scheduler placed the pods, so that all meet one measure.
func (r Ranker) isEven(w *Workload) (bool, error) {
	if r.KnownSpread(w) {
		return true, nil
	}
	pods := w.Pods()
	replicas := len(pods)
	pods = slices.DeleteFunc(pods, func(p *Pod) bool { return !p.CanSpread(replicas) || !p.Movable() || !r.Rankable(p) })
	suspects, _, err := r.suspects(pods, ranking.Rule.Spreads, false)
	if err != nil {
		return false, err
	}
	if len(suspects) == 0 && len(pods) == replicas && !slices.ContainsFunc(pods, (*Pod).RanksByOthers) {
		set(r.cluster, &w.spreadIn, r.cluster.epoch)
	}
	for _, p := range suspects {
		rule, err := r.BetterBy(p, true)
		if rule.Spreads() || err != nil {
			return false, err
		}
	}
	return true, nil
}

// BetterBy takes the pod off its node, and returns the rule by which the best other node beats
// that one, or 0 if none does. With mustFit, only the nodes that the pod fits count.
func (r Ranker) BetterBy(p *Pod, mustFit bool) (rule ranking.Rule, err error) {
	home := p.Node()
	err = r.cluster.ProbeAs(engine.Ours, p, p.Object, func(probe *engine.Probe) error {
		if probe.Refusal != nil {
			return nil
		}
		order, err := probe.Ranking()
		if err == nil {
			rule, _ = order.Improves(probe.Node(home), ranking.OneByOne(func(node fwk.NodeInfo) bool { return !mustFit || probe.Filter(node).IsSuccess() }))
		}
		return err
	})
	return rule, err
}

// OpenZones returns the zones that a replica could go to if spread by zone came before spread by
// node: those with a node that it fits, and that no earlier rule ranks below its own.
func (r Ranker) OpenZones(p *Pod) (zones sets.Set[string], err error) {
	zones, home := sets.New[string](), p.Node()
	err = r.cluster.ProbeAs(engine.Ours, p, p.Object, func(probe *engine.Probe) error {
		if probe.Refusal != nil {
			return nil
		}
		order, err := probe.Ranking()
		if err != nil {
			return err
		}
		for _, node := range probe.Nodes {
			zone, labelled := node.Node().Labels[corev1.LabelTopologyZone]
			if !labelled || zones.Has(zone) {
				continue
			}
			difference, differ := order.Compare(node, probe.Node(home))
			if (!differ || difference.Rule >= ranking.RuleSpread) && probe.Filter(node).IsSuccess() {
				zones.Insert(zone)
			}
		}
		return nil
	})
	return zones, err
}
