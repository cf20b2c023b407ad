package rolefit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// podPatch is a strategic merge patch. Tolerations and node terms are replaced as whole lists. If
// someone has added to one meanwhile, the API server refuses to drop that, and the pod is tried again.
type podPatch struct {
	Metadata struct {
		// UID cannot be changed, so the patch fails on a newer pod of the same name.
		UID         types.UID         `json:"uid,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		SchedulingGates []gateRemoval       `json:"schedulingGates,omitempty"`
		Affinity        *corev1.Affinity    `json:"affinity,omitempty"`
		Tolerations     []corev1.Toleration `json:"tolerations,omitempty"`
	} `json:"spec"`
}

type gateRemoval struct {
	Name      string `json:"name"`
	Directive string `json:"$patch"`
}

// patch stores what written adds to the pod, and removes our gate, in one request.
func (p *roleFit) patch(ctx context.Context, pod, written *corev1.Pod) error {
	var patch podPatch
	patch.Metadata.UID, patch.Metadata.Annotations = pod.UID, newAnnotations(pod, written)
	if isGated(pod) {
		patch.Spec.SchedulingGates = []gateRemoval{{Name: v1alpha1.RulesGate, Directive: "delete"}}
	}
	if written.Spec.Affinity != nil && !equality.Semantic.DeepEqual(pod.Spec.Affinity, written.Spec.Affinity) {
		patch.Spec.Affinity = &corev1.Affinity{NodeAffinity: written.Spec.Affinity.NodeAffinity}
	}
	if len(newTolerations(pod, written)) > 0 {
		patch.Spec.Tolerations = written.Spec.Tolerations
	}
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = p.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("writing the role's rules into the pod: %w", err)
	}
	return nil
}

func newAnnotations(pod, written *corev1.Pod) map[string]string {
	added := map[string]string{}
	for key, value := range written.Annotations {
		if pod.Annotations[key] != value {
			added[key] = value
		}
	}
	return added
}

// newTolerations includes those whose seconds have changed.
func newTolerations(pod, written *corev1.Pod) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(written.Spec.Tolerations), func(toleration corev1.Toleration) bool {
		return slices.ContainsFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool {
			return own.MatchToleration(&toleration) && equality.Semantic.DeepEqual(own.TolerationSeconds, toleration.TolerationSeconds)
		})
	})
}
