package workload

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// FromPod infers a workload that the input lacks from one of its pods. It has the default strategy.
func FromPod(pod *corev1.Pod, replicas int) *cluster.Manifest {
	id, template := policy.IdentityOf(pod), pod.DeepCopy()
	template.Spec.NodeName = ""
	for _, key := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel} {
		delete(template.Labels, key)
	}
	w := &cluster.Manifest{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: id.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: id.Name},
		Replicas:   int32(replicas),
		Ordered:    id.Kind == policy.KindStatefulSet,
	}
	if id.Kind == policy.KindStatefulSet {
		template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool {
			ownClaim := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == v.Name+"-"+pod.Name
			if ownClaim {
				w.VolumeClaimTemplates = append(w.VolumeClaimTemplates, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: v.Name}})
			}
			return ownClaim
		})
	}
	w.Template = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec,
	}
	return w
}

// Ordinal returns the number that ends the name of a StatefulSet's pod, or 0.
func Ordinal(pod *corev1.Pod) int {
	ordinal, err := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	if err != nil {
		return 0
	}
	return ordinal
}

func deploymentStrategy(w *cluster.Manifest) appsv1.DeploymentStrategy {
	if w.DeploymentStrategy != nil {
		return *w.DeploymentStrategy
	}
	quarter := intstr.FromString("25%")
	return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &quarter, MaxUnavailable: &quarter}}
}

// Surges reports whether a Deployment's own rollouts run a new pod beside all the old ones.
func Surges(w *cluster.Manifest) bool {
	strategy := deploymentStrategy(w)
	if strategy.Type == appsv1.RecreateDeploymentStrategyType || strategy.RollingUpdate == nil {
		return false
	}
	surge, _, err := deploymentutil.ResolveFenceposts(strategy.RollingUpdate.MaxSurge, strategy.RollingUpdate.MaxUnavailable, w.Replicas)
	return err == nil && surge > 0
}

// UpdatesOnDelete reports whether a DaemonSet replaces a pod only once someone deletes it.
func UpdatesOnDelete(w *cluster.Manifest) bool {
	return w.DaemonSetStrategy != nil && w.DaemonSetStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
}

// DaemonLimits returns how many of a DaemonSet's nodes may have two pods, or else none, while it rolls.
func DaemonLimits(w *cluster.Manifest, nodes int) (surge, unavailable int) {
	if w.DaemonSetStrategy != nil {
		// An amount that does not parse counts as 0.
		set := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{UpdateStrategy: *w.DaemonSetStrategy}}
		surge, _ = daemonutil.SurgeCount(set, nodes)
		unavailable, _ = daemonutil.UnavailableCount(set, nodes)
	}
	return surge, max(unavailable, 1)
}

// DaemonSurges reports whether a DaemonSet's rollouts run a new pod beside an old one.
func DaemonSurges(w *cluster.Manifest) bool {
	surge, _ := DaemonLimits(w, 1)
	return surge > 0
}
