package input

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const helmHookAnnotation = "helm.sh/hook"

// snapshot builds the result. The collector cannot be used afterwards.
func (c *collector) snapshot() (*cluster.Snapshot, error) {
	c.resolveWorkloadRefs()
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e.object == nil })
	c.assignUIDs()
	c.doubtDaemonSets()
	c.linkPods()
	autoscaled := c.applyAutoscalers()
	c.scaleDownSuperseded()
	operated := c.warnOfMissingPods()

	s := &cluster.Snapshot{TablePods: sets.New[types.UID](), UnlimitedNodes: sets.New[string](), UnlabelledNodes: sets.New[string](), Skipped: c.skipped}
	s.NamespaceAssumed = sets.New[types.UID]()
	for _, e := range c.entries {
		if e.namespaceAssumed {
			s.NamespaceAssumed.Insert(e.object.GetUID())
		}
		if c.include(s, e) {
			addTo(s, e.object)
		}
	}
	if err := c.checkExpansion(s); err != nil {
		return nil, err
	}
	s.TableNodes = sets.New[string]()
	c.completeLabels(s)
	if err := c.completeNodes(s); err != nil {
		return nil, err
	}
	s.Conflicts, s.Unrendered, s.Operated, s.Autoscaled = c.conflicts, c.unrendered, operated, autoscaled
	s.Admission, s.AdmissionKeepsScheduler, s.Gate = c.showsAdmission(), c.admissionKeepsScheduler(), c.showsGate()
	s.AdmissionSetsScheduler = s.Admission && !s.AdmissionKeepsScheduler && slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool {
		return c.wasAdmitted(pod) && policy.RenderPod(pod, nil, true).Spec.SchedulerName != pod.Spec.SchedulerName
	})
	s.Warnings = c.allWarnings()
	return s, nil
}

// include reports whether the entry is part of the cluster, and warns of what is assumed about it.
func (c *collector) include(s *cluster.Snapshot, e *entry) bool {
	pod, isPod := e.object.(*corev1.Pod)
	_, isWorkload := e.object.(*cluster.Manifest)
	switch {
	case (isPod || isWorkload) && isTestHook(e.object):
		c.warnings.Count(testHooks, e.key.String())
		return false
	case isPod && podutil.IsPodTerminal(pod):
		c.warnings.Count(finishedPods, e.key.path())
		return false
	case isPod && e.table:
		s.TablePods.Insert(pod.UID)
		if e.described {
			c.warnings.Count(describedPods, e.key.path())
		} else {
			c.warnings.Count(tablePods, e.key.path())
		}
		if pod.Spec.NodeName == "" && pod.Status.Phase == corev1.PodRunning {
			c.warnings.Count(unplacedPods, e.key.path())
		}
	}
	return true
}

// isTestHook is false for a hook that also runs at another time, such as an install.
func isTestHook(o object) bool {
	for hook := range strings.SplitSeq(o.GetAnnotations()[helmHookAnnotation], ",") {
		if !slices.Contains([]string{"test", "test-success", "test-failure"}, strings.TrimSpace(hook)) {
			return false
		}
	}
	return true
}

func addTo(s *cluster.Snapshot, o object) {
	switch o := o.(type) {
	case *corev1.Node:
		s.Nodes = append(s.Nodes, o)
	case *corev1.Pod:
		s.Pods = append(s.Pods, o)
	case *cluster.Manifest:
		o.PodsBefore = len(s.Pods)
		s.Workloads = append(s.Workloads, o)
	case *v1alpha1.RolePolicy:
		s.Policies = append(s.Policies, o)
	case *corev1.Namespace:
		s.Namespaces = append(s.Namespaces, o)
	case *corev1.Service:
		s.Services = append(s.Services, o)
	case *corev1.LimitRange:
		s.LimitRanges = append(s.LimitRanges, o)
	case *corev1.ResourceQuota:
		s.ResourceQuotas = append(s.ResourceQuotas, o)
	case *corev1.PersistentVolume:
		s.PersistentVolumes = append(s.PersistentVolumes, o)
	case *corev1.PersistentVolumeClaim:
		s.PersistentVolumeClaims = append(s.PersistentVolumeClaims, o)
	case *storagev1.StorageClass:
		s.StorageClasses = append(s.StorageClasses, o)
	case *storagev1.CSINode:
		s.CSINodes = append(s.CSINodes, o)
	case *schedulingv1.PriorityClass:
		s.PriorityClasses = append(s.PriorityClasses, o)
	case *nodev1.RuntimeClass:
		s.RuntimeClasses = append(s.RuntimeClasses, o)
	case *policyv1.PodDisruptionBudget:
		s.DisruptionBudgets = append(s.DisruptionBudgets, o)
	case *cluster.NodePool:
		s.NodePools = append(s.NodePools, o)
	case *resourcev1.DeviceClass:
		s.DeviceClasses = append(s.DeviceClasses, o)
	case *resourcev1.DeviceTaintRule:
		s.DeviceTaintRules = append(s.DeviceTaintRules, o)
	case *resourcev1.ResourceSlice:
		s.ResourceSlices = append(s.ResourceSlices, o)
	case *resourcev1.ResourceClaim:
		s.ResourceClaims = append(s.ResourceClaims, o)
	case *resourcev1.ResourceClaimTemplate:
		s.ResourceClaimTemplates = append(s.ResourceClaimTemplates, o)
	}
}

// checkExpansion refuses too many replicas before any pod is made for them.
func (c *collector) checkExpansion(s *cluster.Snapshot) error {
	pods := len(s.Pods)
	for _, w := range s.Workloads {
		if !w.Expands() {
			continue
		}
		pods += int(w.Replicas)
		if pods > limits.Pods {
			e := c.byKey[objectKey{w.Kind, w.Namespace, w.Name}]
			return e.errorf("%s: with its %d replicas, %w", e.key, w.Replicas, errTooManyPods)
		}
	}
	return nil
}
