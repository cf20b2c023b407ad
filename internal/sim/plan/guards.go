package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func unmovable(c *candidate) *obstacle {
	pod := c.pod
	spec, kind := &pod.Object.Spec, pod.Identity.Kind
	switch {
	case kind == policy.KindPod:
		return &obstacle{fault.Unmovable, "it has no controller, so nothing would recreate it", "put it under a Deployment"}
	case kind == policy.KindNode:
		return &obstacle{fault.Unmovable, "it is a static pod", "change the kubelet's manifest"}
	case kind == policy.KindDaemonSet:
		return &obstacle{fault.Unmovable, "its DaemonSet would put it back", "give the template its role with rolectl render"}
	case kind == policy.KindJob || kind == policy.KindCronJob:
		return &obstacle{fault.Unmovable, "it is a Job's, and its work would be lost", "wait for it to finish"}
	case !pod.Identity.BuiltIn():
		return &obstacle{fault.Unmovable, fmt.Sprintf("its controller is a %s, whose ways we do not know", kind), "move it as its operator describes"}
	case corev1helpers.PodPriority(pod.Object) >= scheduling.SystemCriticalPriority:
		return &obstacle{fault.Unmovable, "it is system-critical", "restart its workload yourself, at a time that suits the cluster"}
	case slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }):
		return &obstacle{fault.Unmovable, "it has a hostPath volume, whose data would stay behind", "move the data, and then the pod"}
	case pod.ClaimsDevices():
		return &obstacle{fault.Unmovable, "it has device claims, so we cannot tell where its replacement would fit", "move it yourself"}
	case pod.Workload.Source != nil && pod.Workload.Source.Template.Spec.NodeName != "":
		return &obstacle{fault.Unmovable, "its template names its node", "remove nodeName from the template"}
	}
	return nil
}

func optedOut(c *candidate) *obstacle {
	if key := cluster.OptOutOf(c.pod.Object); key != "" {
		return &obstacle{fault.OptedOut, fmt.Sprintf("it has the annotation %s", key), "remove that to let it move"}
	}
	return nil
}

func extraGuard(c *candidate) *obstacle {
	if c.ExtraGuard == nil {
		return nil
	}
	if kind, text := c.ExtraGuard(c.pod, c.reason); kind != "" {
		return &obstacle{kind: kind, cause: text}
	}
	return nil
}

func workloadIsBusy(c *candidate) *obstacle {
	w := c.pod.Workload
	replicas := w.Replicas()
	ready := 0
	for _, pod := range replicas {
		// The simulation may have found a node for a pod that is still Pending in the cluster.
		if c.Serves(pod) && !pod.WasPending() {
			ready++
		}
	}
	want := len(replicas)
	if w.Source != nil && w.Source.EarlierTemplate == nil {
		want = max(want, int(w.Source.Replicas))
	}
	switch {
	case w.Source != nil && w.Source.Paused:
		return &obstacle{fault.Busy, "its workload is paused", "resume it"}
	case c.Controllers.IsRollingOut(w):
		return &obstacle{fault.Busy, "its workload has pods of an earlier template", "let the rollout end"}
	case ready < want:
		return &obstacle{fault.Busy, fmt.Sprintf("%d of its workload's %d replicas are ready", ready, want), "wait for the others, or mend them"}
	}
	return nil
}

// budgetIsBusy is for a budget that would allow the eviction if the other pods that it guards were ready.
func budgetIsBusy(c *candidate) *obstacle {
	if refusal := c.Budgets.Refusal(c.pod); refusal != "" && len(c.pod.Workload.Replicas()) > 1 && c.Budgets.AllowWhenWhole(c.pod) {
		return &obstacle{fault.Busy, refusal, "wait for the other pods that it guards, or mend them"}
	}
	return nil
}
