package plan

import (
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// evict stops the pod through the Eviction API, after which its controller makes the replacement.
func evict(c *candidate) (*guard.Obstacle, error) {
	if found := c.whyNotEvict(); found != nil {
		return found, nil
	}
	return c.try(report.Evict, c.simulateEviction)
}

func (c *candidate) whyNotEvict() *guard.Obstacle {
	replicas, refusal := len(c.pod.Workload.Replicas()), c.Budgets.Refusal(c.pod)
	if refusal != "" && replicas > 1 && c.Budgets.AllowWhenWhole(c.pod) {
		return guard.Because(fault.Busy, refusal, "wait for the other pods that it guards, or mend them")
	}
	if refusal != "" {
		return guard.Because(fault.Budget, refusal, "relax the budget, or add a replica")
	}
	if found := guard.WouldGoDown(c.guarded(), replicas); found != nil {
		return found
	}
	if held := c.VolumeHolds(c.pod); held != "" {
		return guard.Because(fault.Unmovable, held, "")
	}
	return nil
}

// whyNoBetter returns nil if the pod's replacement would mend the fault, were the pod evicted.
func (c *candidate) whyNoBetter() (found *guard.Obstacle, err error) {
	err = c.Try(func() error {
		found, err = c.simulateEviction()
		return err
	})
	return found, err
}

// simulateEviction replaces the pod and places its successor. It returns an obstacle unless that mends the fault.
func (c *candidate) simulateEviction() (*guard.Obstacle, error) {
	home := c.pod.Node()
	leaving, err := c.Controllers.Evict(c.pod)
	if err != nil {
		return nil, err
	}
	// The successor is placed while the old pod still terminates, or else once that has gone.
	if leaving == nil {
		if found, err := c.checkSuccessor(); found != nil || err != nil {
			return found, err
		}
		return c.fillRoom(home)
	}
	if found, err := c.placeBeside(); found != nil || err != nil {
		return found, err
	}
	if err := c.Delete(leaving); err != nil {
		return nil, err
	}
	return c.fillRoom(home)
}
