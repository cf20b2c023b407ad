package input

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	batchdefaults "k8s.io/kubernetes/pkg/apis/batch/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

var defaulter = newDefaulter()

func newDefaulter() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(coredefaults.RegisterDefaults, appsdefaults.RegisterDefaults,
		batchdefaults.RegisterDefaults, schedulingdefaults.RegisterDefaults, storagedefaults.RegisterDefaults, resourcedefaults.RegisterDefaults)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// setDefaults runs the API server's own defaulting.
func setDefaults(o object) {
	switch o := o.(type) {
	case *corev1.Pod:
		// A pod that is written with a node and no status stands for one that runs there.
		if o.Status.Phase == "" && o.Spec.NodeName != "" {
			o.Status.Phase = corev1.PodRunning
		}
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.PodPending)
		cluster.SetPodDefaults(o)
	case *rollout:
		o.setDefaults()
	case runtime.Object:
		defaulter.Default(o)
	}
}
