package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The match conditions of a policy cannot use its variables.
var (
	isStaticPod = `("kubernetes.io/config.mirror" in object.metadata.?annotations.orValue({}) || ` + ownedBy(policy.KindNode) + ")"
	isDaemonPod = ownedBy(policy.KindDaemonSet)
)

func ownedBy(kind string) string {
	return `object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && o.kind == ` + quote(kind) + ")"
}

func holdsNamespace(namespaces []string) string {
	return matchesName("request.namespace", namespaces, "request.namespace != "+quote(metav1.NamespaceSystem))
}

// workloadNames is policy.IdentityOf. A generated name is still empty at admission, and is not needed.
const workloadNames = `
request.kind.kind == "DaemonSet" ? [object.metadata.?name.orValue("")] :
size(variables.owners) == 0 ? (
  variables.generateName == "" ? [object.metadata.?name.orValue("")] :
  [variables.generateName, variables.generateName.endsWith("-") ? variables.generateName.substring(0, size(variables.generateName) - 1) : variables.generateName]
) : [variables.owners[0]].map(o,
  o.kind == "ReplicaSet" && o.name.lastIndexOf("-") > 0 &&
    o.name.substring(o.name.lastIndexOf("-") + 1) == variables.labels[?"pod-template-hash"].orValue("-") ? [o.name.substring(0, o.name.lastIndexOf("-"))] :
  o.kind == "ReplicaSet" && o.name.lastIndexOf("-") > 0 &&
    o.name.substring(o.name.lastIndexOf("-") + 1) == variables.labels[?"rollouts-pod-template-hash"].orValue("-") ? [o.name.substring(0, o.name.lastIndexOf("-")), string(o.name)] :
  o.kind == "Job" && o.name.matches("^.+-[0-9]{8,}$") ? [o.name.substring(0, o.name.lastIndexOf("-")), string(o.name)] : [string(o.name)]
)[0]`

// roleVariables is Set.RoleOf. It ends with "role": the position of the role in Set.Roles, or -1.
func roleVariables(set *policy.Set) variables {
	var v variables
	v.add("pod", `request.kind.kind == "DaemonSet" ? object.spec.template : object`)
	v.add("labels", `variables.pod.?metadata.?labels.orValue({})`)
	v.add("owners", `object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))`)
	v.add("generateName", `string(object.metadata.?generateName.orValue(""))`)
	v.add("workloadNames", workloadNames)
	isDaemon := v.add("isDaemon", `request.kind.kind == "DaemonSet" || `+isDaemonPod)
	labelled := v.add("labelled", quote(v1alpha1.RoleLabel)+" in variables.labels")
	isOwn := v.add("isOwn", fmt.Sprintf(`variables.labels[?%s].orValue("") == %s`, quote(policy.OwnPodLabel), quote(v1alpha1.SchedulerName)))

	v.add("roleLabel", "variables.labels["+quote(v1alpha1.RoleLabel)+"]")

	search := roleSearch{none: len(set.Roles()), isDaemon: isDaemon}
	for i, p := range set.Policies() {
		holds := holdsNamespace(p.Namespaces)
		if len(p.Roles) > 1 {
			holds = v.add("inPolicy"+strconv.Itoa(i), holds)
		}
		search.addPolicy(p, holds)
	}
	none := strconv.Itoa(search.none)
	byLabel := v.addList("byLabel", "%s", append(search.byLabel, none))
	bySelection := v.addList("bySelection", "%s", append(search.bySelection, none))
	first := v.add("firstRole", fmt.Sprintf("(%s ? %s : %s).min()", labelled, byLabel, bySelection))
	v.add("role", fmt.Sprintf("%s || %s == %s ? -1 : %[2]s", isOwn, first, none))
	return v
}

// roleSearch collects expressions that each give the position of a role that takes the pod, or none.
// The least is the pod's role. Names are looked up in maps, so only globs and selectors cost time.
type roleSearch struct {
	byLabel, bySelection []string
	// next is the position of the next role, and none is past the last.
	next, none int
	isDaemon   string
}

func (s *roleSearch) addPolicy(p *policy.Policy, holds string) {
	var roleNames, workloadNames []string
	taken := sets.New[string]()
	for _, role := range p.Roles {
		entry := func(name string) string { return fmt.Sprintf("%s: %d", quote(name), s.next) }
		roleNames = append(roleNames, entry(role.Name))
		if role.PodSelector != nil || slices.ContainsFunc(role.Workloads, isGlob) {
			s.bySelection = append(s.bySelection, s.when(allOf(holds, selects(role, s.isDaemon)), strconv.Itoa(s.next)))
		} else {
			for _, name := range role.Workloads {
				if !taken.Has(name) {
					workloadNames = append(workloadNames, entry(name))
				}
				taken.Insert(name)
			}
		}
		s.next++
	}
	for _, entries := range batches(roleNames, constantsBatchSize) {
		s.byLabel = append(s.byLabel, s.when(holds, s.lookUp(entries, "variables.roleLabel")))
	}
	for _, entries := range batches(workloadNames, constantsBatchSize) {
		s.bySelection = append(s.bySelection, s.when(holds, "variables.workloadNames.map(name, "+s.lookUp(entries, "name")+").min()"))
	}
}

func (s *roleSearch) when(condition, position string) string {
	return fmt.Sprintf("%s ? %s : %d", condition, position, s.none)
}

func (s *roleSearch) lookUp(entries []string, key string) string {
	return fmt.Sprintf("{%s}[?string(%s)].orValue(%d)", strings.Join(entries, ", "), key, s.none)
}

func verbatim(expression string) string { return expression }

// selects is Role.Selects, for a role that has workloads or a podSelector.
func selects(role *policy.Role, isDaemon string) string {
	conditions := []string{"!" + isDaemon}
	if len(role.Workloads) > 0 {
		conditions = []string{"variables.workloadNames.exists(name, " + matchesName("name", role.Workloads, "") + ")"}
	}
	if role.PodSelector != nil {
		conditions = append(conditions, matchesLabels("variables.labels", *role.PodSelector))
	}
	return allOf(conditions...)
}
