package plan

import (
	"errors"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// evict stops the pod through the Eviction API, after which its controller makes the replacement.
func evict(c *candidate) (*obstacle, error) {
	if found := c.whyNotEvict(); found != nil {
		return found, nil
	}
	step := Step{Workload: c.pod.Workload, Pod: c.pod.Object, Reason: c.reason, How: Evict, Replicas: len(c.pod.Workload.Replicas())}
	kept, found, err := c.try([]*sim.Pod{c.pod}, c.simulateEviction)
	if kept {
		step.To = c.pod.Node()
		c.record(c.pod, c.pod, step)
	}
	return found, err
}

func (c *candidate) whyNotEvict() *obstacle {
	if refusal := c.Budgets.Refusal(c.pod); refusal != "" {
		return &obstacle{fault.Budget, refusal, "relax the budget, or add a replica"}
	}
	if len(c.pod.Workload.Replicas()) == 1 && !c.AllowDowntime {
		return &obstacle{fault.Downtime, "it is the only ready replica", "add a replica, or allow downtime"}
	}
	if held := c.VolumeHolds(c.pod); held != "" {
		return &obstacle{kind: fault.Unmovable, cause: held}
	}
	return nil
}

// whyNoBetter returns nil if the pod's replacement would mend the fault, were the pod evicted.
func (c *candidate) whyNoBetter() (found *obstacle, err error) {
	err = c.Try(func() error {
		found, err = c.simulateEviction()
		return err
	})
	return found, err
}

// simulateEviction replaces the pod and places its successor. It returns an obstacle unless that mends the fault.
func (c *candidate) simulateEviction() (*obstacle, error) {
	pod, home, preemptions := c.pod, c.pod.Node(), len(c.Preemptions())
	// The successor is placed while the old pod still terminates, or else once that has gone.
	leaving, err := c.Controllers.Evict(pod)
	if err != nil {
		return nil, err
	}
	if found, err := c.checkScheduler(pod, c.reason); found != nil || err != nil {
		return found, err
	}
	if leaving != nil {
		if err := errors.Join(c.Schedule([]*sim.Pod{pod}), c.Delete(leaving)); err != nil {
			return nil, err
		}
		if len(c.Preemptions()) > preemptions {
			return &obstacle{fault.NoRoom, "its replacement would preempt other pods", "make room on a better node"}, nil
		}
	}
	if err := c.schedulePending(pod, home); err != nil {
		return nil, err
	}
	if pod.Node() == "" {
		if err := c.Place(pod); err != nil {
			return nil, err
		}
	}
	if len(c.Preemptions()) > preemptions {
		return &obstacle{fault.NoRoom, "with this pod gone, a Pending pod would preempt others", "place that pod first"}, nil
	}
	return c.checkLanding(pod, home, c.reason)
}
