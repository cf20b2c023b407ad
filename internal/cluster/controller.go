package cluster

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// controllerAnnotation holds an exported pod's controller reference. As an owner reference, it
// would make the garbage collector delete the pod, since an export holds no controllers.
const controllerAnnotation = v1alpha1.GroupName + "/controller"

// StowController replaces the pod's owner references with an annotation that names its controller.
func StowController(pod *corev1.Pod) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		// Strings and booleans always encode.
		text, _ := json.Marshal(owner)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, controllerAnnotation, string(text))
	}
	pod.OwnerReferences = nil
}

// RestoreController undoes StowController. A controller that has adopted the pod since then wins.
func RestoreController(pod *corev1.Pod) {
	text, stowed := pod.Annotations[controllerAnnotation]
	if !stowed || metav1.GetControllerOfNoCopy(pod) != nil {
		return
	}
	var owner metav1.OwnerReference
	// Anyone can write an annotation. One that is no reference leaves the pod bare, as it is.
	if json.Unmarshal([]byte(text), &owner) == nil && owner.Kind != "" && owner.Name != "" {
		pod.OwnerReferences = append(pod.OwnerReferences, owner)
	}
}
