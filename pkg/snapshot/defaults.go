package snapshot

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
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
func setDefaults(o object) {
	if node, ok := asNodeWithOnlyCapacity(o); ok {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	if typed, ok := o.(runtime.Object); ok {
		defaulter.Default(typed)
	}
	if pod, ok := o.(*corev1.Pod); ok && pod.Status.Phase == "" {
		pod.Status.Phase = corev1.PodPending
	}
}
