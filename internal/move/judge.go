package move

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// Surge is a move in progress, as the API server has it.
type Surge struct {
	Pod     *corev1.Pod
	Release *cluster.Release
	// ReplicaSet and Deployment are nil if they are gone.
	ReplicaSet *appsv1.ReplicaSet
	Deployment *appsv1.Deployment
	// Replicas holds the ReplicaSet's pods that do not terminate.
	Replicas []*corev1.Pod
}

// State is how a move stands.
type State int

// The states.
const (
	Waiting State = iota
	Done
	CalledOff
)

// Cause is why a move was called off.
type Cause string

// The causes.
const (
	Refused  Cause = "refused"
	Pending  Cause = "pending"
	NoBetter Cause = "no-better"
	NotReady Cause = "not-ready"
	// Superseded is no failure: the workload has changed, or the move is no longer wanted.
	Superseded Cause = "superseded"
)

// Outcome is what one look at a move has found.
type Outcome struct {
	State State
	// Cause is set for a move that is called off.
	Cause Cause
	// Replacement is set once one has a node that mends the fault.
	Replacement *corev1.Pod
	// Message says what the move waits for, or why it has ended.
	Message string
}

// Mends reports whether a bound replacement is on a better node than the old pod. known is false while that cannot be told yet.
type Mends func(replacement *corev1.Pod) (mends, known bool)

// Replacements returns the ReplicaSet's pods that were made after the release. A scale-up makes them several.
func (s *Surge) Replacements() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.Replicas), func(pod *corev1.Pod) bool { return !s.Release.IsReplacement(pod) })
}

// Judge says what is to be done. Done means that the old pod may be evicted.
func (s *Surge) Judge(now time.Time, mends Mends) Outcome {
	if why := s.whySuperseded(); why != "" {
		return Outcome{State: CalledOff, Cause: Superseded, Message: why}
	}
	fresh, missing := s.Replacements(), int(*s.ReplicaSet.Spec.Replicas)-len(s.Replicas)
	if missing > 0 {
		if failure := s.creationFailure(); failure != "" {
			return Outcome{State: CalledOff, Cause: Refused, Message: "the replacement was refused: " + failure}
		}
		return waitUntil(now, s.Release.ScheduleBy, Refused, "the ReplicaSet has made no replacement")
	}
	if len(fresh) == 0 {
		return Outcome{State: CalledOff, Cause: Superseded, Message: "the workload was scaled down, and needs no replacement"}
	}
	if i := slices.IndexFunc(fresh, func(pod *corev1.Pod) bool { return !isBound(pod) }); i >= 0 {
		return waitUntil(now, s.Release.ScheduleBy, Pending, fmt.Sprintf("the replacement %s has no node%s", fresh[i].Name, whyPending(fresh[i])))
	}
	better, known := firstThatMends(fresh, mends)
	if !known {
		return waitUntil(now, s.Release.ReadyBy, NoBetter, fmt.Sprintf("the node of the replacement %s has not been judged", fresh[0].Name))
	}
	if better == nil {
		return Outcome{State: CalledOff, Cause: NoBetter, Message: fmt.Sprintf("the replacement %s landed on %s, which is no better", fresh[0].Name, fresh[0].Spec.NodeName)}
	}
	outcome := Outcome{State: Done, Message: fmt.Sprintf("the replacement %s is available on %s", better.Name, better.Spec.NodeName)}
	// A ReplicaSet gets its Deployment's new value only a moment later.
	minReadySeconds := max(s.ReplicaSet.Spec.MinReadySeconds, s.Deployment.Spec.MinReadySeconds)
	for _, pod := range fresh {
		if !podutil.IsPodAvailable(pod, minReadySeconds, metav1.NewTime(now)) {
			outcome = waitUntil(now, s.Release.ReadyBy, NotReady, fmt.Sprintf("the replacement %s on %s is not available", pod.Name, pod.Spec.NodeName))
		}
	}
	outcome.Replacement = better
	return outcome
}

func waitUntil(now time.Time, deadline metav1.Time, cause Cause, message string) Outcome {
	if now.Before(deadline.Time) {
		return Outcome{State: Waiting, Message: message}
	}
	return Outcome{State: CalledOff, Cause: cause, Message: message}
}

// whySuperseded says why the Deployment's own controller should have all its pods back, or is empty.
func (s *Surge) whySuperseded() string {
	switch {
	case s.ReplicaSet == nil || s.Deployment == nil || s.ReplicaSet.DeletionTimestamp != nil || s.Deployment.DeletionTimestamp != nil:
		return "the workload is being deleted"
	case !deploymentutil.EqualIgnoreHash(&s.ReplicaSet.Spec.Template, &s.Deployment.Spec.Template):
		return "the workload has begun a rollout"
	}
	return ""
}

func (s *Surge) creationFailure() string {
	for _, condition := range s.ReplicaSet.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}

func firstThatMends(fresh []*corev1.Pod, mends Mends) (better *corev1.Pod, allKnown bool) {
	allKnown = true
	for _, pod := range fresh {
		isBetter, known := mends(pod)
		if isBetter && known {
			return pod, true
		}
		allKnown = allKnown && known
	}
	return nil, allKnown
}

func isBound(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

func whyPending(pod *corev1.Pod) string {
	if _, condition := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); condition != nil && condition.Message != "" {
		return ": " + condition.Message
	}
	return ""
}
