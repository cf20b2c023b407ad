package plan

import (
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// surge releases the pod from its ReplicaSet, and evicts it once the replacement runs on a better node.
func surge(c *candidate) (*guard.Obstacle, error) {
	if cause := c.whyNoSurge(); cause != "" {
		return &guard.Obstacle{Cause: cause}, nil
	}
	return c.try(report.Surge, c.simulateSurge)
}

func (c *candidate) whyNoSurge() string {
	guarded := c.guarded()
	if c.pod.FromTable && guarded.Manifest == nil {
		guarded.Manifest = workload.FromPod(c.pod.Object, len(c.pod.Workload.Replicas()))
	}
	return guard.WhyNoSurge(guarded)
}

func (c *candidate) simulateSurge() (*guard.Obstacle, error) {
	home := c.pod.Node()
	released, err := c.Controllers.Release(c.pod)
	if err != nil {
		return nil, err
	}
	if found, err := c.placeBeside(); found != nil || err != nil {
		return found, err
	}
	// A live move is judged, and called off, while the old pod still holds its room.
	if mends, err := Mends(c.Cluster, c.pod, home, c.reason); !mends || err != nil {
		return guard.Because(fault.NoRoom, "a new pod would find no better node while the old one runs", ""), err
	}
	if refusal := c.Budgets.Refusal(released); refusal != "" {
		return guard.Because(fault.Budget, "a new pod beside it would not be enough", ""), nil
	}
	if err := c.Delete(released); err != nil {
		return nil, err
	}
	return c.fillRoom(home)
}
