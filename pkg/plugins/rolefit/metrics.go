package rolefit

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func describe(name, help string, labelNames ...string) *metrics.Desc {
	return metrics.NewDesc("role_scheduler_"+name, help, append([]string{"profile"}, labelNames...), nil, metrics.ALPHA, "")
}

var (
	placedDesc  = describe("pods_placed_total", "Pods bound, by role.", "policy", "role")
	refusedDesc = describe("pods_refused_total", "Scheduling attempts that found no node, once for each reason that ruled out a node of the role.", "policy", "role", "reason")
	missedDesc  = describe("shares_missed_total", "Pods bound on a node that goes against a share of their role.", "policy", "role")
	nodesDesc   = describe("matching_nodes", "Nodes that have the role.", "policy", "role")
	errorsDesc  = describe("policy_errors", "RolePolicies that are invalid, and so hold back the pods of their namespaces.")
	indexDesc   = describe("index_entries", "Size of the ranking's index at the last scheduling cycle.", "type")
)

// collector computes values at scrape time, so that they are also current on a standby replica or an idle leader.
type collector struct {
	metrics.BaseStableCollector

	mu        sync.Mutex
	byProfile map[string]*roleFit
}

var registered = sync.OnceValue(func() *collector {
	c := &collector{byProfile: map[string]*roleFit{}}
	legacyregistry.CustomMustRegister(c)
	return c
})

// registerMetrics adds the plugin to the process's metrics for as long as ctx lasts.
func (p *roleFit) registerMetrics(ctx context.Context) {
	c, profile := registered(), p.handle.ProfileName()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byProfile[profile] = p
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.byProfile, func(_ string, other *roleFit) bool { return other == p })
	})
}

func (c *collector) DescribeWithStability(out chan<- *metrics.Desc) {
	for _, desc := range []*metrics.Desc{placedDesc, refusedDesc, missedDesc, nodesDesc, errorsDesc, indexDesc} {
		out <- desc
	}
}

func (c *collector) CollectWithStability(out chan<- metrics.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for profile, p := range c.byProfile {
		if policies, err := p.policies(); err == nil {
			p.collect(policies, func(desc *metrics.Desc, kind metrics.ValueType, value float64, labelValues ...string) {
				out <- metrics.NewLazyConstMetric(desc, kind, value, append([]string{profile}, labelValues...)...)
			})
		}
	}
}

type emitter func(desc *metrics.Desc, kind metrics.ValueType, value float64, labelValues ...string)

func (p *roleFit) collect(policies *policy.Set, emit emitter) {
	p.counts.setPolicies(policies)
	values, size := p.counts.read()
	for key, value := range values {
		switch key.outcome {
		case outcomePlaced:
			emit(placedDesc, metrics.CounterValue, value, key.policy, key.role)
		case outcomeMissedShare:
			emit(missedDesc, metrics.CounterValue, value, key.policy, key.role)
		default:
			emit(refusedDesc, metrics.CounterValue, value, key.policy, key.role, string(key.outcome))
		}
	}
	for kind, entries := range map[string]int{"nodes": size.Nodes, "pods": size.Pods, "groups": size.Groups, "keys": size.Keys} {
		emit(indexDesc, metrics.GaugeValue, float64(entries), kind)
	}
	var invalid float64
	for _, compiled := range policies.Policies() {
		if compiled.Err != nil {
			invalid++
		}
	}
	emit(errorsDesc, metrics.GaugeValue, invalid)
	for role, nodes := range p.matchingNodes(policies) {
		emit(nodesDesc, metrics.GaugeValue, nodes, role.policy, role.role)
	}
}

func (p *roleFit) matchingNodes(policies *policy.Set) map[roleLabels]float64 {
	// Listing an informer's cache does not fail.
	nodes, _ := p.nodes.List(labels.Everything())
	byRole, bySelectors := map[roleLabels]float64{}, map[string]float64{}
	for _, role := range labelledRoles(policies) {
		count, counted := bySelectors[role.NodesKey]
		if !counted {
			for _, node := range nodes {
				if role.HasNode(node) {
					count++
				}
			}
			bySelectors[role.NodesKey] = count
		}
		byRole[labelsOf(role)] = count
	}
	return byRole
}
