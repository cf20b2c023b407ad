package ranking

import (
	"hash/maphash"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// group holds pods that no selector or term can tell apart, such as a ReplicaSet's. It is enough
// to match one of them.
type group struct {
	identity
	// sample is the group's first pod, and represents the group even after it is deleted.
	sample fwk.PodInfo
	// members has one entry for each node, so counting costs O(nodes), not O(pods).
	members []member
	// termKeys are the keys under which the group's terms are stored in byTerm.
	termKeys []labelKey
	// role is that of the group's pods under policies, which is nil until it is asked for.
	role     *policy.Role
	policies *policy.Set
}

type identity struct {
	workload    workloadKey
	revision    string
	terminating bool
	nodeBound   bool
	labelsHash  uint64
}

type member struct {
	node *nodeEntry
	pods int64
}

type workloadKey struct{ namespace, kind, name string }

// labelKey is a label within a namespace. Without key and value it is the whole namespace.
type labelKey struct{ namespace, key, value string }

type groupSet = sets.Set[*group]

// groupsBy maps a key to groups. It deletes a key with its last group.
type groupsBy[K comparable] map[K]groupSet

func (p groupsBy[K]) add(key K, g *group) {
	if p[key] == nil {
		p[key] = groupSet{}
	}
	p[key].Insert(g)
}

func (p groupsBy[K]) remove(key K, g *group) {
	delete(p[key], g)
	if len(p[key]) == 0 {
		delete(p, key)
	}
}

type groupIndex struct {
	seed       maphash.Seed
	byHash     map[identity][]*group
	byLabel    groupsBy[labelKey]
	byWorkload groupsBy[workloadKey]
	// byTerm lists each group that has pod affinity terms under labels that its terms ask for.
	byTerm groupsBy[labelKey]
	// namespaces holds the namespaces that have pods.
	namespaces  sets.Set[string]
	count, pods int
}

func newGroupIndex() groupIndex {
	return groupIndex{
		seed: maphash.MakeSeed(), byHash: map[identity][]*group{}, namespaces: sets.New[string](),
		byLabel: groupsBy[labelKey]{}, byWorkload: groupsBy[workloadKey]{}, byTerm: groupsBy[labelKey]{},
	}
}

func (gi *groupIndex) identityOf(pod *corev1.Pod) identity {
	workload := policy.IdentityOf(pod)
	id := identity{workload: workloadKey{namespace: pod.Namespace}, terminating: pod.DeletionTimestamp != nil, nodeBound: workload.NodeBound()}
	if workload.Kind != policy.KindPod && !id.nodeBound {
		id.workload.kind, id.workload.name, id.revision = workload.Kind, workload.Name, workload.Revision
	}
	for key, value := range pod.Labels {
		id.labelsHash += maphash.Comparable(gi.seed, [2]string{key, value})
	}
	return id
}

func (gi *groupIndex) add(node *nodeEntry, info fwk.PodInfo) *group {
	pod := info.GetPod()
	id := gi.identityOf(pod)
	var g *group
	if i := slices.IndexFunc(gi.byHash[id], func(g *group) bool { return sameLabelsAndTerms(g.sample.GetPod(), pod) }); i >= 0 {
		g = gi.byHash[id][i]
	} else {
		g = &group{identity: id, sample: info}
		gi.register(g)
	}
	if i := g.memberOn(node); i >= 0 {
		g.members[i].pods++
	} else {
		g.members = append(g.members, member{node: node, pods: 1})
	}
	gi.pods++
	return g
}

func (g *group) memberOn(node *nodeEntry) int {
	return slices.IndexFunc(g.members, func(m member) bool { return m.node == node })
}

func (gi *groupIndex) remove(g *group, node *nodeEntry) {
	gi.pods--
	i := g.memberOn(node)
	g.members[i].pods--
	if g.members[i].pods == 0 {
		g.members = slices.Delete(g.members, i, i+1)
	}
	if len(g.members) == 0 {
		gi.unregister(g)
	}
}

func sameLabelsAndTerms(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) && (a.Spec.Affinity == b.Spec.Affinity || reflect.DeepEqual(podTerms(a), podTerms(b)))
}

func podTerms(pod *corev1.Pod) corev1.Affinity {
	if pod.Spec.Affinity == nil {
		return corev1.Affinity{}
	}
	return corev1.Affinity{PodAffinity: pod.Spec.Affinity.PodAffinity, PodAntiAffinity: pod.Spec.Affinity.PodAntiAffinity}
}

func (gi *groupIndex) register(g *group) {
	gi.count++
	gi.byHash[g.identity] = append(gi.byHash[g.identity], g)
	gi.namespaces.Insert(g.workload.namespace)
	g.termKeys = gi.termKeysOf(g.sample)
	gi.forEachKey(g, groupsBy[labelKey].add, groupsBy[workloadKey].add)
}

func (gi *groupIndex) unregister(g *group) {
	gi.count--
	gi.byHash[g.identity] = slices.DeleteFunc(gi.byHash[g.identity], func(other *group) bool { return other == g })
	if len(gi.byHash[g.identity]) == 0 {
		delete(gi.byHash, g.identity)
	}
	gi.forEachKey(g, groupsBy[labelKey].remove, groupsBy[workloadKey].remove)
	if namespace := g.workload.namespace; len(gi.byLabel[labelKey{namespace: namespace}]) == 0 {
		gi.namespaces.Delete(namespace)
	}
}

// forEachKey calls label or workload for each map and key that the group belongs under.
func (gi *groupIndex) forEachKey(g *group, label func(groupsBy[labelKey], labelKey, *group), workload func(groupsBy[workloadKey], workloadKey, *group)) {
	pod := g.sample.GetPod()
	label(gi.byLabel, labelKey{namespace: pod.Namespace}, g)
	for key, value := range pod.Labels {
		label(gi.byLabel, labelKey{pod.Namespace, key, value}, g)
	}
	for _, key := range g.termKeys {
		label(gi.byTerm, key, g)
	}
	if g.workload.name != "" {
		workload(gi.byWorkload, g.workload, g)
	}
}
