package admission

import (
	"fmt"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const validatingName = v1alpha1.SchedulerName + "-dedicated"

// namesNode tests whether the pod picks the node that is the policy's parameter.
const namesNode = `
object.spec.?nodeName.orValue("") == params.metadata.name ||
object.spec.?nodeSelector[?"kubernetes.io/hostname"].orValue("") == variables.hostname ||
object.spec.?affinity.?nodeAffinity.?$required.?nodeSelectorTerms.orValue([]).exists(t,
  t.?matchFields.orValue([]).exists(e, e.operator == "In" && params.metadata.name in e.values) ||
  t.?matchExpressions.orValue([]).exists(e, e.key == "kubernetes.io/hostname" && e.operator == "In" && variables.hostname in e.values))`

// validatingObjects guards the dedicated roles. One binding has no parameter, and checks what a
// pod tolerates and selects. The others have the dedicated nodes as parameters, since only a
// node's own labels tell whose it is.
func validatingObjects(set *policy.Set, opts Options) ([]runtime.Object, error) {
	roles := set.Roles()
	if !slices.ContainsFunc(roles, func(role *policy.Role) bool { return role.Dedicated }) {
		return nil, nil
	}
	v := roleVariables(set)
	v.add("nodeLabels", `params.metadata.?labels.orValue({})`)
	v.add("hostname", `variables.nodeLabels[?"kubernetes.io/hostname"].orValue(params.metadata.name)`)
	v.add("nodeSelector", `object.spec.?nodeSelector.orValue({})`)
	v.addExpanded("namesNode", namesNode)
	v.add("roleHasNode", roleHas(roles, "variables.nodeLabels"))
	v.add("roleHasSelected", roleHas(roles, "variables.nodeSelector"))
	validations := []admissionv1.Validation{{
		Expression:        "params == null || !variables.namesNode || variables.roleHasNode",
		MessageExpression: `"node " + params.metadata.name + " is dedicated to a role that the pod does not have"`,
		Reason:            new(metav1.StatusReasonForbidden),
	}}
	bindings := []runtime.Object{binding(validatingName, nil, opts)}
	for _, role := range roles {
		if !role.Dedicated {
			continue
		}
		validations = append(validations, outsiderChecks(roles, role)...)
		for i := range role.NodeSelectors {
			nodes := &admissionv1.ParamRef{Selector: &role.NodeSelectors[i], ParameterNotFoundAction: new(admissionv1.AllowAction)}
			bindings = append(bindings, binding(validatingName+"-nodes-"+strconv.Itoa(len(bindings)), nodes, opts))
		}
	}
	return append([]runtime.Object{&admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: typeMeta("ValidatingAdmissionPolicy"), ObjectMeta: objectMeta(validatingName),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: policy.KindNode},
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule("", "pods", admissionv1.Create, admissionv1.Update)}},
			MatchConditions: []admissionv1.MatchCondition{
				// Any other update must pass, or a pod that is there already could not even lose its finalizers.
				{Name: "new-or-newly-tolerant", Expression: `oldObject == null || !has(object.spec.nodeName) && ` +
					`size(object.spec.?tolerations.orValue([])) > size(oldObject.spec.?tolerations.orValue([]))`},
				{Name: "not-exempt", Expression: "!" + anyOf(isStaticPod, allOf("request.namespace == "+quote(metav1.NamespaceSystem), isDaemonPod))},
				{Name: "not-left-to-rolefit", Expression: anyOf(`object.spec.?schedulerName.orValue("") != `+quote(v1alpha1.SchedulerName), "has(object.spec.nodeName)", isDaemonPod)},
			},
			Variables: v, Validations: validations, FailurePolicy: new(admissionv1.Fail),
		},
	}}, bindings...), v.checkSize()
}

func binding(name string, nodes *admissionv1.ParamRef, opts Options) runtime.Object {
	actions := []admissionv1.ValidationAction{admissionv1.Warn}
	if opts.Enforce {
		actions = []admissionv1.ValidationAction{admissionv1.Deny}
	}
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: typeMeta("ValidatingAdmissionPolicyBinding"), ObjectMeta: objectMeta(name),
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: validatingName, ParamRef: nodes, ValidationActions: actions},
	}
}

// roleHas tests whether the pod's role has node selectors that match the labels.
func roleHas(roles []*policy.Role, labels string) string {
	var conditions []string
	for i, role := range roles {
		if len(role.NodeSelectors) > 0 {
			conditions = append(conditions, allOf("variables.role == "+strconv.Itoa(i), matchesAny(labels, role.NodeSelectors)))
		}
	}
	return anyOf(conditions...)
}

func matchesAny(labels string, selectors []metav1.LabelSelector) string {
	var conditions []string
	for _, selector := range selectors {
		conditions = append(conditions, matchesLabels(labels, selector))
	}
	return anyOf(conditions...)
}

// outsiderChecks keeps pods from tolerating a dedicated role's taints and selecting its labels.
func outsiderChecks(roles []*policy.Role, dedicated *policy.Role) []admissionv1.Validation {
	var checks []admissionv1.Validation
	add := func(allowed, forbidden, message string) {
		checks = append(checks, admissionv1.Validation{
			Expression: anyOf("params != null", allowed, "!"+forbidden), Reason: new(metav1.StatusReasonForbidden),
			Message: fmt.Sprintf("the pod %s of the dedicated role %s, which it does not have", message, dedicated.Name),
		})
	}
	for _, guarded := range dedicated.Tolerations {
		if guarded.Effect == corev1.TaintEffectPreferNoSchedule {
			continue
		}
		// Roles may share a taint, and each may then tolerate it.
		var sharers []int
		for i, role := range roles {
			if slices.ContainsFunc(role.Tolerations, func(t corev1.Toleration) bool { return overlap(t, guarded) }) {
				sharers = append(sharers, i)
			}
		}
		add("variables.role in "+list(sharers, strconv.Itoa), toleratesLike(guarded), "tolerates the taint "+policy.TolerationText(guarded))
	}
	// A selector that only rules labels out would match a pod that selects nothing.
	positive := slices.DeleteFunc(slices.Clone(dedicated.NodeSelectors), func(selector metav1.LabelSelector) bool {
		return len(selector.MatchLabels) == 0 && !slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
		})
	})
	if len(positive) > 0 {
		add("variables.roleHasSelected", matchesAny("variables.nodeSelector", positive), "selects the nodes")
	}
	return checks
}

// overlap reports whether some taint is tolerated by both.
func overlap(a, b corev1.Toleration) bool {
	sameValue := a.Operator == corev1.TolerationOpExists || b.Operator == corev1.TolerationOpExists || a.Value == b.Value
	return a.Key == b.Key && sameValue && (a.Effect == "" || b.Effect == "" || a.Effect == b.Effect)
}

// toleratesLike is overlap, for any of the pod's tolerations.
func toleratesLike(guarded corev1.Toleration) string {
	conditions := []string{`t.?key.orValue("") in ` + list([]string{"", guarded.Key}, quote), `t.?effect.orValue("") != "PreferNoSchedule"`}
	if guarded.Operator != corev1.TolerationOpExists {
		conditions = append(conditions, anyOf(`!(t.?operator.orValue("") in ["", "Equal"])`, `t.?value.orValue("") == `+quote(guarded.Value)))
	}
	if guarded.Effect != "" {
		conditions = append(conditions, `t.?effect.orValue("") in `+list([]string{"", string(guarded.Effect)}, quote))
	}
	return "object.spec.?tolerations.orValue([]).exists(t, " + allOf(conditions...) + ")"
}
