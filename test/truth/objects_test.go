package truth

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	appLabel     = "app"
	sidecarLabel = "sidecar"
	lowPriority  = 10
	highPriority = 1000
	deviceClass  = "gpu"
)

func priorityClassName(priority int) string { return fmt.Sprint("priority-", priority) }

func cpu(milli int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(milli), resource.DecimalSI)}
}

func container(name string, milliCPU int) corev1.Container {
	return corev1.Container{Name: name, Image: name, Resources: corev1.ResourceRequirements{Requests: cpu(milliCPU)}}
}

func amount(text string) *intstr.IntOrString {
	if text == "" {
		return nil
	}
	return new(intstr.Parse(text))
}

func (n node) object() *corev1.Node {
	size := cpu(n.MilliCPU)
	size[corev1.ResourceMemory], size[corev1.ResourcePods] = resource.MustParse("16Gi"), resource.MustParse("110")
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: map[string]string{
			corev1.LabelHostname: n.Name, corev1.LabelTopologyZone: n.Zone, poolLabel: n.Pool,
		}},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// policy has a role for each app that wants one, and for the probes.
func (s *scenario) policy(probeRole string) *v1alpha1.RolePolicy {
	p := &v1alpha1.RolePolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "RolePolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: s.namespace()},
		Spec:       v1alpha1.RolePolicySpec{Namespaces: []string{s.namespace()}, Roles: []v1alpha1.Role{{Name: probeRole}}},
	}
	for _, a := range s.Apps {
		if a.Role == "" {
			continue
		}
		role := v1alpha1.Role{Name: a.Name, Workloads: []string{a.Name}}
		if a.Role != anyPool {
			role.NodeSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{poolLabel: a.Role}}}
		}
		if a.Kind == policy.KindPod {
			role.Workloads = []string{a.Name + "-*"}
		}
		p.Spec.Roles = append(p.Spec.Roles, role)
	}
	return p
}

func (a *app) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: a.Name}}
}

// template leaves the scheduler's name to admission, if that is on.
func (a *app) template(admission bool) corev1.PodTemplateSpec {
	labels := map[string]string{appLabel: a.Name}
	spec := corev1.PodSpec{Containers: []corev1.Container{container("main", a.MilliCPU)}}
	if a.HostPort {
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	if a.Devices > 0 {
		spec.ResourceClaims = []corev1.PodResourceClaim{{Name: deviceClass, ResourceClaimTemplateName: &a.Name}}
	}
	if a.Sidecar {
		labels[sidecarLabel] = "inject"
	}
	if a.Role != "" && !admission {
		spec.SchedulerName = v1alpha1.SchedulerName
	}
	if a.Priority != 0 {
		spec.PriorityClassName = priorityClassName(a.Priority)
	}
	if a.Pool != "" {
		spec.NodeSelector = map[string]string{poolLabel: a.Pool}
	}
	if a.Tolerates != "" {
		spec.Tolerations = []corev1.Toleration{{Key: a.Tolerates, Operator: corev1.TolerationOpExists}}
	}
	if a.SpreadKey != "" {
		constraint := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: a.SpreadKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: a.selector()}
		if a.HonorsTaints {
			constraint.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{constraint}
	}
	if a.OnePerNode {
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: a.selector()}},
		}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec}
}

// objects returns the app's budgets, and its controller or its bare pods.
func (a *app) objects(namespace string, admission bool) []runtime.Object {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	var objects []runtime.Object
	for i, b := range a.Budgets {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: named(fmt.Sprint(a.Name, "-", i)),
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: a.selector(), MinAvailable: amount(b.MinAvailable), MaxUnavailable: amount(b.MaxUnavailable)},
		})
	}
	if a.Devices > 0 {
		claim := &resourcev1.ResourceClaimTemplate{ObjectMeta: named(a.Name)}
		claim.Spec.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: deviceClass, Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: deviceClass, Count: int64(a.Devices)}}}
		objects = append(objects, claim)
	}
	template, replicas := a.template(admission), new(int32(a.Replicas))
	switch a.Kind {
	case policy.KindDeployment:
		objects = append(objects, &appsv1.Deployment{ObjectMeta: named(a.Name), Spec: appsv1.DeploymentSpec{
			Replicas: replicas, Selector: a.selector(), Template: template, Strategy: a.deploymentStrategy(),
		}})
	case policy.KindStatefulSet:
		objects = append(objects, &appsv1.StatefulSet{ObjectMeta: named(a.Name), Spec: appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: a.selector(), Template: template, PodManagementPolicy: a.podManagement(), UpdateStrategy: a.statefulSetStrategy(),
		}})
	case policy.KindDaemonSet:
		objects = append(objects, &appsv1.DaemonSet{ObjectMeta: named(a.Name), Spec: appsv1.DaemonSetSpec{
			Selector: a.selector(), Template: template, UpdateStrategy: a.daemonSetStrategy(),
		}})
	case policy.KindJob:
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		objects = append(objects, &batchv1.Job{ObjectMeta: named(a.Name), Spec: batchv1.JobSpec{Parallelism: replicas, Template: template}})
	case policy.KindPod:
		for i := range a.Replicas {
			pod := &corev1.Pod{ObjectMeta: named(fmt.Sprint(a.Name, "-", i)), Spec: template.Spec}
			pod.Labels = template.Labels
			objects = append(objects, pod)
		}
	}
	return objects
}

func (a *app) deploymentStrategy() appsv1.DeploymentStrategy {
	if a.Recreate {
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: amount(a.Surge), MaxUnavailable: amount(a.Unavailable)}}
}

func (a *app) statefulSetStrategy() appsv1.StatefulSetUpdateStrategy {
	if a.OnDelete {
		return appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	}
	return appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(a.Partition))}}
}

func (a *app) daemonSetStrategy() appsv1.DaemonSetUpdateStrategy {
	if a.OnDelete {
		return appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	}
	return appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: amount(a.Surge), MaxUnavailable: amount(a.Unavailable)}}
}

func (n node) deviceSlice() *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}
	slice.Spec = resourcev1.ResourceSliceSpec{Driver: "gpu.example.com", NodeName: &n.Name, Pool: resourcev1.ResourcePool{Name: n.Name, ResourceSliceCount: 1}}
	for i := range n.Devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	return slice
}
