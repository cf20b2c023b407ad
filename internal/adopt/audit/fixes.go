package audit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const getPolicies = "kubectl get rolepolicies -o yaml"

// applyAdmission serves the pods that are made from then on, also where their template cannot be edited.
func applyAdmission(keepScheduler bool) string {
	flags := "--policy -"
	if keepScheduler {
		flags = "--keep-scheduler " + flags
	}
	return getPolicies + " | rolectl admission " + flags + " | kubectl apply -f -"
}

// showsKeepScheduler reports whether admission should leave schedulerName alone: it did so for some pod,
// or the roles are rendered and no pod names role-scheduler.
func showsKeepScheduler(items []*cluster.Item) bool {
	rendered, named := false, false
	for _, item := range items {
		inTemplate := item.Source != nil && policy.RenderedRole(item.Source.Template.Annotations) != ""
		for _, pod := range item.Specimens() {
			switch {
			case pod.Spec.SchedulerName == v1alpha1.SchedulerName:
				named = true
			case inTemplate:
				rendered = true
			case policy.RenderedRole(pod.Annotations) != "" && policy.NamesDefaultScheduler(&pod.Spec):
				return true
			}
		}
	}
	return rendered && !named
}

// simulate returns a command of simulate on the audit's input. None of them changes a cluster.
func (a *auditor) simulate(words ...string) string {
	return message.Command(slices.Concat([]string{"simulate"}, words, a.inputFlags)...)
}

// fixer writes the commands that fix one pod's workload. None deletes or evicts a pod.
type fixer struct {
	*auditor
	item *cluster.Item
	pod  *corev1.Pod
	role *policy.Role
}

func (f fixer) kubectl(verb, object string, args ...string) string {
	return message.Command(slices.Concat([]string{"kubectl"}, strings.Fields(verb), []string{"-n", f.item.Namespace, object}, args)...)
}

// customGroup returns the API group of a workload that is a custom resource, and else "".
func (f fixer) customGroup() string {
	var apiVersion string
	if f.item.Source != nil {
		apiVersion = f.item.Source.APIVersion
	} else if owner := metav1.GetControllerOfNoCopy(f.pod); owner != nil {
		apiVersion = owner.APIVersion
	}
	if group, _, _ := strings.Cut(apiVersion, "/"); strings.Contains(group, ".") {
		return group
	}
	return ""
}

// workload names, for kubectl, the object that holds the pods' template.
func (f fixer) workload() string {
	if source := f.item.Source; source != nil && source.TemplateFrom != nil {
		return strings.ToLower(source.TemplateFrom.Kind) + "/" + source.TemplateFrom.Name
	}
	resource := strings.ToLower(f.item.Kind)
	if group := f.customGroup(); group != "" {
		resource += "." + group
	}
	return resource + "/" + f.item.Name
}

// editable is false for a Job's template, which is immutable, and for one that an operator would put back.
func (f fixer) editable() bool {
	// A Rollout's pods do not tell where its template is. An unknown group's kind only shares a name.
	if f.item.Kind == policy.KindRollout && f.item.Source == nil || !slices.Contains([]string{"", policy.ArgoGroup, policy.KruiseGroup}, f.customGroup()) {
		return false
	}
	operated := f.item.Source != nil && metav1.GetControllerOfNoCopy(f.item.Source) != nil
	return f.item.BuiltIn() && !operated && !slices.Contains([]string{policy.KindPod, policy.KindNode, policy.KindJob}, f.item.Kind)
}

// templatePatch is a merge patch, in which null removes a field.
type templatePatch struct {
	Metadata *metadataPatch `json:"metadata,omitempty"`
	Spec     *specPatch     `json:"spec,omitempty"`
}

type metadataPatch struct {
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

type specPatch struct {
	SchedulerName   string                      `json:"schedulerName,omitempty"`
	SchedulingGates *[]corev1.PodSchedulingGate `json:"schedulingGates,omitempty"`
	*placementPatch
}

type placementPatch struct {
	Tolerations []corev1.Toleration `json:"tolerations"`
	Affinity    struct {
		NodeAffinity *nodeAffinityPatch `json:"nodeAffinity"`
	} `json:"affinity"`
}

type nodeAffinityPatch struct {
	Required  *corev1.NodeSelector             `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []corev1.PreferredSchedulingTerm `json:"preferredDuringSchedulingIgnoredDuringExecution"`
}

func (f fixer) patch(change templatePatch) string {
	// It holds only strings, numbers and lists of them, which always encode.
	template, _ := json.Marshal(change)
	patch := `{"spec":{"template":` + string(template) + "}}"
	if f.item.Kind == policy.KindCronJob {
		patch = `{"spec":{"jobTemplate":` + patch + "}}"
	}
	return f.kubectl("patch", f.workload(), "--type=merge", "-p", patch)
}

// admission keeps to the way in which admission was made: a cluster that does without role-scheduler may not have it.
func (f fixer) admission() string {
	return applyAdmission(f.keepsScheduler)
}

func (f fixer) enforce() string {
	hasShares, otherScheduler := len(f.role.SharesFor(f.item.Identity)) > 0, !policy.NamesDefaultScheduler(&f.pod.Spec)
	switch {
	case hasShares && otherScheduler:
		return withComment("", "it names the scheduler "+f.pod.Spec.SchedulerName+", which it may need, so give it a role without shares")
	case hasShares && f.keepsScheduler && (f.snap.Admission || !f.editable()):
		// Admission would send every role's pods to a scheduler that may be gone, or about to go.
		return withComment("", "only role-scheduler follows shares, and this cluster does without it; take them out of the role, or name that scheduler once it runs")
	case !f.editable():
		return f.script(f.admission(), "")
	case f.snap.Admission:
		// Whoever uses admission has chosen to leave the templates alone.
		return f.restartAfter(f.admission())
	case f.item.Kind == policy.KindDaemonSet || otherScheduler:
		return f.script("", f.render(true))
	}
	return f.script("", f.patch(templatePatch{Spec: &specPatch{SchedulerName: v1alpha1.SchedulerName}}))
}

// renderAgain gives a DaemonSet's template the rules of its role.
func (f fixer) renderAgain() string {
	if !f.editable() {
		return f.script(f.admission(), "")
	}
	if f.snap.Admission {
		return f.restartAfter(f.admission())
	}
	return f.script("", f.render(f.pod.Spec.SchedulerName != v1alpha1.SchedulerName))
}

// refresh replaces stale rules. Admission holds its own copy of the roles, so it is that which must be made again.
func (f fixer) refresh() string {
	if f.snap.Admission || !f.editable() {
		return f.restartAfter(f.admission())
	}
	source := f.item.Source
	if source != nil && f.item.Kind != policy.KindDaemonSet && len(policy.StaleRules(source.Template.Annotations, &source.Template.Spec, f.role)) == 0 {
		return f.restartAfter("")
	}
	return f.script("", f.render(f.pod.Spec.SchedulerName != v1alpha1.SchedulerName))
}

// restartAfter runs first, if any, and then has the pods made again, where a controller can do that in turn.
func (f fixer) restartAfter(first string) string {
	switch {
	case len(f.item.Pods) == 0 && f.item.Kind != policy.KindDaemonSet:
		return f.script(first, "")
	case f.editable() && f.item.Kind == policy.KindRollout:
		return f.script(first, f.kubectl("argo rollouts restart", f.item.Name))
	case f.editable() && f.customGroup() == "" && f.restartsOnRequest():
		return f.script(first, f.kubectl("rollout restart", f.workload()))
	}
	return withComment(f.script(first, ""), "its running pods stay as they are until they are replaced, which kubectl cannot do safely")
}

func (f fixer) restartsOnRequest() bool {
	if source := f.item.Source; source != nil && source.StatefulSetStrategy != nil {
		return source.StatefulSetStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
	}
	// A DaemonSet takes no notice of new rules until its template is written to, whatever its strategy.
	return slices.Contains([]string{policy.KindDeployment, policy.KindStatefulSet, policy.KindDaemonSet}, f.item.Kind)
}

func (f fixer) render(keepScheduler bool) string {
	if f.item.Source == nil {
		render := "rolectl render --policy <(" + getPolicies + ")"
		if keepScheduler {
			render += " --keep-scheduler"
		}
		return f.kubectl("get", f.workload(), "-o", "yaml") + " | " + render + " | kubectl replace -f -"
	}
	return f.patchTo(policy.Render(f.item.Source.Template, f.role, keepScheduler))
}

func (f fixer) patchTo(template corev1.PodTemplateSpec) string {
	placement := &placementPatch{Tolerations: template.Spec.Tolerations}
	if affinity := template.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		placement.Affinity.NodeAffinity = &nodeAffinityPatch{
			Required:  affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			Preferred: affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
		}
	}
	annotations := map[string]*string{v1alpha1.AppliedAnnotation: nil}
	if record, ok := template.Annotations[v1alpha1.AppliedAnnotation]; ok {
		annotations[v1alpha1.AppliedAnnotation] = &record
	}
	spec := &specPatch{SchedulerName: cmp.Or(template.Spec.SchedulerName, corev1.DefaultSchedulerName), placementPatch: placement}
	if f.templateHasGate() && template.Spec.SchedulerName != v1alpha1.SchedulerName {
		// No other scheduler would ever remove it.
		spec.SchedulingGates = new(policy.OtherGates(&template.Spec))
	}
	return f.patch(templatePatch{Metadata: &metadataPatch{Annotations: annotations}, Spec: spec})
}

// move leaves it to the planner, which tries each move first. A DaemonSet would put its pod right back.
func (f fixer) move() string {
	if f.item.Kind == policy.KindDaemonSet {
		return f.renderAgain()
	}
	return f.simulate("plan")
}

func (f fixer) dropRoleLabel() string {
	if f.editable() {
		return f.script("", f.patch(templatePatch{Metadata: &metadataPatch{Labels: map[string]*string{v1alpha1.RoleLabel: nil}}}))
	}
	if len(f.item.Pods) == 0 {
		return "kubectl edit rolepolicies"
	}
	return f.kubectl("label", "pod/"+f.pod.Name, v1alpha1.RoleLabel+"-")
}

// leave hands the workload to the default scheduler, with its role's rules where its template is known.
// Admission comes first, or it would name role-scheduler again.
func (f fixer) leave() string {
	first, source := "", f.item.Source
	if f.snap.Admission || !f.editable() {
		first = applyAdmission(true)
	}
	switch {
	case !f.editable() || source != nil && source.Template.Spec.SchedulerName != v1alpha1.SchedulerName && !f.templateHasGate():
		return f.restartAfter(first)
	case source == nil:
		return f.script(first, f.patch(templatePatch{Spec: &specPatch{SchedulerName: corev1.DefaultSchedulerName}}))
	}
	template := policy.Render(source.Template, f.role, true)
	if template.Spec.SchedulerName == v1alpha1.SchedulerName {
		template.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
	return f.script(first, f.patchTo(template))
}

// taintFor returns a taint for a dedicated role's nodes: one that the role tolerates, if there is one.
func taintFor(role *policy.Role) (taint corev1.Taint, tolerated bool) {
	for _, toleration := range role.Tolerations {
		if toleration.Effect == "" || toleration.Effect == corev1.TaintEffectNoSchedule {
			return corev1.Taint{Key: toleration.Key, Value: toleration.Value, Effect: corev1.TaintEffectNoSchedule}, true
		}
	}
	return corev1.Taint{Key: v1alpha1.GroupName + "/dedicated", Value: role.Name, Effect: corev1.TaintEffectNoSchedule}, false
}

func taintCommand(node *corev1.Node, taint corev1.Taint) string {
	return message.Command("kubectl", "taint", "node", node.Name, taint.ToString())
}
