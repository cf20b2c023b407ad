package rolefit

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// PreBindPreFlight skips PreBind where it has nothing to do, which saves a status write.
func (p *roleFit) PreBindPreFlight(_ context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	missing, status := p.missingTolerations(state, pod, nodeName)
	if status == nil && (len(missing) == 0 || p.patchesInBind(pod)) {
		status = fwk.NewStatus(fwk.Skip)
	}
	return &fwk.PreBindPreFlightResult{AllowParallel: true}, status
}

// PreBind writes the role's tolerations, unless Bind will.
func (p *roleFit) PreBind(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) *fwk.Status {
	missing, status := p.missingTolerations(state, pod, nodeName)
	if status != nil || p.patchesInBind(pod) {
		return status
	}
	return p.addTolerations(ctx, pod, missing)
}

// addTolerations writes tolerations into the pod, because the kubelet, taint eviction and the
// descheduler go by the pod's real spec.
func (p *roleFit) addTolerations(ctx context.Context, pod *corev1.Pod, missing []corev1.Toleration) *fwk.Status {
	if len(missing) == 0 {
		return nil
	}
	patch, err := tolerationPatch(pod, missing)
	if err == nil {
		_, err = p.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return fwk.AsStatus(fmt.Errorf("adding the role's tolerations to the pod: %w", err))
	}
	return nil
}

func (p *roleFit) missingTolerations(state fwk.CycleState, pod *corev1.Pod, nodeName string) ([]corev1.Toleration, *fwk.Status) {
	c, status := cycleOf(state)
	if status != nil || c.Role == nil || len(c.Role.Tolerations) == 0 {
		return nil, status
	}
	// The snapshot belongs to the next scheduling cycle by now.
	node, err := p.nodes.Get(nodeName)
	if err != nil {
		return nil, fwk.AsStatus(fmt.Errorf("reading the taints of the chosen node: %w", err))
	}
	return c.Role.TolerationsToAdd(pod, node), nil
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// tolerationPatch appends, to keep the tolerations that others added meanwhile. It tests the UID,
// so that it cannot change a newer pod of the same name.
func tolerationPatch(pod *corev1.Pod, add []corev1.Toleration) ([]byte, error) {
	patch := []patchOperation{{Op: "test", Path: "/metadata/uid", Value: pod.UID}}
	own, wanted := pod.Spec.Tolerations, policy.WithTolerations(pod.Spec.Tolerations, add)
	if len(own) == 0 || !equality.Semantic.DeepEqual(own, wanted[:len(own)]) {
		// Appending will not do. Should others add an entry first, the API server refuses to
		// drop it, and the pod is tried again.
		return json.Marshal(append(patch, patchOperation{Op: "add", Path: "/spec/tolerations", Value: wanted}))
	}
	for _, toleration := range wanted[len(own):] {
		patch = append(patch, patchOperation{Op: "add", Path: "/spec/tolerations/-", Value: toleration})
	}
	return json.Marshal(patch)
}
