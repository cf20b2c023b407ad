package snapshot

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
	"k8s.io/kubernetes/pkg/apis/core"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
)

var defaulter = newDefaulter()

func newDefaulter() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(coredefaults.RegisterDefaults, appsdefaults.RegisterDefaults,
		batchdefaults.RegisterDefaults, schedulingdefaults.RegisterDefaults, storagedefaults.RegisterDefaults)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// setDefaults runs the API server's own defaulting.
func setDefaults(o object) error {
	if node, ok := asNodeWithOnlyCapacity(o); ok {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	if typed, ok := o.(runtime.Object); ok {
		defaulter.Default(typed)
	}
	pod, ok := o.(*corev1.Pod)
	if !ok {
		return nil
	}
	pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
	return setPodLevelDefaults(pod)
}

// setPodLevelDefaults is a step of its own because the API server takes it on its internal type.
func setPodLevelDefaults(pod *corev1.Pod) error {
	if pod.Spec.Resources == nil {
		return nil
	}
	var internal core.Pod
	if err := coredefaults.Convert_v1_Pod_To_core_Pod(pod, &internal, nil); err != nil {
		return err
	}
	podutil.DefaultPodLevelResources(&internal)
	return coredefaults.Convert_core_ResourceRequirements_To_v1_ResourceRequirements(internal.Spec.Resources, pod.Spec.Resources, nil)
}
