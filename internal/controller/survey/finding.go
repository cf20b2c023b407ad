package survey

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Finding is how one workload stands. It holds nothing of the simulated cluster, which it outlives.
type Finding struct {
	ID    cluster.WorkloadID
	Group Group
	// Policy names the policy that the workload follows, and is empty outside every policy.
	Policy string
	// Counts has one entry, unless the pods differ in their roles.
	Counts  []Count
	Moves   []v1alpha1.Move
	Blocked []v1alpha1.BlockedPod
	// NewestReplica is when the newest pod was created, and NewestSeen when we first saw it.
	NewestReplica, NewestSeen time.Time
	// Disturbed is when the policies, or the nodes that the workload may use, last changed.
	Disturbed time.Time

	role *policy.Role
	// ranked is set if the workload has a role, or goes to role-scheduler.
	ranked bool
	// faulty is set if there may be something to move.
	faulty bool
	// open is set if a change to something else than the workload, the nodes or the policies can change the finding.
	open bool
	// doubted is set if planning anew gave none of the moves.
	doubted   bool
	hasTerms  bool
	firstLook bool
}

// Group stands for pods that are replicas of each other: a workload's, or those that a role pools.
type Group struct {
	cluster.WorkloadID
	Policy, Role string
}

// Count is what one role of one policy has in a workload. Role is empty for pods that have none.
type Count struct {
	Policy, Role string
	v1alpha1.Counts
}

// Reference names the workload in a status.
func Reference(id cluster.WorkloadID) v1alpha1.WorkloadReference {
	return v1alpha1.WorkloadReference{Namespace: id.Namespace, Kind: id.Kind, Workload: id.Name}
}

// IDOf is the reverse of Reference.
func IDOf(reference v1alpha1.WorkloadReference) cluster.WorkloadID {
	return cluster.WorkloadID{Namespace: reference.Namespace, Kind: reference.Kind, Name: reference.Workload}
}

// examine renews the findings of some workloads, and of those that are judged together with them, which it adds to ids.
func (s *Survey) examine(ids sets.Set[cluster.WorkloadID]) error {
	groups := sets.New[Group]()
	for id := range ids {
		if earlier := s.Findings[id]; earlier != nil {
			groups.Insert(earlier.Group)
		}
		if finding := s.identify(id); finding != nil {
			groups.Insert(finding.Group)
		}
	}
	members := map[Group][]*Finding{}
	for id, finding := range s.Findings {
		if groups.Has(finding.Group) {
			members[finding.Group] = append(members[finding.Group], finding)
			ids.Insert(id)
		}
	}
	var pods []*sim.Pod
	for _, findings := range members {
		for _, finding := range findings {
			pods = append(pods, s.Cluster.Workload(finding.ID).Replicas()...)
		}
	}
	tally := s.Cluster.ShareTally(pods)
	for _, findings := range members {
		slices.SortFunc(findings, func(a, b *Finding) int { return a.ID.Compare(b.ID) })
		for i, finding := range findings {
			if err := s.count(finding, tally, i == 0); err != nil {
				return err
			}
		}
	}
	return s.planFor(slices.Concat(slices.Collect(maps.Values(members))...))
}

// identify starts a workload's finding anew, or removes it.
func (s *Survey) identify(id cluster.WorkloadID) *Finding {
	earlier := s.Findings[id]
	delete(s.Findings, id)
	w := s.Cluster.Workload(id)
	if w == nil || s.InvalidFor(id.Namespace) != nil {
		return nil
	}
	replicas := w.Replicas()
	if len(replicas) == 0 {
		return nil
	}
	first := replicas[0]
	finding := &Finding{
		ID: id, Group: Group{WorkloadID: id}, Policy: s.policyOf(first), role: first.Role, hasTerms: first.HasPodTerms(), firstLook: earlier == nil,
	}
	finding.ranked = first.Role != nil || finding.Policy != "" && s.Cluster.SchedulerOf(first) == engine.Ours
	if first.Role.PoolsReplicas() {
		finding.Group = Group{cluster.WorkloadID{Namespace: id.Namespace}, first.Role.Policy, first.Role.Name}
	}
	for _, pod := range replicas {
		if created := pod.Object.CreationTimestamp.Time; created.After(finding.NewestReplica) {
			finding.NewestReplica = created
		}
	}
	finding.NewestSeen = time.Now()
	if earlier != nil {
		finding.Disturbed = earlier.Disturbed
		if earlier.NewestReplica.Equal(finding.NewestReplica) {
			finding.NewestSeen = earlier.NewestSeen
		}
	}
	s.Findings[id] = finding
	return finding
}

// count finds a workload's faults. Workloads that are off a share together count once, at the first.
func (s *Survey) count(finding *Finding, tally *policy.ShareTally, firstOfGroup bool) error {
	c, w := s.Cluster, s.Cluster.Workload(finding.ID)
	replicas := w.Replicas()
	finding.Counts, finding.Moves, finding.Blocked, finding.faulty, finding.open, finding.doubted = nil, nil, nil, false, false, false
	var except []fault.Kind
	if !finding.ranked {
		except = []fault.Kind{fault.OffShare, fault.Uneven}
	}
	faults, err := c.Assess(replicas, tally, except...)
	if err != nil {
		return err
	}
	// Outside every policy, no status could count a pod whose label names no role.
	isCounted := func(pod *sim.Pod) bool { return pod.Role != nil || pod.LacksNamedRole && finding.Policy != "" }
	for _, pod := range replicas {
		if isCounted(pod) {
			finding.countsOf(s.policyOf(pod), pod.Role).Pods++
		}
	}
	if finding.ranked {
		finding.countsOf(finding.Policy, finding.role)
	}
	for _, f := range faults {
		finding.faulty = finding.faulty || slices.Contains(fault.Mendable(), f.Kind)
		pod := replicas[max(f.Pod, 0)]
		switch {
		case f.Kind == fault.Intruder && finding.Policy == "":
			dedicated := c.Policies.DedicatedTo(c.Node(pod.Node()))
			finding.countsOf(dedicated.Policy, nil).Intruders++
			finding.Blocked = append(finding.Blocked, outsider(pod, dedicated))
		case f.Kind == fault.Pending && !isCounted(pod), f.Kind == fault.OffShare && !firstOfGroup:
		default:
			addTo(finding.countsOf(s.policyOf(pod), pod.Role), f.Kind)
		}
	}
	finding.open = finding.faulty && finding.Policy != ""
	if !finding.ranked {
		return nil
	}
	unpreferred, err := s.mayBeUnpreferred(finding, replicas)
	finding.faulty = finding.faulty || unpreferred
	finding.open = finding.faulty || replicas[0].Movable() && replicas[0].CanSpread(len(replicas)) && !c.Ranker.KnownSpread(w)
	return err
}

func addTo(counts *v1alpha1.Counts, kind fault.Kind) {
	if count := map[fault.Kind]*int32{
		fault.Pending: &counts.Pending, fault.Misplaced: &counts.Misplaced, fault.Intruder: &counts.Intruders,
		fault.Unenforced: &counts.Unenforced, fault.OffShare: &counts.OffShare, fault.Uneven: &counts.Uneven,
	}[kind]; count != nil {
		*count++
	}
}

// mayBeUnpreferred reports whether the policy mends preferences, and a pod would have a better node if there were room.
func (s *Survey) mayBeUnpreferred(finding *Finding, replicas []*sim.Pod) (bool, error) {
	if !slices.Contains(s.Policy(finding.Policy).Object.Spec.Rebalance.Faults(), v1alpha1.FaultUnpreferred) {
		return false, nil
	}
	rankable := slices.DeleteFunc(slices.Clone(replicas), func(pod *sim.Pod) bool { return !s.Cluster.Ranker.Rankable(pod) || pod.Identity.NodeBound() })
	suspects, err := s.Cluster.Ranker.WorstFirst(rankable, func(rule ranking.Rule) bool {
		return rule == ranking.RuleNodePreference || rule == ranking.RuleSoftTaints
	}, false)
	return len(suspects) > 0, err
}

func (f *Finding) countsOf(policyName string, role *policy.Role) *v1alpha1.Counts {
	key := Count{Policy: policyName}
	if role != nil {
		key.Role = role.Name
	}
	for i, count := range f.Counts {
		if count.Policy == key.Policy && count.Role == key.Role {
			return &f.Counts[i].Counts
		}
	}
	f.Counts = append(f.Counts, key)
	return &f.Counts[len(f.Counts)-1].Counts
}

// FirstCounted names the first policy that counts a pod of the workload.
func (f *Finding) FirstCounted() string {
	if len(f.Counts) == 0 {
		return ""
	}
	return f.Counts[0].Policy
}
