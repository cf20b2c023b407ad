package ranking

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// replicas returns where the other replicas of the pod are, for spread and for shares.
func (c *Candidate) replicas() [][]member {
	if c.foundReplicas {
		return c.replicaMembers
	}
	c.foundReplicas = true
	groups := c.index.groups.byWorkload[c.workloadKey()]
	if c.Role.PoolsReplicas() {
		groups = c.index.groups.byLabel[labelKey{namespace: c.Pod.Namespace}]
	}
	for g := range groups {
		switch {
		case !c.counts(g) || g.nodeBound:
		case g.workload.name == "":
			c.replicaMembers = append(c.replicaMembers, c.bareReplicas(g))
		case !c.Role.PoolsReplicas() || g.hasRole(c.Role):
			c.replicaMembers = append(c.replicaMembers, g.members)
		}
	}
	return c.replicaMembers
}

// hasRole remembers the answer for as long as the policies stay the same.
func (g *group) hasRole(role *policy.Role) bool {
	if g.policies != role.Policies() {
		// A pod whose role is in doubt has none.
		g.role, _ = role.Policies().RoleOf(g.sample.GetPod())
		g.policies = role.Policies()
	}
	return g.role == role
}

// bareReplicas asks pod by pod, as a role may take a bare pod by its name, which a group does not keep.
func (c *Candidate) bareReplicas(g *group) []member {
	var members []member
	for _, m := range g.members {
		replicas := member{node: m.node}
		for _, pod := range m.node.pods {
			if pod.group == g && c.IsReplica(pod.info.GetPod()) {
				replicas.pods++
			}
		}
		members = append(members, replicas)
	}
	return members
}

// IsReplica reports whether another pod counts as a replica of this one, once it is bound.
func (c *Candidate) IsReplica(other *corev1.Pod) bool {
	if other.Namespace != c.Pod.Namespace || other.DeletionTimestamp != nil {
		return false
	}
	w := policy.IdentityOf(other)
	sameWorkload := w.Kind == c.Workload.Kind && w.Name == c.Workload.Name && w.Kind != policy.KindPod
	if w.NodeBound() || sameWorkload && w.Revision != c.Workload.Revision {
		return false
	}
	if !c.Role.PoolsReplicas() {
		return sameWorkload
	}
	role, _ := c.Role.Policies().RoleOf(other)
	return role == c.Role
}

func (c *Candidate) addReplicas(r *Ranking) {
	if !c.Role.Spreads(c.Workload) {
		return
	}
	keys := v1alpha1.DefaultSpreadOver()
	if c.Role != nil {
		keys = c.Role.SpreadOver
	}
	for _, key := range keys {
		var sums domainSums
		for _, members := range c.replicas() {
			sums.add(c.index, key, members, 1, nil)
		}
		sums.addOwn(key, ownWeight{weight: 1})
		r.addSums(RuleSpread, "replicas", key, sums)
	}
}

// SharePulls returns what each share of the pod's role asks of it. expected holds the nodes
// of replicas that are about to be bound.
func (c *Candidate) SharePulls(expected ...*corev1.Node) []policy.Pull {
	shares := c.Role.SharesFor(c.Workload)
	if len(shares) == 0 {
		return nil
	}
	pulls := make([]policy.Pull, len(shares))
	for i, share := range shares {
		inShare, have, n := c.index.shareNodes(share).has, 0, len(expected)+1
		for _, members := range c.replicas() {
			for _, m := range members {
				n += int(m.pods)
				if inShare[m.node.slot] {
					have += int(m.pods)
				}
			}
		}
		for _, node := range expected {
			if share.HasNode(node) {
				have++
			}
		}
		pulls[i] = share.Pull(have, n)
	}
	return pulls
}

func (x *Index) shareNodes(share *policy.Share) *nodeSet {
	return x.nodeSet("share "+share.NodesKey(), func() func(*corev1.Node) bool { return share.HasNode })
}

func (c *Candidate) addShares(r *Ranking) {
	shares := c.Role.SharesFor(c.Workload)
	for i, pull := range c.SharePulls() {
		if pull == policy.Neutral {
			continue
		}
		inShare := c.index.shareNodes(shares[i]).has
		r.add(RuleShares, "goes against the share of "+shares[i].String(), func(slot int32) int64 {
			return oneUnless(!pull.Missed(inShare[slot]))
		})
	}
}
