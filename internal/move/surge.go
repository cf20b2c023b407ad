package move

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/kubernetes/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// release takes the pod out of its ReplicaSet, which then makes the replacement.
func (m Mover) release(ctx context.Context, pod *corev1.Pod, way Way) error {
	owner, identity := metav1.GetControllerOfNoCopy(pod), policy.IdentityOf(pod)
	if identity.Kind != policy.KindDeployment || identity.Revision == "" {
		return refuse("pod %s is not a replica of a Deployment", pod.Name)
	}
	now := m.Clock.Now()
	scheduleBy, readyBy := now.Add(m.ScheduleTimeout), now.Add(m.ReadyTimeout)
	if way.RequestsNode {
		scheduleBy, readyBy = now.Add(m.ProvisionTimeout), readyBy.Add(m.ProvisionTimeout)
	}
	s := &Surge{Release: &cluster.Release{
		ReplicaSet: owner.Name, ReplicaSetUID: owner.UID, Hash: identity.Revision, By: m.By, Reason: string(way.Reason),
		RequestsNode: way.RequestsNode, Pinned: way.RequestsNode && !way.Unpinned, ScheduleBy: metav1.NewTime(scheduleBy), ReadyBy: metav1.NewTime(readyBy),
	}}
	if err := m.readWorkload(ctx, pod.Namespace, s); err != nil {
		return refuse("reading the workload of pod %s: %w", pod.Name, err)
	}
	if why := s.whySuperseded(); why != "" {
		return refuse("pod %s stays, as %s", pod.Name, why)
	}
	if len(s.Replicas) != int(*s.ReplicaSet.Spec.Replicas) {
		return refuse("pod %s stays, as its ReplicaSet has %d of %d pods", pod.Name, len(s.Replicas), *s.ReplicaSet.Spec.Replicas)
	}
	for _, replica := range s.Replicas {
		if s.Release.Newest.Before(&replica.CreationTimestamp) {
			s.Release.Newest, s.Release.Ties = replica.CreationTimestamp, nil
		}
		if s.Release.Newest.Equal(&replica.CreationTimestamp) {
			s.Release.Ties = append(s.Release.Ties, replica.Name)
		}
	}
	if err := m.patch(ctx, pod, s.Release.Apply(pod, s.Deployment.Name, s.Deployment.UID)); err != nil {
		return refusedIfAnswered(err, "release pod "+pod.Name)
	}
	return m.undoIfScaled(ctx, pod, s)
}

// undoIfScaled gives the pod back, even as it terminates, if its ReplicaSet was scaled while it was released.
// A ReplicaSet that deletes a pod, and does not see it go as its own, does nothing at all for five minutes.
func (m Mover) undoIfScaled(ctx context.Context, pod *corev1.Pod, s *Surge) error {
	var now appsv1.ReplicaSet
	if err := m.Client.Get(ctx, client.ObjectKeyFromObject(s.ReplicaSet), &now); err != nil || *now.Spec.Replicas >= *s.ReplicaSet.Spec.Replicas {
		return client.IgnoreNotFound(err)
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var released corev1.Pod
		if err := m.Client.Get(ctx, client.ObjectKeyFromObject(pod), &released); err != nil || !cluster.IsReleased(&released) {
			return err
		}
		return m.patch(ctx, &released, s.Release.Undo(&released))
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("putting pod %s back into its ReplicaSet: %w", pod.Name, err)
	}
	return refuse("pod %s stays, as its workload is being scaled down", pod.Name)
}

// patch fails if the pod has changed since it was read.
func (m Mover) patch(ctx context.Context, pod, changed *corev1.Pod) error {
	// The controller takes a deletion cost under this name for its own, and so cleans up one that is left.
	return m.Client.Patch(ctx, changed.DeepCopy(), client.MergeFromWithOptions(pod, client.MergeFromWithOptimisticLock{}), client.FieldOwner(v1alpha1.ControllerName))
}

// readWorkload leaves nil what is gone.
func (m Mover) readWorkload(ctx context.Context, namespace string, s *Surge) error {
	var replicaSet appsv1.ReplicaSet
	err := m.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s.Release.ReplicaSet}, &replicaSet)
	if err != nil || replicaSet.UID != s.Release.ReplicaSetUID {
		return client.IgnoreNotFound(err)
	}
	s.ReplicaSet = &replicaSet

	selector, err := metav1.LabelSelectorAsSelector(replicaSet.Spec.Selector)
	if err != nil {
		return err
	}
	var pods corev1.PodList
	if err := m.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return err
	}
	s.Replicas = slices.DeleteFunc(pointers(pods.Items), func(pod *corev1.Pod) bool {
		return !metav1.IsControlledBy(pod, &replicaSet) || !controller.IsPodActive(pod)
	})

	owner := metav1.GetControllerOfNoCopy(&replicaSet)
	if owner == nil {
		return nil
	}
	var deployment appsv1.Deployment
	if err := m.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: owner.Name}, &deployment); err != nil || deployment.UID != owner.UID {
		return client.IgnoreNotFound(err)
	}
	s.Deployment = &deployment
	return nil
}

// look reads how the move of a pod stands. If the move has ended, it returns that outcome instead.
func (m Mover) look(ctx context.Context, moved *corev1.Pod) (*Surge, Outcome, error) {
	var pod corev1.Pod
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(moved), &pod)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, Outcome{}, err
	case apierrors.IsNotFound(err) || pod.UID != moved.UID || pod.DeletionTimestamp != nil:
		return nil, Outcome{State: Done, Message: "the old pod has gone"}, nil
	case cluster.ReleaseOf(&pod) == nil:
		return nil, Outcome{State: CalledOff, Cause: Superseded, Message: "the pod is in its ReplicaSet"}, nil
	}
	s := &Surge{Pod: &pod, Release: cluster.ReleaseOf(&pod)}
	return s, Outcome{}, m.readWorkload(ctx, pod.Namespace, s)
}

// Advance takes the next step of a surge, if one is due: it evicts the released pod, or calls the move off.
// It reads only the name and the UID of moved. After an error it may be called again.
func (m Mover) Advance(ctx context.Context, moved *corev1.Pod, mends Mends) (Outcome, error) {
	s, outcome, err := m.look(ctx, moved)
	if s == nil || err != nil {
		return outcome, err
	}
	now := m.Clock.Now()
	outcome = s.Judge(now, mends)
	if outcome.State == Done {
		veto, err := m.vetoOf(ctx, s.Pod)
		if veto == nil && err == nil {
			err = client.IgnoreNotFound(m.evict(ctx, s.Pod))
		}
		switch {
		case veto != nil:
			outcome.State, outcome.Cause, outcome.Message = CalledOff, Superseded, veto.Cause
		case err == nil:
		case now.Before(s.Release.ReadyBy.Time):
			// A budget counts the replacement only a moment after it is ready.
			outcome.State, outcome.Message = Waiting, fmt.Sprintf("the old pod cannot be evicted yet: %v", err)
		default:
			outcome.State, outcome.Cause, outcome.Message = CalledOff, Refused, fmt.Sprintf("the old pod could not be evicted: %v", err)
		}
	}
	if outcome.Cause == Pending && s.Release.RequestsNode {
		outcome.Message = "no node was added in time" + m.autoscalersWord(ctx, s) + "; " + outcome.Message
	}
	if outcome.State == CalledOff {
		return outcome, m.putBack(ctx, s)
	}
	return outcome, nil
}

// vetoOf heeds an annotation or a budget that has come to forbid the move since it began.
func (m Mover) vetoOf(ctx context.Context, pod *corev1.Pod) (*guard.Obstacle, error) {
	guarded, err := m.readForGuards(ctx, pod)
	if err != nil {
		return nil, err
	}
	// A pod's volumes cannot have changed.
	guarded.DeleteEmptyDirData = true
	return guard.Check(guarded), nil
}

// CallOff puts a released pod back into its ReplicaSet, which then deletes the replacement.
// The outcome is Done if the pod has gone already.
func (m Mover) CallOff(ctx context.Context, moved *corev1.Pod, why string) (Outcome, error) {
	s, outcome, err := m.look(ctx, moved)
	if s == nil || err != nil {
		return outcome, err
	}
	return Outcome{State: CalledOff, Cause: Superseded, Message: why}, m.putBack(ctx, s)
}

func (m Mover) putBack(ctx context.Context, s *Surge) error {
	// Of pods that are ready, a ReplicaSet deletes the one of lowest cost, and else perhaps the old one.
	if i := slices.IndexFunc(s.Replacements(), isBound); i >= 0 {
		replacement := s.Replacements()[i]
		cheapest := replacement.DeepCopy()
		metav1.SetMetaDataAnnotation(&cheapest.ObjectMeta, corev1.PodDeletionCost, strconv.Itoa(math.MinInt32))
		err := m.Client.Patch(ctx, cheapest, client.MergeFrom(replacement), client.FieldOwner(v1alpha1.ControllerName))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("marking the replacement %s for deletion: %w", replacement.Name, err)
		}
	}
	if err := m.patch(ctx, s.Pod, s.Release.Undo(s.Pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("putting pod %s back into its ReplicaSet: %w", s.Pod.Name, err)
	}
	return nil
}
