package input

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// showsAdmission reports whether the input has the binding of our admission policy, or a pod that
// went through it. Finished pods count.
func (c *collector) showsAdmission() bool {
	if c.admissionBinding() != nil {
		return true
	}
	for _, e := range c.entries {
		if pod, ok := e.object.(*corev1.Pod); ok && c.wasAdmitted(pod) {
			return true
		}
	}
	return false
}

func (c *collector) admissionBinding() *entry {
	return c.byKey[objectKey{kind: admissionBindingKind.name, name: v1alpha1.SchedulerName}]
}

func (c *collector) admissionKeepsScheduler() bool {
	binding := c.admissionBinding()
	return binding != nil && binding.object.GetLabels()[v1alpha1.KeepsSchedulerLabel] == "true"
}

// showsGate reports whether the input has the binding of the chart's policy that gates new pods.
func (c *collector) showsGate() bool {
	return slices.ContainsFunc(c.entries, func(e *entry) bool {
		labels := e.object.GetLabels()
		return e.key.kind == admissionBindingKind.name && policy.IsOwnPod(labels) && labels["app.kubernetes.io/component"] == "gate"
	})
}

// wasAdmitted reports whether the pod was created with a role's rules that its template lacks.
func (c *collector) wasAdmitted(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || pod.Annotations[v1alpha1.AppliedAnnotation] == "" || policy.RenderedRole(policy.BeforePlacement(pod).Annotations) == "" {
		return false
	}
	source := c.workload(objectKey{owner.Kind, pod.Namespace, owner.Name})
	if source == nil {
		id := policy.IdentityOf(pod)
		source = c.workload(objectKey{id.Kind, pod.Namespace, id.Name})
	}
	return source != nil && source.EarlierTemplate == nil && source.Template.Annotations[v1alpha1.AppliedAnnotation] == ""
}
