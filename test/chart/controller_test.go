package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	withController = "--set=controller.enabled=true"
	statusOnly     = `controller: {enabled: true, rebalance: {enabled: false}, orderScaleDown: {enabled: false}}`
)

// of keeps the objects of one component.
func (r release) of(component string) release {
	return release{objects: slices.DeleteFunc(slices.Clone(r.objects), func(object *unstructured.Unstructured) bool {
		return object.GetLabels()["app.kubernetes.io/component"] != component
	})}
}

func (r release) controllerPod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	return only[appsv1.Deployment](t, r.of("controller"), "Deployment").Spec.Template
}

// rights lists what the roles grant, each as "VERB RESOURCE".
func (r release) rights(t *testing.T) (rights []string) {
	t.Helper()
	for _, object := range slices.Concat(r.all("Role"), r.all("ClusterRole")) {
		var role rbacv1.Role
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &role, true))
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights = append(rights, verb+" "+resource)
				}
			}
		}
	}
	return rights
}

func (r release) names(kind string) (names []string) {
	for _, object := range r.all(kind) {
		names = append(names, object.GetName())
	}
	return names
}

func TestControllerIsOffByDefault(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		assert.Empty(t, h.render(t, everything, "--set=controller.admission.enabled=true").of("controller").objects)
		// These are the values after helm upgrade --reuse-values from a release that had neither.
		r := h.render(t, everything, "--set=controller=null,guards=null")
		assert.Empty(t, r.of("controller").objects)
		assert.Empty(t, r.all("ValidatingAdmissionPolicy"))
	})
}

func TestEachDutyBringsItsOwnFlagRightsAndGuard(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		status := h.render(t, statusOnly).of("controller")
		writes := func(r release) []string {
			return slices.DeleteFunc(r.rights(t), func(right string) bool {
				verb, _, _ := strings.Cut(right, " ")
				return verb == "get" || verb == "list" || verb == "watch"
			})
		}
		always := []string{"update rolepolicies/status", "create leases", "update leases"}
		assert.ElementsMatch(t, always, writes(status))
		assert.Subset(t, status.controllerPod(t).Spec.Containers[0].Args, []string{"--rebalance=false", "--order-scale-down=false"})
		assert.Empty(t, status.all("ValidatingAdmissionPolicy"))

		var admission []string
		for _, resource := range []string{"mutatingadmissionpolicies", "mutatingadmissionpolicybindings", "validatingadmissionpolicies", "validatingadmissionpolicybindings"} {
			admission = append(admission, "create "+resource, "patch "+resource, "delete "+resource)
		}
		for duty, want := range map[string]struct {
			flag           string
			writes, guards []string
		}{
			"rebalance": {"--rebalance=true", []string{"create pods/eviction", "patch pods", "create pods", "delete pods", "create events", "patch events"},
				[]string{"role-scheduler-controller-pods", "role-scheduler-controller-dry-runs"}},
			"orderScaleDown": {"--order-scale-down=true", []string{"patch pods"}, []string{"role-scheduler-controller-pods"}},
			"admission":      {"--admission", admission, nil},
		} {
			r := h.render(t, statusOnly, "--set=controller."+duty+".enabled=true").of("controller")
			assert.Contains(t, r.controllerPod(t).Spec.Containers[0].Args, want.flag)
			assert.ElementsMatch(t, slices.Concat(always, want.writes), writes(r), duty)
			assert.Equal(t, want.guards, r.names("ValidatingAdmissionPolicyBinding"), duty)
		}
	})
}

func TestStatusAloneMayReadEveryWatchedKind(t *testing.T) {
	builtIn, custom := input.WatchedKinds()
	eachHelm(t, func(t *testing.T, h helm) {
		granted := only[rbacv1.ClusterRole](t, h.render(t, statusOnly).of("controller"), "ClusterRole").Rules
		for _, kind := range slices.Concat(builtIn, custom) {
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			covered, _ := validation.Covers(granted, []rbacv1.PolicyRule{
				{APIGroups: []string{kind.Group}, Resources: []string{resource.Resource}, Verbs: []string{"get", "list", "watch"}},
			})
			assert.True(t, covered, resource)
		}
	})
}

func TestGuardsCanBeTurnedOff(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		assert.Equal(t, []string{"role-scheduler-pods"}, h.render(t, "").names("ValidatingAdmissionPolicyBinding"))
		assert.Equal(t, []string{"role-scheduler-controller-dry-runs"}, h.render(t, "guards: {enabled: false}", withController).names("ValidatingAdmissionPolicyBinding"))
	})
}

func TestControllerIsConfinedAndApartFromTheScheduler(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, everything, withController, "--set=fullnameOverride="+strings.Repeat("a", 80))
		ours, theirs := r.of("controller"), r.of("scheduler")
		pod, scheduler := r.controllerPod(t), theirs.schedulerPod(t)
		assert.Equal(t, v1alpha1.SchedulerName, pod.Labels[policy.OwnPodLabel])
		assert.Equal(t, corev1.DefaultSchedulerName, pod.Spec.SchedulerName)
		assert.Equal(t, scheduler.Spec.PriorityClassName, pod.Spec.PriorityClassName)
		assert.Equal(t, scheduler.Spec.SecurityContext, pod.Spec.SecurityContext)
		assert.Equal(t, scheduler.Spec.Containers[0].SecurityContext, pod.Spec.Containers[0].SecurityContext)
		assert.NotEqual(t, scheduler.Spec.ServiceAccountName, pod.Spec.ServiceAccountName)
		for name, selector := range map[string]labels.Set{
			"Deployment":    only[appsv1.Deployment](t, theirs, "Deployment").Spec.Selector.MatchLabels,
			"budget":        only[policyv1.PodDisruptionBudget](t, r, "PodDisruptionBudget").Spec.Selector.MatchLabels,
			"Service":       only[corev1.Service](t, theirs, "Service").Spec.Selector,
			"anti-affinity": scheduler.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm.LabelSelector.MatchLabels,
		} {
			assert.False(t, selector.AsSelector().Matches(labels.Set(pod.Labels)), name)
		}
		service := only[corev1.Service](t, ours, "Service")
		assert.Len(t, service.Name, 63)
		assert.Subset(t, pod.Labels, service.Spec.Selector)
		assert.Equal(t, pod.Spec.Containers[0].Ports[0].Name, service.Spec.Ports[0].TargetPort.String())
	})
}

func TestControllerFollowsTheSchedulersConfiguration(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, `config: {leaderElection: {resourceName: mine, resourceNamespace: leases}}`, withController)
		pod, scheduler := r.controllerPod(t), r.of("scheduler").schedulerPod(t)
		assert.Subset(t, pod.Spec.Containers[0].Args, []string{"--scheduler-lease=leases/mine", "--leader-election-namespace=ops"})
		assert.Equal(t, scheduler.Spec.Volumes, pod.Spec.Volumes)
		assert.Equal(t, scheduler.Annotations["checksum/config"], pod.Annotations["checksum/config"])
		beside := release{objects: slices.DeleteFunc(r.of("controller").objects, func(o *unstructured.Unstructured) bool { return o.GetNamespace() != "leases" })}
		assert.Equal(t, []string{"get leases"}, beside.rights(t))
		assert.Equal(t, []string{"mine"}, only[rbacv1.Role](t, beside, "Role").Rules[0].ResourceNames)
	})
}

func TestControllerIsPlacedAsTheSchedulerUnlessToldOtherwise(t *testing.T) {
	nodes := node("large", "main", 64, "") + node("tainted", "infra", 1, "{key: infra, effect: NoSchedule}")
	eachHelm(t, func(t *testing.T, h helm) {
		for values, want := range map[string]string{
			"{" + tolerating + "}": "tainted",
			"{" + tolerating + ", controller: {nodeSelector: {pool: main}}}": "large",
			"{" + onInfra + "}": pending,
		} {
			placed := placeByStock(t, string(h.render(t, values, withController).text)+nodes)
			assert.Equal(t, []string{want}, placed["role-scheduler-controller"], values)
		}
	})
}
