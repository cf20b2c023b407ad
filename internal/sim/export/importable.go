package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/ephemeral"
	apisscheduling "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
)

// podSecurityLabels would refuse the exported pods, whose containers have lost their security context.
const podSecurityLabels = "pod-security.kubernetes.io/"

// importablePod returns a copy of the pod that needs no object that the format has no place for.
func importablePod(original *corev1.Pod) *corev1.Pod {
	pod := workload.Creatable(original)
	cluster.StowController(pod)
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", ""
	dropRuntimeClass(&pod.Spec)
	for i := range pod.Spec.Volumes {
		// An ephemeral volume's claim must name the pod's UID, which an import changes.
		if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
			claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ephemeral.VolumeClaimName(pod, volume)}
			volume.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: claim}
		}
	}
	return pod
}

// dropRuntimeClass keeps the pod's size. Only a RuntimeClass may give a pod overhead, but a
// sidecar that starts first adds to every other container in just the same way.
func dropRuntimeClass(spec *corev1.PodSpec) {
	overhead := spec.Overhead
	spec.RuntimeClassName, spec.Overhead = nil, nil
	if len(overhead) == 0 {
		return
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, corev1.Container{
		Name: "runtime-class-overhead", Image: "unknown", RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources: corev1.ResourceRequirements{Requests: overhead, Limits: overhead},
	})
	if spec.Resources == nil {
		return
	}
	// A pod's own amounts replace the sum of its containers'.
	for _, amounts := range []corev1.ResourceList{spec.Resources.Requests, spec.Resources.Limits} {
		for name, amount := range amounts {
			amount.Add(overhead[name])
			amounts[name] = amount
		}
	}
}

func importableNamespace(namespace *corev1.Namespace) {
	maps.DeleteFunc(namespace.Labels, func(key, _ string) bool { return strings.HasPrefix(key, podSecurityLabels) })
}

// priorityClassesFor returns the classes to export, and gives each pod one that agrees with its
// priority. An API server refuses any other pod, such as one that is older than the default class.
func priorityClassesFor(pods []*corev1.Pod, given []*schedulingv1.PriorityClass) []*schedulingv1.PriorityClass {
	system := apisscheduling.SystemPriorityClasses()
	classes := byName(slices.Concat(given, system))
	hasDefault := slices.ContainsFunc(given, func(class *schedulingv1.PriorityClass) bool { return class.GlobalDefault })
	for _, pod := range pods {
		priority, preempts := corev1helpers.PodPriority(pod), ptr.Deref(pod.Spec.PreemptionPolicy, corev1.PreemptLowerPriority)
		name := pod.Spec.PriorityClassName
		if name == "" && !hasDefault && priority == 0 && preempts == corev1.PreemptLowerPriority {
			continue
		}
		agrees := func(class *schedulingv1.PriorityClass) bool {
			return class.Value == priority && ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority) == preempts
		}
		if i := slices.IndexFunc(system, agrees); i >= 0 {
			name = system[i].Name
		} else if name == "" || classes[name] != nil && !agrees(classes[name]) {
			name = strings.ToLower(fmt.Sprintf("priority-%d-%s", priority, preempts))
		}
		if classes[name] == nil {
			classes[name] = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: priority, PreemptionPolicy: &preempts}
		}
		pod.Spec.PriorityClassName = name
	}
	// Every cluster has these.
	for _, class := range system {
		delete(classes, class.Name)
	}
	return sortedValues(classes)
}

// items returns copies as the format has them: with no kind, no version to conflict on import, no
// owner for the garbage collector to miss, and no finalizer that nothing would remove.
func items[T interface {
	runtime.Object
	metav1.Object
	DeepCopy() T
}](objects []T) []T {
	copies := make([]T, len(objects))
	for i, object := range objects {
		copies[i] = object.DeepCopy()
		copies[i].GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		copies[i].SetResourceVersion("")
		copies[i].SetOwnerReferences(nil)
		copies[i].SetFinalizers(nil)
	}
	return copies
}
