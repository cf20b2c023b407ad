package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Replica is a pod in a simulated cluster.
type Replica interface {
	// Current returns the pod, with a nodeName once it is bound.
	Current() *corev1.Pod
}

// Rollout replaces a Deployment's, Rollout's or StatefulSet's pods as its controller would. A pod is taken
// to be available as soon as it is bound, and gone as soon as it is deleted.
type Rollout[R Replica] struct {
	Workload *cluster.Manifest
	// Create adds an unbound pod of the new revision.
	Create func(ordinal int) (R, error)
	Delete func(R) error
	// Schedule binds what it can of the pods.
	Schedule func([]R) error
	// Dip, if set, is told how few pods the controller leaves ready before any new one is.
	Dip func(ready int)
}

// Run rolls the old pods out, and reports whether it got to the end.
func (r Rollout[R]) Run(old []R) (complete bool, err error) {
	if r.Workload.Kind == policy.KindStatefulSet {
		return r.byOrdinal(old)
	}
	if r.Workload.BlueGreen {
		return r.blueGreen(old)
	}
	desired := int(r.Workload.Replicas)
	strategy := deploymentStrategy(r.Workload)
	if strategy.Type == appsv1.RecreateDeploymentStrategyType || strategy.RollingUpdate == nil {
		return r.rolling(old, 0, desired)
	}
	surge, unavailable, err := deploymentutil.ResolveFenceposts(strategy.RollingUpdate.MaxSurge, strategy.RollingUpdate.MaxUnavailable, r.Workload.Replicas)
	if err != nil {
		return false, fmt.Errorf("the strategy of %s %s/%s: %w", r.Workload.Kind, r.Workload.Namespace, r.Workload.Name, err)
	}
	return r.rolling(old, int(surge), min(int(unavailable), desired))
}

// blueGreen starts a whole new set of pods, and deletes the old ones only once all of those are ready.
func (r Rollout[R]) blueGreen(old []R) (bool, error) {
	var fresh []R
	for range r.Workload.Replicas {
		replica, err := r.Create(0)
		if err != nil {
			return false, err
		}
		fresh = append(fresh, replica)
	}
	if err := r.Schedule(fresh); err != nil || countReady(fresh) < len(fresh) {
		return false, err
	}
	for _, replica := range old {
		if err := r.Delete(replica); err != nil {
			return false, err
		}
	}
	return true, nil
}

// rolling follows the Deployment controller: up as far as the surge allows, then down as far as
// availability allows.
func (r Rollout[R]) rolling(old []R, surge, unavailable int) (bool, error) {
	desired := int(r.Workload.Replicas)
	if r.Dip != nil {
		r.Dip(desired - unavailable)
	}
	var fresh []R
	for {
		for len(fresh) < desired && len(old)+len(fresh) < desired+surge {
			replica, err := r.Create(0)
			if err != nil {
				return false, err
			}
			fresh = append(fresh, replica)
		}
		if err := r.Schedule(fresh); err != nil {
			return false, err
		}
		// Victims start with the old pods that are pending, so one count covers both of the
		// controller's steps: removing unhealthy pods, and then healthy ones.
		surplus := min(len(old), len(old)+countReady(fresh)-(desired-unavailable))
		if surplus <= 0 {
			return len(old) == 0 && countReady(fresh) == desired, nil
		}
		old = ByVictimOrder(old, fresh)
		for _, victim := range old[:surplus] {
			if err := r.Delete(victim); err != nil {
				return false, err
			}
		}
		old = old[surplus:]
	}
}

// byOrdinal follows the StatefulSet controller: from the highest ordinal down to the partition, as
// many pods at a time as may be unavailable.
func (r Rollout[R]) byOrdinal(old []R) (bool, error) {
	maxUnavailable := 1
	if strategy := r.Workload.StatefulSetStrategy; strategy != nil && strategy.RollingUpdate != nil && strategy.RollingUpdate.MaxUnavailable != nil {
		scaled, err := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, len(old), false)
		if err != nil {
			return false, fmt.Errorf("the strategy of StatefulSet %s/%s: %w", r.Workload.Namespace, r.Workload.Name, err)
		}
		maxUnavailable = max(scaled, 1)
	}
	replicas, updated := HighestOrdinalFirst(old), make([]bool, len(old))
	for {
		unavailable := len(replicas) - countReady(replicas)
		if r.Workload.Ordered && unavailable > 0 {
			return false, nil
		}
		allowed, replaced := maxUnavailable-unavailable, false
		for i, replica := range replicas {
			ordinal, ready := Ordinal(replica.Current()), IsReady(replica.Current())
			if updated[i] || ordinal < Partition(r.Workload) || ready && allowed <= 0 {
				continue
			}
			if ready {
				allowed--
			}
			deleteErr := r.Delete(replica)
			fresh, err := r.Create(ordinal)
			if err := errors.Join(deleteErr, err); err != nil {
				return false, err
			}
			replicas[i], updated[i], replaced = fresh, true, true
		}
		if !replaced {
			return unavailable == 0, nil
		}
		lowestFirst := slices.Clone(replicas)
		slices.Reverse(lowestFirst)
		if err := r.Schedule(lowestFirst); err != nil {
			return false, err
		}
	}
}

// Partition returns the lowest ordinal that a StatefulSet updates.
func Partition(w *cluster.Manifest) int {
	if strategy := w.StatefulSetStrategy; strategy != nil && strategy.RollingUpdate != nil {
		return int(w.FirstOrdinal + ptr.Deref(strategy.RollingUpdate.Partition, 0))
	}
	return 0
}

// IsReady reports whether a pod serves. A bound pod does, unless its status says otherwise.
func IsReady(pod *corev1.Pod) bool {
	if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending {
		return false
	}
	return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}

func countReady[R Replica](replicas []R) int {
	ready := 0
	for _, replica := range replicas {
		if IsReady(replica.Current()) {
			ready++
		}
	}
	return ready
}

// HighestOrdinalFirst sorts replicas as the StatefulSet controller does when it replaces or deletes some.
func HighestOrdinalFirst[R Replica](replicas []R) []R {
	return slices.SortedFunc(slices.Values(replicas), func(a, b R) int { return cmp.Compare(Ordinal(b.Current()), Ordinal(a.Current())) })
}

// ByVictimOrder sorts replicas as the ReplicaSet controller does when it picks some to delete.
// related holds the Deployment's pods of other revisions.
func ByVictimOrder[R Replica](replicas, related []R) []R {
	onNode := map[string]int{}
	for _, replica := range slices.Concat(replicas, related) {
		onNode[replica.Current().Spec.NodeName]++
	}
	// Now stays zero, so that the order does not depend on the day.
	var ranked controller.ActivePodsWithRanks
	byPod := make(map[*corev1.Pod]R, len(replicas))
	for _, replica := range replicas {
		pod := replica.Current()
		ranked.Pods, ranked.Rank, byPod[pod] = append(ranked.Pods, pod), append(ranked.Rank, onNode[pod.Spec.NodeName]), replica
	}
	sort.Stable(ranked)
	sorted := make([]R, len(replicas))
	for i, pod := range ranked.Pods {
		sorted[i] = byPod[pod]
	}
	return sorted
}
