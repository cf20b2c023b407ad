package table

import (
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	podPrefix     = "pod/"
	containerName = "main"
)

// podCells are the cells of a pod's row that affect scheduling. A column that is absent is "".
type podCells struct {
	namespace, name, ready, status, node, nominated, labels string
	// resources is set for a pod in a node's description.
	resources *corev1.ResourceRequirements
}

func startsPod(cells []string) bool {
	return len(cells) >= leadingCells && isFraction(cells[1]) && unicode.IsLetter(rune(cells[2][0])) &&
		isNumber(cells[3]) && age.MatchString(cells[4]) && isName(strings.TrimPrefix(cells[0], podPrefix))
}

// cutPod reads the row that cells start with, and returns the cells that are not its own.
func cutPod(cells []string, h header) (pod *podCells, rest []string) {
	pod = &podCells{name: strings.TrimPrefix(cells[0], podPrefix), ready: cells[1], status: cells[2]}
	rest = cells[leadingCells:]
	if isWide(rest, h) {
		pod.node, rest = rest[1], rest[2:]
		// The two columns after NODE came one at a time, with later versions of kubectl.
		if len(rest) >= 2 && (rest[1] == none || isFraction(rest[1])) {
			pod.nominated, rest = rest[0], rest[2:]
		} else if len(rest) > 0 && rest[0] == none {
			pod.nominated = none
		}
	}
	if at := slices.IndexFunc(rest, isLabels); at >= 0 && !slices.ContainsFunc(rest[:at], func(cell string) bool { return cell[0] == '#' }) {
		pod.labels, rest = rest[at], rest[at+1:]
	}
	for len(rest) > 0 && rest[0] == none {
		rest = rest[1:]
	}
	return pod, rest
}

// isWide reports whether the cells after AGE start with IP and NODE.
func isWide(rest []string, h header) bool {
	if len(rest) < 2 || rest[1] != none && !isName(rest[1]) {
		return false
	}
	if h.ofPods() {
		return h.has(columnNode)
	}
	if _, err := netip.ParseAddr(rest[0]); err == nil {
		return true
	}
	// The address is missing or was blanked out, so the columns after it must tell.
	return rest[1] == none || len(rest) > 2 && rest[2] == none
}

func (c podCells) object() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: c.name, Labels: parseLabels(c.labels)},
		Spec:       corev1.PodSpec{NodeName: valueOf(c.node), Containers: []corev1.Container{{Name: containerName}}},
		Status:     corev1.PodStatus{Phase: c.phase(), NominatedNodeName: valueOf(c.nominated)},
	}
	if c.resources != nil {
		pod.Spec.Containers[0].Resources = *c.resources
	}
	if running, total, _ := strings.Cut(c.ready, "/"); running == total && pod.Status.Phase == corev1.PodRunning {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	switch c.status {
	case "Terminating":
		// Any time will do, and a fixed one keeps the result repeatable.
		pod.DeletionTimestamp = new(metav1.NewTime(time.Unix(0, 0).UTC()))
	case corev1.PodReasonSchedulingGated:
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "unknown"}}
	}
	setController(pod)
	return pod
}

// failures are the statuses of a pod that has stopped for good, or that its kubelet turned away.
var failures = []string{
	"Error", "Failed", "Evicted", "OOMKilled", "DeadlineExceeded", "ContainerStatusUnknown", "ContainerCannotRun",
	"StartError", "Shutdown", "NodeShutdown", "Terminated", "Preempting", "NodeAffinity", "NodePorts",
	"UnexpectedAdmissionError", "TopologyAffinityError", "SysctlForbidden",
}

func (c podCells) phase() corev1.PodPhase {
	status := strings.TrimPrefix(c.status, "Init:")
	// STATUS is that of one container, so a pod with another that is ready is still running.
	stopped := c.ready == "" || strings.HasPrefix(c.ready, "0/")
	failed := slices.Contains(failures, status) || strings.HasPrefix(status, "OutOf") ||
		strings.HasPrefix(status, "ExitCode:") || strings.HasPrefix(status, "Signal:")
	switch {
	case stopped && (status == "Completed" || status == "Succeeded"):
		return corev1.PodSucceeded
	case stopped && failed:
		return corev1.PodFailed
	case c.node == none, status != c.status,
		slices.Contains([]string{"Pending", "ContainerCreating", "PodInitializing", corev1.PodReasonSchedulingGated}, status):
		return corev1.PodPending
	}
	return corev1.PodRunning
}
