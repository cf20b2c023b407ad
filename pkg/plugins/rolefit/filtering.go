package rolefit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// PreFilter finds the pod's role and prepares the stock filters for the effective pod.
func (p *roleFit) PreFilter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if _, err := p.weights(); err != nil {
		return nil, fwk.AsStatus(err)
	}
	if pod.Spec.NodeName != "" {
		// A bound pod comes here only to be resized in place.
		return nil, fwk.NewStatus(fwk.Skip)
	}
	policies, err := p.policies()
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	p.counts.setPolicies(policies)
	role, status := p.roleOf(policies, pod)
	if status != nil {
		p.counts.add(nil, causeOf(status))
		return nil, status
	}
	if p.live && policies.MustBeMadeAgain(pod, role) {
		p.counts.add(role, causeNodeAffinity)
		return nil, cmp.Or(fwk.AsStatus(p.deleteUnbound(ctx, pod)), refuse(causeNodeAffinity, reasonDeleted))
	}
	stored, pod := pod, policies.AsPlaced(pod, role)

	p.index.SyncFor(state, nodes)
	p.counts.setIndexSize(p.index.Size())
	candidate, err := p.index.Candidate(pod, role, p.namespaces)
	if err != nil {
		return nil, refuse(causePodAffinity, err.Error())
	}
	candidate.OneNodeClaims = p.oneNodeClaimsInUse(pod)
	c := &cycle{
		Candidate: candidate, stock: p.stock, policies: policies, ranking: sync.OnceValues(candidate.Ranking),
		staleRule:  policy.StaleNodeRule(policy.BeforePlacement(pod).Annotations, role),
		stockState: framework.NewCycleState(), sharePulls: candidate.SharePulls(),
	}
	p.noteRequest(c, stored)
	state.Write(ranking.StateKey, c)
	return p.preFilterStock(ctx, c, nodes)
}

func (p *roleFit) oneNodeClaimsInUse(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		source := volume.PersistentVolumeClaim
		if source == nil || !p.handle.SnapshotSharedLister().StorageInfos().IsPVCUsedByPods(pod.Namespace+"/"+source.ClaimName) {
			continue
		}
		if claim, err := p.stock.claims.PersistentVolumeClaims(pod.Namespace).Get(source.ClaimName); err == nil && !cluster.IsForManyNodes(claim) {
			names = append(names, claim.Name)
		}
	}
	return names
}

// roleOf returns the pod's role, or a refusal if the pod has to wait for a policy.
func (p *roleFit) roleOf(policies *policy.Set, pod *corev1.Pod) (*policy.Role, *fwk.Status) {
	role, err := policies.RoleOf(pod)
	switch {
	case errors.As(err, new(*policy.InvalidPolicyError)):
		return nil, refuse(causeInvalidPolicy, err.Error())
	case err != nil:
		return nil, refuse(causeUnknownRole, err.Error())
	case role == nil && p.args.RequireRole:
		return nil, refuse(causeRoleRequired, reasonRoleRequired)
	}
	return role, nil
}

func (p *roleFit) preFilterStock(ctx context.Context, c *cycle, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	result, status := p.prepare(ctx, c, p.stock.nodeAffinity, nodes)
	if !status.IsSuccess() {
		return nil, status
	}
	_, status = p.prepare(ctx, c, p.stock.taints, nodes)
	if !status.IsSuccess() {
		return nil, status
	}
	spread, err := c.HardSpread()
	if err != nil {
		return nil, refuse(causeSpread, err.Error())
	}
	if spread != nil {
		c.stockState.Write(hardSpreadKey, spread)
		c.filters = append(c.filters, p.stock.hardSpread)
	}
	defer p.stock.snapshot.narrowTo(c.AntiAffineToPod())()
	_, status = p.prepare(ctx, c, p.stock.podAffinity, c.SelectedByRequiredTerms().NodesWithPods())
	return result, status
}

// prepare runs a stock plugin's PreFilter, and adds it to the filters unless it skips the pod.
func (p *roleFit) prepare(ctx context.Context, c *cycle, plugin stockPlugin, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	result, status := plugin.PreFilter(ctx, c.stockState, c.Pod, nodes)
	if status.IsSkip() {
		return nil, nil
	}
	c.filters = append(c.filters, plugin)
	return result, p.stock.withCause(plugin, status)
}

// Filter refuses the nodes that the stock filters refuse for the effective pod, and those that
// are dedicated to others.
func (p *roleFit) Filter(ctx context.Context, state fwk.CycleState, _ *corev1.Pod, nodeInfo fwk.NodeInfo) *fwk.Status {
	c, status := cycleOf(state)
	if status != nil {
		return status
	}
	node := nodeInfo.Node()
	// A role that selects nodes may use all of them, even those that another role dedicates.
	if c.Role != nil && len(c.Role.NodeSelectors) > 0 {
		if !c.Role.HasNode(node) {
			return refuse(causeNodeAffinity, reasonLacksRole+c.Role.Name)
		}
	} else if owner := c.policies.Excluder(node, c.Role, c.Workload); owner != nil {
		return refuse(causeDedicated, reasonDedicated+owner.Name)
	}
	if !c.pin.Allows(node) {
		return refuse(causeNodeAffinity, fmt.Sprintf(reasonPinFormat, c.pin))
	}
	for _, plugin := range c.filters {
		if status := plugin.Filter(ctx, c.stockState, c.Pod, nodeInfo); !status.IsSuccess() {
			return p.explainRefusal(c, plugin, node, status)
		}
	}
	return nil
}

// PreFilterExtensions keeps the stock filters' counts right while preemption tries out victims.
func (p *roleFit) PreFilterExtensions() fwk.PreFilterExtensions { return p }

// AddPod implements fwk.PreFilterExtensions.
func (p *roleFit) AddPod(ctx context.Context, state fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return updateCounts(ctx, state, fwk.PreFilterExtensions.AddPod, other, node)
}

// RemovePod implements fwk.PreFilterExtensions.
func (p *roleFit) RemovePod(ctx context.Context, state fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return updateCounts(ctx, state, fwk.PreFilterExtensions.RemovePod, other, node)
}

type countUpdate func(fwk.PreFilterExtensions, context.Context, fwk.CycleState, *corev1.Pod, fwk.PodInfo, fwk.NodeInfo) *fwk.Status

func updateCounts(ctx context.Context, state fwk.CycleState, update countUpdate, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	c, status := cycleOf(state)
	if status != nil {
		return status
	}
	for _, plugin := range c.filters {
		if extensions := plugin.PreFilterExtensions(); extensions != nil {
			if status := update(extensions, ctx, c.stockState, c.Pod, other, node); !status.IsSuccess() {
				return status
			}
		}
	}
	return nil
}
