package cluster

import (
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Release is the annotation of a pod that was released from its ReplicaSet, so that the ReplicaSet
// makes its replacement. It holds all that anyone needs to finish the move or to call it off.
type Release struct {
	// ReplicaSet, ReplicaSetUID and Hash are what the pod had.
	ReplicaSet    string    `json:"replicaSet"`
	ReplicaSetUID types.UID `json:"replicaSetUID"`
	Hash          string    `json:"hash"`
	// Newest is when the ReplicaSet's newest pods were created, and Ties names them, as that time has only
	// seconds. Any other pod that is as new is a replacement.
	Newest metav1.Time `json:"newest"`
	Ties   []string    `json:"ties,omitempty"`
	// By is the program that makes the move.
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	// RequestsNode is set where the replacement waits for an autoscaler. With Pinned, the scheduler
	// holds it to the side of the shares that it is for.
	RequestsNode bool `json:"requestsNode,omitempty"`
	Pinned       bool `json:"pinned,omitempty"`

	// The move is called off unless the replacement has a node by ScheduleBy, and is available by ReadyBy.
	ScheduleBy metav1.Time `json:"scheduleBy"`
	ReadyBy    metav1.Time `json:"readyBy"`
}

// IsReleased reports whether the pod is in mid-move. It keeps its role and its room, but is no replica.
func IsReleased(pod *corev1.Pod) bool {
	_, noted := pod.Annotations[v1alpha1.ReleasedAnnotation]
	owner := metav1.GetControllerOfNoCopy(pod)
	// Deleting a Deployment with --cascade=orphan takes the owner away.
	return noted && (owner == nil || owner.Kind == policy.KindDeployment)
}

// ReleaseOf returns nil for a pod that is not released, or whose annotation is not ours.
func ReleaseOf(pod *corev1.Pod) *Release {
	var release Release
	if !IsReleased(pod) || json.Unmarshal([]byte(pod.Annotations[v1alpha1.ReleasedAnnotation]), &release) != nil || release.ReplicaSet == "" {
		return nil
	}
	return &release
}

// IsReplacement reports whether a pod of the ReplicaSet was made after the release.
func (r *Release) IsReplacement(pod *corev1.Pod) bool {
	return !pod.CreationTimestamp.Before(&r.Newest) && !slices.Contains(r.Ties, pod.Name)
}

// Apply returns the pod as released: without its hash label, and with the Deployment as its controller.
func (r *Release) Apply(pod *corev1.Pod, deployment string, deploymentUID types.UID) *corev1.Pod {
	released := withController(pod, policy.KindDeployment, deployment, deploymentUID)
	delete(released.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	// Strings and times always encode.
	text, _ := json.Marshal(r)
	metav1.SetMetaDataAnnotation(&released.ObjectMeta, v1alpha1.ReleasedAnnotation, string(text))
	return released
}

// Undo returns the released pod as its ReplicaSet's again.
func (r *Release) Undo(released *corev1.Pod) *corev1.Pod {
	pod := withController(released, policy.KindReplicaSet, r.ReplicaSet, r.ReplicaSetUID)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, r.Hash)
	delete(pod.Annotations, v1alpha1.ReleasedAnnotation)
	return pod
}

// withController returns a pod whose metadata may be edited. It sets no blockOwnerDeletion, which
// would take a right to update the owner.
func withController(pod *corev1.Pod, kind, name string, uid types.UID) *corev1.Pod {
	out := *pod
	out.Labels, out.Annotations = maps.Clone(pod.Labels), maps.Clone(pod.Annotations)
	out.OwnerReferences = slices.DeleteFunc(slices.Clone(pod.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner.Controller != nil && *owner.Controller
	})
	out.OwnerReferences = append(out.OwnerReferences,
		metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kind, Name: name, UID: uid, Controller: new(true)})
	return &out
}
