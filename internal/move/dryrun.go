package move

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// CheckReplacement has the API server admit the pod's replacement in a dry run. An error is a RefusedError.
func (m Mover) CheckReplacement(ctx context.Context, pod *corev1.Pod, way Way) error {
	if way.How == report.Surge {
		if err := m.checkServices(ctx, pod); err != nil {
			return err
		}
	}
	replacement, err := m.replacementOf(ctx, pod)
	if err != nil {
		return refuse("reading the template of pod %s: %w", pod.Name, err)
	}
	admitted := replacement.DeepCopy()
	err = m.Client.Create(ctx, admitted, client.DryRunAll)
	// Quota is the last check of admission, and counts the old pod, which an eviction takes away.
	if way.How == report.Evict && apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return m.checkQuotaWithout(ctx, pod, replacement)
	}
	if err != nil {
		return refuse("the replacement of pod %s would be refused: %w", pod.Name, err)
	}
	if way.RequestsNode {
		return m.checkAutoscalerSees(ctx, pod, admitted, way.Reason)
	}
	return nil
}

// checkServices asks the API server, as the controller's planner knows no Services.
func (m Mover) checkServices(ctx context.Context, pod *corev1.Pod) error {
	var services corev1.ServiceList
	if err := m.Client.List(ctx, &services, client.InNamespace(pod.Namespace)); err != nil {
		return refuse("reading the Services of pod %s: %w", pod.Name, err)
	}
	if why := guard.WhoLetsGo(pod, &cluster.Snapshot{Services: pointers(services.Items)}); why != "" {
		return refuse("pod %s stays, as %s", pod.Name, why)
	}
	return nil
}

// replacementOf returns what the pod's controller would create.
func (m Mover) replacementOf(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	controller, err := m.readController(ctx, pod)
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(controller.Object, &manifest); err != nil {
		return nil, err
	}
	template := manifest.Spec.Template
	// A StatefulSet adds the volumes of its claims.
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && !slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			template.Spec.Volumes = append(template.Spec.Volumes, volume)
		}
	}
	owner := metav1.GetControllerOf(pod)
	owner.BlockOwnerDeletion = nil
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, GenerateName: owner.Name + "-", Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*owner},
	}}, nil
}

// checkQuotaWithout asks whether the quotas have room for the replacement once the old pod has gone.
func (m Mover) checkQuotaWithout(ctx context.Context, old, replacement *corev1.Pod) error {
	var quotas corev1.ResourceQuotaList
	var limitRanges corev1.LimitRangeList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&quotas, &limitRanges, &pods} {
		if err := m.Client.List(ctx, list, client.InNamespace(old.Namespace)); err != nil {
			return refuse("checking the quota for the replacement of pod %s: %w", old.Name, err)
		}
	}
	others := slices.DeleteFunc(pointers(pods.Items), func(pod *corev1.Pod) bool { return pod.UID == old.UID })
	// The dry run gave back no pod, so the old one stands for what webhooks add.
	factory := workload.NewFactory(&cluster.Snapshot{LimitRanges: pointers(limitRanges.Items)}, &message.Warnings{})
	sized := factory.AsSized(old, &corev1.PodTemplateSpec{Spec: replacement.Spec})
	sized.Status = corev1.PodStatus{}
	if refusal := cluster.QuotaRefusal(pointers(quotas.Items), sized, others); refusal != "" {
		return refuse("the replacement of pod %s would be refused: %s", old.Name, refusal)
	}
	return nil
}

func pointers[T any](items []T) []*T {
	out := make([]*T, len(items))
	for i := range items {
		out[i] = &items[i]
	}
	return out
}
