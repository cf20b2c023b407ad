package rolefit

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// bindOrder is RoleFit's place among the profile's bind plugins.
type bindOrder struct {
	// first is set where no other bind plugin can take a pod before RoleFit sees it.
	first bool
	// replacesDefault is set where a pod that RoleFit passed on would go to DefaultBinder, or to none.
	replacesDefault bool
}

func bindOrderOf(handle fwk.Handle) bindOrder {
	profile, ok := handle.(profileReader)
	if !ok {
		return bindOrder{}
	}
	binders := profile.ListPlugins().Bind.Enabled
	own := slices.IndexFunc(binders, func(plugin config.Plugin) bool { return plugin.Name == Name })
	if own < 0 {
		return bindOrder{}
	}
	later := binders[own+1:]
	return bindOrder{first: own == 0, replacesDefault: len(later) == 0 || later[0].Name == names.DefaultBinder}
}

// patchesInBind reports whether Bind is sure to see the pod. If not, PreBind has to patch it, and
// the framework spends a status write on every pod that has work in PreBind.
func (p *roleFit) patchesInBind(pod *corev1.Pod) bool {
	bindsPod := func(extender fwk.Extender) bool { return extender.IsBinder() && extender.IsInterested(pod) }
	return p.bindOrder().first && !slices.ContainsFunc(p.handle.Extenders(), bindsPod)
}

// Bind patches the pod, and then binds it as DefaultBinder would, but with annotations. It leaves
// the binding to any other bind plugin that is next in the profile.
func (p *roleFit) Bind(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) *fwk.Status {
	c, status := cycleOf(state)
	if status != nil {
		return status
	}
	written, err := p.writtenFor(ctx, c, pod, nodeName)
	if err == nil && p.patchesInBind(pod) {
		err = p.patchBeforeBinding(ctx, pod, written)
	}
	if err != nil {
		return fwk.AsStatus(err)
	}
	if !p.bindOrder().replacesDefault {
		return fwk.NewStatus(fwk.Skip)
	}
	// A profile without RoleFit in reserve has no rule to tell.
	rule, _ := readState[decidingRule](state, decidingRuleKey)
	annotations := newAnnotations(pod, written)
	annotations[v1alpha1.PlacementAnnotation] = policy.PlacementText(c.Role, string(rule), newTolerations(pod, written))
	return fwk.AsStatus(p.send(ctx, &corev1.Binding{
		// The API server copies the annotations to the pod.
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Annotations: annotations},
		Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
	}))
}

func (p *roleFit) send(ctx context.Context, binding *corev1.Binding) error {
	// With SchedulerAsyncAPICalls, a binding has to queue with the pod's other calls.
	queue := p.handle.APICacher()
	if queue == nil {
		return util.BindPod(ctx, p.handle.ClientSet(), binding)
	}
	finished, err := queue.BindPod(binding)
	if err != nil {
		return err
	}
	return queue.WaitOnFinish(ctx, finished)
}
