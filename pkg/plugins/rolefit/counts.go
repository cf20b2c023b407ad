package rolefit

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// outcomePlaced takes the place of a cause in the series that counts bound pods.
const outcomePlaced cause = ""

// outcomeMissedShare does so for the bound pods that had to go against a share.
const outcomeMissedShare cause = "missed_share"

// maxLabelledRoles bounds the metrics' series. Later roles are counted together.
const maxLabelledRoles = 1000

// roleLabels is empty for pods with no role.
type roleLabels struct{ policy, role string }

// otherRoles cannot be mistaken for a role, as every role has a policy.
var otherRoles = roleLabels{role: "other"}

func labelsOf(role *policy.Role) roleLabels { return roleLabels{role.Policy, role.Name} }

type series struct {
	roleLabels
	outcome cause
}

// counts holds what the metrics report. It drops a role once no policy has it, and takes no label
// value from a pod, so the number of series stays bounded.
type counts struct {
	mu       sync.Mutex
	policies *policy.Set
	labelled sets.Set[roleLabels]
	values   map[series]float64
	index    ranking.Size
}

func labelledRoles(policies *policy.Set) []*policy.Role {
	roles := policies.Roles()
	return roles[:min(len(roles), maxLabelledRoles)]
}

// setPolicies switches to the policies in force, and starts each role's count of placed pods at zero.
func (c *counts) setPolicies(policies *policy.Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.policies == policies {
		return
	}
	earlier := c.values
	c.policies, c.labelled, c.values = policies, sets.New(roleLabels{}), map[series]float64{}
	for _, role := range labelledRoles(policies) {
		c.labelled.Insert(labelsOf(role))
		c.values[series{labelsOf(role), outcomePlaced}] = 0
		if len(role.Shares) > 0 {
			c.values[series{labelsOf(role), outcomeMissedShare}] = 0
		}
	}
	for key, value := range earlier {
		if c.labelled.Has(key.roleLabels) || key.roleLabels == otherRoles {
			c.values[key] = value
		}
	}
}

func (c *counts) add(role *policy.Role, outcome cause) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := series{outcome: outcome}
	if role != nil {
		key.roleLabels = labelsOf(role)
		if !c.labelled.Has(key.roleLabels) {
			key.roleLabels = otherRoles
		}
	}
	c.values[key]++
}

func (c *counts) setIndexSize(size ranking.Size) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.index = size
}

func (c *counts) read() (map[series]float64, ranking.Size) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.values), c.index
}

// addRefusal counts a failed cycle once for each cause that ruled out a node of the role.
func (c *counts) addRefusal(role *policy.Role, nodes []fwk.NodeInfo, statuses fwk.NodeToStatusReader) {
	if len(nodes) == 0 {
		c.add(role, causeNoNodes)
	}
	causes := sets.New[cause]()
	for _, node := range nodes {
		causes.Insert(causeOf(statuses.Get(node.Node().Name)))
	}
	for why := range causes {
		c.add(role, why)
	}
}

// PostBind counts the pod as placed.
func (p *roleFit) PostBind(_ context.Context, state fwk.CycleState, _ *corev1.Pod, nodeName string) {
	if c, missing := cycleOf(state); missing == nil {
		p.counts.add(c.Role, outcomePlaced)
		if p.missedShare(c, nodeName) {
			p.counts.add(c.Role, outcomeMissedShare)
		}
	}
}
