package rebalance

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const action = "Rebalance"

// tell puts an Event on the workload and on the policy, and a line in the log.
func (r *Rebalancer) tell(d *status.Draft, move v1alpha1.Move, severity, reason, text string) {
	id := survey.IDOf(move.WorkloadReference)
	klog.InfoS(text, "policy", d.Policy.Name, "workload", id.Key())
	// Events that differ only in their text are folded into the first. The policy's version tells ours apart.
	pod := &corev1.ObjectReference{APIVersion: "v1", Kind: policy.KindPod, Namespace: id.Namespace, Name: move.Pod}
	r.Events.Eventf(d.Stored(), pod, severity, reason, action, "%s", status.Shorten(id.Key()+": "+text))
	for _, controller := range r.Mirror.Observed(id).Controllers {
		if controller.Kind == id.Kind {
			r.Events.Eventf(&corev1.ObjectReference{
				APIVersion: controller.APIVersion, Kind: controller.Kind, Namespace: controller.Namespace, Name: controller.Name, UID: controller.UID,
			}, d.Stored(), severity, reason, action, "%s", status.Shorten(text))
		}
	}
}
