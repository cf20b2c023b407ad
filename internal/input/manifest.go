package input

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// leavesReplicas reports whether a manifest has no count, so that kubectl apply would keep the cluster's.
// Defaults hide that.
func leavesReplicas(o object) bool {
	switch o := o.(type) {
	case *appsv1.Deployment:
		return o.Spec.Replicas == nil
	case *appsv1.StatefulSet:
		return o.Spec.Replicas == nil
	case *appsv1.ReplicaSet:
		return o.Spec.Replicas == nil
	case *corev1.ReplicationController:
		return o.Spec.Replicas == nil
	}
	return false
}

// templateDigest sums up a template before it is trimmed. A change to any part of it starts a
// rollout, also to a part that scheduling never reads.
func templateDigest(template corev1.PodTemplateSpec) string {
	// The API server and kubectl add these to what a manifest says.
	template.Spec.ServiceAccountName = cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount)
	template.Spec.DeprecatedServiceAccount = ""
	template.Annotations = maps.Clone(template.Annotations)
	delete(template.Annotations, "kubectl.kubernetes.io/restartedAt")
	// Protobuf does not fail for a template, sorts a map's keys, and writes an empty list as it does none.
	encoded, _ := template.Marshal()
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
