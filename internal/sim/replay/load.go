package replay

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// unlimitedCores is the CPU that package input gives a node of unknown size.
const unlimitedCores = 1_000_000_000

// describeLoads returns each node with the requests of its pods, counted as the scheduler counts them.
func describeLoads(r *run.Run) []report.NodeLoad {
	loads := make([]report.NodeLoad, len(r.Cluster.Nodes()))
	for i, node := range r.DescribeNodes() {
		load := emptyLoad(node, r.Cluster.Node(node.Name).Status.Allocatable)
		for _, p := range r.Cluster.PodsOn(node.Name) {
			requests := (&framework.PodInfo{Pod: p.Object}).CalculateResource().Resource
			load.CPUMillis.Requested += requests.GetMilliCPU()
			load.MemoryBytes.Requested += requests.GetMemory()
			load.Pods.Requested++
			if p.FromTable {
				load.UnknownRequests++
			}
		}
		loads[i] = load
	}
	return loads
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
