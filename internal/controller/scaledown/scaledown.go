// Package scaledown sets deletion costs, so that a ReplicaSet that shrinks keeps its best pods.
package scaledown

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

const (
	// turn is how long one Step may go on, so that moves and statuses do not wait behind it.
	turn = time.Second
	// retryDelay follows a write that was refused.
	retryDelay = 30 * time.Second
)

// Orderer is for one goroutine.
type Orderer struct {
	client client.Client
	clock  clock.PassiveClock
	survey *survey.Survey
	// due holds the workloads to look at, each with the time from which it may be.
	due map[cluster.WorkloadID]time.Time
	// overwritten holds, by workload, the resource versions of its pods that are known to be old.
	overwritten map[cluster.WorkloadID]sets.Set[string]
}

// New returns an Orderer that has nothing to do yet.
func New(writer client.Client, found *survey.Survey, clock clock.PassiveClock) *Orderer {
	return &Orderer{client: writer, clock: clock, survey: found, due: map[cluster.WorkloadID]time.Time{}, overwritten: map[cluster.WorkloadID]sets.Set[string]{}}
}

// Step orders the workloads that have changed, as far as one turn allows. It reports whether any are left.
func (o *Orderer) Step(ctx context.Context, changed sets.Set[cluster.WorkloadID]) (more bool, err error) {
	start := o.clock.Now()
	for id := range changed {
		if _, waits := o.due[id]; !waits {
			o.due[id] = start
		}
	}
	for id, from := range o.due {
		if o.clock.Since(start) > turn {
			break
		}
		if from.After(start) {
			continue
		}
		delete(o.due, id)
		if failure := o.order(ctx, id, start.Add(turn)); failure != nil {
			o.due[id], err = start.Add(retryDelay), errors.Join(err, fmt.Errorf("ordering the scale-down of %s: %w", id.Key(), failure))
		}
	}
	return len(o.due) > 0, err
}

// order may stop at the deadline. The events of its own writes then bring the workload back.
func (o *Orderer) order(ctx context.Context, id cluster.WorkloadID, deadline time.Time) error {
	var replicas []*sim.Pod
	// Under an invalid policy there is no finding, and the costs stay as they are.
	if o.survey.Findings[id] != nil {
		replicas = o.survey.Cluster.Workload(id).Replicas()
	}
	if len(replicas) > 0 && slices.ContainsFunc(replicas[0].Workload.Pods(), (*sim.Pod).InMidMove) {
		// A move that is called off sets a cost of its own.
		return nil
	}
	if slices.ContainsFunc(replicas, func(p *sim.Pod) bool { return o.overwritten[id].Has(p.Object.ResourceVersion) }) {
		// Half of our last order would pass for the present one.
		return nil
	}
	delete(o.overwritten, id)
	costs, err := costsOf(o.survey.Cluster, replicas)
	if err != nil {
		return err
	}
	if len(costs) > 0 {
		o.overwritten[id] = sets.New[string]()
	}
	for i, c := range costs {
		if i > 0 && o.clock.Now().After(deadline) {
			break
		}
		err := o.write(ctx, c)
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		o.overwritten[id].Insert(c.pod.ResourceVersion)
	}
	return nil
}

// cost is one write. A nil value removes the annotation.
type cost struct {
	pod   *corev1.Pod
	value *string
}

// costsOf returns the costs that differ from what they should be. The best pod gets -1, the next -2,
// and so on, so that shrinking changes none of those that stay.
func costsOf(c *sim.Cluster, replicas []*sim.Pod) ([]cost, error) {
	var costs []cost
	if !sim.OrdersScaleDown(replicas) {
		for _, p := range replicas {
			if cluster.HasOwnCost(p.Object) {
				costs = append(costs, cost{pod: p.Object})
			}
		}
		return costs, nil
	}
	// Each ReplicaSet compares only its own pods.
	revisions := map[string][]*sim.Pod{}
	for _, p := range replicas {
		if p.Node() != "" {
			revisions[p.Identity.Revision] = append(revisions[p.Identity.Revision], p)
		}
	}
	for _, pods := range revisions {
		// A ReplicaSet that is shrinking has picked its pods already, and they leave in any order.
		if source := pods[0].Workload.Source; source != nil && len(pods) > int(source.Replicas) {
			continue
		}
		order, err := c.Ranker.KeepOrder(pods)
		if err != nil {
			return nil, err
		}
		for i, p := range order {
			if want := strconv.Itoa(-1 - i); p.Object.Annotations[corev1.PodDeletionCost] != want {
				costs = append(costs, cost{p.Object, &want})
			}
		}
	}
	return costs, nil
}

// write names the pod's version, so that it cannot overwrite a cost that someone has just set.
func (o *Orderer) write(ctx context.Context, c cost) error {
	value, err := json.Marshal(c.value)
	if err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%s}}}`, c.pod.ResourceVersion, corev1.PodDeletionCost, value)
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.pod.Namespace, Name: c.pod.Name}}
	if err := o.client.Patch(ctx, target, client.RawPatch(types.MergePatchType, body)); err != nil {
		return err
	}
	metrics.CostWrites.Inc()
	return nil
}
