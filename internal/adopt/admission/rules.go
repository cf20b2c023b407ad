package admission

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// addRules gives the pod's role as the variables roleName, roleTerms, rolePreferences and roleTolerations.
// A role is stored as one string, like the annotation, which is a fraction of the size of CEL's own
// literals. Only the pod's role is parsed.
func (v *variables) addRules(set *policy.Set) {
	var records []string
	for _, role := range set.Roles() {
		records = append(records, rulesOf(role))
	}
	all := v.addTexts("rules", append(records, ""))
	v.add("rules", `(variables.role < 0 ? "" : `+all+"[variables.role]).split("+quote(policy.EntrySeparator)+")")
	v.add("roleName", "variables.rules[0]")
	v.addEntries("roleTermTexts", "variables.rules", policy.EntryNode)
	v.addEntries("rolePreferenceTexts", "variables.rules", policy.EntryPrefer)
	v.addEntries("roleTolerationFields", "variables.rules", policy.EntryTolerate)
	v.addExpanded("roleTerms", `variables.roleTermTexts.map(text, $parseTerm(text))`)
	v.addExpanded("rolePreferences", `variables.rolePreferenceTexts.map(p, dyn({
  "weight": dyn(int(p.substring(0, p.indexOf(" ")))), "preference": [p.substring(p.indexOf(" ") + 1)].map(text, $parseTerm(text))[0]
}))`)
	v.addExpanded("roleTolerations", `variables.roleTolerationFields.map(x, x.split(",")).map(f, $parseToleration(f))`)
}

// addEntries picks the texts of one kind of entry from a split record.
func (v *variables) addEntries(name, record, entry string) {
	v.add(name, fmt.Sprintf("%s.filter(x, x.startsWith(%s)).map(x, x.substring(%d))", record, quote(entry), len(entry)))
}

// rulesOf writes a role's name, and what it adds to a pod.
func rulesOf(role *policy.Role) string {
	entries := []string{role.Name}
	for _, term := range role.NodeTerms {
		entries = append(entries, policy.EntryNode+policy.TermText(term))
	}
	for _, preference := range role.Preferences {
		entries = append(entries, policy.EntryPrefer+policy.PreferenceText(preference))
	}
	for _, toleration := range tolerationsOf(role) {
		entries = append(entries, policy.EntryTolerate+tolerationFields(toleration))
	}
	return strings.Join(entries, policy.EntrySeparator)
}

// tolerationsOf returns a role's tolerations as pods get them.
func tolerationsOf(role *policy.Role) []corev1.Toleration {
	return policy.Render(corev1.PodTemplateSpec{}, role, true).Spec.Tolerations
}

// tolerationFields writes what $parseToleration reads, once it is split at the commas.
func tolerationFields(t corev1.Toleration) string {
	seconds := ""
	if t.TolerationSeconds != nil {
		seconds = strconv.FormatInt(*t.TolerationSeconds, 10)
	}
	return strings.Join([]string{t.Key, string(t.Operator), t.Value, string(t.Effect), seconds}, ",")
}

const copyOfRequirements = `.orValue([]).map(e, {"key": dyn(e.key), "operator": dyn(e.operator), "values": dyn(e.?values.orValue([]).map(x, x))})`

// expand fills in the placeholders in this package's CEL. CEL cannot define functions, so a placeholder
// such as $isEmpty(t) is a macro. Its argument must have exactly the name given here.
var expand = strings.NewReplacer(
	"$requirementText(e)", `(e.key + " " + e.operator + (size(e.?values.orValue([])) > 0 ? " " + e.values.join(",") : ""))`,
	"$tolerationText(t)", `(t.?key.orValue("") + (t.?operator.orValue("") == "Exists" ? "" : `+
		`(t.?operator.orValue("") in ["", "Equal"] ? "=" : " " + t.operator + " ") + t.?value.orValue("")) + ":" + t.?effect.orValue(""))`,
	"$parseTerm(text)", `dyn({"matchExpressions": text.split(`+quote(policy.RequirementSeparator)+`).map(x, x.split(" ")).map(f, `+
		`{"key": dyn(f[0]), "operator": dyn(f[1]), "values": dyn(size(f) > 2 ? f[2].split(",").map(x, x) : [])})})`,
	"$parseToleration(f)", `dyn({"key": dyn(f[0]), "operator": dyn(f[1]), "value": dyn(f[2]), "effect": dyn(f[3]), `+
		`?"tolerationSeconds": f[4] == "" ? optional.none() : optional.of(dyn(int(f[4])))})`,
	// The reach of a toleration has every field set, for comparing.
	"$reachOf(t)", `dyn({"key": dyn(t.?key.orValue("")), "value": dyn(t.?value.orValue("")), "effect": dyn(t.?effect.orValue("")), `+
		`"isEqual": dyn(t.?operator.orValue("") in ["", "Equal"]), "isExists": dyn(t.?operator.orValue("") == "Exists"), `+
		`"seconds": dyn(t.?tolerationSeconds.orValue(`+strconv.FormatInt(math.MaxInt64, 10)+`))})`,
	"$copyOf(t)", `dyn({"matchExpressions": t.?matchExpressions`+copyOfRequirements+`, "matchFields": t.?matchFields`+copyOfRequirements+`})`,
	"$isEmpty(t)", `(size(t.?matchExpressions.orValue([])) + size(t.?matchFields.orValue([])) == 0)`,
	"$hostname", `params.metadata.?labels[?"kubernetes.io/hostname"].orValue(params.metadata.name)`,
	"$required", "requiredDuringSchedulingIgnoredDuringExecution",
	"$preferred", "preferredDuringSchedulingIgnoredDuringExecution",
	"$entrySeparator", quote(policy.EntrySeparator), "$requirementSeparator", quote(policy.RequirementSeparator),
	"$roleEntry", quote(policy.EntryRole), "$nodeEntry", quote(policy.EntryNode), "$preferEntry", quote(policy.EntryPrefer),
	"$tolerateEntry", quote(policy.EntryTolerate), "$tolerateFirstEntry", quote(policy.EntryTolerateFirst), "$schedulerEntry", quote(policy.EntryScheduler),
	"$annotation", quote(v1alpha1.AppliedAnnotation), "$ourName", quote(v1alpha1.SchedulerName),
).Replace
