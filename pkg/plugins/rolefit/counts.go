package rolefit

import (
	"context"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// The values of the reason label. outcomePlaced stands among them for a pod that was bound.
const (
	outcomePlaced = ""

	causeInvalidPolicy = "invalid_policy"
	causeUnknownRole   = "unknown_role"
	causeRoleRequired  = "role_required"
	causeNoNodes       = "no_nodes"
	causeDedicated     = "dedicated"
	causeTaint         = "taint"
	causeNodeAffinity  = "node_affinity"
	causePodAffinity   = "pod_affinity"
	causeSpread        = "spread"
	causeResources     = "resources"
	causeVolumes       = "volumes"
	causeOther         = "other"
)

// maxLabelledRoles bounds the metrics' series. Later roles are counted together.
const maxLabelledRoles = 1000

// roleLabels is empty for pods with no role.
type roleLabels struct{ policy, role string }

// otherRoles cannot be mistaken for a role, as every role has a policy.
var otherRoles = roleLabels{role: "other"}

func labelsOf(role *policy.Role) roleLabels { return roleLabels{role.Policy, role.Name} }

type series struct {
	roleLabels
	outcome string
}

// counts holds what the metrics report. It forgets a role once no policy has it, so that no
// churn of policies, and nothing that a pod says, can make it grow.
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

// follow moves on to the policies in force, and starts each role's count of placed pods at zero.
func (c *counts) follow(policies *policy.Set) {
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
	}
	for key, value := range earlier {
		if c.labelled.Has(key.roleLabels) || key.roleLabels == otherRoles {
			c.values[key] = value
		}
	}
}

func (c *counts) add(role *policy.Role, outcome string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := series{outcome: outcome}
	if role != nil {
		if key.roleLabels = labelsOf(role); !c.labelled.Has(key.roleLabels) {
			key.roleLabels = otherRoles
		}
	}
	c.values[key]++
}

func (c *counts) setIndex(size ranking.Size) {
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
	causes := sets.New[string]()
	for _, node := range nodes {
		causes.Insert(causeOf(statuses.Get(node.Node().Name)))
	}
	for cause := range causes {
		c.add(role, cause)
	}
}

func causeOf(status *fwk.Status) string {
	switch status.Plugin() {
	case names.NodeResourcesFit:
		return causeResources
	case names.VolumeBinding, names.VolumeRestrictions, names.VolumeZone, names.NodeVolumeLimits:
		return causeVolumes
	case Name:
	default:
		return causeOther
	}
	switch reason := status.Message(); {
	case strings.HasPrefix(reason, reasonDedicated):
		return causeDedicated
	case strings.HasPrefix(reason, reasonTaint):
		return causeTaint
	case strings.HasPrefix(reason, podtopologyspread.ErrReasonConstraintsNotMatch):
		return causeSpread
	case reason == interpodaffinity.ErrReasonAffinityRulesNotMatch, reason == interpodaffinity.ErrReasonAntiAffinityRulesNotMatch,
		reason == interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch:
		return causePodAffinity
	}
	return causeNodeAffinity
}

// PostBind counts the pod as placed.
func (p *roleFit) PostBind(_ context.Context, state fwk.CycleState, _ *corev1.Pod, _ string) {
	if c, missing := cycleOf(state); missing == nil {
		p.counts.add(c.Role, outcomePlaced)
	}
}
