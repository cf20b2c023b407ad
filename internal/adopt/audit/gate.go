package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// reachedOurScheduler is false for a manifest, whose pods may yet get the gate, and for a pod that was made on its node.
func reachedOurScheduler(item *cluster.Item, pod *corev1.Pod) bool {
	_, placed := pod.Annotations[v1alpha1.PlacementAnnotation]
	tried := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulingGated
	})
	madeOnNode := item.Source != nil && item.Source.Template.Spec.NodeName != ""
	return placed || tried && !madeOnNode && pod.Spec.SchedulerName == v1alpha1.SchedulerName
}

func (f fixer) templateHasGate() bool {
	return f.item.Source != nil && policy.HasGate(&f.item.Source.Template.Spec)
}

// reveal has the pods made again with our gate, under which the scheduler writes their rules into them.
func (f fixer) reveal() string {
	switch {
	case f.snap.Gate || f.templateHasGate():
		return f.restartAfter("")
	case f.snap.Admission:
		return f.restartAfter(f.admission())
	case !f.editable() || f.item.Source == nil:
		return withComment("", "add schedulingGates: [{name: "+v1alpha1.RulesGate+"}] to the pod spec where it is made")
	}
	gates := slices.Concat(f.item.Source.Template.Spec.SchedulingGates, []corev1.PodSchedulingGate{{Name: v1alpha1.RulesGate}})
	return f.script("", f.patch(templatePatch{Spec: &specPatch{SchedulingGates: &gates}}))
}

// recreate gives no command. A Job counts a deleted pod as failed, and nothing makes a bare one again.
func (f fixer) recreate() string {
	return withComment("", "delete pod "+f.pod.Name+" and create it again, as its rules cannot be taken back")
}
