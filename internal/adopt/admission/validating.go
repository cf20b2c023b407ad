package admission

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// kubectl apply deletes nothing, so a binding of an earlier output may still be there, with its own
// nodes and action. These three policies are always written, and make such a binding harmless:
// they test for themselves whether a node is dedicated, and each action has a policy of its own.
const (
	specGuardName     = v1alpha1.SchedulerName + "-dedicated"
	nodeGuardName     = specGuardName + "-nodes"
	warnNodeGuardName = nodeGuardName + "-warn"
	denyNodeGuardName = nodeGuardName + "-deny"
)

// validatingObjects guards the dedicated roles. One policy checks what a pod tolerates and selects.
// Another has the dedicated nodes as parameters, since only a node's own labels tell whose it is.
func validatingObjects(set *policy.Set, opts Options) ([]runtime.Object, error) {
	action, used, unused := admissionv1.Warn, warnNodeGuardName, denyNodeGuardName
	if opts.Enforce {
		action, used, unused = admissionv1.Deny, denyNodeGuardName, warnNodeGuardName
	}
	dedicated := slices.DeleteFunc(slices.Clone(set.Roles()), func(role *policy.Role) bool { return !role.Dedicated })
	if len(dedicated) == 0 {
		return []runtime.Object{idlePolicy(specGuardName), idlePolicy(unused), idlePolicy(used)}, nil
	}
	specs, nodes := specGuard(set, dedicated), nodeGuard(set, dedicated)
	objects := []runtime.Object{
		specs.policy(specGuardName), idlePolicy(unused), nodes.policy(used), binding(specGuardName, specGuardName, nil, action),
	}
	for i, selector := range nodeSelectorsOf(dedicated) {
		params := &admissionv1.ParamRef{Selector: &selector, ParameterNotFoundAction: new(admissionv1.AllowAction)}
		objects = append(objects, binding(nodeGuardName+"-"+strconv.Itoa(i+1), used, params, action))
	}
	return objects, errors.Join(specs.variables.checkSize(), nodes.variables.checkSize())
}

// guard is what sets one validating policy apart from the others.
type guard struct {
	conditions  []admissionv1.MatchCondition
	variables   variables
	validations []admissionv1.Validation
}

func (g *guard) forbid(condition, message string) {
	g.validations = append(g.validations, admissionv1.Validation{
		Expression: "!(" + condition + ")", MessageExpression: expand(message), Reason: new(metav1.StatusReasonForbidden),
	})
}

func (g *guard) policy(name string) runtime.Object {
	p := validatingPolicy(name, rule("", "pods", admissionv1.Create, admissionv1.Update))
	p.Spec.Variables, p.Spec.Validations = g.variables, g.validations
	p.Spec.MatchConditions = slices.Concat(g.conditions, []admissionv1.MatchCondition{
		// Any other update must pass, or a pod that is there already could not even lose its finalizers.
		{Name: "new-or-newly-tolerant", Expression: `oldObject == null || !has(object.spec.nodeName) && ` +
			`size(object.spec.?tolerations.orValue([])) > size(oldObject.spec.?tolerations.orValue([]))`},
		{Name: "not-exempt", Expression: "!" + anyOf(isStaticPod, allOf("request.namespace == "+quote(metav1.NamespaceSystem), isDaemonPod))},
		{Name: "not-left-to-rolefit", Expression: anyOf(`object.spec.?schedulerName.orValue("") != `+quote(v1alpha1.SchedulerName), "has(object.spec.nodeName)", isDaemonPod)},
	})
	return p
}

// idlePolicy matches a resource that does not exist, so it costs nothing, whatever is bound to it.
func idlePolicy(name string) runtime.Object {
	p := validatingPolicy(name, rule(v1alpha1.GroupName, "nothing", admissionv1.Create))
	p.Spec.Validations = []admissionv1.Validation{{Expression: "true"}}
	return p
}

func validatingPolicy(name string, matches admissionv1.NamedRuleWithOperations) *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: typeMeta("ValidatingAdmissionPolicy"), ObjectMeta: objectMeta(name),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: policy.KindNode},
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{matches}},
			FailurePolicy:    new(admissionv1.Fail),
		},
	}
}

func binding(name, policyName string, nodes *admissionv1.ParamRef, action admissionv1.ValidationAction) runtime.Object {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: typeMeta("ValidatingAdmissionPolicyBinding"), ObjectMeta: objectMeta(name),
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: policyName, ParamRef: nodes, ValidationActions: []admissionv1.ValidationAction{action},
		},
	}
}

// nodeSelectorsOf returns selectors for the roles' nodes. The API server goes through all nodes for
// each one, so those that only ask for a value of the same label become one.
func nodeSelectorsOf(roles []*policy.Role) []metav1.LabelSelector {
	var selectors []metav1.LabelSelector
	valuesOf := map[string][]string{}
	for _, role := range roles {
		for _, selector := range role.NodeSelectors {
			if len(selector.MatchLabels) != 1 || len(selector.MatchExpressions) > 0 {
				selectors = append(selectors, selector)
				continue
			}
			for key, value := range selector.MatchLabels {
				valuesOf[key] = append(valuesOf[key], value)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(valuesOf)) {
		slices.Sort(valuesOf[key])
		selectors = append(selectors, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: key, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(valuesOf[key])},
		}})
	}
	return selectors
}
