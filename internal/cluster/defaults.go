package cluster

import (
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
)

// SetPodDefaults gives the pod the API server's defaults, in place.
func SetPodDefaults(pod *corev1.Pod) {
	coredefaults.SetObjectDefaults_Pod(pod)
	if pod.Spec.Resources == nil {
		return
	}
	// The API server defaults pod-level resources on its internal type. The conversions only copy fields.
	var internal core.PodSpec
	utilruntime.Must(coredefaults.Convert_v1_PodSpec_To_core_PodSpec(&pod.Spec, &internal, nil))
	podutil.DefaultPodLevelResources(&core.Pod{Spec: internal})
	utilruntime.Must(coredefaults.Convert_core_ResourceRequirements_To_v1_ResourceRequirements(internal.Resources, pod.Spec.Resources, nil))
}
