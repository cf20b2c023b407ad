package workload

import (
	"hash/fnv"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

const (
	// suffixAlphabet is the one from which Kubernetes draws generated names.
	suffixAlphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffixLength   = 5
	// suffixStride shares no factor with the alphabet's size, so stepping by it repeats no suffix early.
	suffixStride = 7_654_321
)

// Revision makes the pods of one version of a workload. They share memory, so they are for reading only.
type Revision struct {
	factory   *Factory
	workload  *cluster.Manifest
	prototype *corev1.Pod
	suffix    uint64
}

// Revision returns a version of the workload. Different generations make different revisions.
func (f *Factory) Revision(w *cluster.Manifest, generation int) *Revision {
	digest := digestOf(w.Kind + "/" + w.Namespace + "/" + w.Name + "/" + strconv.Itoa(generation))
	hash := rand.SafeEncodeString(strconv.FormatUint(digest, 10))

	template := w.Template.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	owner := metav1.OwnerReference{APIVersion: w.APIVersion, Kind: w.Kind, Name: w.Name, Controller: new(true)}
	switch w.Kind {
	case policy.KindDeployment:
		owner.APIVersion, owner.Kind, owner.Name = appsv1.SchemeGroupVersion.String(), policy.KindReplicaSet, w.Name+"-"+hash
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	case policy.KindRollout:
		owner.APIVersion, owner.Kind, owner.Name = appsv1.SchemeGroupVersion.String(), policy.KindReplicaSet, w.Name+"-"+hash
		metav1.SetMetaDataLabel(&pod.ObjectMeta, policy.RolloutHashLabel, hash)
	case policy.KindStatefulSet:
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, w.Name+"-"+hash)
	case policy.KindDaemonSet:
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, hash)
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
	case policy.KindCronJob:
		owner.Kind, owner.Name = policy.KindJob, w.Name+policy.CronTick
	}
	if owner.Kind == policy.KindJob {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobNameLabel, owner.Name)
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "job-name", owner.Name)
	}
	owner.UID = types.UID(owner.Kind + "/" + w.Namespace + "/" + owner.Name)
	pod.OwnerReferences, pod.GenerateName = []metav1.OwnerReference{owner}, owner.Name+"-"
	cluster.SetPodDefaults(pod)
	f.admit(pod)
	return &Revision{factory: f, workload: w, prototype: pod, suffix: digest}
}

// Like returns the revision that a pod belongs to. source is its workload, or nil if the input lacks it.
func (f *Factory) Like(pod *corev1.Pod, source *cluster.Manifest) *Revision {
	w := FromPod(pod, 0)
	if source != nil {
		w.Template.Spec.NodeName = source.Template.Spec.NodeName
		w.VolumeClaimTemplates = source.VolumeClaimTemplates
	}
	prototype := &corev1.Pod{ObjectMeta: w.Template.ObjectMeta, Spec: w.Template.Spec}
	prototype.Namespace, prototype.OwnerReferences, prototype.GenerateName = pod.Namespace, pod.OwnerReferences, w.Name+"-"
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		prototype.GenerateName = owner.Name + "-"
	}
	return &Revision{factory: f, workload: w, prototype: prototype, suffix: digestOf(prototype.GenerateName)}
}

func digestOf(text string) uint64 {
	digest := fnv.New32a()
	digest.Write([]byte(text))
	return uint64(digest.Sum32())
}

// Pod returns a new pod. Only a StatefulSet's takes notice of the ordinal.
func (r *Revision) Pod(ordinal int) *corev1.Pod {
	pod := *r.prototype
	if r.workload.Kind == policy.KindStatefulSet {
		r.giveIdentity(&pod, ordinal)
	} else {
		pod.Name = r.nextName()
	}
	pod.UID = types.UID("new/" + r.workload.Kind + "/" + pod.Namespace + "/" + pod.Name)
	r.factory.resolveVolumes(&pod)
	return &pod
}

func (r *Revision) nextName() string {
	for {
		r.suffix += suffixStride
		name := []byte(r.prototype.GenerateName)
		for i, rest := 0, r.suffix; i < suffixLength; i, rest = i+1, rest/uint64(len(suffixAlphabet)) {
			name = append(name, suffixAlphabet[rest%uint64(len(suffixAlphabet))])
		}
		if key := r.prototype.Namespace + "/" + string(name); !r.factory.names.Has(key) {
			r.factory.names.Insert(key)
			return string(name)
		}
	}
}

// giveIdentity gives a StatefulSet's pod its name, labels and claims.
func (r *Revision) giveIdentity(pod *corev1.Pod, ordinal int) {
	pod.Name = pod.GenerateName + strconv.Itoa(ordinal)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)})
	for i, template := range r.workload.VolumeClaimTemplates {
		name := template.Name + "-" + pod.Name
		r.factory.storage.addClaim(pod.Namespace, name, &r.workload.VolumeClaimTemplates[i])
		others := slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Name == template.Name })
		pod.Spec.Volumes = slices.Concat(others, []corev1.Volume{claimVolume(template.Name, name)})
	}
}

// PinTo ties a pod to a node as the DaemonSet controller does, and returns it.
func PinTo(pod *corev1.Pod, nodeName string) *corev1.Pod {
	pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity.DeepCopy(), nodeName)
	return pod
}
