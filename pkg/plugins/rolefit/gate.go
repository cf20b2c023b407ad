package rolefit

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// gatedAt stands in for our gate in the scheduler's own copy of a pod, and is never stored. Its
// value is the pod's resource version, which nobody can write into the pod.
const gatedAt = v1alpha1.GroupName + "/gated-at"

// gateKeeper is a profile that runs RoleFit. A scheduler's profiles share one informer.
type gateKeeper struct {
	pods    cache.SharedIndexInformer
	profile string
}

// gateKeepers is a set of gateKeeper.
var gateKeepers sync.Map

// hideGate takes our gate off the profile's pods as the scheduler reads them. Upstream's
// SchedulingGates plugin then waits for other people's gates alone, so no profile has to change.
func hideGate(ctx context.Context, handle fwk.Handle) error {
	pods := handle.SharedInformerFactory().Core().V1().Pods().Informer()
	gateKeepers.Store(gateKeeper{pods, handle.ProfileName()}, true)
	context.AfterFunc(ctx, func() { gateKeepers.Delete(gateKeeper{pods, handle.ProfileName()}) })
	err := pods.SetTransform(func(object any) (any, error) {
		pod, isPod := object.(*corev1.Pod)
		if !isPod {
			return object, nil
		}
		// This is all that upstream's transform does, which ours replaces.
		pod.ManagedFields = nil
		if _, ours := gateKeepers.Load(gateKeeper{pods, pod.Spec.SchedulerName}); ours && policy.HasGate(&pod.Spec) {
			pod.Spec.SchedulingGates = policy.OtherGates(&pod.Spec)
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, gatedAt, pod.ResourceVersion)
		}
		return pod, nil
	})
	if err != nil {
		return fmt.Errorf("%s has to be built before the scheduler's informers start: %w", Name, err)
	}
	return nil
}

// isGated reports whether the stored pod has our gate.
func isGated(pod *corev1.Pod) bool {
	version, marked := pod.Annotations[gatedAt]
	return marked && version == pod.ResourceVersion
}
