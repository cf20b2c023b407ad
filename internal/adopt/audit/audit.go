// Package audit finds where a cluster, as it is, breaks or would ignore its policies.
package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Dependent is the type of a finding that is no fault.
const Dependent fault.Kind = "dependent"

// types is the order in which to apply the fixes. A pod that is moved too early returns to its node.
func types() []fault.Kind {
	first := []fault.Kind{fault.Released, fault.UnknownRole, fault.ExcludesRole, fault.Unenforced, fault.Stale, fault.Unseen, fault.MissesNodes, fault.UntaintedNode}
	rest := slices.DeleteFunc(fault.Assessed(), func(kind fault.Kind) bool { return slices.Contains(first, kind) || slices.Contains(notAudited, kind) })
	return slices.Concat(first, rest, []fault.Kind{fault.OneNode})
}

// notAudited holds the faults that are the scheduler's to tell, or that break no rule.
var notAudited = []fault.Kind{fault.Refused, fault.Pending, fault.Uneven, fault.Draining}

const askForNodes = "add the output of kubectl get nodes -o yaml"

// Report is the outcome of an audit.
type Report struct {
	metav1.TypeMeta `json:",inline"`

	// Summary counts the findings of every type.
	Summary  map[fault.Kind]int `json:"summary"`
	Findings []Finding          `json:"findings"`
	// Dependents holds the workloads whose pods wait while role-scheduler is down.
	Dependents []Finding `json:"dependents"`
	Warnings   []string  `json:"warnings"`
	// Unchecked says what the input gives too little to check. Warnings has these lines too.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Finding is about one pod, workload or node.
type Finding struct {
	Type      fault.Kind `json:"type"`
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name"`
	Role      string     `json:"role,omitempty"`
	Node      string     `json:"node,omitempty"`
	Message   string     `json:"message"`
	// Fix is a command line for a shell. A part that could take the workload down is a comment in it.
	Fix string `json:"fix"`
}

type auditor struct {
	snap     *cluster.Snapshot
	policies *policy.Set
	nodes    map[string]*corev1.Node
	report   *Report
	// inputFlags gives simulate the same input.
	inputFlags     []string
	roleNodes      map[*policy.Role][]*corev1.Node
	contradictions map[*cluster.Item]cluster.Contradiction
	// keepsScheduler is set where admission should be made with --keep-scheduler.
	keepsScheduler bool
	// leftToAdmission names the workloads that only admission will give their role.
	leftToAdmission []string
	unchecked       message.Warnings
	// assessed counts the faults so far, so that one of a pool is reported once.
	assessed fault.Tally
}

// Run audits a snapshot against the policies in it. inputFlags are those that named the snapshot, --live if none.
func Run(snap *cluster.Snapshot, inputFlags ...string) *Report {
	if len(inputFlags) == 0 {
		inputFlags = []string{"--live"}
	}
	a := auditor{snap: snap, inputFlags: inputFlags, policies: policy.NewSet(snap.Policies...), nodes: map[string]*corev1.Node{}, report: &Report{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "AuditReport"},
		Summary:  map[fault.Kind]int{}, Findings: []Finding{}, Dependents: []Finding{}, Warnings: append([]string{}, snap.Warnings...),
	}}
	for _, name := range types() {
		a.report.Summary[name] = 0
	}
	for _, node := range snap.Nodes {
		if snap.UnlabelledNodes.Has(node.Name) {
			a.unchecked.Add("the input does not give these nodes' labels, so they and their pods' places are not checked; "+askForNodes, node.Name)
			continue
		}
		a.nodes[node.Name] = node
		a.checkNode(node)
	}
	a.checkReleased(time.Now())
	items := cluster.Inventory(snap)
	a.roleNodes, a.contradictions = snap.RoleNodes(a.policies), snap.Contradictions(a.policies, items)
	a.keepsScheduler = snap.AdmissionKeepsScheduler || showsKeepScheduler(items)
	for _, group := range a.spreadReplicas(items) {
		a.checkOneNode(group)
	}
	tally := a.shareTally(items)
	for _, item := range items {
		a.checkContradiction(item)
		if item.Source == nil || !item.Source.Finished || len(item.Pods) > 0 {
			a.checkSetup(item)
			a.assess(item, tally)
		}
	}
	if len(a.leftToAdmission) > 0 {
		a.report.Warnings = append(a.report.Warnings,
			"these workloads have no pods now; audit assumes that admission will give their next pods their role: "+message.List(a.leftToAdmission))
	}
	order := types()
	slices.SortStableFunc(a.report.Findings, func(x, y Finding) int {
		return cmp.Compare(slices.Index(order, x.Type), slices.Index(order, y.Type))
	})
	a.report.Unchecked = a.unchecked.Lines()
	a.report.Warnings = append(a.report.Warnings, a.report.Unchecked...)
	return a.report
}

func (a *auditor) add(finding Finding) {
	if finding.Type == Dependent {
		a.report.Dependents = append(a.report.Dependents, finding)
		return
	}
	a.report.Findings = append(a.report.Findings, finding)
	a.report.Summary[finding.Type]++
}

func (a *auditor) checkNode(node *corev1.Node) {
	role := a.policies.DedicatedTo(node)
	guards := func(taint corev1.Taint) bool { return policy.Repels(taint) && !policy.IsConditionTaint(taint) }
	if role == nil || slices.ContainsFunc(node.Spec.Taints, guards) {
		return
	}
	if a.snap.TableNodes.Has(node.Name) {
		a.unchecked.Add("a table does not give these dedicated nodes' taints, so they are not checked; "+askForNodes, node.Name)
		return
	}
	message := "is dedicated but has no taint, so other schedulers put pods there"
	taint, tolerated := taintFor(role)
	if !tolerated {
		message += "; first give the role a toleration for " + taint.ToString()
	}
	a.add(Finding{Type: fault.UntaintedNode, Kind: policy.KindNode, Name: node.Name, Role: role.Name, Message: message, Fix: taintCommand(node, taint)})
}

// checkContradiction leaves it to the user which rule is wrong. explain tries the ways out.
func (a *auditor) checkContradiction(item *cluster.Item) {
	contradiction, found := a.contradictions[item]
	if !found {
		return
	}
	subject := item.String()
	if contradiction.Pod != nil {
		subject = item.Namespace + "/" + contradiction.Pod.Name
	}
	a.add(Finding{
		Type: fault.ExcludesRole, Kind: item.Kind, Namespace: item.Namespace, Name: item.Name, Role: contradiction.Role.Name,
		Message: "can run nowhere under its role: " + contradiction.String() + "; change one of the two", Fix: a.simulate("explain", subject),
	})
}

// checkSetup reports, once for the workload, what is wrong with how its pods are made.
func (a *auditor) checkSetup(item *cluster.Item) {
	reported := sets.New[fault.Kind]()
	for _, pod := range item.Specimens() {
		role, err := item.RoleOf(a.policies, pod)
		fix := fixer{auditor: a, item: item, pod: pod, role: role}
		once := func(kind fault.Kind, message string, command func() string) {
			if !reported.Has(kind) {
				reported.Insert(kind)
				a.add(fix.ofWorkload(kind, message, command()))
			}
		}
		if err != nil {
			once(fault.UnknownRole, err.Error(), fix.dropRoleLabel)
		}
		submitted := policy.BeforePlacement(pod)
		if stale := policy.StaleRules(submitted.Annotations, &submitted.Spec, role); len(stale) > 0 {
			text := "carries rendered rules that the policy no longer has: " + strings.Join(stale, "; ")
			if a.snap.Admission {
				text += "; if admission was made with --enforce, add that to the fix"
			}
			once(fault.Stale, text, fix.refresh)
		}
		if err == nil && policy.Outdated(pod, role) && !a.policies.MustBeMadeAgain(pod, role) {
			once(fault.Stale, "has the Pending pod "+pod.Name+", into which the scheduler wrote rules that the policy no longer has", fix.recreate)
		}
		if reachedOurScheduler(item, pod) && role.Unseen(pod) && !a.policies.MustBeMadeAgain(pod, role) {
			once(fault.Unseen, "has pods without their role's node rules, so an autoscaler cannot tell which pool they need", fix.reveal)
		}
		if pod.Spec.SchedulerName == v1alpha1.SchedulerName {
			once(Dependent, "names role-scheduler", fix.leave)
		} else if fix.templateHasGate() {
			once(Dependent, "has the gate "+v1alpha1.RulesGate+", which only role-scheduler removes", fix.leave)
		}
		if item.Kind == policy.KindDaemonSet && role != nil && !reported.Has(fault.MissesNodes) {
			if missed := a.missedNodes(item, role); len(missed) > 0 {
				once(fault.MissesNodes, "has no pod on these nodes of its role: "+message.List(missed), fix.renderAgain)
			}
			reported.Insert(fault.MissesNodes)
		}
	}
}

func nameOf(role *policy.Role) string {
	if role == nil {
		return ""
	}
	return role.Name
}

// missedNodes returns the nodes of the role that the DaemonSet would run on if it were rendered,
// and does not. Without its template, any healthy node of the role with no pod counts.
func (a *auditor) missedNodes(item *cluster.Item, role *policy.Role) []string {
	occupied := sets.New[string]()
	for _, pod := range item.Pods {
		occupied.Insert(pod.Spec.NodeName)
	}
	misses := func(node *corev1.Node) bool {
		return len(item.Pods) > 0 && !occupied.Has(node.Name) && !slices.ContainsFunc(node.Spec.Taints, policy.IsConditionTaint)
	}
	if item.Source != nil {
		written, rendered := item.Source.Template, policy.Render(item.Source.Template, role, true)
		misses = func(node *corev1.Node) bool { return runsOn(&rendered.Spec, node) && !runsOn(&written.Spec, node) }
	}
	var missed []string
	for _, node := range a.snap.Nodes {
		if !a.snap.UnlabelledNodes.Has(node.Name) && role.HasNode(node) && misses(node) {
			missed = append(missed, node.Name)
		}
	}
	return missed
}

// runsOn leaves aside the taints of a node's passing state.
func runsOn(spec *corev1.PodSpec, node *corev1.Node) bool {
	healthy := *node
	healthy.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), policy.IsConditionTaint)
	starts, _ := cluster.DaemonRunsOn(spec, &healthy)
	return starts
}
