package schedulercmd

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const (
	// The window has a place for each request that the client may send in this time. That keeps
	// the client at its full rate while the API server answers as quickly.
	windowSpan           = 125 * time.Millisecond
	minWindow, maxWindow = 2, 64

	// A pod that stays in PreBind for longer waits for something else, such as a volume.
	preBindGrace = 10 * time.Millisecond
	// A pod that is not bound after this long is stuck, as behind a webhook that does not answer.
	stuckAfter = 2 * time.Second
)

// windowSize returns how many pods may be between their node's choice and their binding. A rate
// below zero means no limit.
func windowSize(qps float32) int {
	if qps < 0 {
		return maxWindow
	}
	return int(min(max(float64(qps)*windowSpan.Seconds(), minWindow), maxWindow))
}

// paceByBindings makes the scheduler decide no faster than it binds. Upstream decides at once for
// the whole queue, and the bindings then wait for the client's rate limit with no regard to
// priority, while other schedulers give the same room away. Here the backlog stays in the queue.
func paceByBindings(sched *scheduler.Scheduler, size int) {
	w := newWindow(size)
	for name, profile := range sched.Profiles {
		sched.Profiles[name] = pacedProfile{Framework: profile, window: w}
	}
	pop := sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		w.awaitRoom()
		return pop(logger)
	}
}

// window holds the pods that have a node, and wait only for their requests to the API server.
type window struct {
	size int

	mu   sync.Mutex
	left *sync.Cond
	// pods holds for each pod the timer that takes it out, so that some pods cannot hold up all others.
	pods map[types.UID]*time.Timer
}

func newWindow(size int) *window {
	w := &window{size: size, pods: map[types.UID]*time.Timer{}}
	w.left = sync.NewCond(&w.mu)
	return w
}

// hold keeps the pod in the window for the given time from now, even if the window is full.
func (w *window) hold(pod types.UID, limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier := w.pods[pod]; earlier != nil {
		earlier.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(limit, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.pods[pod] == timer {
			w.remove(pod)
		}
	})
	w.pods[pod] = timer
}

func (w *window) release(pod types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if timer := w.pods[pod]; timer != nil {
		timer.Stop()
		w.remove(pod)
	}
}

// remove needs the lock.
func (w *window) remove(pod types.UID) {
	delete(w.pods, pod)
	w.left.Signal()
}

func (w *window) awaitRoom() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pods) >= w.size {
		w.left.Wait()
	}
}

// pacedProfile follows each pod through its binding cycle, which ends in PostBind or in Unreserve.
// It wraps the profile, and is no plugin, so that it works whatever plugins a user has listed.
type pacedProfile struct {
	framework.Framework
	window *window
}

func (p pacedProfile) RunPermitPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node string) (map[string]time.Duration, *fwk.Status) {
	waits, status := p.Framework.RunPermitPlugins(ctx, state, pod, node)
	// A pod that is told to wait may be waiting for pods that are still in the queue.
	if status.IsSuccess() {
		p.window.hold(pod.UID, stuckAfter)
	}
	return waits, status
}

func (p pacedProfile) RunPreBindPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node string) *fwk.Status {
	p.window.hold(pod.UID, preBindGrace)
	defer p.window.hold(pod.UID, stuckAfter)
	return p.Framework.RunPreBindPlugins(ctx, state, pod, node)
}

func (p pacedProfile) RunPostBindPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node string) {
	p.window.release(pod.UID)
	p.Framework.RunPostBindPlugins(ctx, state, pod, node)
}

func (p pacedProfile) RunReservePluginsUnreserve(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node string) {
	p.window.release(pod.UID)
	p.Framework.RunReservePluginsUnreserve(ctx, state, pod, node)
}
