package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// RollOut replaces the workload's pods with a new revision, and reports whether it got to the end.
func (cs Controllers) RollOut(w *Workload) (complete bool, err error) {
	if w.Kind == policy.KindDaemonSet {
		return cs.rollOutDaemons(w)
	}
	old := w.Replicas()
	if len(old) == 0 {
		return true, nil
	}
	sample, source := old[len(old)-1], cs.manifestOf(w)
	if source.Paused {
		cs.cluster.warn("these "+source.Kind+"s are paused, so a rollout replaces no pod", w.String())
		return true, nil
	}
	if w.Source == nil {
		cs.cluster.warn("the input lacks these workloads, so new pods copy one of their pods, and the strategy is the default", w.String())
	}
	if strategy := source.StatefulSetStrategy; strategy != nil && strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		cs.cluster.warn("these StatefulSets have the OnDelete strategy, so a rollout replaces no pod", w.String())
		return true, nil
	}
	// A StatefulSet's new pod is its old one, moved.
	recordedNodes := map[int]string{}
	for _, p := range old {
		if w.Kind == policy.KindStatefulSet {
			recordedNodes[workload.Ordinal(p.Object)] = p.RecordedNode
		}
	}
	set(cs.cluster, &w.generation, w.generation+1)
	revision := cs.cluster.Factory.Revision(source, w.generation)
	set(cs.cluster, &w.revision, revision)
	return workload.Rollout[*Pod]{
		Workload: source, Delete: cs.cluster.Delete,
		// Pods that were waiting already are ahead in the queue for the room that old pods leave.
		Schedule: func(fresh []*Pod) error {
			return errors.Join(cs.cluster.Schedule(cs.cluster.PodsOn("")), cs.attachDisks(fresh, old))
		},
		Dip: func(ready int) { set(cs.cluster, &w.fewestReady, min(w.fewestReady, ready)) },
		Create: func(ordinal int) (*Pod, error) {
			p := &Pod{FromTable: sample.FromTable && w.Source == nil, RecordedNode: recordedNodes[ordinal]}
			return p, cs.createReplica(p, revision, ordinal)
		},
	}.Run(old)
}

// attachDisks keeps unready each new pod whose ReadWriteOnce volume an old pod holds on another node.
func (cs Controllers) attachDisks(fresh, old []*Pod) (err error) {
	for _, p := range fresh {
		if p.Node() == "" || p.Deleted || !hasClaims(&p.Object.Spec) {
			continue
		}
		next, object := *p, *p.Object
		if next.WaitsForDisk = cs.diskHeldBy(old, p); next.WaitsForDisk == p.WaitsForDisk {
			continue
		}
		next.Object, object.Status.Phase = &object, corev1.PodRunning
		if next.WaitsForDisk != "" {
			object.Status.Phase = corev1.PodPending
		}
		err = errors.Join(err, cs.cluster.update(p, next))
	}
	return err
}

func (cs Controllers) diskHeldBy(old []*Pod, p *Pod) string {
	snap := cs.cluster.Snapshot
	for _, v := range p.Object.Spec.Volumes {
		claim := snap.ClaimOf(p.Object.Namespace, v)
		if claim == nil || cluster.IsForManyNodes(claim) || !cluster.IsAttached(snap.VolumeOf(p.Object.Namespace, v)) {
			continue
		}
		for _, holder := range old {
			if !holder.Deleted && holder.Node() != "" && holder.Node() != p.Node() && holder.mounts(claim.Name) {
				return fmt.Sprintf("the new pod on %s waits for the volume of claim %s, which the old one holds on %s", p.Node(), claim.Name, holder.Node())
			}
		}
	}
	return ""
}

// SharesADisk reports whether the workload's replicas are on several nodes, with a volume that only one node can use.
func (c *Cluster) SharesADisk(w *Workload) bool {
	if w.Kind == policy.KindStatefulSet || len(w.pods) == 0 || !hasClaims(&w.pods[len(w.pods)-1].Object.Spec) {
		return false
	}
	replicas := w.Replicas()
	return len(replicas) > 1 && replicas[0].Node() != "" && c.Controllers.diskHeldBy(replicas[1:], replicas[0]) != ""
}

// WhyStalled says what holds up a workload whose rollout could not finish.
func (w *Workload) WhyStalled() string {
	for _, p := range w.Replicas() {
		if p.Node() == "" || p.WaitsForDisk != "" {
			return cmp.Or(p.WaitsForDisk, p.Reason)
		}
	}
	return "a pod is not ready"
}

// rollOutDaemons gives a DaemonSet's nodes pods of its template as it is now, as many at a time as its strategy lets.
func (cs Controllers) rollOutDaemons(w *Workload) (complete bool, err error) {
	set(cs.cluster, &w.generation, w.generation+1)
	set(cs.cluster, &w.revision, cs.cluster.Factory.Revision(cs.manifestOf(w), w.generation))
	old := map[string]*Pod{}
	for _, p := range w.Replicas() {
		node, _ := daemonutil.GetTargetNodeName(p.Object)
		old[node] = p
	}
	// No strategy holds back a node that has no ready pod to lose.
	var atOnce, inTurn []string
	for _, node := range cs.cluster.nodes {
		starts, keeps := cluster.DaemonRunsOn(&w.Source.Template.Spec, node)
		switch p := old[node.Name]; {
		case !cs.cluster.KnowsLabels(node.Name):
		case p != nil && !keeps:
			err = errors.Join(err, cs.cluster.Delete(p))
		case p != nil && workload.UpdatesOnDelete(w.Source):
			cs.cluster.warn("these DaemonSets have the OnDelete strategy, so a rollout replaces no pod", w.String())
		case p != nil && p.Ready():
			inTurn = append(inTurn, node.Name)
		case starts:
			atOnce = append(atOnce, node.Name)
		}
	}
	surge, unavailable := workload.DaemonLimits(w.Source, len(atOnce)+len(inTurn))
	stuck, failed := cs.replaceDaemons(w, atOnce, old, false)
	complete, err = stuck == 0, errors.Join(err, failed)
	if surge > 0 {
		// Only a pod that runs beside an old one counts against the surge.
		stuck = 0
	}
	for limit := cmp.Or(surge, unavailable); len(inTurn) > 0 && stuck < limit && err == nil; {
		batch := inTurn[:min(limit-stuck, len(inTurn))]
		var more int
		more, err = cs.replaceDaemons(w, batch, old, surge > 0)
		stuck, inTurn = stuck+more, inTurn[len(batch):]
	}
	return complete && stuck == 0, err
}

// replaceDaemons gives each of the nodes a new pod, and counts those that do not get ready. With
// surge, an old pod goes only once the new one is ready.
func (cs Controllers) replaceDaemons(w *Workload, nodes []string, old map[string]*Pod, surge bool) (stuck int, err error) {
	fresh := map[string]*Pod{}
	var queue []*Pod
	for _, node := range nodes {
		if old[node] != nil && !surge {
			err = errors.Join(err, cs.cluster.Delete(old[node]))
		}
	}
	// Pods that were waiting already are ahead in the queue for the room that old pods leave.
	err = errors.Join(err, cs.cluster.Schedule(cs.cluster.PodsOn("")))
	for _, node := range nodes {
		if daemonStarts(&w.Source.Template.Spec, cs.cluster.Node(node)) {
			fresh[node] = &Pod{unborn: true}
			queue = append(queue, fresh[node])
			err = errors.Join(err, cs.cluster.create(fresh[node], workload.PinTo(cs.newObject(cs.revisionOf(w), 0), node)))
		}
	}
	err = errors.Join(err, cs.cluster.Schedule(queue))
	for _, node := range nodes {
		if fresh[node] != nil && !fresh[node].Ready() {
			stuck++
		} else if fresh[node] != nil && surge {
			err = errors.Join(err, cs.cluster.Delete(old[node]))
		}
	}
	return stuck, err
}

// WhyUnrollable says why the workload's next rollout would stall, or is empty.
func (cs Controllers) WhyUnrollable(w *Workload) (why string, err error) {
	unlabelled := func(p *Pod) bool { return !cs.cluster.KnowsLabels(p.Node()) }
	if !w.Rolls() && (w.Kind != policy.KindDaemonSet || w.Source == nil || !workload.DaemonSurges(w.Source)) || slices.ContainsFunc(w.Pods(), unlabelled) {
		return "", nil
	}
	// What has to be assumed of a rollout that nobody asked for is not worth a warning.
	cs.cluster.quiet = true
	defer func() { cs.cluster.quiet = false }()
	err = cs.cluster.Try(func() error {
		complete, err := cs.RollOut(w)
		if !complete {
			why = w.WhyStalled()
		}
		return err
	})
	return why, err
}

// MayStall reports whether a rollout could stall although there is room for one more pod.
func (cs Controllers) MayStall(w *Workload) bool {
	c := cs.cluster
	if w.Source != nil && w.Source.BlueGreen || c.HasQuota(w.Namespace) {
		return true
	}
	// A new pod then does not simply take the place of an old one.
	return slices.ContainsFunc(w.Replicas(), func(p *Pod) bool { return !p.Ready() || c.FaultOfPlace(p) != "" || c.Node(p.Node()).Spec.Unschedulable })
}

// HasHardTerms reports whether other pods' places can keep the pod off a node.
func HasHardTerms(pod *corev1.Pod) bool {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	return affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule })
}
