package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// shareTally counts the bound pods on the nodes whose labels are known.
func (a *auditor) shareTally(items []*cluster.Item) *policy.ShareTally {
	tally := policy.NewShareTally(slices.Collect(maps.Values(a.nodes)))
	for _, item := range items {
		for _, pod := range item.Pods {
			if node := a.nodes[pod.Spec.NodeName]; node != nil {
				// A label that names no role has a finding of its own.
				role, _ := a.policies.RoleOf(pod)
				tally.Add(role, pod.Namespace, policy.WorkloadOf(pod), node)
			}
		}
	}
	return tally
}

func (a *auditor) checkShares(tally *policy.ShareTally, item *cluster.Item) {
	if len(item.Pods) == 0 {
		return
	}
	pod := item.Pods[0]
	role, _ := a.policies.RoleOf(pod)
	status, served := tally.Status(role, item.Namespace, policy.WorkloadOf(pod))
	if !served || !status.Off {
		return
	}
	var missed []string
	for i, share := range status.Shares {
		if share.Miss(status.Have[i], status.Replicas) > 0 {
			missed = append(missed, fmt.Sprintf("%s has %d of %d replicas, not %d", share, status.Have[i], status.Replicas, share.Want(status.Replicas)))
		}
	}
	finding := Finding{
		Type: OffShare, Kind: item.Kind, Namespace: item.Namespace, Name: item.Name, Role: role.Name,
		Message: "is off its share: " + strings.Join(missed, "; "), Fix: "simulate explain --live --keep-bound " + message.Command(pod.Namespace+"/"+pod.Name),
	}
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName && !a.snap.TablePods.Has(pod.UID) {
		finding.Message += "; only role-scheduler heeds shares, and its pods do not name it"
		finding.Fix = fixer{item: item, pod: pod, role: role}.enforce()
	}
	a.add(finding)
}
