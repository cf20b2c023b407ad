package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

const defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// storage holds claims and volumes as the volume controllers would have left them.
type storage struct {
	claims       map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes      map[string]*corev1.PersistentVolume
	reservedFor  map[types.NamespacedName]string
	classes      map[string]*storagev1.StorageClass
	defaultClass *string
}

func newStorage(snap *snapshot.Snapshot) storage {
	s := storage{
		claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
		reservedFor: map[types.NamespacedName]string{}, classes: map[string]*storagev1.StorageClass{},
	}
	for _, class := range snap.StorageClasses {
		s.classes[class.Name] = class
		if class.Annotations[defaultClassAnnotation] == "true" {
			s.defaultClass = &class.Name
		}
	}
	for _, given := range snap.PersistentVolumes {
		pv := *given
		// The scheduler's volume cache wants a numeric version, which a manifest lacks.
		pv.ResourceVersion = "1"
		if ref := pv.Spec.ClaimRef; ref != nil && pv.Status.Phase != corev1.VolumeReleased {
			s.reservedFor[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] = pv.Name
		} else if pv.Status.Phase == "" || pv.Status.Phase == corev1.VolumePending {
			pv.Status.Phase = corev1.VolumeAvailable
		}
		s.volumes[pv.Name] = &pv
	}
	for _, claim := range snap.PersistentVolumeClaims {
		s.addClaim(claim.Namespace, claim.Name, claim)
	}
	return s
}

// addClaim adds a claim made from template, unless there is one of that name.
func (s *storage) addClaim(namespace, name string, template *corev1.PersistentVolumeClaim) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if s.claims[key] != nil {
		return
	}
	claim := template.DeepCopy()
	claim.Namespace, claim.Name, claim.ResourceVersion = namespace, name, "1"
	if claim.UID == "" {
		claim.UID = types.UID("claim/" + key.String())
	}
	if claim.Spec.StorageClassName == nil {
		claim.Spec.StorageClassName = s.defaultClass
	}
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = s.reservedFor[key]
	}
	if claim.Spec.VolumeName != "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	}
	s.claims[key] = claim
}

// locatable reports whether the input tells where a claim can be used.
func (s *storage) locatable(claim *corev1.PersistentVolumeClaim) bool {
	if claim == nil {
		return false
	}
	if claim.Spec.VolumeName != "" {
		return s.volumes[claim.Spec.VolumeName] != nil
	}
	class := s.classes[volume.GetPersistentVolumeClaimClass(claim)]
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// resolveVolumes gives the pod's ephemeral volumes their claims, and drops the claims that fit anywhere.
func (f *Factory) resolveVolumes(pod *corev1.Pod) {
	if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }) {
		return
	}
	var kept []corev1.Volume
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			name := ephemeral.VolumeClaimName(pod, &v)
			f.storage.addClaim(pod.Namespace, name, &corev1.PersistentVolumeClaim{Spec: v.Ephemeral.VolumeClaimTemplate.Spec})
			v = claimVolume(v.Name, name)
		}
		if source := v.PersistentVolumeClaim; source != nil {
			key := types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}
			if !f.storage.locatable(f.storage.claims[key]) {
				f.notes.Add("the input does not tell where these volume claims' volumes are, so they fit anywhere", key.String())
				continue
			}
		}
		kept = append(kept, v)
	}
	pod.Spec.Volumes = kept
}

func claimVolume(name, claimName string) corev1.Volume {
	source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}
}

// ClaimsOf returns the claims of a pod that the factory made or adopted.
func (f *Factory) ClaimsOf(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			claims = append(claims, f.storage.claims[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}])
		}
	}
	return claims
}

// Volumes returns the persistent volumes in name order.
func (f *Factory) Volumes() []*corev1.PersistentVolume {
	var volumes []*corev1.PersistentVolume
	for _, name := range slices.Sorted(maps.Keys(f.storage.volumes)) {
		volumes = append(volumes, f.storage.volumes[name])
	}
	return volumes
}
