package plan

import (
	"cmp"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// restart rolls the pod's Deployment. It says why not, if that would not mend the fault safely.
func (p *planner) restart(pod *sim.Pod, reason Reason) (cannot string, err error) {
	w := pod.Workload
	old := w.Replicas()
	if slices.ContainsFunc(old, func(other *sim.Pod) bool { return optedOut(other) != nil }) {
		return "a restart would replace a pod that has opted out", nil
	}
	if preempts, err := p.surgeMayPreempt(w); preempts || err != nil {
		return "its new pods could preempt others while the old ones stop", err
	}
	var freed []string
	var moves []Move
	for _, replica := range old {
		freed = append(freed, replica.Node())
		moves = append(moves, Move{Workload: w, Pod: replica.Object, Reason: cmp.Or(p.breachOf(replica), reason), How: Restart, Replicas: len(old)})
	}
	kept, err := p.attempt(p.hasPlace(len(old), old...), func() (ok bool, err error) {
		cannot, err = p.rollOut(w, old[0].Node(), reason)
		if cannot != "" || err != nil {
			return false, err
		}
		preemptions := len(p.Preemptions())
		err = p.offerRoom(pod, freed...)
		if len(p.Preemptions()) > preemptions {
			cannot = "after a restart a Pending pod would preempt others"
		}
		return cannot == "", err
	})
	if !kept {
		p.plan.More = p.plan.More || cannot == ""
		return cannot, err
	}
	fresh := w.Replicas()
	for i, successor := range pairedWith(freed, fresh) {
		moves[i].To = successor.Node()
		p.record(old[i], successor, moves[i])
	}
	return "", nil
}

// surgeMayPreempt tries the worst case of a restart, in which no old pod has given its room back when the last new one comes.
func (p *planner) surgeMayPreempt(w *sim.Workload) (preempts bool, err error) {
	preemptions := len(p.Preemptions())
	err = p.Try(func() error {
		if err := p.Scale(w, 2*len(w.Replicas())); err != nil {
			return err
		}
		err := p.Schedule(w.Replicas())
		preempts = len(p.Preemptions()) > preemptions
		return err
	})
	return preempts, err
}

func (p *planner) rollOut(w *sim.Workload, firstHome string, reason Reason) (cannot string, err error) {
	preemptions, replicas := len(p.Preemptions()), len(w.Replicas())
	complete, err := p.RollOut(w)
	if err != nil || !complete || len(p.Preemptions()) > preemptions || len(w.Replicas()) != replicas {
		return "a new pod would not fit beside the old one", err
	}
	const wouldNotMend = "a restart would not mend it, as the old pods hold the room meanwhile"
	for _, pod := range w.Replicas() {
		if !p.Rankable(pod) {
			return wouldNotMend, nil
		}
		if reason == Misplaced || reason == Intruder {
			continue
		}
		// One restart has to be enough, or the next plan would ask for another.
		rule, err := p.BetterBy(pod, true)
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
