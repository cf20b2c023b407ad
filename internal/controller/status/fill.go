package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// listed is how many moves, and how many blocked pods, a status shows.
const listed = 20

// Fill gives the drafts the survey's counts, moves and obstacles, and the conditions Valid and Satisfied.
func Fill(drafts []*Draft, found *survey.Survey) {
	byName := map[string]*Draft{}
	for _, d := range drafts {
		byName[d.Policy.Name] = d
		d.BlockedBy = map[string]int{}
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
		for _, count := range finding.Counts {
			byName[count.Policy].add(count)
		}
		if len(finding.Moves)+len(finding.Blocked) > 0 {
			faulty = append(faulty, finding)
		}
	}
	SortByUrgency(faulty)
	for _, finding := range faulty {
		// An intruder from outside every policy is listed with the policy whose node it is on.
		byName[cmp.Or(finding.Policy, finding.FirstCounted())].list(finding)
	}
	for _, d := range drafts {
		d.judge(found)
	}
}

// SortByUrgency puts workloads in the order in which their faults are mended.
func SortByUrgency(findings []*survey.Finding) {
	order := fault.Mendable()
	urgency := func(finding *survey.Finding) int {
		if len(finding.Moves) > 0 {
			return slices.Index(order, fault.Kind(finding.Moves[0].Reason))
		}
		return slices.Index(order, fault.Kind(finding.Blocked[0].Reason))
	}
	slices.SortFunc(findings, func(a, b *survey.Finding) int { return cmp.Or(cmp.Compare(urgency(a), urgency(b)), a.ID.Compare(b.ID)) })
}

func (d *Draft) add(count survey.Count) {
	addTo(&d.Status.Counts, count.Counts)
	if i := slices.IndexFunc(d.Status.Roles, func(role v1alpha1.RoleStatus) bool { return role.Name == count.Role }); i >= 0 {
		addTo(&d.Status.Roles[i].Counts, count.Counts)
	}
}

func addTo(sum *v1alpha1.Counts, part v1alpha1.Counts) {
	sum.Pods += part.Pods
	sum.Pending += part.Pending
	sum.Misplaced += part.Misplaced
	sum.Intruders += part.Intruders
	sum.Unenforced += part.Unenforced
	sum.Uneven += part.Uneven
	sum.OffShare += part.OffShare
}

func (d *Draft) list(finding *survey.Finding) {
	s := &d.Status
	s.TotalMoves += int32(len(finding.Moves))
	s.TotalBlocked += int32(len(finding.Blocked))
	s.Moves = append(s.Moves, finding.Moves[:min(len(finding.Moves), listed-len(s.Moves))]...)
	s.Blocked = append(s.Blocked, finding.Blocked[:min(len(finding.Blocked), listed-len(s.Blocked))]...)
	for _, blocked := range finding.Blocked {
		d.BlockedBy[blocked.Obstacle]++
	}
}

func (d *Draft) judge(found *survey.Survey) {
	if err := d.Policy.Err; err != nil {
		d.SetCondition(v1alpha1.ConditionValid, metav1.ConditionFalse, "Invalid", err.Error())
		d.SetCondition(v1alpha1.ConditionSatisfied, metav1.ConditionUnknown, "InvalidPolicy", "The policy is invalid, so its pods are not judged, and new ones wait.")
		return
	}
	d.SetCondition(v1alpha1.ConditionValid, metav1.ConditionTrue, "Valid", "")
	if invalid := found.SharesNamespaceWithInvalid(d.Policy); invalid != nil {
		d.SetCondition(v1alpha1.ConditionSatisfied, metav1.ConditionUnknown, "InvalidPolicy",
			fmt.Sprintf("RolePolicy %s is invalid and holds one of this policy's namespaces, whose pods are not judged.", invalid.Name))
		return
	}
	reason, faults := d.faults(found.Admission.Enforces())
	if reason != "" {
		d.SetCondition(v1alpha1.ConditionSatisfied, metav1.ConditionFalse, reason, strings.Join(faults, "; ")+"."+d.emptyRoles())
		return
	}
	summary := fmt.Sprintf("No fault in %s.", message.Plural(int(d.Status.Pods), "pod"))
	if d.Status.Unenforced > 0 {
		summary += fmt.Sprintf(" %d will get their role's rules from admission when they are replaced.", d.Status.Unenforced)
	}
	d.SetCondition(v1alpha1.ConditionSatisfied, metav1.ConditionTrue, "Satisfied", summary+d.emptyRoles())
}

// faults lists what is wrong, and names the first. A pod that is in place but unenforced is no fault
// if admission will enforce its replacement.
func (d *Draft) faults(admissionEnforces bool) (reason string, faults []string) {
	s := &d.Status
	note := func(count int32, name, noun, state string) {
		if count > 0 {
			reason, faults = cmp.Or(reason, name), append(faults, message.Plural(int(count), noun)+" "+state)
		}
	}
	note(s.Pending, "Pending", "pod", "pending")
	note(s.Misplaced, string(v1alpha1.FaultMisplaced), "pod", "misplaced")
	note(s.Intruders, string(v1alpha1.FaultIntruder), "pod", "on another role's dedicated nodes")
	note(s.OffShare, string(v1alpha1.FaultOffShare), "workload", "off a share")
	note(s.Uneven, string(v1alpha1.FaultUneven), "workload", "uneven")
	if !admissionEnforces {
		note(s.Unenforced, "Unenforced", "pod", "unenforced")
	}
	if reason == "" {
		note(s.TotalMoves+s.TotalBlocked, string(v1alpha1.FaultUnpreferred), "pod", "on a node that is not the preferred one")
	}
	return reason, faults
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
