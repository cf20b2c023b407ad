// Package move makes one move in a live cluster, and calls it off. All that it must remember is in
// the released pod, so anyone may carry on a move that another has begun.
package move

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// The default limits on a replacement's wait for a node, for one that an autoscaler has to add, and for being available.
const (
	DefaultScheduleTimeout  = time.Minute
	DefaultProvisionTimeout = 10 * time.Minute
	DefaultReadyTimeout     = 10 * time.Minute
)

// Mover makes moves. It checks no guard: that is the planner's job, or the caller's.
type Mover struct {
	// Client must not read from a cache.
	Client client.Client
	// Core is for evictions, which Client would try again by itself.
	Core  corev1client.CoreV1Interface
	Clock clock.PassiveClock
	// By names the program, in the pods that it releases.
	By                                              string
	ScheduleTimeout, ProvisionTimeout, ReadyTimeout time.Duration
}

// Way says how and why a pod is moved.
type Way struct {
	How    report.How
	Reason fault.Kind
	// RequestsNode lets the replacement of a surge wait for an autoscaler. With Unpinned, it takes a node on any side of its shares.
	RequestsNode, Unpinned bool
}

// RefusedError says that a move was not begun, and that nothing has changed.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

func refuse(format string, args ...any) error { return &RefusedError{fmt.Errorf(format, args...)} }

// Start begins to move a pod, of which it reads the name and the UID. A surge then needs Advance until it ends.
// After an error that is no RefusedError, the request may have got through.
func (m Mover) Start(ctx context.Context, planned *corev1.Pod, way Way) error {
	var pod corev1.Pod
	if err := m.Client.Get(ctx, client.ObjectKeyFromObject(planned), &pod); err != nil {
		return refuse("reading pod %s: %w", planned.Name, err)
	}
	if pod.UID != planned.UID || pod.DeletionTimestamp != nil {
		return refuse("pod %s has been deleted meanwhile", planned.Name)
	}
	if err := m.CheckReplacement(ctx, &pod, way); err != nil {
		return err
	}
	if way.How == report.Surge {
		return m.release(ctx, &pod, way)
	}
	return refusedIfAnswered(m.evict(ctx, &pod), "evict pod "+pod.Name)
}

// evict asks once. While a budget is being counted, the API server says to come back in ten seconds,
// and a client that did so would hold up every other move.
func (m Mover) evict(ctx context.Context, pod *corev1.Pod) error {
	return m.Core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(&policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}).Do(ctx).Error()
}

// refusedIfAnswered makes a RefusedError of an error by which the API server has certainly not done what it was asked.
func refusedIfAnswered(err error, action string) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && answer.Status().Code >= http.StatusBadRequest && answer.Status().Code < http.StatusInternalServerError {
		return refuse("the API server refused to %s: %w", action, err)
	}
	return fmt.Errorf("asking to %s: %w", action, err)
}
