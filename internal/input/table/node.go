package table

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	nodePrefix = "node/"
	// RoleLabelPrefix starts the labels that the ROLES column shows.
	RoleLabelPrefix = "node-role.kubernetes.io/"
)

var nodeStatus = regexp.MustCompile(`^(Ready|NotReady|Unknown)(,SchedulingDisabled)?$`)

// nodeCells are the cells of a node's row that affect scheduling.
type nodeCells struct {
	name, status, roles, labels string
}

func startsNode(cells []string) bool {
	return len(cells) >= leadingCells && nodeStatus.MatchString(cells[1]) && age.MatchString(cells[3]) &&
		strings.HasPrefix(cells[4], "v") && isName(strings.TrimPrefix(cells[0], nodePrefix))
}

func cutNode(cells []string) *nodeCells {
	node := &nodeCells{name: strings.TrimPrefix(cells[0], nodePrefix), status: cells[1], roles: cells[2]}
	if at := slices.IndexFunc(cells, isLabels); at >= leadingCells {
		node.labels = cells[at]
	}
	return node
}

func (c nodeCells) row() Row { return Row{Node: c.object(), AllLabels: isLabels(c.labels)} }

// object returns the node with the taints that the node controller gives one in its state.
func (c nodeCells) object() *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.name, Labels: c.labelSet()}}
	taint := func(key string, effects ...corev1.TaintEffect) {
		for _, effect := range effects {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect})
		}
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	state, _, cordoned := strings.Cut(c.status, ",")
	switch state {
	case "NotReady":
		ready.Status = corev1.ConditionFalse
		taint(corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	case "Unknown":
		ready.Status = corev1.ConditionUnknown
		taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	}
	if cordoned {
		node.Spec.Unschedulable = true
		taint(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	}
	node.Status.Conditions = []corev1.NodeCondition{ready}
	return node
}

func (c nodeCells) labelSet() map[string]string {
	labels := parseLabels(c.labels)
	if len(labels) == 0 {
		for role := range strings.SplitSeq(valueOf(c.roles), ",") {
			if role != "" {
				labels[RoleLabelPrefix+role] = ""
			}
		}
	}
	if _, shown := labels[corev1.LabelHostname]; !shown {
		labels[corev1.LabelHostname] = c.name
	}
	return labels
}
