package truth

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// What is compared for each app.
const (
	pending     = "pending"
	perNode     = "per node"
	perZone     = "per zone"
	perPool     = "per pool"
	notCreated  = "not created"
	renewed     = "renewed"
	refused     = "refused"
	stuck       = "stuck"
	victims     = "victims"
	overQuota   = "over quota"
	lowestReady = "lowest ready"
)

var measures = []string{pending, perNode, perZone, perPool, notCreated, renewed, refused, stuck, victims, overQuota, lowestReady}

type fact struct{ app, measure string }

// outcome is what became of the apps, on either side.
type outcome struct {
	// nodes holds, by app, the node of each pod, or "" for a pending one. Lost nodes are left out.
	nodes  map[string][]string
	counts map[fact]int
}

func newOutcome() outcome { return outcome{nodes: map[string][]string{}, counts: map[fact]int{}} }

// facts returns the measures that apply to the scenario. A shape is sorted, so it names no node.
func (o outcome) facts(s *scenario) map[fact]string {
	facts := map[fact]string{}
	for _, a := range s.Apps {
		byNode, byZone, byPool := map[string]int{}, map[string]int{}, map[string]int{}
		waiting := len(o.nodes[a.Name])
		for _, n := range s.Nodes {
			for range filter(o.nodes[a.Name], func(name string) bool { return name == n.Name }) {
				byNode[n.Name]++
				byZone[n.Zone]++
				byPool[n.Pool]++
				waiting--
			}
		}
		facts[fact{a.Name, pending}] = fmt.Sprint(waiting)
		facts[fact{a.Name, perNode}] = fmt.Sprint(slices.Sorted(maps.Values(byNode)))
		facts[fact{a.Name, perZone}] = fmt.Sprint(slices.Sorted(maps.Values(byZone)))
		if s.Change.Kind == movedRole && a == s.Apps[0] {
			facts[fact{a.Name, perPool}] = fmt.Sprint(byPool)
		}
		for measure, applies := range map[string]bool{
			notCreated:  a.Kind == policy.KindStatefulSet && s.Change.Kind != outage,
			renewed:     a.Kind != policy.KindStatefulSet && a.Name == s.Change.Rolled,
			overQuota:   a.Kind == policy.KindDeployment && s.Quota != nil,
			lowestReady: a.Kind != policy.KindPod && s.Change.Kind != outage,
			refused:     len(s.Change.Drains) > 0,
			stuck:       s.Change.Kind == outage,
			victims:     slices.ContainsFunc(s.Apps, func(other *app) bool { return other.Priority > a.Priority }),
		} {
			if applies {
				facts[fact{a.Name, measure}] = fmt.Sprint(o.counts[fact{a.Name, measure}])
			}
		}
	}
	return facts
}

// observe reads the outcome off the real cluster.
func (p *play) observe() outcome {
	o := newOutcome()
	for _, pod := range p.pods() {
		a := p.appOf(pod)
		if pod.Annotations[restartedAt] != "" {
			o.counts[fact{a.Name, renewed}]++
		}
		switch {
		case !p.lost.Has(pod.Spec.NodeName):
			o.nodes[a.Name] = append(o.nodes[a.Name], pod.Spec.NodeName)
		case a.Kind == policy.KindStatefulSet, a.Kind == policy.KindDeployment && pod.DeletionTimestamp == nil:
			// Its controller still counts it, and so makes no other.
			o.counts[fact{a.Name, stuck}]++
		}
	}
	for _, a := range p.Apps {
		o.counts[fact{a.Name, lowestReady}] = p.readiness.lowestOf(p.namespace(), a.Name)
		replicaSets, err := p.informers.Apps().V1().ReplicaSets().Lister().ReplicaSets(p.namespace()).List(labels.SelectorFromSet(a.selector().MatchLabels))
		require.NoError(p.t, err)
		for _, set := range replicaSets {
			o.counts[fact{a.Name, overQuota}] += int(*set.Spec.Replicas - set.Status.Replicas)
		}
		if set, err := p.informers.Apps().V1().StatefulSets().Lister().StatefulSets(p.namespace()).Get(a.Name); err == nil {
			o.counts[fact{a.Name, notCreated}] = max(0, int(*set.Spec.Replicas-set.Status.Replicas))
		}
	}
	for _, pod := range p.refused {
		o.counts[fact{p.appOf(pod).Name, refused}]++
	}
	for _, victim := range p.preempted.Range {
		if pod, ok := victim.(*corev1.Pod); ok {
			o.counts[fact{p.appOf(pod).Name, victims}]++
		}
	}
	return o
}
