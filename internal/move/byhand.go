package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

const (
	poll = 250 * time.Millisecond
	// startTries is how often a refusal that passes soon is tried again.
	startTries = 20
	// callOffWithin is how long an interrupted move may take to put its pod back.
	callOffWithin = 30 * time.Second
)

// ByHand makes a whole move while its user waits. With no simulator to ask, it checks the guards itself.
type ByHand struct {
	Mover
	guard.Waivers
	// Progress is told each thing that a move does or waits for.
	Progress func(text string)
}

// Request names a pod to move. All but its namespace and name may be empty.
type Request struct {
	Namespace, Pod string
	// From is the node that the pod must still be on.
	From string
	Way
}

// Move returns once the move has ended. If ctx ends first, it calls a surge off.
// For a pod that is released already, it finishes or undoes that move.
func (h ByHand) Move(ctx context.Context, request Request) error {
	pod := &corev1.Pod{}
	if err := h.Client.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Pod}, pod); err != nil {
		return err
	}
	if node := pod.Spec.NodeName; node == "" || request.From != "" && request.From != node {
		return fmt.Errorf("it is on %s, so the plan is out of date or there is nothing to move", cmp.Or(node, "no node"))
	}
	mends, err := h.mendsFor(ctx, pod, request.Reason)
	if err != nil {
		return err
	}
	if cluster.ReleaseOf(pod) != nil {
		return h.followSurge(ctx, pod, mends)
	}
	guarded, err := h.readForGuards(ctx, pod)
	if err != nil {
		return err
	}
	guarded.Waivers = h.Waivers
	if obstacle := guard.Check(guarded); obstacle != nil {
		return errors.New(obstacle.String())
	}
	ready, err := h.readyReplicas(ctx, guarded)
	if err != nil {
		return err
	}
	how, err := h.chooseWay(ctx, pod, guarded, len(ready), request.How)
	if err != nil {
		return err
	}
	request.How = how
	if how == report.Evict {
		if err := h.checkComesBackTheSame(ctx, guarded); err != nil {
			return err
		}
	}
	err = retry.OnError(wait.Backoff{Duration: poll, Steps: startTries}, passesSoon, func() error { return h.Start(ctx, pod, request.Way) })
	switch {
	case err != nil && (how == report.Evict || errors.As(err, new(*RefusedError))):
		return err
	case err != nil:
		return h.giveUp(ctx, pod, err)
	case how == report.Evict:
		h.Progress("evicted from " + pod.Spec.NodeName)
		return h.followEviction(ctx, guarded, ready, mends)
	}
	h.Progress("released on " + pod.Spec.NodeName + ", where it goes on serving")
	return h.followSurge(ctx, pod, mends)
}

// passesSoon is true of a conflict, for which a kubelet's report of the pod's status is enough, and of
// a budget's refusal, as a budget counts the last move's replacement only a moment after it is ready.
func passesSoon(err error) bool { return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) }

// chooseWay takes the way that was asked for if that is safe, and else the first that is.
func (h ByHand) chooseWay(ctx context.Context, pod *corev1.Pod, guarded *guard.Pod, ready int, asked report.How) (report.How, error) {
	if want := int(guarded.Manifest.Replicas); ready < want {
		return "", fmt.Errorf("%d of its workload's %d replicas are ready; wait for the others, or mend them", ready, want)
	}
	noSurge := guard.WhyNoSurge(guarded)
	if asked == "" && noSurge == "" {
		// A quota may have room for the replacement only once the old pod has gone.
		if err := h.CheckReplacement(ctx, pod, Way{How: report.Surge}); err != nil {
			noSurge = err.Error()
		}
	}
	if asked != report.Evict && noSurge == "" {
		return report.Surge, nil
	}
	if asked == report.Surge {
		return "", errors.New(noSurge)
	}
	obstacle := guard.WouldGoDown(guarded, ready)
	if obstacle == nil {
		return report.Evict, nil
	}
	if noSurge != "" {
		obstacle.Cause += ", and " + noSurge
	}
	return "", errors.New(obstacle.String())
}

// mendsFor takes any other node for a better one, unless the pod would have a fault of place there.
// To rank the rest is the scheduler's job.
func (h ByHand) mendsFor(ctx context.Context, old *corev1.Pod, reason fault.Kind) (Mends, error) {
	policies, err := h.readPolicies(ctx)
	if err != nil {
		return nil, err
	}
	var home corev1.Node
	if err := h.Client.Get(ctx, client.ObjectKey{Name: old.Spec.NodeName}, &home); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	isDrained := reason == fault.Draining || reason == "" && fault.IsDraining(&home)
	return func(replacement *corev1.Pod) (mends, known bool) {
		var node corev1.Node
		if h.Client.Get(ctx, client.ObjectKey{Name: replacement.Spec.NodeName}, &node) != nil {
			return false, false
		}
		// A pod whose role is in doubt is judged as one that has none.
		role, _ := policies.RoleOf(replacement)
		found := fault.OfPlace(fault.Pod{
			Object: replacement, Identity: policy.IdentityOf(replacement), Policies: policies, Role: role, Node: &node, Asked: []fault.Kind{fault.Draining},
		})
		return node.Name != home.Name && (found == "" || isDrained && found != fault.Draining), true
	}, nil
}

func (h ByHand) followSurge(ctx context.Context, pod *corev1.Pod, mends Mends) error {
	var outcome Outcome
	var failure error
	// The move has deadlines of its own. This one is for an API server that cannot be reached.
	err := wait.PollUntilContextTimeout(ctx, poll, h.ScheduleTimeout+h.ProvisionTimeout+h.ReadyTimeout, true, func(ctx context.Context) (bool, error) {
		last := outcome.Message
		if outcome, failure = h.Advance(ctx, pod, mends); failure != nil {
			outcome = Outcome{Message: "trying again after an error: " + failure.Error()}
		}
		if outcome.State == Waiting && outcome.Message != last && ctx.Err() == nil {
			h.Progress("waiting, as " + outcome.Message)
		}
		return outcome.State != Waiting, nil
	})
	switch {
	case err != nil:
		return h.giveUp(ctx, pod, cmp.Or(failure, err))
	case outcome.State == CalledOff:
		return fmt.Errorf("called off, as %s; the pod is back in its ReplicaSet", outcome.Message)
	}
	if outcome.Replacement == nil {
		h.Progress("the old pod has gone meanwhile, as when role-controller ends the move")
		return h.awaitWhole(ctx, pod)
	}
	h.Progress("moved: " + outcome.Message)
	return nil
}

// awaitWhole is for a surge whose old pod someone else has removed, perhaps before its replacement was ready.
func (h ByHand) awaitWhole(ctx context.Context, old *corev1.Pod) error {
	err := wait.PollUntilContextTimeout(ctx, poll, h.ReadyTimeout, true, func(ctx context.Context) (bool, error) {
		// A read that fails is tried again.
		guarded, err := h.readForGuards(ctx, old)
		if err != nil || guarded.Manifest == nil {
			return apierrors.IsNotFound(err), nil
		}
		ready, _ := h.readyReplicas(ctx, guarded)
		return len(ready) >= int(guarded.Manifest.Replicas), nil
	})
	if err != nil {
		return fmt.Errorf("it has gone, and its workload is short of ready replicas: %w", err)
	}
	h.Progress("moved: its workload has all its replicas ready")
	return nil
}

// giveUp calls a surge off, even if ctx has ended.
func (h ByHand) giveUp(ctx context.Context, pod *corev1.Pod, why error) error {
	var outcome Outcome
	var failure error
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), poll, callOffWithin, true, func(ctx context.Context) (bool, error) {
		outcome, failure = h.CallOff(ctx, pod, "")
		return failure == nil, nil
	})
	switch {
	case failure != nil:
		h.Progress(fmt.Sprintf("could not be put back, so run this command for it again: %v", failure))
	case outcome.State == CalledOff:
		h.Progress("called off; the pod is back in its ReplicaSet")
	}
	return why
}

// followEviction waits until the workload has as many ready replicas as before.
func (h ByHand) followEviction(ctx context.Context, old *guard.Pod, before []*corev1.Pod, mends Mends) error {
	var replacement *corev1.Pod
	err := wait.PollUntilContextTimeout(ctx, poll, h.ReadyTimeout, true, func(ctx context.Context) (bool, error) {
		// A list that fails is tried again.
		ready, _ := h.readyReplicas(ctx, old)
		i := slices.IndexFunc(ready, func(pod *corev1.Pod) bool {
			return !slices.ContainsFunc(before, func(earlier *corev1.Pod) bool { return earlier.UID == pod.UID })
		})
		if i >= 0 && len(ready) >= len(before) {
			replacement = ready[i]
		}
		return replacement != nil, nil
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it was evicted, and its replacement is not ready yet: %w", ctx.Err())
	}
	if err != nil {
		return fmt.Errorf("it was evicted, and no replacement was ready within %s", h.ReadyTimeout)
	}
	if better, known := mends(replacement); known && !better {
		return fmt.Errorf("it was evicted, and its replacement %s landed on %s, which is no better", replacement.Name, replacement.Spec.NodeName)
	}
	h.Progress(fmt.Sprintf("moved: the replacement %s is ready on %s", replacement.Name, replacement.Spec.NodeName))
	return nil
}
