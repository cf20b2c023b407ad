package truth

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// readiness follows each app's ready pods, event by event.
type readiness struct {
	mutex  sync.Mutex
	ready  map[string]sets.Set[types.UID]
	lowest map[string]int
}

func (r *readiness) see(pod *corev1.Pod, deleted bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := pod.Namespace + "/" + pod.Labels[appLabel]
	if r.ready[key] == nil {
		r.ready[key] = sets.New[types.UID]()
	}
	if !deleted && isReady(pod) {
		r.ready[key].Insert(pod.UID)
	} else {
		r.ready[key].Delete(pod.UID)
	}
	r.lowest[key] = min(r.lowest[key], r.ready[key].Len())
}

// restart forgets how low each app has been.
func (r *readiness) restart() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for key, pods := range r.ready {
		r.lowest[key] = pods.Len()
	}
}

func (r *readiness) lowestOf(namespace, app string) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.lowest[namespace+"/"+app]
}
