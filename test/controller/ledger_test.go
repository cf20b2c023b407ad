package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// startup is how long a bound pod takes to get ready. A controller that did not wait would move the next one meanwhile.
const startup = 400 * time.Millisecond

// ledger sees every change to every pod, in order, and stands in for the kubelets. It knows a workload by its label app.
type ledger struct {
	// neverReady keeps the new pods of namespace from starting.
	neverReady atomic.Bool
	namespace  string
	// stopsSlowly gives each pod a second to terminate.
	stopsSlowly atomic.Bool

	lock               sync.Mutex
	pods               map[types.UID]*corev1.Pod
	boundAt, stoppedAt map[types.UID]time.Time
	// lost holds the nodes whose pods are deleted by force, as the pod garbage collector would.
	lost sets.Set[string]
	// whole holds each workload's ready pods at the start.
	whole map[string]int
	worst worst
}

// worst is what has happened since startWatching.
type worst struct {
	// lowestReady and stopped are by workload.
	lowestReady, stopped map[string]int
	// mostMoving is the most workloads that had more or fewer pods than at the start, at one time.
	mostMoving int
	// pinnedWhileNeeded names the pods that were left Pending with a pin, though no old pod served in their place.
	pinnedWhileNeeded []string
}

func startLedger(t testing.TB, c *controlplane.Cluster, namespace string) *ledger {
	t.Helper()
	l := &ledger{
		namespace: namespace, pods: map[types.UID]*corev1.Pod{}, lost: sets.New[string](),
		boundAt: map[types.UID]time.Time{}, stoppedAt: map[types.UID]time.Time{},
	}
	l.startWatching()
	informer := coreinformers.NewTypedPodInformer(c.Client, metav1.NamespaceAll, 0, nil)
	_, err := informer.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*corev1.Pod]{
		AddFunc:    func(pod *corev1.Pod) { l.note(pod, false) },
		UpdateFunc: func(_, pod *corev1.Pod) { l.note(pod, false) },
		DeleteFunc: func(gone cache.DeletedObject[*corev1.Pod]) { l.note(gone.OptionalObj, true) },
	})
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(t.Context()) })
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			for _, pod := range l.dueForKubelet() {
				c.SyncPod(ctx, pod)
			}
			for _, pod := range l.onLostNodes() {
				c.EndPod(ctx, pod)
			}
		}, poll)
	})
	t.Cleanup(running.Wait)
	return l
}

func appOf(pod *corev1.Pod) string { return pod.Labels["app"] }

func isLive(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil }

func waitsPinned(pod *corev1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	return policy.WrittenPin(pod) != "" && scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
}

func (l *ledger) note(pod *corev1.Pod, deleted bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if isLive(l.pods[pod.UID]) && (deleted || !isLive(pod)) {
		l.worst.stopped[appOf(pod)]++
		l.stoppedAt[pod.UID] = time.Now()
	}
	if before := l.pods[pod.UID]; before != nil && !waitsPinned(before) && waitsPinned(pod) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(l.pods)), func(old *corev1.Pod) bool { return appOf(old) == appOf(pod) && cluster.IsReleased(old) }) {
		l.worst.pinnedWhileNeeded = append(l.worst.pinnedWhileNeeded, pod.Name)
	}
	l.pods[pod.UID] = pod
	if deleted {
		delete(l.pods, pod.UID)
	}
	if pod.Spec.NodeName != "" && l.boundAt[pod.UID].IsZero() {
		l.boundAt[pod.UID] = time.Now()
	}
	live, ready := l.counts()
	moving := 0
	for app, whole := range l.whole {
		l.worst.lowestReady[app] = min(l.worst.lowestReady[app], ready[app])
		if live[app] != whole || ready[app] != whole {
			moving++
		}
	}
	l.worst.mostMoving = max(l.worst.mostMoving, moving)
}

func (l *ledger) counts() (live, ready map[string]int) {
	live, ready = map[string]int{}, map[string]int{}
	for _, pod := range l.pods {
		if isLive(pod) {
			live[appOf(pod)]++
		}
		if isLive(pod) && podutil.IsPodReady(pod) {
			ready[appOf(pod)]++
		}
	}
	return live, ready
}

func (l *ledger) dueForKubelet() (due []*corev1.Pod) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, pod := range l.pods {
		mayStart := time.Since(l.boundAt[pod.UID]) > startup && (!l.neverReady.Load() || pod.Namespace != l.namespace)
		mayEnd := time.Since(l.stoppedAt[pod.UID]) > time.Second || !l.stopsSlowly.Load()
		if pod.Spec.NodeName != "" && !l.lost.Has(pod.Spec.NodeName) && (isLive(pod) && mayStart || !isLive(pod) && mayEnd) {
			due = append(due, pod)
		}
	}
	return due
}

func (l *ledger) onLostNodes() []*corev1.Pod {
	l.lock.Lock()
	defer l.lock.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(l.pods)), func(pod *corev1.Pod) bool { return !l.lost.Has(pod.Spec.NodeName) })
}

func (l *ledger) markLost(nodes ...string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.lost.Insert(nodes...)
}

func (l *ledger) markBack(nodes ...string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.lost.Delete(nodes...)
}

// startWatching forgets the past, and takes the workloads as they are now for whole.
func (l *ledger) startWatching() {
	l.lock.Lock()
	defer l.lock.Unlock()
	_, l.whole = l.counts()
	l.worst = worst{lowestReady: maps.Clone(l.whole), stopped: map[string]int{}}
}

func (l *ledger) seen() worst {
	l.lock.Lock()
	defer l.lock.Unlock()
	return worst{maps.Clone(l.worst.lowestReady), maps.Clone(l.worst.stopped), l.worst.mostMoving, slices.Clone(l.worst.pinnedWhileNeeded)}
}

// podsOf returns a workload's pods that are not terminating, or with no name every workload's. They are sorted by name.
func (l *ledger) podsOf(app string) []*corev1.Pod {
	l.lock.Lock()
	defer l.lock.Unlock()
	pods := slices.SortedFunc(maps.Values(l.pods), func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !isLive(pod) || app != "" && appOf(pod) != app })
}
