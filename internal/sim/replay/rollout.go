package replay

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func (id workloadID) rolls() bool {
	return id.kind == policy.KindDeployment || id.kind == policy.KindStatefulSet
}

// checkRollouts refuses a pattern that names nothing, before any run takes its time.
func (s *scenario) checkRollouts() error {
	for _, pattern := range s.opts.Rollouts {
		rolling := slices.DeleteFunc(s.workloadIDs(), func(id workloadID) bool { return !id.rolls() })
		if _, err := matching(rolling, pattern, "Deployment or StatefulSet"); err != nil {
			return err
		}
	}
	return nil
}

// sourceOf returns the workload behind a pod, inferred from the pod if the input lacks it.
func (s *scenario) sourceOf(sample *entry, replicas int) *cluster.Workload {
	if w := s.sources[sample.workloadID()]; w != nil {
		return w
	}
	s.notes.Add("the input lacks these workloads, so new pods copy one of their pods, and the strategy is the default", sample.workloadID().String())
	return workload.FromPod(sample.written, replicas)
}

func (r *run) rollOutAll() error {
	if len(r.opts.Rollouts) == 0 {
		return nil
	}
	workloads := r.byWorkload()
	for i, replicas := range workloads {
		r.opts.progress(r.name+": rolling out", i, len(workloads))
		id := replicas[0].workloadID()
		replicas = slices.DeleteFunc(replicas, func(p *placement) bool { return p.pod.DeletionTimestamp != nil })
		if len(replicas) > 0 && id.rolls() && slices.ContainsFunc(r.opts.Rollouts, id.matches) {
			if err := r.rollOut(replicas); err != nil {
				return err
			}
		}
	}
	r.live = slices.DeleteFunc(r.live, func(p *placement) bool { return p.deleted })
	return r.settle(r.live)
}

func (r *run) rollOut(old []*placement) error {
	sample := old[len(old)-1].entry
	source := r.sourceOf(sample, len(old))
	if strategy := source.StatefulSetStrategy; strategy != nil && strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		r.notes.Add("these StatefulSets have the OnDelete strategy, so a rollout replaces no pod", sample.workloadID().String())
		return nil
	}
	revision, recordedNodes := r.factory.Revision(source, 1), map[string]string{}
	for _, p := range old {
		recordedNodes[p.pod.Name] = p.recordedNode
	}
	complete, err := workload.Rollout[*placement]{
		Workload: source, Delete: r.delete, Schedule: r.settle,
		Create: func(ordinal int) (*placement, error) {
			e := r.newReplica(revision, ordinal)
			e.fromTable = sample.fromTable && r.sources[sample.workloadID()] == nil
			// A StatefulSet's new pod is its old one, moved.
			e.recordedNode = recordedNodes[e.written.Name]
			return r.create(e)
		},
	}.Run(old)
	if !complete {
		r.notes.Add("in the "+r.name+" run, these rollouts stall on pending pods", sample.workloadID().String())
	}
	return err
}

// delete takes a pod out of the cluster. The caller drops it from live.
func (r *run) delete(p *placement) error {
	if p.deleted = true; p.node() == "" {
		return nil
	}
	return r.engine.RemovePod(p.pod)
}
