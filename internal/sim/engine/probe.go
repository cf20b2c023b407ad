package engine

import (
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// Probe is a scheduling cycle held after PreFilter, for asking about single nodes. It binds
// nothing, and is void once the engine is used for anything else.
type Probe struct {
	engine  *Engine
	profile framework.Framework
	pod     *corev1.Pod
	state   fwk.CycleState
	filters func() []string
	// Refusal is set where PreFilter refused the pod for all nodes.
	Refusal *fwk.Status
	// Nodes holds every node.
	Nodes []fwk.NodeInfo
}

// Probe starts a cycle for an unbound pod.
func (e *Engine) Probe(side Side, pod *corev1.Pod) (*Probe, error) {
	pod, err := e.withDeviceClaims(pod)
	if err := errors.Join(err, e.ctx.Err(), e.storeController(pod), e.catchUp()); err != nil {
		return nil, err
	}
	nodes, err := e.snapshot.NodeInfos().List()
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	p := &Probe{engine: e, profile: e.sched.Profiles[string(side)], pod: pod, Nodes: nodes}
	p.state = e.newCycleState(p.profile)
	p.filters = sync.OnceValue(func() (names []string) {
		for _, plugin := range p.profile.ListPlugins().Filter.Enabled {
			names = append(names, plugin.Name)
		}
		return names
	})
	// The node names that PreFilter may return only save work: Filter refuses the others too.
	_, status, _ := p.profile.RunPreFilterPlugins(e.ctx, p.state, pod)
	switch {
	case status.IsRejected():
		p.Refusal = status
	case !status.IsSuccess():
		return nil, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, status.AsError())
	}
	return p, nil
}

// Filter returns the first filter's refusal of the node, or nil if the pod fits there.
func (p *Probe) Filter(node fwk.NodeInfo) *fwk.Status {
	if p.Refusal != nil {
		return p.Refusal
	}
	return p.profile.RunFilterPlugins(p.engine.ctx, p.state, p.pod, node)
}

// Node returns the node of that name, or nil.
func (p *Probe) Node(name string) fwk.NodeInfo {
	node, _ := p.engine.snapshot.Get(name)
	return node
}

// Passed returns the filters that ran and passed before Filter gave this status.
func (p *Probe) Passed(status *fwk.Status) []string {
	if p.Refusal != nil {
		return nil
	}
	var passed []string
	for _, name := range p.filters() {
		if !status.IsSuccess() && name == status.Plugin() {
			break
		}
		if !p.state.GetSkipFilterPlugins().Has(name) {
			passed = append(passed, name)
		}
	}
	return passed
}

// Scores runs the score plugins on feasible nodes.
func (p *Probe) Scores(nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, error) {
	if status := p.profile.RunPreScorePlugins(p.engine.ctx, p.state, p.pod, nodes); !status.IsSuccess() {
		return nil, status.AsError()
	}
	scores, status := p.profile.RunScorePlugins(p.engine.ctx, p.state, p.pod, nodes)
	return scores, status.AsError()
}

// Ranking returns RoleFit's ranking, for a probe of our side that was not refused.
func (p *Probe) Ranking() (*ranking.Ranking, error) {
	cycle, err := ranking.CycleOf(p.state)
	if err != nil {
		return nil, err
	}
	return cycle.Ranking()
}

// Unbound returns a copy of the pod as it was before it had a node.
func Unbound(pod *corev1.Pod) *corev1.Pod {
	unbound := *pod
	unbound.Spec.NodeName, unbound.Status = "", corev1.PodStatus{}
	return &unbound
}
