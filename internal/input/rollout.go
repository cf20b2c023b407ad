package input

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

var templatelessRollouts = objectTopic("Rollout", "dropped, as the input lacks the template that workloadRef names")

// rollout is the part of Argo's Rollout that affects scheduling.
type rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Replicas    *int32                 `json:"replicas"`
		Selector    *metav1.LabelSelector  `json:"selector"`
		Template    corev1.PodTemplateSpec `json:"template"`
		WorkloadRef *cluster.WorkloadRef   `json:"workloadRef"`
		Paused      bool                   `json:"paused"`
		Strategy    struct {
			BlueGreen *blueGreen `json:"blueGreen"`
			Canary    canary     `json:"canary"`
		} `json:"strategy"`
	} `json:"spec"`
}

type podMetadata struct {
	Labels map[string]string `json:"labels"`
}

type blueGreen struct {
	ActiveMetadata podMetadata `json:"activeMetadata"`
}

type canary struct {
	StableMetadata     podMetadata         `json:"stableMetadata"`
	MaxSurge           *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable     *intstr.IntOrString `json:"maxUnavailable"`
	TrafficRouting     *struct{}           `json:"trafficRouting"`
	DynamicStableScale bool                `json:"dynamicStableScale"`
}

func (r *rollout) workload() *cluster.Manifest {
	w := newWorkload(r.ObjectMeta, r.Spec.Replicas, r.Spec.Selector, r.Spec.Template)
	w.Paused, w.TemplateFrom = r.Spec.Paused, r.Spec.WorkloadRef
	w.KeepsReplicas = r.Spec.Replicas == nil

	steps, quarter := r.Spec.Strategy.Canary, intstr.FromString("25%")
	w.DeploymentStrategy = &appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge:       new(ptr.Deref(steps.MaxSurge, quarter)),
			MaxUnavailable: new(ptr.Deref(steps.MaxUnavailable, quarter)),
		},
	}
	w.StableLabels = steps.StableMetadata.Labels
	if strategy := r.Spec.Strategy.BlueGreen; strategy != nil {
		w.StableLabels = strategy.ActiveMetadata.Labels
	}
	// A canary that routes traffic keeps its stable pods too, so that it can go back at once.
	w.BlueGreen = r.Spec.Strategy.BlueGreen != nil || steps.TrafficRouting != nil && !steps.DynamicStableScale
	return w
}

func (r *rollout) validateStrategy() field.ErrorList {
	steps, path := r.Spec.Strategy.Canary, specPath.Child("strategy", "canary")
	errs := validateIntOrPercent(steps.MaxSurge, path.Child("maxSurge"))
	return append(errs, validateIntOrPercent(steps.MaxUnavailable, path.Child("maxUnavailable"))...)
}

// setDefaults gives the template the defaults that it gets in the Rollout's ReplicaSets.
func (r *rollout) setDefaults() {
	replicaSet := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: r.Spec.Template}}
	defaulter.Default(replicaSet)
	r.Spec.Template = replicaSet.Spec.Template
}

// resolveWorkloadRefs gives each Rollout the template that it refers to, or else removes it.
func (c *collector) resolveWorkloadRefs() {
	for _, e := range c.entries {
		w, ok := e.object.(*cluster.Manifest)
		if !ok || w.TemplateFrom == nil {
			continue
		}
		source := c.workload(objectKey{w.TemplateFrom.Kind, w.Namespace, w.TemplateFrom.Name})
		if source == nil || source.TemplateFrom != nil {
			c.warnings.Count(templatelessRollouts, e.key.path())
			c.remove(rolloutKind, w)
			continue
		}
		w.Template, w.EarlierTemplate = *source.Template.DeepCopy(), source.EarlierTemplate
		if w.Selector == nil {
			w.Selector = source.Selector
		}
		if w.TemplateFrom.ScaleDown == "onsuccess" || w.TemplateFrom.ScaleDown == "progressively" {
			c.superseded = append(c.superseded, source)
		}
	}
}

// scaleDownSuperseded empties the Deployments that a Rollout takes over, unless they are seen to have pods.
func (c *collector) scaleDownSuperseded() {
	for _, w := range c.superseded {
		if !w.HasPods {
			w.Replicas = 0
		}
	}
}

// correctGuessedDeployment gives a table's pod to a Rollout, which names its pods just as a Deployment does.
func (c *collector) correctGuessedDeployment(pod *corev1.Pod) {
	guess := policy.IdentityOf(pod)
	if guess.Kind != policy.KindDeployment {
		return
	}
	deployment := c.workload(objectKey{policy.KindDeployment, pod.Namespace, guess.Name})
	isRollout := c.workload(objectKey{policy.KindRollout, pod.Namespace, guess.Name}) != nil &&
		(deployment == nil || deployment.Replicas == 0 || slices.Contains(c.superseded, deployment))
	if isRollout || pod.Labels[policy.RolloutHashLabel] == guess.Revision {
		delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		pod.Labels[policy.RolloutHashLabel] = guess.Revision
	}
}
