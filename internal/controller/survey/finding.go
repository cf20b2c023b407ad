package survey

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Finding is how one workload stands. It holds nothing of the simulated cluster, which it outlives.
type Finding struct {
	rules.Workload
	ID     cluster.WorkloadID
	Counts map[Count]int32
	// ListedBy names the policy whose status lists the workload. For an intruder from outside every policy, it is that of the node.
	ListedBy string
	// Released counts the pods that are in mid-move, whoever moves them.
	Released int
	// Pending is the first of the pods that are counted as pending, or nil.
	Pending *PendingPod

	role *policy.Role
	// ranked is set if the workload has a role, or goes to role-scheduler.
	ranked bool
	// faulty is set if there may be something to move.
	faulty bool
	// open is set if a change to something else than the workload, the nodes or the policies can change the finding.
	open bool
	// doubted is set if planning anew gave none of the moves.
	doubted    bool
	hasTerms   bool
	namesNodes bool
	firstLook  bool
}

// PendingPod is a pod that has no node.
type PendingPod struct {
	Name, Why string
	// Ours is set if it waits for role-scheduler.
	Ours bool
}

// Accepted is counted in place of the faults that a pod may keep, as it says do-not-move.
const Accepted fault.Kind = "accepted"

// Count names a number in a policy's status. Role is empty for pods that have none, and Fault for the number of all pods.
type Count struct {
	Policy, Role string
	Fault        fault.Kind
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
	groups := sets.New[rules.Group]()
	for id := range ids {
		if earlier := s.Findings[id]; earlier != nil {
			groups.Insert(earlier.Group)
		}
		if finding := s.identify(id); finding != nil {
			groups.Insert(finding.Group)
		}
	}
	var findings []*Finding
	var pods []*sim.Pod
	for id, finding := range s.Findings {
		if groups.Has(finding.Group) {
			findings, pods = append(findings, finding), append(pods, s.Cluster.Workload(id).Replicas()...)
			ids.Insert(id)
		}
	}
	slices.SortFunc(findings, func(a, b *Finding) int { return a.ID.Compare(b.ID) })
	shares, counted := s.Cluster.ShareTally(pods), &fault.Tally{}
	for _, finding := range findings {
		if err := s.assess(finding, shares, counted); err != nil {
			return err
		}
	}
	return s.planFor(findings)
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
	finding := &Finding{ID: id, role: first.Role, hasTerms: first.HasPodTerms(), namesNodes: slices.ContainsFunc(replicas, namesNodes), firstLook: earlier == nil}
	finding.Workload = rules.Workload{
		WorkloadReference: Reference(id), Group: rules.Group{WorkloadReference: Reference(id)}, Policy: s.policyOf(first), NewestSeen: s.clock.Now(),
	}
	finding.ranked = first.Role != nil || finding.Policy != "" && s.Cluster.SchedulerOf(first) == engine.Ours
	if first.Role.PoolsReplicas() {
		finding.Group = rules.Group{WorkloadReference: v1alpha1.WorkloadReference{Namespace: id.Namespace}, Policy: first.Role.Policy, Role: first.Role.Name}
	}
	for _, pod := range w.Pods() {
		if pod.InMidMove() {
			finding.Released++
		}
	}
	for _, pod := range replicas {
		if created := pod.Object.CreationTimestamp.Time; created.After(finding.NewestReplica) {
			finding.NewestReplica = created
		}
	}
	if earlier != nil {
		finding.Disturbed = earlier.Disturbed
		if earlier.NewestReplica.Equal(finding.NewestReplica) {
			finding.NewestSeen = earlier.NewestSeen
		}
	}
	s.Findings[id] = finding
	return finding
}

// assess finds a workload's faults. One that a pool has is counted for the first of its workloads.
func (s *Survey) assess(finding *Finding, shares *policy.ShareTally, counted *fault.Tally) error {
	c, w := s.Cluster, s.Cluster.Workload(finding.ID)
	replicas := w.Replicas()
	finding.Counts, finding.ListedBy = map[Count]int32{}, finding.Policy
	finding.Moves, finding.Blocked, finding.Pending, finding.faulty, finding.doubted = nil, nil, nil, false, false
	var except []fault.Kind
	if !finding.ranked {
		except = []fault.Kind{fault.OffShare, fault.Uneven}
	}
	faults, err := c.Assess(replicas, shares, except...)
	if err != nil {
		return err
	}
	for _, pod := range replicas {
		s.count(finding, pod, "")
	}
	accepted := sets.New[*sim.Pod]()
	for _, f := range faults {
		mendable, pods := slices.Contains(fault.Mendable(), f.Kind), replicas
		if f.Pod != fault.WholeWorkload {
			pods = replicas[f.Pod : f.Pod+1]
		}
		finding.faulty = finding.faulty || mendable
		// A drain does not accept a pod where it is.
		if mendable && f.Kind != fault.Draining && finding.Policy != "" && !slices.ContainsFunc(pods, mayMove) {
			accepted.Insert(pods...)
		} else if counted.Add(f) {
			s.count(finding, pods[0], f.Kind)
		}
	}
	for pod := range accepted {
		s.count(finding, pod, Accepted)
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

func mayMove(pod *sim.Pod) bool {
	return !cluster.Says(v1alpha1.DoNotMoveAnnotation, pod.Object, pod.Workload.Source)
}

// count adds a pod, or its fault, to the numbers of the policy that it follows.
func (s *Survey) count(finding *Finding, pod *sim.Pod, kind fault.Kind) {
	if kind == fault.Pending && finding.Pending == nil && finding.Policy != "" && (pod.Role != nil || pod.LacksNamedRole) {
		finding.Pending = &PendingPod{Name: pod.Object.Namespace + "/" + pod.Object.Name, Ours: s.Cluster.SchedulerOf(pod) == engine.Ours}
		if _, condition := podutil.GetPodCondition(&pod.Object.Status, corev1.PodScheduled); condition != nil {
			finding.Pending.Why = condition.Message
		}
	}
	switch {
	case kind == fault.Intruder && finding.Policy == "":
		dedicated := s.Cluster.Policies.DedicatedTo(s.Cluster.Node(pod.Node()))
		finding.Counts[Count{Policy: dedicated.Policy, Fault: kind}]++
		finding.Blocked, finding.ListedBy = append(finding.Blocked, outsider(pod, dedicated)), cmp.Or(finding.ListedBy, dedicated.Policy)
	case pod.Role != nil:
		finding.Counts[Count{pod.Role.Policy, pod.Role.Name, kind}]++
	case !pod.LacksNamedRole && (kind == "" || kind == fault.Pending):
		// The pod asks for no role, so it is not the policy's to place.
	case finding.Policy != "":
		finding.Counts[Count{Policy: s.policyOf(pod), Fault: kind}]++
	}
}

// mayBeUnpreferred reports whether the policy mends preferences, and a pod would have a better node if there were room.
func (s *Survey) mayBeUnpreferred(finding *Finding, replicas []*sim.Pod) (bool, error) {
	if !slices.Contains(s.Policy(finding.Policy).fix, fault.Unpreferred) {
		return false, nil
	}
	rankable := slices.DeleteFunc(slices.Clone(replicas), func(pod *sim.Pod) bool { return !s.Cluster.Ranker.Rankable(pod) || pod.Identity.NodeBound() })
	suspects, err := s.Cluster.Ranker.WorstFirst(rankable, func(rule ranking.Rule) bool {
		return rule == ranking.RuleNodePreference || rule == ranking.RuleSoftTaints
	}, false)
	return len(suspects) > 0, err
}
