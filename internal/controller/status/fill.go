package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// listed is how many moves, and how many blocked pods, a status shows.
const listed = 20

// kinds are the faults that are counted. Unenforced is last, as it is the least harmful.
var kinds = append(slices.DeleteFunc(fault.Assessed(), func(kind fault.Kind) bool { return kind == fault.Unenforced }), fault.Unenforced)

// Fill gives the drafts the survey's counts, moves and obstacles, and the conditions Valid and Satisfied.
// schedulerDown is nil unless role-scheduler is known to be down.
func Fill(drafts []*Draft, found *survey.Survey, schedulerDown *rules.Wait, now time.Time) {
	byName := map[string]*Draft{}
	for _, d := range drafts {
		byName[d.Policy.Name] = d
		d.counts, d.blockedBy = map[survey.Count]int32{}, map[string]int{}
		d.Status = v1alpha1.RolePolicyStatus{
			ObservedGeneration: d.Policy.Object.Generation, Conditions: d.Status.Conditions, InFlight: d.Status.InFlight, History: d.Status.History,
		}
		if d.Policy.Err != nil {
			// Its pods are not judged, and zeros would say that they have no fault.
			continue
		}
		for _, role := range d.Policy.Roles {
			d.Status.Roles = append(d.Status.Roles, v1alpha1.RoleStatus{Name: role.Name, Nodes: found.NodesOf(role)})
		}
	}
	var faulty []*survey.Finding
	for _, finding := range found.Findings {
		for count, n := range finding.Counts {
			byName[count.Policy].add(count, n)
		}
		if d := byName[finding.Policy]; d != nil {
			d.released += finding.Released
			if finding.Pending != nil && (d.pending == nil || finding.Pending.Name < d.pending.Name) {
				d.pending = finding.Pending
			}
		}
		if len(finding.Moves)+len(finding.Blocked) > 0 {
			faulty = append(faulty, finding)
		}
	}
	byUrgency := rules.ByUrgency()
	slices.SortFunc(faulty, func(a, b *survey.Finding) int { return byUrgency(&a.Workload, &b.Workload) })
	for _, finding := range faulty {
		byName[finding.ListedBy].list(finding)
	}
	for _, d := range drafts {
		d.judge(found, schedulerDown, now)
	}
}

func (d *Draft) add(count survey.Count, n int32) {
	d.counts[count] += n
	addTo(&d.Status.Counts, count.Fault, n)
	if i := slices.IndexFunc(d.Status.Roles, func(role v1alpha1.RoleStatus) bool { return role.Name == count.Role }); i >= 0 {
		addTo(&d.Status.Roles[i].Counts, count.Fault, n)
	}
}

func addTo(c *v1alpha1.Counts, kind fault.Kind, n int32) {
	if field := map[fault.Kind]*int32{
		"": &c.Pods, fault.Pending: &c.Pending, fault.Misplaced: &c.Misplaced, fault.Intruder: &c.Intruders,
		fault.Unenforced: &c.Unenforced, fault.OffShare: &c.OffShare, fault.Uneven: &c.Uneven, fault.Draining: &c.Draining, survey.Accepted: &c.Accepted,
	}[kind]; field != nil {
		*field += n
	}
}

func (d *Draft) list(finding *survey.Finding) {
	s := &d.Status
	s.TotalMoves += int32(len(finding.Moves))
	s.TotalBlocked += int32(len(finding.Blocked))
	s.Moves = append(s.Moves, finding.Moves[:min(len(finding.Moves), listed-len(s.Moves))]...)
	s.Blocked = append(s.Blocked, finding.Blocked[:min(len(finding.Blocked), listed-len(s.Blocked))]...)
	for _, blocked := range finding.Blocked {
		d.blockedBy[blocked.Obstacle]++
	}
}

func (d *Draft) judge(found *survey.Survey, schedulerDown *rules.Wait, now time.Time) {
	set := func(kind string, value metav1.ConditionStatus, reason, text string) {
		rules.SetCondition(&d.Status, now, kind, value, reason, text)
	}
	if err := d.Policy.Err; err != nil {
		set(v1alpha1.ConditionValid, metav1.ConditionFalse, "Invalid", err.Error())
		set(v1alpha1.ConditionSatisfied, metav1.ConditionUnknown, rules.InvalidPolicy, "The policy is invalid, so its pods are not judged, and new ones wait.")
		return
	}
	set(v1alpha1.ConditionValid, metav1.ConditionTrue, "Valid", "")
	if invalid := found.InvalidNeighbour(d.Policy); invalid != "" {
		set(v1alpha1.ConditionSatisfied, metav1.ConditionUnknown, rules.InvalidPolicy,
			fmt.Sprintf("RolePolicy %s is invalid and holds one of this policy's namespaces, whose pods are not judged.", invalid))
		return
	}
	if first, faults := d.faults(found.Admission.Enforces()); first != "" {
		set(v1alpha1.ConditionSatisfied, metav1.ConditionFalse, reasonOf(first), strings.Join(faults, "; ")+"."+d.emptyRoles()+d.whyPending(schedulerDown))
		return
	}
	summary := fmt.Sprintf("No fault in %s.", message.Plural(int(d.Status.Pods), "pod"))
	if d.Status.Accepted > 0 {
		summary += fmt.Sprintf(" %d are accepted where they are, by do-not-move.", d.Status.Accepted)
	}
	if d.Status.Unenforced > 0 {
		summary += fmt.Sprintf(" %d will get their role's rules from admission when they are replaced.", d.Status.Unenforced)
	}
	set(v1alpha1.ConditionSatisfied, metav1.ConditionTrue, "Satisfied", summary+d.emptyRoles())
}

// faults lists what is wrong, and names the first. A pod that is in place but unenforced is no fault
// if admission will enforce its replacement.
func (d *Draft) faults(admissionEnforces bool) (first fault.Kind, faults []string) {
	totals := map[fault.Kind]int32{}
	for count, n := range d.counts {
		totals[count.Fault] += n
	}
	if admissionEnforces {
		delete(totals, fault.Unenforced)
	}
	for _, kind := range kinds {
		if totals[kind] > 0 {
			first, faults = cmp.Or(first, kind), append(faults, describe(kind, totals[kind]))
		}
	}
	switch unpreferred := d.Status.TotalMoves + d.Status.TotalBlocked - int32(d.blockedBy[string(fault.OptedOut)]); {
	case first != "":
		return first, faults
	case len(d.Status.InFlight)+d.released > 0:
		// A move may yet be called off.
		return "moving", []string{message.Plural(max(len(d.Status.InFlight), d.released), "pod") + " still being moved"}
	case unpreferred > 0:
		return fault.Unpreferred, []string{describe(fault.Unpreferred, unpreferred)}
	}
	return "", nil
}

func (d *Draft) whyPending(schedulerDown *rules.Wait) string {
	switch {
	case d.pending == nil:
		return ""
	case d.pending.Ours && schedulerDown != nil:
		return " The scheduler seems to be down. " + schedulerDown.Message
	}
	return fmt.Sprintf(" Pod %s is Pending: %s", d.pending.Name, cmp.Or(d.pending.Why, "no scheduler has given a reason yet."))
}

func describe(kind fault.Kind, count int32) string {
	noun, state := "pod", cmp.Or(map[fault.Kind]string{
		fault.Draining: "on a node that is being drained", fault.Intruder: "on another role's dedicated nodes", fault.OffShare: "off a share", fault.Unpreferred: "on a node that is not the preferred one",
	}[kind], string(kind))
	if kind == fault.OffShare || kind == fault.Uneven {
		noun = "workload"
	}
	return message.Plural(int(count), noun) + " " + state
}

// reasonOf turns off-share into OffShare.
func reasonOf(kind fault.Kind) (reason string) {
	for word := range strings.SplitSeq(string(kind), "-") {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// emptyRoles points at what is often a misspelt selector.
func (d *Draft) emptyRoles() string {
	var names []string
	for _, role := range d.Status.Roles {
		if role.Nodes == 0 {
			names = append(names, role.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " These roles match no node: " + message.List(names) + "."
}
