package truth

import (
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// busy says what the control plane has yet to do, or returns "". It also ends the deleted pods.
func (p *play) busy() string {
	pods := p.pods()
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil && !p.lost.Has(pod.Spec.NodeName) {
			if !p.isAwaitedByABudget(pod) {
				p.stop(pod)
			}
			return pod.Name + " to go"
		}
	}
	for _, pod := range pods {
		switch {
		case isWaiting(pod) && (condition(pod, corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable || pod.Status.NominatedNodeName != ""):
			return pod.Name + " to be scheduled"
		case len(pod.Status.ResourceClaimStatuses) < len(pod.Spec.ResourceClaims):
			return pod.Name + " to get its claim"
		case pod.DeletionTimestamp == nil && p.awaitsTaintEviction(pod):
			return pod.Name + " to be evicted for a taint"
		}
	}
	if !p.quotaIsCurrent() {
		return "the quota to be counted"
	}
	claims, err := p.informers.Resource().V1().ResourceClaims().Lister().List(labels.Everything())
	require.NoError(p.t, err)
	for _, claim := range claims {
		if claim.Status.Allocation != nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(claim, pod) }) {
			return claim.Name + " to give its devices back"
		}
	}
	for _, a := range p.Apps {
		own := filter(pods, func(pod *corev1.Pod) bool { return p.appOf(pod) == a })
		// A released pod counts for its budgets, but not for its Deployment.
		if !p.controllerIsCurrent(a, slices.DeleteFunc(slices.Clone(own), cluster.IsReleased)) {
			return "the controller of " + a.Name
		}
		if !p.budgetsAreCurrent(a, own) {
			return "the budgets of " + a.Name
		}
	}
	all, err := p.informers.Core().V1().Pods().Lister().List(labels.Everything())
	require.NoError(p.t, err)
	return unless(!slices.ContainsFunc(all, func(pod *corev1.Pod) bool { return pod.Namespace != p.namespace() }), "the last scenario's pods to go")
}

// isAwaitedByABudget reports whether a budget has yet to see an evicted pod terminate. It knows the pod
// by name, so for two minutes it would take a StatefulSet's next pod for that one.
func (p *play) isAwaitedByABudget(pod *corev1.Pod) bool {
	if policy.IdentityOf(pod).Kind != policy.KindStatefulSet {
		return false
	}
	budgets, err := p.Client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(p.t.Context(), metav1.ListOptions{})
	require.NoError(p.t, err)
	return slices.ContainsFunc(budgets.Items, func(b policyv1.PodDisruptionBudget) bool {
		_, awaited := b.Status.DisruptedPods[pod.Name]
		return awaited
	})
}

func (p *play) awaitsTaintEviction(pod *corev1.Pod) bool {
	node := p.nodes[pod.Spec.NodeName]
	if node == nil {
		return false
	}
	taints := filter(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute })
	tolerated, used := v1helper.GetMatchingTolerations(klog.Background(), taints, pod.Spec.Tolerations)
	return !tolerated || slices.ContainsFunc(used, func(t corev1.Toleration) bool { return t.TolerationSeconds != nil })
}

func count(pods []*corev1.Pod, matches func(*corev1.Pod) bool) int32 {
	return int32(len(filter(pods, matches)))
}

func isReady(pod *corev1.Pod) bool { return podutil.IsPodReady(pod) && pod.DeletionTimestamp == nil }

// controllerIsCurrent reports whether the app's status shows its latest spec and its pods as they are.
func (p *play) controllerIsCurrent(a *app, pods []*corev1.Pod) bool {
	apps, generation := p.informers.Apps().V1(), max(1, p.generations[a.Name])
	switch a.Kind {
	case policy.KindDeployment:
		d, err := apps.Deployments().Lister().Deployments(p.namespace()).Get(a.Name)
		return err == nil && d.Status.ObservedGeneration >= generation && p.replicaSetsAreCurrent(d, pods) &&
			d.Status.Replicas == count(pods, controller.IsPodActive) && d.Status.AvailableReplicas == count(pods, isReady)
	case policy.KindStatefulSet:
		s, err := apps.StatefulSets().Lister().StatefulSets(p.namespace()).Get(a.Name)
		return err == nil && s.Status.ObservedGeneration >= generation &&
			int(s.Status.Replicas) == len(pods) && s.Status.ReadyReplicas == count(pods, podutil.IsPodReady)
	case policy.KindDaemonSet:
		d, err := apps.DaemonSets().Lister().DaemonSets(p.namespace()).Get(a.Name)
		return err == nil && d.Status.ObservedGeneration >= generation && p.daemonsAreCurrent(d, pods)
	}
	return len(pods) == a.Replicas
}

func (p *play) replicaSetsAreCurrent(d *appsv1.Deployment, pods []*corev1.Pod) bool {
	sets, err := p.informers.Apps().V1().ReplicaSets().Lister().ReplicaSets(d.Namespace).List(labels.SelectorFromSet(d.Spec.Selector.MatchLabels))
	require.NoError(p.t, err)
	for _, set := range sets {
		own := filter(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) && controller.IsPodActive(pod) })
		missing := int(*set.Spec.Replicas) - len(own)
		if set.Status.ObservedGeneration < set.Generation || missing < 0 || missing > 0 && !p.isOverQuota(p.app(d.Name)) ||
			int(set.Status.Replicas) != len(own) || set.Status.AvailableReplicas != count(own, isReady) {
			return false
		}
	}
	return len(sets) > 0
}

func (p *play) daemonsAreCurrent(d *appsv1.DaemonSet, pods []*corev1.Pod) bool {
	for name, node := range p.nodes {
		runs := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			target, _ := daemonutil.GetTargetNodeName(pod)
			return target == name
		})
		starts, stays := daemon.NodeShouldRunDaemonPod(klog.Background(), node, d)
		if starts && !runs || runs && !stays {
			return false
		}
	}
	return true
}

func (p *play) budgetsAreCurrent(a *app, pods []*corev1.Pod) bool {
	if len(a.Budgets) > 1 {
		// A pod's events update only one of its budgets, and eviction reads neither.
		return true
	}
	all, err := p.informers.Policy().V1().PodDisruptionBudgets().Lister().PodDisruptionBudgets(p.namespace()).List(labels.Everything())
	require.NoError(p.t, err)
	current := filter(all, func(b *policyv1.PodDisruptionBudget) bool {
		allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
		if b.Spec.Selector.MatchLabels[appLabel] != a.Name || allowed == nil {
			return false
		}
		// A Job has no scale, so the controller cannot count its pods.
		if a.Kind == policy.KindJob {
			return allowed.Reason == policyv1.SyncFailedReason
		}
		return allowed.Reason != policyv1.SyncFailedReason && len(b.Status.DisruptedPods) == 0 && b.Status.CurrentHealthy == count(pods, isReady)
	})
	return len(current) == len(a.Budgets)
}

// hasStepsLeft reports whether a controller that works in steps is short of its goal.
func (p *play) hasStepsLeft(a *app) bool {
	apps := p.informers.Apps().V1()
	switch a.Kind {
	case policy.KindDeployment:
		d, err := apps.Deployments().Lister().Deployments(p.namespace()).Get(a.Name)
		require.NoError(p.t, err)
		return d.Status.Replicas != *d.Spec.Replicas || !a.Paused && d.Status.UpdatedReplicas != *d.Spec.Replicas
	case policy.KindStatefulSet:
		s, err := apps.StatefulSets().Lister().StatefulSets(p.namespace()).Get(a.Name)
		require.NoError(p.t, err)
		return s.Status.Replicas != *s.Spec.Replicas || !a.OnDelete && s.Status.UpdatedReplicas != *s.Spec.Replicas
	case policy.KindDaemonSet:
		d, err := apps.DaemonSets().Lister().DaemonSets(p.namespace()).Get(a.Name)
		require.NoError(p.t, err)
		return a.Name == p.Change.Rolled && d.Status.UpdatedNumberScheduled != d.Status.DesiredNumberScheduled
	}
	return false
}
