package size

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// member is a node that the cluster has.
type member struct {
	index      int
	node       *corev1.Node
	group      *group
	room, load amounts
	// pin says why the node must stay, and harmed names the pods for whose sake.
	pin    string
	harmed []string
	// mustGo is set for a node that a what-if drains.
	mustGo bool
	// clumps is set for a node that keeps a workload's replicas in one domain, as only a drain moves them.
	clumps bool
}

func (m *member) isPinned() bool { return m.pin != "" && !m.mustGo }

// fullness is that of the node's scarcest resource.
func (m *member) fullness() (most float64) {
	for i, room := range m.room {
		if room > 0 {
			most = max(most, m.load[i]/room)
		}
	}
	return most
}

func (k *catalogue) addMembers(r *run.Run, opts Options, join func(*corev1.Node, amounts) *group) error {
	c, keep := r.Cluster, sets.New[string]()
	for _, pick := range opts.Keep {
		names, err := lookup.Nodes(c, pick)
		if err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
		keep.Insert(names...)
	}
	if both := keep.Intersection(r.WhatIfs.Drained); both.Len() > 0 {
		return fmt.Errorf("--keep and --drain both name %s", sets.List(both)[0])
	}
	byName, volumes := map[string]*member{}, idleVolumes(c)
	for i, node := range c.Nodes() {
		m := &member{index: i, node: node, room: k.amountsOf(node.Status.Allocatable), load: make(amounts, len(k.resources)), mustGo: r.WhatIfs.Drained.Has(node.Name)}
		k.members, byName[node.Name] = append(k.members, m), m
		for _, p := range c.PodsOn(node.Name) {
			if p.Identity.NodeBound() {
				m.room.add(k.amountsOf(requestsOf(p.Object)), -1)
			} else if harm := harmOfDrain(c, p, opts.Waivers); harm != nil {
				m.pin, m.harmed = cmp.Or(m.pin, p.String()+": "+harm.String()), append(m.harmed, p.String())
			}
		}
		optOut := slices.IndexFunc(keepAnnotations, func(key string) bool { return node.Annotations[key] == "true" })
		switch volume := cmp.Or(volumes[node.Name], volumes[node.Labels[corev1.LabelHostname]]); {
		case pool.IsControlPlane(node):
			m.pin, m.harmed = "it runs the control plane", nil
		case keep.Has(node.Name):
			m.pin, m.harmed = "--keep names it", nil
		case i >= len(r.Given.Nodes):
			m.pin, m.harmed = "--add-nodes adds it", nil
		case optOut >= 0:
			m.pin, m.harmed = "it has the annotation "+keepAnnotations[optOut], nil
		case volume != "":
			m.pin, m.harmed = "the data of PersistentVolume "+volume+" is on it", nil
		}
	}
	for _, d := range k.demands {
		if d.home = byName[d.pod.Node()]; d.home != nil {
			d.home.load.add(d.size, 1)
		}
	}
	for _, m := range k.members {
		for i := range m.room {
			m.room[i] = max(m.room[i], m.load[i])
		}
		m.group = join(m.node, m.room)
		m.group.members = append(m.group.members, m)
	}
	for _, g := range k.groups {
		slices.SortStableFunc(g.members, func(a, b *member) int {
			return cmp.Or(cmp.Compare(min(len(b.pin), 1), min(len(a.pin), 1)), cmp.Compare(b.fullness(), a.fullness()))
		})
	}
	return nil
}

// harmOfDrain returns nil for a pod that can leave its node, and for a Job's, which is waited for.
func harmOfDrain(c *sim.Cluster, p *sim.Pod, waivers guard.Waivers) *guard.Obstacle {
	if p.Workload.IsJob() || p.Terminating() {
		return nil
	}
	guarded := c.Guarded(p, waivers)
	if harm := guard.HarmOfDrain(guarded); harm != nil {
		return harm
	}
	if refusal := c.WhyNeverEvicted(p); refusal != "" {
		return guard.Because(fault.Budget, refusal, "relax the budget, or add a replica")
	}
	if p.Ready() && p.Workload.Ready() == 1 && guard.WhyNoSurge(guarded) != "" {
		return guard.WouldGoDown(guarded, 1)
	}
	return nil
}

// keepAnnotations are those by which a node opts out of an autoscaler's scale-down.
var keepAnnotations = []string{policy.DoNotDisruptAnnotation, cluster.NoScaleDownAnnotation}

// idleVolumes returns, by the name or host name of a node, a claimed volume that lives there and that no pod
// with a node uses. One that is in use is judged with its pod.
func idleVolumes(c *sim.Cluster) map[string]string {
	claimed := sets.New[string]()
	for _, claim := range c.Snapshot.PersistentVolumeClaims {
		claimed.Insert(claim.Spec.VolumeName)
	}
	inUse := sets.New[*corev1.PersistentVolume]()
	for _, p := range c.Pods() {
		if p.Node() != "" && !p.Workload.IsJob() && !p.Terminating() {
			inUse.Insert(volumesOf(c.Snapshot, p.Object)...)
		}
	}
	byHost := map[string]string{}
	for _, pv := range c.Snapshot.PersistentVolumes {
		if inUse.Has(pv) || pv.Spec.ClaimRef == nil && !claimed.Has(pv.Name) || pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
			continue
		}
		for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
			for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
				if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
					byHost[r.Values[0]] = pv.Name
				}
			}
		}
	}
	return byHost
}
