package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// replicas is the bound pods of a workload or, where their role pools them, of several.
type replicas struct {
	// first is the first of those workloads.
	first *cluster.Item
	role  *policy.Role
	pods  []*corev1.Pod
}

// spreadReplicas returns the replicas that their roles ask to keep apart.
func (a *auditor) spreadReplicas(items []*cluster.Item) []*replicas {
	type key struct {
		role      *policy.Role
		namespace string
		item      *cluster.Item
	}
	var all []*replicas
	byKey := map[key]*replicas{}
	for _, item := range items {
		for _, pod := range item.Pods {
			role, _ := a.policies.RoleOf(pod)
			if role == nil || pod.Spec.NodeName == "" || role.Pack || len(role.SpreadOver) == 0 || !role.Spreads(item.Identity) {
				continue
			}
			k := key{role, item.Namespace, item}
			if role.PoolsReplicas() {
				k.item = nil
			}
			if byKey[k] == nil {
				byKey[k] = &replicas{first: item, role: role}
				all = append(all, byKey[k])
			}
			byKey[k].pods = append(byKey[k].pods, pod)
		}
	}
	return all
}

// checkOneNode reports replicas that the loss of one node would take down together.
func (a *auditor) checkOneNode(group *replicas) {
	pod, role := group.pods[0], group.role
	node := a.nodes[pod.Spec.NodeName]
	elsewhere := func(other *corev1.Pod) bool { return other.Spec.NodeName != pod.Spec.NodeName }
	// Outside the role, each pod has a finding of its own.
	if len(group.pods) < 2 || node == nil || !role.HasNode(node) || slices.ContainsFunc(group.pods, elsewhere) {
		return
	}
	spec := &policy.Effective(pod, role).Spec
	others := 0
	for _, other := range a.roleNodes[role] {
		if other != node && !other.Spec.Unschedulable && policy.Admits(other, spec) && a.policies.Excluder(other, role, group.first.Identity) == nil {
			others++
		}
	}
	if others == 0 {
		return
	}
	whose := "its"
	if role.PoolsReplicas() {
		whose = "its role's"
	}
	finding := Finding{
		Type: fault.OneNode, Kind: group.first.Kind, Namespace: pod.Namespace, Name: group.first.Name, Role: role.Name, Node: node.Name, Fix: a.simulate("plan"),
		Message: fmt.Sprintf("has all %s %d replicas on %s, though role %s has %s that it could use",
			whose, len(group.pods), node.Name, role.Name, message.Plural(others, "other node")),
	}
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName && !a.snap.TablePods.Has(pod.UID) {
		finding.Message += "; a plan spreads only the pods that name role-scheduler"
		finding.Fix = a.simulate("plan", "--adopted")
	}
	a.add(finding)
}
