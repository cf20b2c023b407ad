package sim

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corehelper "k8s.io/kubernetes/pkg/apis/core/helper"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// OrdersScaleDown reports whether role-controller sets the deletion costs of these replicas: their
// role asks for it, their controller reads the cost, and no one else has set one.
func OrdersScaleDown(replicas []*Pod) bool {
	return !slices.ContainsFunc(replicas, func(p *Pod) bool {
		kind := p.Workload.Kind
		readsCost := kind == policy.KindDeployment || kind == policy.KindRollout || kind == policy.KindReplicaSet || kind == policy.KindReplicationController
		if template := p.Workload.Source.PodTemplate(); template != nil && template.Annotations[corev1.PodDeletionCost] != "" {
			return true
		}
		return p.Role == nil || !p.Role.OrderScaleDown || !readsCost || p.FromInput() && cluster.HasForeignCost(p.Object)
	})
}

// KeepOrder sorts a ReplicaSet's pods so that, for every k, the first k are the best k to keep.
// It takes them all off their nodes, and puts back each time the one whose node the ranking would pick.
// Ties go by the costs that the pods have, so that these change as little as they can.
func (r Ranker) KeepOrder(replicas []*Pod) ([]*Pod, error) {
	replicas = slices.SortedFunc(slices.Values(replicas), func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(deletionCost(b), deletionCost(a)), a.Object.CreationTimestamp.Compare(b.Object.CreationTimestamp.Time),
			strings.Compare(a.Object.Name, b.Object.Name))
	})
	order, costs, err := r.putBackInOrder(replicas)
	if err != nil || len(replicas) == 0 || len(replicas[0].Role.Shares)+len(replicas[0].Role.Prefer) == 0 {
		return order, err
	}
	// Shares and preferences take some pods early, whatever their zone, and a tie there can cost a
	// later pick its choice of zone. So each zone in turn is made to lose the ties, if that does better.
	zones := sets.New[string]()
	for _, p := range replicas {
		zones.Insert(r.zoneOf(p))
	}
	for _, zone := range sets.List(zones) {
		inZone := func(p *Pod) bool { return r.zoneOf(p) == zone }
		outside := func(p *Pod) bool { return !inZone(p) }
		zoneLast := slices.Concat(slices.DeleteFunc(slices.Clone(order), inZone), slices.DeleteFunc(slices.Clone(order), outside))
		other, otherCosts, err := r.putBackInOrder(zoneLast)
		if err != nil {
			return nil, err
		}
		if slices.Compare(otherCosts, costs) < 0 {
			order, costs = other, otherCosts
		}
	}
	return order, nil
}

// deletionCost is lowest for a pod that has none, which is a new one.
func deletionCost(p *Pod) int32 {
	cost, err := corehelper.GetDeletionCostFromPodAnnotations(p.Object.Annotations)
	if err != nil || p.Object.Annotations[corev1.PodDeletionCost] == "" {
		return math.MinInt32
	}
	return cost
}

func (r Ranker) zoneOf(p *Pod) string {
	if node := r.cluster.Node(p.Node()); node != nil {
		return node.Labels[corev1.LabelTopologyZone]
	}
	return ""
}

// putBackInOrder gives ties to the earlier pod. It also returns the sum of the ranking's costs at each pick.
func (r Ranker) putBackInOrder(replicas []*Pod) (order []*Pod, costs []int64, err error) {
	// A ReplicaSet deletes unbound pods first and then unready ones, whatever they cost.
	var inRole, outOfRole, unready, unbound []*Pod
	for _, p := range replicas {
		switch {
		case p.Node() == "":
			unbound = append(unbound, p)
		case !p.Ready():
			unready = append(unready, p)
		case r.cluster.FaultOfPlace(p) != "":
			outOfRole = append(outOfRole, p)
		default:
			inRole = append(inRole, p)
		}
	}
	err = r.cluster.Try(func() error {
		for _, p := range replicas {
			if err := r.cluster.Delete(p); err != nil {
				return err
			}
		}
		for _, left := range [][]*Pod{inRole, outOfRole, unready} {
			for len(left) > 0 {
				best, cost, err := r.bestPlaced(left)
				if err != nil {
					return err
				}
				order, costs = append(order, left[best]), append(costs, cost)
				back := *left[best]
				back.Deleted = false
				if err := r.cluster.update(left[best], back); err != nil {
					return err
				}
				left = slices.Delete(left, best, best+1)
			}
		}
		return nil
	})
	return append(order, unbound...), costs, err
}

// bestPlaced returns the index of the first pod whose node no other pod's beats.
func (r Ranker) bestPlaced(pods []*Pod) (best int, cost int64, err error) {
	probe, err := r.cluster.engine.Probe(engine.Ours, engine.Unbound(pods[0].Object))
	if err != nil || probe.Refusal != nil {
		return 0, 0, err
	}
	var order *ranking.Ranking
	if order, err = probe.Ranking(); err != nil {
		return 0, 0, err
	}
	for i, p := range pods {
		if difference, _ := order.Compare(probe.Node(p.Node()), probe.Node(pods[best].Node())); difference.A < difference.B {
			best = i
		}
	}
	for _, part := range order.Costs(probe.Node(pods[best].Node())) {
		cost += part
	}
	return best, cost, nil
}
