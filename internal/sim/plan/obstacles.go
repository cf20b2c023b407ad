package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

type obstacle struct {
	kind    Obstacle
	message string
}

func blockedBy(kind Obstacle, format string, args ...any) *obstacle {
	return &obstacle{kind, fmt.Sprintf(format, args...)}
}

func (o *obstacle) of(pod *sim.Pod, reason Reason) Blocked {
	return Blocked{Workload: pod.Workload, Pod: pod.Object, Reason: reason, Obstacle: o.kind, Message: o.message}
}

var chasing = blockedBy(Unstable, "its pod affinity or spread terms and another pod's would chase each other for ever; drop the terms of one of them")

func unmovable(pod *sim.Pod) *obstacle {
	spec, kind := &pod.Object.Spec, pod.Identity.Kind
	switch {
	case kind == policy.KindPod:
		return blockedBy(Unmovable, "it has no controller, so nothing would recreate it; put it under a Deployment")
	case kind == policy.KindNode:
		return blockedBy(Unmovable, "it is a static pod; change the kubelet's manifest")
	case kind == policy.KindDaemonSet:
		return blockedBy(Unmovable, "its DaemonSet would put it back; give the template its role with rolectl render")
	case kind == policy.KindJob || kind == policy.KindCronJob:
		return blockedBy(Unmovable, "it is a Job's, and its work would be lost; wait for it to finish")
	case !pod.Identity.BuiltIn():
		return blockedBy(Unmovable, "its controller is a %s, whose ways we do not know; move it as its operator describes", kind)
	case corev1helpers.PodPriority(pod.Object) >= scheduling.SystemCriticalPriority:
		return blockedBy(Unmovable, "it is system-critical; restart its workload yourself, at a time that suits the cluster")
	case slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }):
		return blockedBy(Unmovable, "it has a hostPath volume, whose data would stay behind; move the data, and then the pod")
	case pod.ClaimsDevices():
		return blockedBy(Unmovable, "it has device claims, so we cannot tell where its replacement would fit; move it yourself")
	case pod.Workload.Source != nil && pod.Workload.Source.Template.Spec.NodeName != "":
		return blockedBy(Unmovable, "its template names its node; remove nodeName from the template")
	}
	return nil
}

func optedOut(pod *sim.Pod) *obstacle {
	if key := cluster.OptOutOf(pod.Object); key != "" {
		return blockedBy(OptedOut, "it has the annotation %s; remove that to let it move", key)
	}
	return nil
}

func (p *planner) busy(w *sim.Workload) *obstacle {
	replicas := w.Replicas()
	ready := 0
	for _, pod := range replicas {
		// The simulation may have found a node for a pod that is still Pending in the cluster.
		if p.Serves(pod) && !pod.WasPending() {
			ready++
		}
	}
	want := len(replicas)
	if w.Source != nil && w.Source.EarlierTemplate == nil {
		want = max(want, int(w.Source.Replicas))
	}
	switch {
	case w.Source != nil && w.Source.Paused:
		return blockedBy(Busy, "its workload is paused; resume it")
	case p.IsRollingOut(w):
		return blockedBy(Busy, "its workload has pods of an earlier template; let the rollout end")
	case ready < want:
		return blockedBy(Busy, "%d of its workload's %d replicas are ready; wait for the others, or mend them", ready, want)
	}
	return nil
}

// cannotSurge says why a rolling restart would not start a new pod before it stops an old one, or is empty.
func (p *planner) cannotSurge(pod *sim.Pod) string {
	source := pod.Workload.Source
	switch {
	case pod.Workload.Kind != policy.KindDeployment:
		return "a " + pod.Workload.Kind + " starts no new pod beside the old one"
	case source == nil && !pod.FromTable:
		return "the input lacks its Deployment, so its strategy is not known"
	case p.HasOneNodeVolume(pod):
		return "it has a volume that may be for one node only"
	}
	if source == nil {
		source = workload.FromPod(pod.Object, len(pod.Workload.Replicas()))
	}
	if !workload.SurgesFirst(source) {
		return "its Deployment's strategy stops a pod before a new one is ready; set maxUnavailable: 0 under RollingUpdate"
	}
	return ""
}

// whyUnenforced is for a pod whose successor role-scheduler would not place.
func whyUnenforced(successor *sim.Pod, reason Reason) *obstacle {
	switch {
	case reason == Intruder && successor.Role == nil:
		return blockedBy(Unenforced, "its replacement could come back to a dedicated node; taint those nodes against it, or set schedulerName: role-scheduler in its template")
	case reason == Misplaced || reason == Intruder:
		return blockedBy(Unenforced, "its replacement would not follow role %s; set schedulerName: role-scheduler in its template, "+
			"or use rolectl render or rolectl admission", successor.Role.Name)
	}
	return blockedBy(Unenforced, "only role-scheduler ranks by shares, spread and preference; set schedulerName: role-scheduler in its template")
}

// whyNoRoom says what keeps the unbound pod off the nodes that would be better.
func (p *planner) whyNoRoom(successor *sim.Pod, better func(*engine.Probe, fwk.NodeInfo) bool) (*obstacle, error) {
	if rule := p.ExcludesRole(successor); rule != "" {
		return blockedBy(NoRoom, "its own %s excludes every node of role %s; drop that from its template, or change the role", rule, successor.Role.Name), nil
	}
	counts, closest, nodes := map[string]int{}, map[string]shortage.Shortage{}, 0
	err := p.Probe(successor, func(probe *engine.Probe) error {
		for _, node := range probe.Nodes {
			if !better(probe, node) {
				continue
			}
			nodes++
			for _, reason := range probe.Filter(node).Reasons() {
				counts[reason]++
			}
			for _, short := range shortage.Of(successor.Object, node) {
				if best, seen := closest[short.Reason]; !seen || short.Share < best.Share {
					closest[short.Reason] = short
				}
			}
		}
		return nil
	})
	if nodes == 0 {
		return blockedBy(NoRoom, "no node would be better; add one to its role, or check the role's selectors"), err
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		text := strings.TrimPrefix(reason, "node(s) ")
		if short, ok := closest[reason]; ok && short.Resource != corev1.ResourcePods {
			text = fmt.Sprintf("lacked at least %s %s", short.Amount, short.Resource)
		}
		parts = append(parts, fmt.Sprintf("%d %s", counts[reason], text))
	}
	if len(parts) == 0 {
		parts = []string{"an earlier rule of the ranking puts another node first"}
	}
	return blockedBy(NoRoom, "of %s that would be better, %s; make room on one, or add one", message.Plural(nodes, "node"), strings.Join(parts, ", ")), err
}
