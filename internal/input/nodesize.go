package input

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// An unlimited node's amounts are more than any real pod asks for. They still fit in 64 bits when
// the scheduler converts them to milli-units or multiplies them by the highest score.
var (
	unlimitedCPU    = resource.MustParse("1G")
	unlimitedAmount = resource.MustParse("1Pi")
	unlimitedPods   = *resource.NewQuantity(2*limits.Pods, resource.DecimalSI)
)

// completeNodes adds the nodes that are known only by name, and gives every node a size.
func (c *collector) completeNodes(s *cluster.Snapshot) error {
	unlimited := unlimitedResources(s)
	makeUnlimited := func(node *corev1.Node, why message.Topic) {
		node.Status.Allocatable, node.Status.Capacity = unlimited.DeepCopy(), unlimited.DeepCopy()
		s.UnlimitedNodes.Insert(node.Name)
		c.warnings.Count(why, node.Name)
	}
	for _, node := range s.Nodes {
		from := c.byKey[nodeKey(node.Name)].origin
		switch {
		case from.table && !from.described:
			s.TableNodes.Insert(node.Name)
			makeUnlimited(node, tableNodes)
		case len(node.Status.Allocatable) == 0:
			makeUnlimited(node, sizelessNodes)
		default:
			c.completePodCount(node)
		}
	}
	for _, name := range boundNodeNames(s) {
		if c.byKey[nodeKey(name)] != nil || s.UnlimitedNodes.Has(name) {
			continue
		}
		if len(s.Nodes) == limits.Nodes {
			return errTooManyNodes
		}
		node := namedOnlyNode(name)
		s.UnlabelledNodes.Insert(name)
		makeUnlimited(node, namedOnlyNodes)
		s.Nodes = append(s.Nodes, node)
	}
	return nil
}

func nodeKey(name string) objectKey { return objectKey{kind: nodeKind.name, name: name} }

func (c *collector) completePodCount(node *corev1.Node) {
	if _, given := node.Status.Allocatable[corev1.ResourcePods]; given {
		return
	}
	count, given := node.Status.Capacity[corev1.ResourcePods]
	if !given {
		count = unlimitedPods
		c.warnings.Count(podlessNodes, node.Name)
	}
	node.Status.Allocatable[corev1.ResourcePods] = count
}

func boundNodeNames(s *cluster.Snapshot) []string {
	names := make([]string, 0, len(s.Pods))
	for _, pod := range s.Pods {
		names = append(names, pod.Spec.NodeName)
	}
	for _, w := range s.Workloads {
		if w.Expands() && w.Replicas > 0 {
			names = append(names, w.Template.Spec.NodeName)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func namedOnlyNode(name string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: nodeKey(name).derivedUID(0), Labels: map[string]string{corev1.LabelHostname: name}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	node.SetGroupVersionKind(nodeKind.groupVersionKind())
	return node
}

// unlimitedResources offers every resource that a pod of s may ask for, after admission too.
func unlimitedResources(s *cluster.Snapshot) corev1.ResourceList {
	offered := corev1.ResourceList{corev1.ResourceMemory: unlimitedAmount, corev1.ResourceEphemeralStorage: unlimitedAmount}
	offer := func(lists ...corev1.ResourceList) {
		for _, list := range lists {
			for name := range list {
				offered[name] = unlimitedAmount
			}
		}
	}
	for _, pod := range s.Pods {
		offer(resourceLists(&pod.Spec)...)
	}
	for _, w := range s.Workloads {
		offer(resourceLists(&w.Template.Spec)...)
	}
	for _, limitRange := range s.LimitRanges {
		for _, item := range limitRange.Spec.Limits {
			offer(item.Default, item.DefaultRequest)
		}
	}
	for _, class := range s.RuntimeClasses {
		if class.Overhead != nil {
			offer(class.Overhead.PodFixed)
		}
	}
	offered[corev1.ResourceCPU], offered[corev1.ResourcePods] = unlimitedCPU, unlimitedPods
	return offered
}

func resourceLists(spec *corev1.PodSpec) []corev1.ResourceList {
	lists := []corev1.ResourceList{spec.Overhead}
	if spec.Resources != nil {
		lists = append(lists, spec.Resources.Requests, spec.Resources.Limits)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			lists = append(lists, containers[i].Resources.Requests, containers[i].Resources.Limits)
		}
	}
	return lists
}
