package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// storage holds claims and volumes as the volume controllers would have left them.
type storage struct {
	claims       map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes      map[string]*corev1.PersistentVolume
	reservedFor  map[types.NamespacedName]string
	classes      map[string]*storagev1.StorageClass
	defaultClass *string
}

func newStorage(snap *cluster.Snapshot) storage {
	s := storage{
		claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
		reservedFor: map[types.NamespacedName]string{}, classes: map[string]*storagev1.StorageClass{},
	}
	classes := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, class := range snap.StorageClasses {
		s.classes[class.Name] = class
		utilruntime.Must(classes.Add(class))
	}
	// Listing a cache does not fail.
	if class, _ := volumeutil.GetDefaultClass(storagelisters.NewStorageClassLister(classes)); class != nil {
		s.defaultClass = &class.Name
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
	claim := s.newClaim(key, template)
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = s.reservedFor[key]
	}
	if claim.Spec.VolumeName != "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	}
	s.claims[key] = claim
}

func (s *storage) newClaim(key types.NamespacedName, template *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := template.DeepCopy()
	claim.Namespace, claim.Name, claim.ResourceVersion = key.Namespace, key.Name, "1"
	if claim.UID == "" {
		claim.UID = types.UID("claim/" + key.String())
	}
	if claim.Spec.StorageClassName == nil {
		claim.Spec.StorageClassName = s.defaultClass
	}
	return claim
}

// claimOf returns the name of the claim behind a volume, if it has one, and the claim, if it is known.
// An ephemeral volume's goes with its pod, so a pod that is scheduled always has a new one.
func (s *storage) claimOf(pod *corev1.Pod, v *corev1.Volume) (types.NamespacedName, *corev1.PersistentVolumeClaim) {
	key := types.NamespacedName{Namespace: pod.Namespace}
	switch {
	case v.PersistentVolumeClaim != nil:
		key.Name = v.PersistentVolumeClaim.ClaimName
		return key, s.claims[key]
	case v.Ephemeral == nil || v.Ephemeral.VolumeClaimTemplate == nil:
		return key, nil
	}
	key.Name = ephemeral.VolumeClaimName(pod, v)
	claim := s.newClaim(key, &corev1.PersistentVolumeClaim{Spec: v.Ephemeral.VolumeClaimTemplate.Spec})
	claim.UID, claim.OwnerReferences = pod.UID+"/"+types.UID(v.Name), []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
	if s.claims[key] != nil && !s.isProvisioned(claim) {
		// Its present volume would be recycled, and the input does not tell when.
		return key, nil
	}
	return key, claim
}

// isProvisioned reports whether a volume would be made for the claim.
func (s *storage) isProvisioned(claim *corev1.PersistentVolumeClaim) bool {
	class := s.classes[volume.GetPersistentVolumeClaimClass(claim)]
	return claim.Spec.VolumeName == "" && class != nil && class.Provisioner != volume.NotSupportedProvisioner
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

// resolveVolumes drops the claims that fit anywhere.
func (f *Factory) resolveVolumes(pod *corev1.Pod) {
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool {
		key, claim := f.storage.claimOf(pod, &v)
		if key.Name == "" || f.storage.locatable(claim) {
			return false
		}
		f.warnings.Add("the input does not tell where these volume claims' volumes are, so they fit anywhere", key.String())
		return true
	})
}

// WarnOfProvisionedVolumes is for a pod whose new volumes may bear on where a later pod goes.
func (f *Factory) WarnOfProvisionedVolumes(pod *corev1.Pod) {
	for _, v := range pod.Spec.Volumes {
		if key, claim := f.storage.claimOf(pod, &v); claim != nil && v.Ephemeral == nil && f.storage.isProvisioned(claim) {
			f.warnings.Add("these claims' volumes are yet to be provisioned, and are taken to be good anywhere in their first zone", key.String())
		}
	}
}

func claimVolume(name, claimName string) corev1.Volume {
	source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}
}

// ClaimsOf returns the claims of a pod that the factory made or adopted.
func (f *Factory) ClaimsOf(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		if _, claim := f.storage.claimOf(pod, &pod.Spec.Volumes[i]); claim != nil {
			claims = append(claims, claim)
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
