package rebalance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// actWithin bounds the time from the first check of a move to its request. A leader that stalls for longer makes none.
	actWithin = 10 * time.Second
	// giveUpAfter is when a move that was written down, and shows no effect, can no longer be on its way.
	giveUpAfter = 2 * actWithin

	restartedAt = "kubectl.kubernetes.io/restartedAt"
)

// start plans anew for the due workloads, and makes the first move if every check passes.
func (r *Rebalancer) start(ctx context.Context, d *status.Draft, due []*survey.Finding) (*wait, error) {
	planned, err := r.Survey.Plan(ctx, due, func(finding *survey.Finding, reason fault.Kind) bool {
		return !time.Now().Before(r.faults.due(finding, string(reason), d.Policy))
	})
	if err != nil {
		return nil, err
	}
	if len(planned) == 0 {
		return waitFor("Waiting", "The move of %s depends on another that is not due yet.", due[0].ID.Key()), nil
	}
	moves := planned[:1]
	for len(moves) < len(planned) && moves[0].How == plan.Restart && planned[len(moves)].Workload == moves[0].Workload {
		moves = planned[:len(moves)+1]
	}

	ctx, cancel := context.WithTimeout(ctx, actWithin)
	defer cancel()
	if why := r.checkLeaders(ctx); why != nil {
		return why, nil
	}
	if why := r.checkMoves(ctx, moves); why != nil {
		return why, nil
	}
	// A restart also lists the replicas that end where they were.
	move := moves[max(0, slices.IndexFunc(moves, func(move plan.Step) bool { return move.To != move.Pod.Spec.NodeName }))]
	return nil, r.make(ctx, d, move)
}

// make writes the move down, and only then makes it.
func (r *Rebalancer) make(ctx context.Context, d *status.Draft, move plan.Step) error {
	manifest, finding := move.Workload.Source, r.Survey.Findings[move.Workload.WorkloadID]
	entry := v1alpha1.MoveInFlight{
		Move: survey.Describe(move), PodUID: move.Pod.UID, Started: metav1.Now(), NewestReplica: metav1.NewTime(finding.NewestReplica),
	}
	before := d.Status.DeepCopy()
	d.Status.InFlight = append(d.Status.InFlight, entry)
	countMove(d, entry.WorkloadReference, manifest.Replicas, finding.Disturbed)
	setCondition(d, nil)
	if err := r.Store.Write(ctx, d); err != nil {
		d.Status = *before
		return err
	}

	var err error
	if move.How == plan.Restart {
		err = r.restart(ctx, manifest)
	} else {
		err = r.evict(ctx, move.Pod)
	}
	switch {
	case err == nil:
		metrics.Moves.WithLabelValues(d.Policy.Name, entry.Reason, entry.How).Inc()
		r.tell(d, entry.Move, corev1.EventTypeNormal, "Moving", fmt.Sprintf("Moving pod %s from %s to %s by %s, as it is %s",
			entry.Pod, entry.From, entry.To, entry.How, entry.Reason))
	case isRefusal(err):
		d.Status.InFlight = d.Status.InFlight[:len(d.Status.InFlight)-1]
		r.backOff(d, entry.Move, causeRefused, fmt.Sprintf("the API server refused to %s pod %s: %v", entry.How, entry.Pod, err))
	default:
		// The request may have got through. The move stays in flight until the cluster tells.
		return fmt.Errorf("moving pod %s/%s: %w", entry.Namespace, entry.Pod, err)
	}
	return nil
}

// isRefusal reports whether the API server has certainly not done what it was asked.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && answer.Status().Code >= http.StatusBadRequest && answer.Status().Code < http.StatusInternalServerError
}

func (r *Rebalancer) evict(ctx context.Context, pod *corev1.Pod) error {
	name := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
	return r.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{
		ObjectMeta: name, DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
}

// restart does what kubectl rollout restart does, but only to the version of the Deployment that was checked.
func (r *Rebalancer) restart(ctx context.Context, manifest *cluster.Manifest) error {
	patch, err := json.Marshal((&appsv1ac.DeploymentApplyConfiguration{}).WithResourceVersion(manifest.ResourceVersion).WithSpec(appsv1ac.DeploymentSpec().WithTemplate(
		corev1ac.PodTemplateSpec().WithAnnotations(map[string]string{restartedAt: time.Now().Format(time.RFC3339)}))))
	if err != nil {
		return err
	}
	target := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: manifest.Namespace, Name: manifest.Name}}
	return r.Client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}
