package admission

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// workloadNames is policy.WorkloadOf. A generated name is still empty at admission, and is not needed.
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

	var takes []string
	for i, p := range set.Policies() {
		holds := v.add("inPolicy"+strconv.Itoa(i), holdsNamespace(p.Namespaces))
		for _, role := range p.Roles {
			named := fmt.Sprintf("variables.labels[%s] == %s", quote(v1alpha1.RoleLabel), quote(role.Name))
			takes = append(takes, v.add("takes"+strconv.Itoa(len(takes)), fmt.Sprintf("%s && (%s ? %s : %s)", holds, labelled, named, selects(role, isDaemon))))
		}
	}
	v.add("role", fmt.Sprintf("%s ? -1 : %s.indexOf(true)", isOwn, list(append(takes, "false"), verbatim)))
	return v
}

func verbatim(expression string) string { return expression }

// selects is Role.Selects.
func selects(role *policy.Role, isDaemon string) string {
	if len(role.Workloads) == 0 && role.PodSelector == nil {
		return "false"
	}
	conditions := []string{"!" + isDaemon}
	if len(role.Workloads) > 0 {
		conditions = []string{"variables.workloadNames.exists(name, " + matchesName("name", role.Workloads, "") + ")"}
	}
	if role.PodSelector != nil {
		conditions = append(conditions, matchesLabels("variables.labels", *role.PodSelector))
	}
	return allOf(conditions...)
}
