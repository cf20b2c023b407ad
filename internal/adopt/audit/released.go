package audit

import (
	"time"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// checkReleased reports the pods whose move nobody has ended in time. No rollout replaces such a pod.
func (a *auditor) checkReleased(now time.Time) {
	for _, pod := range a.snap.Pods {
		release := cluster.ReleaseOf(pod)
		if release == nil || pod.DeletionTimestamp != nil || now.Before(release.ReadyBy.Time) {
			continue
		}
		role, _ := a.policies.RoleOf(pod)
		a.add(Finding{
			Type: fault.Released, Kind: policy.KindPod, Namespace: pod.Namespace, Name: pod.Name, Role: nameOf(role), Node: pod.Spec.NodeName,
			Message: "was released from its ReplicaSet by " + release.By + ", for a move that should have ended by " + release.ReadyBy.UTC().Format(time.RFC3339),
			Fix:     message.Command("rolectl", "move", "-n", pod.Namespace, pod.Name),
		})
	}
}
