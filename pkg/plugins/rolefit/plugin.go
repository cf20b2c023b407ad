// Package rolefit is the RoleFit scheduler plugin. It keeps pods on the nodes of their role,
// counts the role's tolerations as theirs, and spreads replicas exactly.
//
// Register New under Name, and start from Profile: RoleFit takes the place of the stock plugins
// that read a pod's tolerations and affinity, and runs them itself on the effective pod.
package rolefit

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Name is the plugin's name in the registry and in profiles.
const Name = "RoleFit"

type roleFit struct {
	handle   fwk.Handle
	args     v1alpha1.RoleFitArgs
	policies policySource
	stock    *stockPlugins
	counts   counts
	requests *nodeRequests
	// index is used only by the scheduling goroutine.
	index      *ranking.Index
	nodes      corelisters.NodeLister
	namespaces corelisters.NamespaceLister
	budgets    policylisters.PodDisruptionBudgetLister
	// weights checks the profile on first use, as the profile is not complete while plugins are built.
	weights func() (scoreWeights, error)
	// bindOrder reads the profile on first use too.
	bindOrder func() bindOrder
	// live is false in a simulation, which binds and deletes no pod.
	live bool
}

// policySource returns the policies in force, or an error until they are loaded.
type policySource func() (*policy.Set, error)

var (
	_ fwk.PreFilterPlugin   = &roleFit{}
	_ fwk.FilterPlugin      = &roleFit{}
	_ fwk.PostFilterPlugin  = &roleFit{}
	_ fwk.PreScorePlugin    = &roleFit{}
	_ fwk.ScorePlugin       = &roleFit{}
	_ fwk.ReservePlugin     = &roleFit{}
	_ fwk.PreBindPlugin     = &roleFit{}
	_ fwk.BindPlugin        = &roleFit{}
	_ fwk.PostBindPlugin    = &roleFit{}
	_ fwk.EnqueueExtensions = &roleFit{}
)

// New builds a RoleFit that follows the cluster's RolePolicies, and reports to the scheduler's metrics.
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	policies, err := watchPolicies(ctx, handle)
	if err != nil {
		return nil, err
	}
	plugin, err := newRoleFit(ctx, args, handle, policies)
	if err != nil {
		return nil, err
	}
	if plugin.requests, err = watchNodeRequests(ctx, handle); err != nil {
		return nil, fmt.Errorf("watching for moves that ask for a node: %w", err)
	}
	plugin.live = true
	plugin.registerMetrics(ctx)
	return plugin, nil
}

// WithPolicies returns a factory for a RoleFit with a fixed set of policies, which needs no cluster.
func WithPolicies(policies ...*v1alpha1.RolePolicy) frameworkruntime.PluginFactory {
	factory, set := WithChangingPolicies()
	set(policies...)
	return factory
}

// WithChangingPolicies is WithPolicies for policies that set replaces, between scheduling cycles.
func WithChangingPolicies() (factory frameworkruntime.PluginFactory, set func(...*v1alpha1.RolePolicy)) {
	var current atomic.Pointer[policy.Set]
	set = func(policies ...*v1alpha1.RolePolicy) { current.Store(policy.NewSet(policies...)) }
	set()
	return func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		return newRoleFit(ctx, args, handle, func() (*policy.Set, error) { return current.Load(), nil })
	}, set
}

func newRoleFit(ctx context.Context, rawArgs runtime.Object, handle fwk.Handle, policies policySource) (*roleFit, error) {
	args, err := decodeArgs(rawArgs)
	if err != nil {
		return nil, fmt.Errorf("args: %w", err)
	}
	stock, err := newStockPlugins(ctx, handle)
	if err != nil {
		return nil, err
	}
	if err := hideGate(ctx, handle); err != nil {
		return nil, err
	}
	core := handle.SharedInformerFactory().Core().V1()
	return &roleFit{
		handle: handle, args: args, policies: policies, stock: stock, index: ranking.NewIndex(),
		nodes: core.Nodes().Lister(), namespaces: core.Namespaces().Lister(),
		budgets:   handle.SharedInformerFactory().Policy().V1().PodDisruptionBudgets().Lister(),
		weights:   sync.OnceValues(func() (scoreWeights, error) { return checkProfile(klog.FromContext(ctx), handle) }),
		bindOrder: sync.OnceValue(func() bindOrder { return bindOrderOf(handle) }),
	}, nil
}

// Name implements fwk.Plugin. RoleFit has no SignPod on purpose: that turns off opportunistic
// batching, which is wrong for a score that depends on the pods of other nodes.
func (p *roleFit) Name() string { return Name }
