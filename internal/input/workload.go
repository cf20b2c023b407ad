package input

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// asWorkload returns nil for an object that is not a controller. The Workload shares the
// object's maps and slices.
func asWorkload(o object) *cluster.Manifest {
	var w *cluster.Manifest
	switch o := o.(type) {
	case *appsv1.Deployment:
		w = newWorkload(o.ObjectMeta, o.Spec.Replicas, o.Spec.Selector, o.Spec.Template)
		w.DeploymentStrategy, w.Paused = new(o.Spec.Strategy), o.Spec.Paused
	case *rollout:
		w = o.workload()
	case *appsv1.ReplicaSet:
		w = newWorkload(o.ObjectMeta, o.Spec.Replicas, o.Spec.Selector, o.Spec.Template)
	case *appsv1.StatefulSet:
		w = newWorkload(o.ObjectMeta, o.Spec.Replicas, o.Spec.Selector, o.Spec.Template)
		w.StatefulSetStrategy = new(o.Spec.UpdateStrategy)
		w.Ordered = o.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
		if o.Status.ObservedGeneration >= o.Generation {
			w.UpdateRevision = o.Status.UpdateRevision
		}
		w.FirstOrdinal = ptr.Deref(o.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
		w.VolumeClaimTemplates = o.Spec.VolumeClaimTemplates
	case *appsv1.DaemonSet:
		w = newWorkload(o.ObjectMeta, new(int32(0)), o.Spec.Selector, o.Spec.Template)
		w.DaemonSetStrategy = new(o.Spec.UpdateStrategy)
	case *corev1.ReplicationController:
		w = newWorkload(o.ObjectMeta, o.Spec.Replicas, selectorOf(o.Spec.Selector), ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{}))
	case *batchv1.Job:
		finished := o.Status.CompletionTime != nil || jobutil.IsJobFinished(o)
		w = newWorkload(o.ObjectMeta, new(runningPods(&o.Spec, finished)), o.Spec.Selector, o.Spec.Template)
		w.Finished = finished
	case *batchv1.CronJob:
		job := &o.Spec.JobTemplate.Spec
		w = newWorkload(o.ObjectMeta, new(runningPods(job, ptr.Deref(o.Spec.Suspend, false))), job.Selector, job.Template)
		fromCluster := o.UID != "" || o.ResourceVersion != "" || !o.CreationTimestamp.IsZero() || o.Status.LastScheduleTime != nil
		w.Idle = fromCluster && len(o.Status.Active) == 0
	default:
		return nil
	}
	w.SetGroupVersionKind(o.GetObjectKind().GroupVersionKind())
	return w
}

// newWorkload selects by the template's labels where there is no selector, as the beta APIs did.
func newWorkload(meta metav1.ObjectMeta, replicas *int32, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) *cluster.Manifest {
	if selector == nil {
		selector = selectorOf(template.Labels)
	}
	return &cluster.Manifest{ObjectMeta: meta, Replicas: ptr.Deref(replicas, 1), Selector: selector, Template: template}
}

func selectorOf(labels map[string]string) *metav1.LabelSelector {
	if len(labels) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchLabels: maps.Clone(labels)}
}

func runningPods(job *batchv1.JobSpec, idle bool) int32 {
	if idle || ptr.Deref(job.Suspend, false) {
		return 0
	}
	parallelism := ptr.Deref(job.Parallelism, 1)
	return min(parallelism, ptr.Deref(job.Completions, parallelism))
}
