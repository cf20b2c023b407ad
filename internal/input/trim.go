package input

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// keptAnnotations are the prefixes of the annotations that the scheduler, the controllers or we
// read. Others can be large, and can repeat a pod's environment.
var keptAnnotations = []string{
	v1alpha1.GroupName + "/", helmHookAnnotation, corev1.MirrorPodAnnotationKey, corev1.PodDeletionCost,
	"deployment.kubernetes.io/revision", "scheduler.alpha.kubernetes.io/",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/",
	"storageclass.kubernetes.io/", "storageclass.beta.kubernetes.io/", "storage.alpha.kubernetes.io/",
}

// trim drops what scheduling never reads, which is most of a dump, and all that may be secret.
func trim(o object) {
	trimMeta(o)
	switch o := o.(type) {
	case *corev1.Pod:
		*o = *policy.AsRunning(o)
		trimPodSpec(&o.Spec)
		trimPodStatus(o)
	case *corev1.ResourceQuota:
		// The use is counted from the pods, and changes with each.
		o.Status = corev1.ResourceQuotaStatus{}
	case *corev1.Node:
		trimNodeStatus(&o.Status)
	case *cluster.Manifest:
		trimMeta(&o.Template)
		trimPodSpec(&o.Template.Spec)
	}
}

func trimMeta(o metav1.Object) {
	cluster.TrimManagedFields(o)
	var kept map[string]string
	for key, value := range o.GetAnnotations() {
		if cluster.BearsOnMoves(key) || slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	o.SetAnnotations(kept)
}

func trimPodSpec(spec *corev1.PodSpec) {
	spec.EphemeralContainers, spec.ImagePullSecrets, spec.HostAliases, spec.DNSConfig = nil, nil, nil, nil
	// New slices free the spare capacity that decoding left.
	spec.InitContainers, spec.Containers = trimContainers(spec.InitContainers), trimContainers(spec.Containers)
	var volumes []corev1.Volume
	for _, volume := range spec.Volumes {
		if !worksOnAnyNode(&volume.VolumeSource) {
			volumes = append(volumes, volume)
		}
	}
	spec.Volumes = volumes
}

// worksOnAnyNode is false for an emptyDir on disk, whose data a move would lose.
func worksOnAnyNode(v *corev1.VolumeSource) bool {
	return v.Secret != nil || v.ConfigMap != nil || v.Projected != nil || v.DownwardAPI != nil ||
		v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumDefault || *v == corev1.VolumeSource{}
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	if len(containers) == 0 {
		return nil
	}
	trimmed := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		trimmed[i] = corev1.Container{
			Name: c.Name, Image: c.Image, ImagePullPolicy: c.ImagePullPolicy, Ports: c.Ports,
			Resources: c.Resources, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
		}
	}
	return trimmed
}

func trimPodStatus(pod *corev1.Pod) {
	status := &pod.Status
	pod.Status = corev1.PodStatus{
		Phase: status.Phase, Conditions: slices.Clone(status.Conditions),
		NominatedNodeName: status.NominatedNodeName, StartTime: status.StartTime,
		InitContainerStatuses: resizedContainers(pod.Spec.InitContainers, status.InitContainerStatuses),
		ContainerStatuses:     resizedContainers(pod.Spec.Containers, status.ContainerStatuses),
		AllocatedResources:    status.AllocatedResources, Resources: status.Resources,
		ResourceClaimStatuses: status.ResourceClaimStatuses, ExtendedResourceClaimStatus: status.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
	}
}

// resizedContainers keeps the statuses' resources if any differ from the spec, as during a resize.
func resizedContainers(containers []corev1.Container, statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	resized := func(status corev1.ContainerStatus) bool {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		differs := func(held corev1.ResourceList) bool {
			return i >= 0 && !maps.EqualFunc(held, containers[i].Resources.Requests, resource.Quantity.Equal)
		}
		return status.Resources != nil && differs(status.Resources.Requests) || status.AllocatedResources != nil && differs(status.AllocatedResources)
	}
	if !slices.ContainsFunc(statuses, resized) {
		return nil
	}
	kept := make([]corev1.ContainerStatus, len(statuses))
	for i, status := range statuses {
		kept[i] = corev1.ContainerStatus{Name: status.Name, Resources: status.Resources, AllocatedResources: status.AllocatedResources}
	}
	return kept
}

func trimNodeStatus(status *corev1.NodeStatus) {
	*status = corev1.NodeStatus{
		Capacity: status.Capacity, Allocatable: status.Allocatable, Conditions: status.Conditions,
		Images: status.Images, DeclaredFeatures: status.DeclaredFeatures,
		NodeInfo: corev1.NodeSystemInfo{KubeletVersion: status.NodeInfo.KubeletVersion},
	}
}
