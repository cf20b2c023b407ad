package input

import (
	"strconv"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func (k objectKey) derivedUID(attempt int) types.UID {
	return types.UID(uuid.NewSHA1(uuid.Nil, []byte(k.kind+"/"+k.path()+"/"+strconv.Itoa(attempt))).String())
}

// assignUIDs makes UIDs unique, as the scheduler's cache tells pods apart by nothing else.
func (c *collector) assignUIDs() {
	taken := make(sets.Set[types.UID], len(c.entries))
	for _, e := range c.entries {
		for attempt := 0; e.object.GetUID() == "" || taken.Has(e.object.GetUID()); attempt++ {
			e.object.SetUID(e.key.derivedUID(attempt))
		}
		taken.Insert(e.object.GetUID())
	}
}

// linkPods marks the workloads that have pods, finished ones included.
func (c *collector) linkPods() {
	for _, e := range c.entries {
		pod, ok := e.object.(*corev1.Pod)
		if !ok {
			continue
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			if e.table {
				c.correctGuessedDeployment(pod)
			}
			c.linkOwner(pod.Namespace, owner)
		}
		workload := policy.IdentityOf(pod)
		c.markHasPods(objectKey{workload.Kind, pod.Namespace, workload.Name})
	}
}

func (c *collector) linkOwner(namespace string, owner *metav1.OwnerReference) {
	key := objectKey{owner.Kind, namespace, owner.Name}
	c.markHasPods(key)
	if owner.UID != "" {
		return
	}
	if e := c.byKey[key]; e != nil {
		owner.UID = e.object.GetUID()
	} else {
		owner.UID = key.derivedUID(0)
	}
}

// markHasPods marks a workload and its owners.
func (c *collector) markHasPods(key objectKey) {
	w := c.workload(key)
	if w == nil || w.HasPods {
		return
	}
	w.HasPods = true
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil {
		c.markHasPods(objectKey{owner.Kind, w.Namespace, owner.Name})
	}
}

func (c *collector) workload(key objectKey) *cluster.Manifest {
	if e := c.byKey[key]; e != nil {
		w, _ := e.object.(*cluster.Manifest)
		return w
	}
	return nil
}
