package rolefit

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// requestsByReplicaSet indexes the released pods whose move asks for a node.
const requestsByReplicaSet = v1alpha1.GroupName + "/node-requests"

// nodeRequests finds the replacements that may wait for an autoscaler, as their old pod serves meanwhile.
type nodeRequests struct {
	pods cache.Indexer

	mu sync.Mutex
	// replacements has one pod for each old pod. Any other new pod is needed, and must not wait for a share.
	replacements map[types.UID]*corev1.Pod
}

// requestOf returns the release of a pod that still serves, and whose move asks for a node. Otherwise it returns nil.
func requestOf(object any) *cluster.Release {
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return nil
	}
	if release := cluster.ReleaseOf(pod); release != nil && release.RequestsNode && pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) {
		return release
	}
	return nil
}

func watchNodeRequests(ctx context.Context, handle fwk.Handle) (*nodeRequests, error) {
	informer := handle.SharedInformerFactory().Core().V1().Pods().Informer()
	r := &nodeRequests{pods: informer.GetIndexer(), replacements: map[types.UID]*corev1.Pod{}}
	if _, byAnotherProfile := r.pods.GetIndexers()[requestsByReplicaSet]; !byAnotherProfile {
		err := informer.AddIndexers(cache.Indexers{requestsByReplicaSet: func(object any) ([]string, error) {
			if release := requestOf(object); release != nil {
				return []string{string(release.ReplicaSetUID)}, nil
			}
			return nil, nil
		}})
		if err != nil {
			return nil, err
		}
	}
	// A replacement is needed as soon as its old pod stops serving.
	wake := func(old *corev1.Pod) {
		if replacement := r.end(old); replacement != nil {
			handle.Activate(klog.FromContext(ctx), map[string]*corev1.Pod{string(replacement.UID): replacement})
		}
	}
	_, err := informer.AddEventHandler(cache.FilteringResourceEventHandler{
		FilterFunc: func(object any) bool { return requestOf(lastState(object)) != nil },
		Handler: cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
			if old, isPod := lastState(object).(*corev1.Pod); isPod {
				wake(old)
			}
		}},
	})
	return r, err
}

func lastState(object any) any {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		return missed.Obj
	}
	return object
}

// end returns the old pod's replacement, if that still waits.
func (r *nodeRequests) end(old *corev1.Pod) *corev1.Pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	replacement := r.current(r.replacements[old.UID])
	delete(r.replacements, old.UID)
	if replacement == nil || replacement.Spec.NodeName != "" {
		return nil
	}
	return replacement
}

// current returns the pod as it is now, or nil if it is nil or gone.
func (r *nodeRequests) current(pod *corev1.Pod) *corev1.Pod {
	if pod == nil {
		return nil
	}
	// The cache fails only for what has no name.
	object, _, _ := r.pods.Get(pod)
	if now, found := object.(*corev1.Pod); found && now.UID == pod.UID && now.DeletionTimestamp == nil {
		return now
	}
	return nil
}

// oldPodOf returns the pod that serves while this one waits for a node, or nil. r is nil in a simulation.
func (r *nodeRequests) oldPodOf(pod *corev1.Pod) *corev1.Pod {
	owner := metav1.GetControllerOfNoCopy(pod)
	if r == nil || owner == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// The only error is that of an index that does not exist.
	found, _ := r.pods.ByIndex(requestsByReplicaSet, string(owner.UID))
	for _, object := range found {
		old, isPod := object.(*corev1.Pod)
		if !isPod || old.Namespace != pod.Namespace || !requestOf(old).IsReplacement(pod) {
			continue
		}
		if first := r.current(r.replacements[old.UID]); first == nil || first.UID == pod.UID {
			r.replacements[old.UID] = pod
			return old
		}
	}
	return nil
}

// noteRequest finds out whether the pod waits for an autoscaler, and on which side of its shares.
func (p *roleFit) noteRequest(c *cycle, pod *corev1.Pod) {
	old := p.requests.oldPodOf(pod)
	c.requestsNode = old != nil
	// A pin that is not in the pod would keep it waiting, unknown to any autoscaler.
	if old == nil || !requestOf(old).Pinned || !isGated(pod) && policy.WrittenPin(pod) == "" {
		return
	}
	if home, err := p.nodes.Get(old.Spec.NodeName); err == nil {
		c.pin = c.Role.PinForReplacement(&c.Pod.Spec, home, c.sharePulls)
	}
}
