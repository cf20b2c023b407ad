package survey

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func outsider(pod *sim.Pod, dedicated *policy.Role) v1alpha1.BlockedPod {
	return v1alpha1.BlockedPod{
		WorkloadReference: Reference(pod.Workload.WorkloadID), Pod: pod.Object.Name, Node: pod.Node(), Reason: string(fault.Intruder), Obstacle: string(fault.NoPolicy),
		Message: fmt.Sprintf("it is on a node of the dedicated role %s, and no policy holds its namespace; add the namespace to a policy, or move it yourself", dedicated.Name),
	}
}

// planFor gives the faulty ones among the findings their moves and obstacles.
func (s *Survey) planFor(findings []*Finding) error {
	byPolicy := map[string][]*Finding{}
	for _, finding := range findings {
		if finding.faulty && finding.Policy != "" {
			byPolicy[finding.Policy] = append(byPolicy[finding.Policy], finding)
		}
	}
	for name, faulty := range byPolicy {
		scope := s.withMates(faulty, true)
		made, err := s.makePlan(s.Policy(name), scope, nil)
		if err != nil {
			return err
		}
		for _, finding := range scope {
			finding.Moves, finding.Blocked = nil, nil
		}
		for _, move := range made.Moves {
			finding := s.Findings[move.Workload.WorkloadID]
			finding.Moves, finding.open = append(finding.Moves, Describe(move)), true
		}
		for _, blocked := range made.Blocked {
			finding := s.Findings[blocked.Workload.WorkloadID]
			finding.Blocked, finding.open = append(finding.Blocked, v1alpha1.BlockedPod{
				WorkloadReference: finding.WorkloadReference, Pod: blocked.Pod.Name, Node: blocked.Pod.Spec.NodeName,
				Reason: string(blocked.Reason), Obstacle: string(blocked.Obstacle), Message: blocked.Message,
			}), true
		}
	}
	return nil
}

// Describe words a move for a status.
func Describe(move plan.Step) v1alpha1.Move {
	return v1alpha1.Move{
		WorkloadReference: Reference(move.Workload.WorkloadID), Pod: move.Pod.Name, From: move.Pod.Spec.NodeName, To: move.To,
		Reason: string(move.Reason), How: string(move.How),
	}
}

// withMates adds to findings of one policy the others of their groups. With chases, it also adds the
// namespace's workloads whose pod terms could chase theirs, as the planner tells that only by trying.
func (s *Survey) withMates(findings []*Finding, chases bool) []*Finding {
	groups, namespaces := sets.New[rules.Group](), sets.New[string]()
	for _, finding := range findings {
		groups.Insert(finding.Group)
		if chases && finding.hasTerms {
			namespaces.Insert(finding.ID.Namespace)
		}
	}
	var mates []*Finding
	for _, finding := range s.Findings {
		if groups.Has(finding.Group) || finding.hasTerms && finding.Policy == findings[0].Policy && namespaces.Has(finding.ID.Namespace) {
			mates = append(mates, finding)
		}
	}
	return mates
}

// IsDue reports whether a pod may leave its node yet, for that fault.
type IsDue func(w *rules.Workload, reason fault.Kind, pod, node string) bool

// Plan plans anew for some workloads of one policy, on all that the mirror has. After an error, Cluster is nil.
func (s *Survey) Plan(ctx context.Context, workloads []*rules.Workload, isDue IsDue) (moves []plan.Step, err error) {
	var findings []*Finding
	for _, w := range workloads {
		findings = append(findings, s.Findings[IDOf(w.WorkloadReference)])
	}
	if s.outdated {
		err = s.rebuild(ctx)
	}
	var made *plan.Plan
	if err == nil {
		made, err = s.makePlan(s.Policy(findings[0].Policy), s.withMates(findings, false), isDue)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if len(made.Moves) == 0 {
		for _, finding := range findings {
			finding.doubted, s.roomChanged = true, true
		}
	}
	return made.Moves, nil
}

func (s *Survey) makePlan(p *Policy, scope []*Finding, isDue IsDue) (made *plan.Plan, err error) {
	c, rebalance := s.Cluster, p.Object.Spec.Rebalance
	options := plan.Options{Fix: p.fix}
	if rebalance != nil {
		options.AllowDowntime, options.DeleteEmptyDirData, options.RequestNodes = rebalance.AllowDowntime, rebalance.DeleteEmptyDirData, rebalance.RequestNodes
	}
	held := map[*sim.Workload]hold{}
	for _, finding := range scope {
		w := c.Workload(finding.ID)
		options.Only, held[w] = append(options.Only, w), s.holdOf(w, p)
	}
	options.ExtraGuard = func(pod *sim.Pod, reason fault.Kind) (fault.Obstacle, string) {
		if isDue != nil && !isDue(&s.Findings[pod.Workload.WorkloadID].Workload, reason, pod.Object.Name, pod.Node()) {
			return fault.Busy, "its fault has not lasted long enough"
		}
		return held[pod.Workload].obstacle, held[pod.Workload].message
	}
	err = c.Try(func() error {
		// A Pending pod keeps its claim to room that it could have.
		if err := c.Schedule(c.PodsOn("")); err != nil {
			return err
		}
		for _, preemption := range c.Preemptions() {
			held[preemption.Victim.Workload] = hold{fault.Busy, "a Pending pod of higher priority is about to preempt one of its workload's pods"}
		}
		made, err = plan.Make(c, options, func() error { return nil })
		return err
	})
	return made, err
}

// hold is an obstacle that the simulated cluster cannot know of. The zero value is none.
type hold struct {
	obstacle fault.Obstacle
	message  string
}

func (s *Survey) holdOf(w *sim.Workload, p *Policy) hold {
	replicas, invalid := w.Replicas(), s.firstInvalid()
	switch {
	case w.Source == nil:
		return hold{fault.Unmovable, "the controller cannot read its " + w.Kind + ", or the template of that; if the kind is new to the cluster, restart the controller"}
	case w.Source.DeletionTimestamp != nil:
		return hold{fault.Busy, "its workload is being deleted"}
	case slices.ContainsFunc(replicas, func(pod *sim.Pod) bool { return s.policyOf(pod) != p.Name }):
		return hold{fault.Unmovable, "its workload's pods follow different policies; give them one role"}
	case s.Admission.Installed && invalid != nil:
		return hold{fault.NotEnforced, "admission cannot be checked against the policies while RolePolicy " + invalid.Name + " is invalid; mend that policy"}
	case s.Admission.Installed && !s.Admission.Current:
		return hold{fault.NotEnforced, "the admission policy is older than the policies, so its replacement would get old rules; " +
			"apply rolectl admission again, or run the controller with --admission"}
	case slices.ContainsFunc(replicas, func(pod *sim.Pod) bool { return s.lostAdmission(pod, w.Source) }):
		return hold{fault.NotEnforced, "admission gave it rules or a scheduler that its replacement would not get; " +
			"apply rolectl admission again, or set schedulerName: role-scheduler in its template"}
	}
	return hold{}
}

// lostAdmission reports whether the pod owes something to admission that a new pod would not get.
// The simulator takes such a pod as proof that it would.
func (s *Survey) lostAdmission(pod *sim.Pod, manifest *cluster.Manifest) bool {
	template := &manifest.Template
	record, templateRecord := policy.BeforePlacement(pod.Object).Annotations[v1alpha1.AppliedAnnotation], template.Annotations[v1alpha1.AppliedAnnotation]
	namesOurs := template.Spec.SchedulerName == v1alpha1.SchedulerName
	switch {
	case record == "" || record == templateRecord || namesOurs && templateRecord == "":
		return false
	case !s.Admission.Installed:
		// A pod of an earlier template is the planner's to report.
		return !s.Cluster.Controllers.IsRollingOut(pod.Workload)
	}
	return !namesOurs && pod.Object.Spec.SchedulerName == v1alpha1.SchedulerName && !s.Admission.SetsScheduler
}
