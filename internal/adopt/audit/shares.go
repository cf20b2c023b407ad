package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

type shareTally struct {
	*policy.ShareTally
	// reported holds the pools that have a finding. Their workloads count as one.
	reported sets.Set[replicaPool]
}

type replicaPool struct {
	role      *policy.Role
	namespace string
}

// shareTally counts the bound pods.
func (a *auditor) shareTally(items []*cluster.Item) shareTally {
	tally := shareTally{policy.NewShareTally(slices.Collect(maps.Values(a.nodes))), sets.New[replicaPool]()}
	for _, item := range items {
		for _, pod := range item.Pods {
			if pod.Spec.NodeName != "" {
				// A label that names no role has a finding of its own.
				role, _ := a.policies.RoleOf(pod)
				tally.Add(role, pod.Namespace, policy.WorkloadOf(pod), a.nodes[pod.Spec.NodeName])
			}
		}
	}
	return tally
}

func (a *auditor) checkShares(tally shareTally, item *cluster.Item) {
	if len(item.Pods) == 0 {
		return
	}
	pod := item.Pods[0]
	role, _ := a.policies.RoleOf(pod)
	status, served := tally.Status(role, item.Namespace, policy.WorkloadOf(pod))
	pool := replicaPool{role, item.Namespace}
	if !served || !status.Off || tally.reported.Has(pool) {
		return
	}
	if role.PoolsReplicas() {
		tally.reported.Insert(pool)
	}
	var missed []string
	for i, share := range status.Shares {
		if share.Miss(status.Have[i], status.Replicas) > 0 {
			missed = append(missed, fmt.Sprintf("%s has %d of %d replicas, not %d", share, status.Have[i], status.Replicas, share.Want(status.Replicas)))
		}
	}
	finding := Finding{
		Type: OffShare, Kind: item.Kind, Namespace: item.Namespace, Name: item.Name, Role: role.Name,
		Message: "is off its share: " + strings.Join(missed, "; "), Fix: a.simulate("plan"),
	}
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName && !a.snap.TablePods.Has(pod.UID) {
		finding.Message += "; only role-scheduler follows shares, and its pods do not name it"
		finding.Fix = fixer{auditor: a, item: item, pod: pod, role: role}.enforce()
	}
	a.add(finding)
}
