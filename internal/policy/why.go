package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Why names the rule that gave a pod its role, or says why it has none.
func (s *Set) Why(pod *corev1.Pod) string {
	role, err := s.RoleOf(pod)
	workload := IdentityOf(pod)
	switch {
	case err != nil:
		return err.Error()
	case role != nil:
		return "RolePolicy " + role.Policy + ": " + role.rule(pod, workload)
	case workload.Kind == KindNode:
		return "a static pod never has one"
	case IsOwnPod(pod.Labels):
		return "role-scheduler's own pods never have one"
	case !s.Holds(pod.Namespace):
		return "no RolePolicy holds namespace " + pod.Namespace
	case workload.Kind == KindDaemonSet:
		return "no role names DaemonSet " + workload.Name + " in its workloads"
	}
	return "no role matches workload " + workload.Name + " or the pod's labels"
}

func (r *Role) rule(pod *corev1.Pod, workload Identity) string {
	if _, labelled := pod.Labels[v1alpha1.RoleLabel]; labelled {
		return "the pod has the label " + v1alpha1.RoleLabel + "=" + r.Name
	}
	var parts []string
	if i := slices.IndexFunc(r.Workloads, workload.Matches); i >= 0 {
		parts = append(parts, fmt.Sprintf("workloads has %q", r.Workloads[i]))
	}
	if r.PodSelector != nil {
		parts = append(parts, fmt.Sprintf("podSelector {%s} matches", r.pods))
	}
	return strings.Join(parts, ", and ")
}
