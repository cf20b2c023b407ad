package plan

import (
	"cmp"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// restart rolls the pod's Deployment. It stops every replica, so it is only for a pod that cannot simply be evicted.
func restart(c *candidate) (*obstacle, error) {
	w := c.pod.Workload
	old := w.Replicas()
	if len(old) > 1 && c.Budgets.Refusal(c.pod) == "" {
		return cannot("an eviction stops fewer pods"), nil
	}
	if cause := c.cannotSurge(c.pod); cause != "" {
		return cannot(cause), nil
	}
	if found, err := c.whyNoBetter(); found != nil || err != nil {
		return found, err
	}
	if slices.ContainsFunc(old, func(other *sim.Pod) bool { return cluster.OptOutOf(other.Object) != "" }) {
		return cannot("a restart would replace a pod that has opted out"), nil
	}
	if preempts, err := c.surgeMayPreempt(w); preempts || err != nil {
		return cannot("its new pods could preempt others while the old ones stop"), err
	}
	var freed []string
	var steps []Step
	for _, replica := range old {
		freed = append(freed, replica.Node())
		steps = append(steps, Step{Workload: w, Pod: replica.Object, Reason: cmp.Or(c.FaultOfPlace(replica), c.reason), How: Restart, Replicas: len(old)})
	}
	kept, found, err := c.try(old, func() (*obstacle, error) {
		if cause, err := c.rollOut(w, freed[0], c.reason); cause != "" || err != nil {
			return cannot(cause), err
		}
		preemptions := len(c.Preemptions())
		if err := c.schedulePending(c.pod, freed...); err != nil || len(c.Preemptions()) > preemptions {
			return cannot("after a restart a Pending pod would preempt others"), err
		}
		return nil, nil
	})
	if kept {
		for i, successor := range pairedWith(freed, w.Replicas()) {
			steps[i].To = successor.Node()
			c.record(old[i], successor, steps[i])
		}
	}
	return found, err
}

// cannot is the obstacle of a way that is not the last.
func cannot(cause string) *obstacle { return &obstacle{cause: cause} }

// cannotSurge says why a rolling restart would not start a new pod before it stops an old one, or is empty.
func (p *planner) cannotSurge(pod *sim.Pod) string {
	source := pod.Workload.Source
	switch {
	case pod.Workload.Kind != policy.KindDeployment:
		return "a " + pod.Workload.Kind + " starts no new pod beside the old one"
	case source == nil && !pod.FromTable:
		return "the input lacks its Deployment, so its strategy is not known"
	case p.HasOneNodeVolume(pod):
		return "it has a volume that may be for one node only"
	}
	if source == nil {
		source = workload.FromPod(pod.Object, len(pod.Workload.Replicas()))
	}
	if !workload.SurgesFirst(source) {
		return "its Deployment's strategy stops a pod before a new one is ready; set maxUnavailable: 0 under RollingUpdate"
	}
	return ""
}

// surgeMayPreempt tries the worst case of a restart, in which no old pod has given its room back when the last new one comes.
func (p *planner) surgeMayPreempt(w *sim.Workload) (preempts bool, err error) {
	preemptions := len(p.Preemptions())
	err = p.Try(func() error {
		if err := p.Controllers.Scale(w, 2*len(w.Replicas())); err != nil {
			return err
		}
		err := p.Schedule(w.Replicas())
		preempts = len(p.Preemptions()) > preemptions
		return err
	})
	return preempts, err
}

func (p *planner) rollOut(w *sim.Workload, firstHome string, reason fault.Kind) (cannot string, err error) {
	preemptions, replicas := len(p.Preemptions()), len(w.Replicas())
	complete, err := p.Controllers.RollOut(w)
	if err != nil || !complete || len(p.Preemptions()) > preemptions || len(w.Replicas()) != replicas {
		return "a new pod would not fit beside the old one", err
	}
	const wouldNotMend = "a restart would not mend it, as the old pods hold the room meanwhile"
	for _, pod := range w.Replicas() {
		if !p.Ranker.Rankable(pod) {
			return wouldNotMend, nil
		}
		if reason.IsOfPlace() {
			continue
		}
		// One restart has to be enough, or the next plan would ask for another.
		rule, err := p.Ranker.BetterBy(pod, true)
		if p.fixes(reasonOf(rule)) || replicas == 1 && pod.Node() == firstHome || err != nil {
			return wouldNotMend, err
		}
	}
	return "", nil
}

// pairedWith orders the new pods so that as many as can be stand beside the node of an old one.
func pairedWith(oldNodes []string, fresh []*sim.Pod) []*sim.Pod {
	paired := make([]*sim.Pod, len(oldNodes))
	for i, node := range oldNodes {
		if j := slices.IndexFunc(fresh, func(pod *sim.Pod) bool { return pod.Node() == node }); j >= 0 {
			paired[i] = fresh[j]
			fresh = slices.Delete(fresh, j, j+1)
		}
	}
	for i := range paired {
		if paired[i] == nil {
			paired[i], fresh = fresh[0], fresh[1:]
		}
	}
	return paired
}
