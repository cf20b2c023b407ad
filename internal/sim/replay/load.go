package replay

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// unlimitedCores is the CPU that package input gives a node of unknown size.
const unlimitedCores = 1_000_000_000

// describeLoads returns each node with the requests of its pods, counted as the scheduler counts them.
func describeLoads(r *run.Run) ([]report.NodeLoad, error) {
	loads := make([]report.NodeLoad, len(r.Cluster.Nodes()))
	for i, node := range r.DescribeNodes() {
		requested, err := r.Cluster.Requested(node.Name)
		if err != nil {
			return nil, err
		}
		load := emptyLoad(node, r.Cluster.Node(node.Name).Status.Allocatable)
		load.CPUMillis.Requested, load.MemoryBytes.Requested = requested.GetMilliCPU(), requested.GetMemory()
		for _, p := range r.Cluster.PodsOn(node.Name) {
			load.Pods.Requested++
			if p.FromTable {
				load.UnknownRequests++
			}
		}
		loads[i] = load
	}
	return loads, nil
}

// emptyLoad leaves out the amounts that only stand in for unknown ones.
func emptyLoad(node report.Node, allocatable corev1.ResourceList) report.NodeLoad {
	load := report.NodeLoad{Node: node}
	if allocatable.Cpu().Value() < unlimitedCores {
		load.CPUMillis.Allocatable = new(allocatable.Cpu().MilliValue())
		load.MemoryBytes.Allocatable = new(allocatable.Memory().Value())
	}
	if pods := allocatable.Pods().Value(); pods <= limits.Pods {
		load.Pods.Allocatable = &pods
	}
	return load
}
