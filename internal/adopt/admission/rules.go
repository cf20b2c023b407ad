package admission

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// rulesOf writes what a role adds to a pod, with the text by which the annotation records each part.
func rulesOf(role *policy.Role) string {
	// Rendering an empty template drops the tolerations that the role repeats.
	tolerations := policy.Render(corev1.PodTemplateSpec{}, role, true).Spec.Tolerations
	return fields{
		"name":      quote(role.Name),
		"terms":     list(role.NodeTerms, termValue),
		"termTexts": list(role.NodeTerms, func(term corev1.NodeSelectorTerm) string { return quote(policy.TermText(term)) }),
		"preferences": list(role.Preferences, func(p corev1.PreferredSchedulingTerm) string {
			value := fields{"weight": strconv.Itoa(int(p.Weight)), "preference": termValue(p.Preference)}
			return fields{"text": quote(policy.PreferenceText(p)), "value": value.String()}.String()
		}),
		"tolerations": list(tolerations, func(t corev1.Toleration) string {
			return fields{"text": quote(policy.TolerationText(t)), "value": tolerationValue(t)}.String()
		}),
	}.String()
}

func termValue(term corev1.NodeSelectorTerm) string {
	return fields{"matchExpressions": list(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) string {
		return fields{"key": quote(r.Key), "operator": quote(string(r.Operator)), "values": list(r.Values, quote)}.String()
	})}.String()
}

func tolerationValue(t corev1.Toleration) string {
	value := fields{"key": quote(t.Key), "operator": quote(string(t.Operator)), "value": quote(t.Value), "effect": quote(string(t.Effect))}
	if t.TolerationSeconds != nil {
		value["tolerationSeconds"] = strconv.FormatInt(*t.TolerationSeconds, 10)
	}
	return value.String()
}

const copyOfRequirements = `.orValue([]).map(e, {"key": dyn(e.key), "operator": dyn(e.operator), "values": dyn(e.?values.orValue([]).map(x, x))})`

// expand fills in the placeholders in this package's CEL. CEL cannot define functions, so a placeholder
// such as $isEmpty(t) is a macro. Its argument must have exactly the name given here.
var expand = strings.NewReplacer(
	"$requirementText(e)", `(e.key + " " + e.operator + (size(e.?values.orValue([])) > 0 ? " " + e.values.join(",") : ""))`,
	"$tolerationText(t)", `(t.?key.orValue("") + (t.?operator.orValue("") == "Exists" ? "" : `+
		`(t.?operator.orValue("") in ["", "Equal"] ? "=" : " " + t.operator + " ") + t.?value.orValue("")) + ":" + t.?effect.orValue(""))`,
	"$copyOf(t)", `dyn({"matchExpressions": t.?matchExpressions`+copyOfRequirements+`, "matchFields": t.?matchFields`+copyOfRequirements+`})`,
	"$isEmpty(t)", `(size(t.?matchExpressions.orValue([])) + size(t.?matchFields.orValue([])) == 0)`,
	"$required", "requiredDuringSchedulingIgnoredDuringExecution",
	"$preferred", "preferredDuringSchedulingIgnoredDuringExecution",
	"$entrySeparator", quote(policy.EntrySeparator), "$requirementSeparator", quote(policy.RequirementSeparator),
	"$roleEntry", quote(policy.EntryRole), "$nodeEntry", quote(policy.EntryNode), "$preferEntry", quote(policy.EntryPrefer),
	"$tolerateEntry", quote(policy.EntryTolerate), "$schedulerEntry", quote(policy.EntryScheduler),
	"$annotation", quote(v1alpha1.AppliedAnnotation), "$ourName", quote(v1alpha1.SchedulerName),
).Replace
