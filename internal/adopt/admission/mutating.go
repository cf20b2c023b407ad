// Package admission writes policies as admission policies, so that the API server does to new
// pods what rolectl render does to manifests. The CEL here mirrors internal/policy, and a test
// against a real API server holds the two together.
package admission

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Options chooses among the behaviours.
type Options struct {
	// KeepScheduler leaves schedulerName as it is.
	KeepScheduler bool
	// Enforce refuses the pods that would get onto dedicated nodes, instead of warning of them.
	Enforce bool
	// ServerSide allows objects that are too large for a client-side apply.
	ServerSide bool
}

// Objects returns the admission policies and their bindings.
func Objects(set *policy.Set, opts Options) ([]runtime.Object, error) {
	mutating, err := MutatingPolicy(set, opts)
	if err != nil {
		return nil, err
	}
	validating, err := validatingObjects(set, opts)
	if err != nil {
		return nil, err
	}
	mutatingBinding := &admissionv1.MutatingAdmissionPolicyBinding{
		TypeMeta: typeMeta("MutatingAdmissionPolicyBinding"), ObjectMeta: objectMeta(mutating.Name),
		Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: mutating.Name},
	}
	if opts.KeepScheduler {
		mutatingBinding.Labels[v1alpha1.KeepsSchedulerLabel] = "true"
	}
	objects := slices.Concat([]runtime.Object{mutating, mutatingBinding}, validating)
	return objects, checkObjectSizes(objects, opts)
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
}

// By this label kubectl can find, and prune, all that rolectl printed.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedByValue = "rolectl"
)

func objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{managedByLabel: managedByValue}}
}

// IsOutput reports whether an admission policy or binding came from Objects, for any set.
func IsOutput(object metav1.Object) bool {
	name := object.GetName()
	return object.GetLabels()[managedByLabel] == managedByValue && (name == v1alpha1.SchedulerName || strings.HasPrefix(name, specGuardName))
}

func rule(group, resource string, operations ...admissionv1.OperationType) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: operations, Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}}
}

// MutatingPolicy returns the one of Objects that gives pods their roles.
func MutatingPolicy(set *policy.Set, opts Options) (*admissionv1.MutatingAdmissionPolicy, error) {
	v := roleVariables(set)
	v.addPlacement()
	v.addRemoval()
	v.addRules(set)
	v.addMissingTolerations()
	v.addAddition(opts)
	var namespaces []string
	for _, p := range set.Policies() {
		namespaces = append(namespaces, p.Namespaces...)
	}
	jsonPatch := func(expression string) admissionv1.Mutation {
		return admissionv1.Mutation{PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{Expression: expand(expression)}}
	}
	kruiseDaemonSets := rule(policy.KruiseGroup, "daemonsets", admissionv1.Create, admissionv1.Update)
	kruiseDaemonSets.APIVersions = []string{"*"}
	return &admissionv1.MutatingAdmissionPolicy{
		TypeMeta: typeMeta("MutatingAdmissionPolicy"), ObjectMeta: objectMeta(v1alpha1.SchedulerName),
		Spec: admissionv1.MutatingAdmissionPolicySpec{
			// A DaemonSet's pods are made for nodes that its template picked, so it is the template that has to change.
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{
				rule("", "pods", admissionv1.Create), rule("apps", "daemonsets", admissionv1.Create, admissionv1.Update), kruiseDaemonSets,
			}},
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "in-a-policy", Expression: holdsNamespace(namespaces)},
				{Name: "yet-to-be-placed", Expression: `request.kind.kind == "DaemonSet" ? !has(object.spec.template.spec.nodeName) : ` +
					"!" + anyOf("has(object.spec.nodeName)", isDaemonPod, isStaticPod)},
			},
			Variables: v, FailurePolicy: new(admissionv1.Fail), ReinvocationPolicy: admissionv1.IfNeededReinvocationPolicy,
			// Variables are worked out anew for each mutation, so the second sees the pod as the first left it.
			Mutations: []admissionv1.Mutation{jsonPatch(removalPatch), jsonPatch(additionPatch)},
		},
	}, v.checkSize()
}

// KeepsScheduler reports whether a mutating policy was written with Options.KeepScheduler.
func KeepsScheduler(mutating *admissionv1.MutatingAdmissionPolicy) bool {
	return slices.Contains(mutating.Spec.Variables, neverSetsScheduler)
}

var neverSetsScheduler = admissionv1.Variable{Name: "setsScheduler", Expression: "false"}

func (v *variables) addExpanded(name, expression string) { v.add(name, expand(expression)) }

// addPlacement reads the fields that a role adds to. It copies the terms, since the API server
// cannot put parts of the object itself into a patch.
func (v *variables) addPlacement() {
	v.add("path", `request.kind.kind == "DaemonSet" ? "/spec/template" : ""`)
	v.add("annotationPath", "variables.path + "+quote("/metadata/annotations/"+strings.ReplaceAll(v1alpha1.AppliedAnnotation, "/", "~1")))
	v.add("nodeAffinity", `variables.pod.spec.?affinity.?nodeAffinity.orValue({})`)
	v.addExpanded("terms", `variables.nodeAffinity.?$required.?nodeSelectorTerms.orValue([]).map(t, $copyOf(t))`)
	v.addExpanded("termTexts", `variables.terms.map(t, t.?matchExpressions.orValue([]).map(e, $requirementText(e)))`)
	v.addExpanded("preferences", `variables.nodeAffinity.?$preferred.orValue([]).map(p,
  dyn({"weight": dyn(p.weight), "preference": [p.?preference.orValue({})].map(t, $copyOf(t))[0]}))`)
	v.addExpanded("tolerationTexts", `variables.pod.spec.?tolerations.orValue([]).map(t, $tolerationText(t))`)
}

// isLastOf tests whether texts[i] is among the last items that a list of recorded texts accounts for.
func isLastOf(texts, recorded string) string {
	return fmt.Sprintf("(size(%[1]s.slice(i + 1, size(%[1]s)).filter(x, x == %[1]s[i])) < size(%[2]s.filter(x, x == %[1]s[i])))", texts, recorded)
}

// isFirstOf is isLastOf for the first items.
func isFirstOf(texts, recorded string) string {
	return fmt.Sprintf("(%[1]s[i] in %[2]s && size(%[1]s.slice(0, i).filter(x, x == %[1]s[i])) < size(%[2]s.filter(x, x == %[1]s[i])))", texts, recorded)
}

// addRemoval mirrors policy's strip. It expects the terms that a render made from one of the pod's
// own terms to be still next to each other.
func (v *variables) addRemoval() {
	v.addExpanded("record", `variables.pod.?metadata.?annotations[?$annotation].orValue("").split($entrySeparator)`)
	v.addEntries("recordedTerms", "variables.record", policy.EntryNode)
	v.addEntries("recordedPreferences", "variables.record", policy.EntryPrefer)
	v.addEntries("recordedFirstTolerations", "variables.record", policy.EntryTolerateFirst)
	v.addEntries("recordedTolerations", "variables.record", policy.EntryTolerate)
	v.addEntries("recordedScheduler", "variables.record", policy.EntryScheduler)
	v.addExpanded("recordedRules", `variables.recordedTerms.map(x, x.split($requirementSeparator))`)
	v.addExpanded("placeInRun", `
lists.range(size(variables.terms)).map(i, size(variables.terms.slice(0, i).filter(t, !$isEmpty(t))) % size(variables.recordedRules))`)
	v.addExpanded("uncrossed", `
variables.terms.transformList(n, t, {
  "matchExpressions": dyn(t.?matchExpressions.orValue([]).transformList(i, e, !`+
		isLastOf("variables.termTexts[n]", "variables.recordedRules[variables.placeInRun[n]]")+`, e)),
  "matchFields": dyn(t.?matchFields.orValue([]))
})`)
	v.addExpanded("ownTerms", `
size(variables.recordedRules) == 0 ? variables.terms : variables.terms.transformList(n, t, [n - variables.placeInRun[n]].map(start,
  $isEmpty(t) || start < 0 || start + size(variables.recordedRules) > size(variables.terms) ||
  !variables.recordedRules.all(j, rule, sets.contains(variables.termTexts[start + j], rule) && variables.uncrossed[start + j] == variables.uncrossed[start]) ? [dyn(t)] :
  n == start ? [dyn(variables.uncrossed[n])].filter(t, !$isEmpty(t)) : []
)[0]).flatten()`)
	v.addExpanded("preferenceTexts", `
variables.preferences.map(p, string(p.weight) + " " + p.?preference.?matchExpressions.orValue([]).map(e, $requirementText(e)).join($requirementSeparator))`)
	v.add("ownPreferences", "variables.preferences.transformList(i, p, !"+isLastOf("variables.preferenceTexts", "variables.recordedPreferences")+", p)")
	v.add("addedTolerations", "lists.range(size(variables.tolerationTexts)).filter(i, "+
		isFirstOf("variables.tolerationTexts", "variables.recordedFirstTolerations")+" || "+
		isLastOf("variables.tolerationTexts", "variables.recordedTolerations")+")")
}

const removalPatch = `variables.isOwn || !variables.pod.?metadata.?annotations[?$annotation].hasValue() ? [] :
[JSONPatch{op: "remove", path: variables.annotationPath}] +
variables.addedTolerations.reverse().map(i, JSONPatch{op: "remove", path: variables.path + "/spec/tolerations/" + string(i)}) +
(size(variables.recordedScheduler) == 0 || variables.pod.spec.?schedulerName.orValue("") != $ourName ? [] : [JSONPatch{
  op: "add", path: variables.path + "/spec/schedulerName", value: variables.recordedScheduler[0] == "" ? "default-scheduler" : variables.recordedScheduler[0]
}]) +
(size(variables.terms) + size(variables.preferences) == 0 ? [] :
 size(variables.ownTerms) + size(variables.ownPreferences) == 0 ? [JSONPatch{
  op: "remove", path: variables.path + "/spec/affinity" + (has(variables.pod.spec.affinity.podAffinity) || has(variables.pod.spec.affinity.podAntiAffinity) ? "/nodeAffinity" : "")
}] : [JSONPatch{op: "add", path: variables.path + "/spec/affinity/nodeAffinity", value: {
  ?"$required": size(variables.ownTerms) > 0 ? optional.of(dyn({"nodeSelectorTerms": variables.ownTerms})) : optional.none(),
  "$preferred": dyn(variables.ownPreferences)
}}])`

// addAddition mirrors policy's placement.add.
func (v *variables) addAddition(opts Options) {
	v.addExpanded("addsTerms", `
size(variables.roleTerms) > 0 && (size(variables.terms) == 0 || !variables.terms.all(n, t,
  $isEmpty(t) || variables.roleTermTexts.exists(x, sets.contains(variables.termTexts[n], x.split($requirementSeparator)))))`)
	v.addExpanded("crossedTerms", `
size(variables.terms) == 0 ? variables.roleTerms : variables.terms.map(t, $isEmpty(t) ? [dyn(t)] : variables.roleTerms.map(r, dyn({
  "matchExpressions": dyn(t.?matchExpressions.orValue([]) + r.matchExpressions), "matchFields": dyn(t.?matchFields.orValue([]))
}))).flatten()`)
	setsScheduler := `variables.pod.spec.?schedulerName.orValue("") in ["", "default-scheduler"]`
	if opts.KeepScheduler {
		setsScheduler = neverSetsScheduler.Expression
	}
	v.addExpanded(neverSetsScheduler.Name, setsScheduler)
	v.addExpanded("newRecord", `
([$roleEntry + variables.roleName] +
 (variables.addsTerms ? variables.roleTermTexts.map(x, $nodeEntry + x) : []) +
 variables.rolePreferenceTexts.map(x, $preferEntry + x) +
 variables.firstTolerations.map(t, $tolerateFirstEntry + $tolerationText(t)) +
 variables.lastTolerations.map(t, $tolerateEntry + $tolerationText(t)) +
 (variables.setsScheduler ? [$schedulerEntry + variables.pod.spec.?schedulerName.orValue("")] : [])
).join($entrySeparator)`)
}

// A pod whose label names no role goes to role-scheduler too, which keeps it Pending and says why.
const additionPatch = `variables.isOwn || variables.role < 0 && !variables.labelled ? [] :
(variables.setsScheduler ? [JSONPatch{op: "add", path: variables.path + "/spec/schedulerName", value: $ourName}] : []) +
(variables.role < 0 ? [] :
  (has(variables.pod.metadata) ? [] : [JSONPatch{op: "add", path: variables.path + "/metadata", value: {}}]) +
  (variables.pod.?metadata.?annotations.hasValue() ? [JSONPatch{op: "add", path: variables.annotationPath, value: variables.newRecord}] :
   [JSONPatch{op: "add", path: variables.path + "/metadata/annotations", value: {$annotation: variables.newRecord}}]) +
  (size(variables.tolerationTexts) == 0 ? [JSONPatch{op: "add", path: variables.path + "/spec/tolerations", value: []}] : []) +
  variables.firstTolerations.reverse().map(t, JSONPatch{op: "add", path: variables.path + "/spec/tolerations/0", value: t}) +
  variables.lastTolerations.map(t, JSONPatch{op: "add", path: variables.path + "/spec/tolerations/-", value: t}) +
  (!variables.addsTerms && size(variables.rolePreferences) == 0 ? [] :
    (has(variables.pod.spec.affinity) ? [] : [JSONPatch{op: "add", path: variables.path + "/spec/affinity", value: {}}]) +
    [JSONPatch{op: "add", path: variables.path + "/spec/affinity/nodeAffinity", value: {
      ?"$required": !variables.addsTerms && size(variables.terms) == 0 ? optional.none() :
        optional.of(dyn({"nodeSelectorTerms": variables.addsTerms ? variables.crossedTerms : variables.terms})),
      "$preferred": dyn(variables.preferences + variables.rolePreferences)
    }}]
  )
)`
