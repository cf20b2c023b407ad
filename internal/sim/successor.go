package sim

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// lineage is what a workload's pods in the input tell about its next ones.
type lineage struct {
	// guide is a pod of the current template, or else any pod. It is nil if the input has none.
	guide  *corev1.Pod
	origin workload.Origin
	// current holds the pods that are of the current template.
	current sets.Set[*Pod]
	// admitted is a pod that got its role's rules from our admission policy, or nil.
	admitted *corev1.Pod
}

func (cs Controllers) lineageOf(w *Workload) *lineage {
	if w.lineage != nil {
		return w.lineage
	}
	found := &lineage{current: sets.New[*Pod]()}
	var last *Pod
	for _, p := range w.pods {
		if p.recorded == nil || cluster.IsReleased(p.recorded) {
			continue
		}
		if last != nil && p.isMadeLike(last) {
			if found.current.Has(last) {
				found.current.Insert(p)
			}
			continue
		}
		last = p
		recorded, origin := policy.BeforePlacement(p.recorded), workload.Origin{Current: true}
		if w.Source != nil {
			origin = cs.cluster.Factory.OriginOf(recorded, p.Role, w.Source)
		}
		if found.guide == nil || origin.Current && !found.origin.Current {
			found.guide, found.origin = recorded, origin
		}
		if origin.Current {
			found.current.Insert(p)
		}
		if origin.Admitted {
			found.admitted = recorded
		}
	}
	set(cs.cluster, &w.lineage, found)
	return found
}

// isMadeLike reports whether two pods of the input have one origin, at far less cost than finding that.
func (p *Pod) isMadeLike(other *Pod) bool {
	a, b := p.recorded, other.recorded
	hash := a.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	return hash != "" && p.Role == other.Role && sameOwnLabels(a.Labels, b.Labels) &&
		a.Annotations[v1alpha1.AppliedAnnotation] == b.Annotations[v1alpha1.AppliedAnnotation] && a.Spec.SchedulerName == b.Spec.SchedulerName &&
		maps.Equal(a.Spec.NodeSelector, b.Spec.NodeSelector) && reflect.DeepEqual(a.Spec.Tolerations, b.Spec.Tolerations) &&
		reflect.DeepEqual(a.Spec.Affinity, b.Spec.Affinity) && sameRequests(&a.Spec, &b.Spec)
}

func sameOwnLabels(a, b map[string]string) bool {
	for key, value := range a {
		if other, has := b[key]; !has || other != value && !slices.Contains(cluster.BindingLabels, key) {
			return false
		}
	}
	return len(a) == len(b)
}

func sameRequests(a, b *corev1.PodSpec) bool {
	same := func(a, b corev1.Container) bool {
		return maps.EqualFunc(a.Resources.Requests, b.Resources.Requests, resource.Quantity.Equal)
	}
	return slices.EqualFunc(a.Containers, b.Containers, same) && slices.EqualFunc(a.InitContainers, b.InitContainers, same) && reflect.DeepEqual(a.Resources, b.Resources)
}

// revisionOf returns what makes the workload's next pods.
func (cs Controllers) revisionOf(w *Workload) *workload.Revision {
	if w.revision != nil {
		return w.revision
	}
	// A paused Deployment scales the ReplicaSet that it has, whatever its template says by now.
	paused := w.Source != nil && w.Source.Paused
	if lineage := cs.lineageOf(w); lineage.origin.Current || paused && lineage.guide != nil {
		set(cs.cluster, &w.revision, cs.cluster.Factory.Like(lineage.guide, w.Source))
	} else {
		set(cs.cluster, &w.revision, cs.cluster.Factory.Revision(cs.manifestOf(w), w.generation))
	}
	return w.revision
}

// manifestOf returns the workload's manifest with what webhooks add to its pods, or one inferred from a pod.
func (cs Controllers) manifestOf(w *Workload) *cluster.Manifest {
	switch lineage := cs.lineageOf(w); {
	case lineage.guide == nil:
		return w.Source
	case w.Source == nil:
		return workload.FromPod(lineage.guide, len(w.Replicas()))
	default:
		return lineage.origin.WithInjected(w.Source)
	}
}

// Replace takes a pod off its node, and puts in its place the unbound pod that its controller and
// admission would make. That successor keeps the pod's name, so that a report can tell where the pod went.
func (cs Controllers) Replace(p *Pod) error {
	next, model := *p, policy.BeforePlacement(p.Object)
	if cs.getsNewTemplate(p) {
		model = cs.newObject(cs.revisionOf(p.Workload), workload.Ordinal(p.Object))
		next.FromTable = false
	}
	successor := engine.Unbound(model)
	// An ephemeral volume goes with its pod's UID.
	successor.Name, successor.UID, successor.CreationTimestamp = p.Object.Name, types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, p.Object.UID, p.position)).String()), metav1.Time{}
	successor.DeletionTimestamp = nil
	if p.Identity.Kind == policy.KindDaemonSet && p.Node() != "" {
		workload.PinTo(successor, p.Node())
	}
	cs.warnOfGuesses(p)

	next.replaced, next.unborn, next.Reason, next.Blocked, next.WaitsForDisk = true, true, "", "", ""
	cs.cluster.admit(&next, successor)
	if next.pinned() {
		next.Reason = "the pod's template names its node"
	}
	return errors.Join(engine.Store(cs.cluster.engine, cs.cluster.Factory.ClaimsOf(next.Object)...), cs.cluster.update(p, next))
}

// getsNewTemplate reports whether the pod's successor is of another template than the pod.
func (cs Controllers) getsNewTemplate(p *Pod) bool {
	source := p.Workload.Source
	if p.recorded == nil || p.replaced || source == nil || p.Identity.NodeBound() && p.Workload.generation == 0 {
		return false
	}
	// In mid-rollout, an old pod's own ReplicaSet makes the next one.
	if current := cs.lineageOf(p.Workload).current; current.Has(p) || current.Len() > 0 && p.Identity.Kind != policy.KindStatefulSet {
		return false
	}
	// These two keep a pod at its revision.
	belowPartition := p.Identity.Kind == policy.KindStatefulSet && workload.Ordinal(p.Object) < workload.Partition(source)
	return !source.Paused && !belowPartition
}

// warnOfGuesses names what the input does not tell about the pod's successor.
func (cs Controllers) warnOfGuesses(p *Pod) {
	if p.recorded == nil || p.replaced {
		cs.cluster.Factory.WarnOfProvisionedVolumes(p.Object)
		return
	}
	source := p.Workload.Source
	submitted := policy.BeforePlacement(p.Object)
	if source == nil && p.Identity.Kind != policy.KindPod && len(policy.StaleRules(submitted.Annotations, &submitted.Spec, p.Role)) > 0 {
		cs.cluster.warn("these workloads' pods carry rules that the policy no longer has, and their successors keep them here; "+
			"add the workloads to the input, to tell rendered rules from admission's", p.Workload.String())
	}
	node := cs.cluster.Node(p.Node())
	if source == nil || node == nil || p.Role == nil || p.Object.Spec.SchedulerName != v1alpha1.SchedulerName || cs.lineageOf(p.Workload).admitted != nil {
		return
	}
	written := slices.Concat(source.Template.Spec.Tolerations, p.Role.Tolerations)
	if slices.ContainsFunc(policy.BlockingTaints(node, written), func(taint corev1.Taint) bool {
		// Admission gives pods tolerations of Kubernetes' own taints, and no role may.
		return policy.Tolerates(submitted.Spec.Tolerations, &taint) && !strings.HasPrefix(taint.Key, limits.ReservedTaintPrefix)
	}) {
		cs.cluster.warn("these workloads' pods need a toleration that neither their template nor their role has; their successors keep it here, "+
			"which is wrong if an earlier policy gave it and not a webhook", p.Workload.String())
	}
}
