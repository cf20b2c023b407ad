package rolefit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
)

const (
	reasonRoleRequired = "the pod matches no role, and this scheduler requires one"
	reasonLacksRole    = "node(s) lacked role "
	reasonDedicated    = "node(s) were dedicated to role "
	reasonTaint        = "node(s) had untolerated taint "
	reasonStaleFormat  = "node(s) didn't match the pod's node affinity, which holds the stale rendered rule (%s); render again and recreate the pod"
	reasonOutdated     = "the pod's role has changed, and rules that were written into a pod cannot be taken back; delete the pod and create it again"
	reasonPinFormat    = "node(s) were not what the move of a replica asks for (%s)"
	reasonUnpinned     = "the pod is not to wait for the share that it is pinned to, so it is deleted, and its controller makes another"
	reasonRequests     = "the pod waits for a new node while an older one serves, so it preempts none"
	reasonDeleted      = "the pod's role has changed, so the pod is deleted, and its controller makes one that gets the new rules"
)

// cause is a value of the metrics' reason label.
type cause string

const (
	causeInvalidPolicy cause = "invalid_policy"
	causeUnknownRole   cause = "unknown_role"
	causeRoleRequired  cause = "role_required"
	causeNoNodes       cause = "no_nodes"
	causeDedicated     cause = "dedicated"
	causeTaint         cause = "taint"
	causeNodeAffinity  cause = "node_affinity"
	causePodAffinity   cause = "pod_affinity"
	causeSpread        cause = "spread"
	causeResources     cause = "resources"
	causeVolumes       cause = "volumes"
	causeOther         cause = "other"
)

// refusalError carries a cause inside a Status, which shows the error's text as its reason.
type refusalError struct {
	cause  cause
	reason string
}

func (e *refusalError) Error() string { return e.reason }

// refuse returns an unresolvable status, so that preemption does not look for victims in vain.
func refuse(why cause, reason string) *fwk.Status {
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable).WithError(&refusalError{why, reason})
}

// withCause adds the cause to a stock plugin's status, if that is a refusal.
func (s *stockPlugins) withCause(plugin stockPlugin, status *fwk.Status) *fwk.Status {
	if !status.IsRejected() {
		return status
	}
	return fwk.NewStatus(status.Code()).WithError(&refusalError{s.causes[plugin], status.Message()})
}

// explainRefusal replaces a stock filter's reason where RoleFit can say more.
func (p *roleFit) explainRefusal(c *cycle, plugin stockPlugin, node *corev1.Node, status *fwk.Status) *fwk.Status {
	switch {
	case plugin == p.stock.taints:
		if blocking := policy.BlockingTaints(node, c.Pod.Spec.Tolerations); len(blocking) > 0 {
			return refuse(causeTaint, reasonTaint+blocking[0].ToString())
		}
	case plugin == p.stock.nodeAffinity && c.staleRule != "":
		return refuse(causeNodeAffinity, fmt.Sprintf(reasonStaleFormat, c.staleRule))
	}
	return p.stock.withCause(plugin, status)
}

func causeOf(status *fwk.Status) cause {
	switch status.Plugin() {
	case names.NodeResourcesFit:
		return causeResources
	case names.VolumeBinding, names.VolumeRestrictions, names.VolumeZone, names.NodeVolumeLimits:
		return causeVolumes
	}
	if refusal, ok := errors.AsType[*refusalError](status.AsError()); ok {
		return refusal.cause
	}
	return causeOther
}

// PostFilter frees no node. It writes the role's rules into a gated pod, adds to the pod's event why
// the nodes of its role were refused, and steers preemption by the role's shares.
func (p *roleFit) PostFilter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	c, missing := cycleOf(state)
	if missing != nil {
		// A pod that waits for a policy keeps its gate, as its rules are not known yet.
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	p.counts.addRefusal(c.Role, c.RoleNodes(), statuses)
	if written := policy.WrittenPin(pod); p.live && written != "" && written != c.pin.String() {
		return nil, cmp.Or(fwk.AsStatus(p.deleteUnbound(ctx, pod)), fwk.NewStatus(fwk.UnschedulableAndUnresolvable, reasonUnpinned))
	}
	var reasons []string
	if err := p.ungatePending(ctx, state, c, pod, statuses); err != nil {
		reasons = append(reasons, err.Error())
	}
	if policy.Outdated(pod, c.Role) {
		reasons = append(reasons, reasonOutdated)
		// A repeat of the Event FailedScheduling keeps the text of the first.
		p.handle.EventRecorder().Eventf(pod, nil, corev1.EventTypeWarning, "OutdatedRules", "Scheduling", reasonOutdated)
	}
	if c.Role != nil {
		reasons = append(reasons, summarize(c, statuses))
	}
	if c.requestsNode {
		// This code keeps the later PostFilter plugins from running.
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, append(reasons, reasonRequests)...)
	}
	p.steerPreemption(ctx, state, c, pod, statuses)
	return nil, fwk.NewStatus(fwk.Unschedulable, reasons...)
}

func summarize(c *cycle, statuses fwk.NodeToStatusReader) string {
	nodes := c.RoleNodes()
	if len(nodes) == 0 && c.Role.NodesKey != "" {
		return fmt.Sprintf("role %s: no node matches (%s)", c.Role.Name, c.Role.NodesKey)
	}
	summary := append([]string{fmt.Sprintf("role %s: %d node(s)", c.Role.Name, len(nodes))}, countReasons(c.Pod, nodes, statuses)...)
	return strings.Join(summary, ", ")
}

// countReasons counts the nodes by reason, and says how much is missing on the one that comes closest.
func countReasons(pod *corev1.Pod, nodes []fwk.NodeInfo, statuses fwk.NodeToStatusReader) []string {
	counts := map[string]int{}
	closest := map[string]shortage.Shortage{}
	for _, node := range nodes {
		status := statuses.Get(node.Node().Name)
		for _, reason := range status.Reasons() {
			counts[reason]++
		}
		if status.Plugin() != names.NodeResourcesFit {
			continue
		}
		for _, short := range shortage.Of(pod, node) {
			if best, seen := closest[short.Reason]; !seen || short.Share < best.Share {
				closest[short.Reason] = short
			}
		}
	}
	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		text := strings.TrimPrefix(reason, "node(s) ")
		if short, ok := closest[reason]; ok && short.Resource != corev1.ResourcePods {
			text = fmt.Sprintf("lacked at least %s %s", short.Amount, short.Resource)
		}
		lines = append(lines, fmt.Sprintf("%d %s", counts[reason], text))
	}
	return lines
}
