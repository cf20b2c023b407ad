package engine

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// Upstream's cache adds up a pod's requests each time that it gets the pod, which costs more than all
// else in a change. So it hears of changes only when a cycle needs them, and never of those that cancel out.

// lag is how one pod stands in the cache, and how it should. Nil means absent.
type lag struct{ cached, wanted *corev1.Pod }

// AddPod adds a pod that has a nodeName.
func (e *Engine) AddPod(pod *corev1.Pod) error {
	e.changePod(nil, pod)
	return e.holdDevices(pod)
}

// RemovePod removes a pod that was added or placed.
func (e *Engine) RemovePod(pod *corev1.Pod) error {
	e.changePod(pod, nil)
	return e.releaseDevices(pod)
}

func (e *Engine) changePod(from, to *corev1.Pod) {
	if e.trying {
		e.OnUndo(func() error {
			e.changePod(to, from)
			return nil
		})
	}
	uid := cmp.Or(from, to).UID
	if i, lags := e.lagIndex[uid]; lags {
		e.lags[i].wanted = to
		return
	}
	e.lagIndex[uid], e.lags = len(e.lags), append(e.lags, lag{from, to})
}

// catchUp brings the snapshot that cycles read up to date.
func (e *Engine) catchUp() error {
	return errors.Join(e.tellCache(), e.sched.Cache.UpdateSnapshot(e.logger, e.snapshot))
}

func (e *Engine) tellCache() (err error) {
	for _, l := range e.lags {
		if l.cached != nil && l.cached != l.wanted {
			err = errors.Join(err, e.sched.Cache.RemovePod(e.logger, l.cached))
			e.noteHost(l.cached)
		}
		if l.wanted != nil && l.cached != l.wanted {
			err = errors.Join(err, e.sched.Cache.AddPod(e.logger, l.wanted))
			e.noteHost(l.wanted)
		}
	}
	if len(e.lags) > 8 {
		// Clearing a map costs as much as it has ever held.
		e.lags, e.lagIndex = nil, map[types.UID]int{}
	}
	e.lags = e.lags[:0]
	clear(e.lagIndex)
	return err
}

// maxHosts is the number of changed nodes from which the index may as well look at all.
const maxHosts = 64

func (e *Engine) noteHost(pod *corev1.Pod) {
	if e.changes.Complete = e.changes.Complete && len(e.changes.Hosts) < maxHosts; e.changes.Complete {
		e.changes.Hosts = append(e.changes.Hosts, pod.Spec.NodeName)
	}
}

func (e *Engine) newCycleState(profile framework.Framework) fwk.CycleState {
	state := framework.NewCycleState()
	if profile.ProfileName() == string(Ours) && !e.live {
		state.Write(ranking.ChangesKey, &e.changes)
	}
	return state
}

// Requested returns what the pods of a node request, as the scheduler counts it.
func (e *Engine) Requested(node string) (fwk.Resource, error) {
	err := e.catchUp()
	info, missing := e.snapshot.Get(node)
	if err := errors.Join(err, missing); err != nil {
		return nil, err
	}
	return info.GetRequested(), nil
}
