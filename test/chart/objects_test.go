package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestPodsAreConfinedAndExemptFromRoles(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, everything, "--set=nameOverride=other,podSecurityContext=null")
		for _, pod := range []corev1.PodTemplateSpec{r.schedulerPod(t), r.auditPod(t)} {
			assert.Equal(t, v1alpha1.SchedulerName, pod.Labels[policy.OwnPodLabel])
			assert.Equal(t, corev1.DefaultSchedulerName, pod.Spec.SchedulerName)
			assert.True(t, *pod.Spec.SecurityContext.RunAsNonRoot)
			container := pod.Spec.Containers[0]
			assert.Equal(t, "role-scheduler:0.1.0", container.Image)
			assert.Len(t, container.Resources.Requests, 2)
			assert.Equal(t, &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}, container.SecurityContext)
		}
		assert.NotEqual(t, r.schedulerPod(t).Spec.ServiceAccountName, r.auditPod(t).Spec.ServiceAccountName)
	})
}

func TestSelectorsTellSchedulerFromAudit(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, everything)
		scheduler := r.schedulerPod(t)
		apart := scheduler.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0]
		for name, selector := range map[string]labels.Set{
			"Deployment":    only[appsv1.Deployment](t, r, "Deployment").Spec.Selector.MatchLabels,
			"budget":        only[policyv1.PodDisruptionBudget](t, r, "PodDisruptionBudget").Spec.Selector.MatchLabels,
			"Service":       only[corev1.Service](t, r, "Service").Spec.Selector,
			"anti-affinity": apart.PodAffinityTerm.LabelSelector.MatchLabels,
		} {
			assert.True(t, selector.AsSelector().Matches(labels.Set(scheduler.Labels)), name)
			assert.False(t, selector.AsSelector().Matches(labels.Set(r.auditPod(t).Labels)), name)
		}
		monitored, _, err := unstructured.NestedStringMap(r.all("ServiceMonitor")[0].Object, "spec", "selector", "matchLabels")
		require.NoError(t, err)
		require.NotEmpty(t, monitored)
		assert.Subset(t, only[corev1.Service](t, r, "Service").Labels, monitored)
	})
}

func TestOptionalObjectsAreOffByDefault(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		plain, full := h.render(t, ""), h.render(t, everything)
		for _, kind := range []string{"CronJob", "Service", "ServiceMonitor", "PrometheusRule", "RolePolicy"} {
			assert.Empty(t, plain.all(kind), kind)
			assert.Len(t, full.all(kind), 1, kind)
		}
	})
}

func TestALoneReplicaCanBeDrainedButOutlastsABadRollout(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, "replicaCount: 1")
		assert.Equal(t, new(intstr.FromInt32(1)), only[policyv1.PodDisruptionBudget](t, r, "PodDisruptionBudget").Spec.MaxUnavailable)
		assert.Equal(t, new(intstr.FromInt32(0)), only[appsv1.Deployment](t, r, "Deployment").Spec.Strategy.RollingUpdate.MaxUnavailable)
	})
}

func TestPriorityClass(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, "")
		class := only[schedulingv1.PriorityClass](t, r, "PriorityClass")
		assert.EqualValues(t, 1_000_000_000, class.Value)
		assert.Equal(t, class.Name, r.schedulerPod(t).Spec.PriorityClassName)
		for _, name := range []string{"", "system-cluster-critical"} {
			r = h.render(t, `priorityClass: {create: false, name: "`+name+`"}`)
			assert.Empty(t, r.all("PriorityClass"))
			assert.Equal(t, name, r.schedulerPod(t).Spec.PriorityClassName)
		}
	})
}

func TestLongNamesFit(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, everything, "--set=fullnameOverride="+strings.Repeat("a", 80))
		assert.Len(t, only[batchv1.CronJob](t, r, "CronJob").Name, 52)
		assert.Len(t, only[corev1.Service](t, r, "Service").Name, 63)
	})
}
