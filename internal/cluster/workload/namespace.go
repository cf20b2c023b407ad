package workload

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/plugin/pkg/admission/podnodeselector"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
)

// conflictGate holds back a pod that the API server would refuse to create.
const conflictGate = "conflict-with-the-node-selector-of-its-namespace"

// applyNamespace adds what a namespace's annotations give its pods. The plugins that do so are off
// by default, and the input cannot tell if they are on. That the annotation is there suggests it.
func (f *Factory) applyNamespace(pod *corev1.Pod) {
	namespace := f.namespaces[pod.Namespace]
	if namespace == nil || pod.Spec.NodeName != "" {
		return
	}
	for _, key := range podnodeselector.NamespaceNodeSelectors {
		if text := namespace.Annotations[key]; text != "" {
			f.applyNodeSelector(pod, text)
		}
	}
	if text := namespace.Annotations[podtolerationrestriction.NSDefaultTolerations]; text != "" {
		var tolerations []corev1.Toleration
		if json.Unmarshal([]byte(text), &tolerations) != nil {
			f.warnings.Add("the default tolerations of these namespaces are not a JSON list of tolerations, and are left out", pod.Namespace)
			return
		}
		f.warnings.Add("new pods get the default tolerations of these namespaces, which assumes that the admission plugin PodTolerationRestriction is on", pod.Namespace)
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, tolerations...)
	}
}

func (f *Factory) applyNodeSelector(pod *corev1.Pod, text string) {
	selector, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		f.warnings.Add("the node selectors of these namespaces are not lists of key=value, and are left out", pod.Namespace)
		return
	}
	f.warnings.Add("new pods get the node selector of these namespaces, which assumes that the admission plugin PodNodeSelector is on", pod.Namespace)
	if labels.Conflicts(selector, pod.Spec.NodeSelector) {
		f.warnings.Add("PodNodeSelector would refuse these workloads' pods, whose node selector contradicts their namespace's; they count as pending", pod.Namespace+"/"+pod.Name)
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: conflictGate})
	}
	pod.Spec.NodeSelector = labels.Merge(selector, pod.Spec.NodeSelector)
}
