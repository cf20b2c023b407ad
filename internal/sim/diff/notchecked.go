package diff

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// notChecked names the parts of a change, which has been made, whose outcome the simulation cannot tell.
func notChecked(r *run.Run, request Request) []string {
	parts := sets.New[string]()
	for _, resource := range request.Apply.Operated {
		parts.Insert(resource + " has its pods made by an operator")
	}
	for _, resource := range request.Apply.Unrendered {
		parts.Insert(resource + " stands for manifests that are not in the change")
	}
	schedulers := sets.New("", corev1.DefaultSchedulerName, v1alpha1.SchedulerName)
	for _, pod := range r.Given.Pods {
		if pod.Spec.NodeName != "" {
			schedulers.Insert(pod.Spec.SchedulerName)
		}
	}
	for _, w := range request.Apply.Workloads {
		subject := cluster.IDOf(w).Key()
		if name := w.Template.Spec.SchedulerName; !schedulers.Has(name) {
			parts.Insert(fmt.Sprintf("%s names scheduler %q, which has placed no pod here%s", subject, name, message.Hint(name, sets.List(schedulers))))
		}
		if !r.Cluster.Factory.KnowsDevices(w.Namespace, &w.Template.Spec) {
			parts.Insert(subject + " claims devices that the input does not describe")
		}
		if was := r.Given.Manifest(cluster.IDOf(w)); was != nil && !equality.Semantic.DeepEqual(was.Selector, w.Selector) && w.Kind != policy.KindJob && w.Kind != policy.KindCronJob {
			parts.Insert(subject + " changes its selector, which the API server refuses")
		}
		if now := r.Cluster.Workload(cluster.IDOf(w)); now != nil && slices.ContainsFunc(now.Pods(), func(p *sim.Pod) bool { return !p.FromInput() }) {
			if lacking := r.Cluster.Factory.Lacks(w); lacking != "" {
				parts.Insert(subject + " needs " + lacking + ", which the input does not describe")
			}
		}
	}
	for _, w := range r.Cluster.Workloads() {
		if r.Cluster.SharesADisk(w) && slices.ContainsFunc(w.Pods(), func(p *sim.Pod) bool { return !p.FromInput() && p.WaitsForDisk == "" }) {
			parts.Insert(w.Key() + " has a ReadWriteOnce volume and pods on several nodes, of which only one node's can start")
		}
	}
	for _, p := range r.Cluster.Pods() {
		if !p.FromInput() && cluster.IsInGang(p.Object) {
			parts.Insert(p.Workload.Key() + " is a gang, whose pods start together or not at all")
		}
	}
	return sets.List(parts.Insert(uncheckedDeletions(request.Delete)...))
}

// uncheckedDeletions names what is to be deleted, and is no workload, budget, quota or policy.
func uncheckedDeletions(doomed *cluster.Snapshot) []string {
	parts := slices.Concat(doomed.Operated, doomed.Unrendered)
	for kind, count := range map[string]int{
		"Node": len(doomed.Nodes) - len(doomed.UnlabelledNodes), "Namespace": len(doomed.Namespaces), "LimitRange": len(doomed.LimitRanges),
		"PersistentVolume": len(doomed.PersistentVolumes), "PersistentVolumeClaim": len(doomed.PersistentVolumeClaims),
		"StorageClass": len(doomed.StorageClasses), "PriorityClass": len(doomed.PriorityClasses), "RuntimeClass": len(doomed.RuntimeClasses),
		"DeviceClass": len(doomed.DeviceClasses), "ResourceSlice": len(doomed.ResourceSlices),
		"ResourceClaim": len(doomed.ResourceClaims), "ResourceClaimTemplate": len(doomed.ResourceClaimTemplates),
	} {
		if count > 0 {
			parts = append(parts, "a "+kind)
		}
	}
	for _, pod := range doomed.Pods {
		if metav1.GetControllerOfNoCopy(pod) != nil {
			parts = append(parts, "Pod "+pod.Namespace+"/"+pod.Name)
		}
	}
	for i, part := range parts {
		parts[i] = part + " is deleted, which is not simulated"
	}
	return parts
}
