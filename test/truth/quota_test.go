package truth

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
)

// quotaUse adds up what the apps' pods use of the scenario's quota.
func (p *play) quotaUse() (total int64) {
	for _, pod := range p.pods() {
		if !p.Quota.ByPriority || p.appOf(pod) == p.Apps[0] {
			total += p.Quota.share(pod)
		}
	}
	return total
}

// share is in thousandths.
func (q *quotaRoom) share(pod *corev1.Pod) int64 {
	if q.Resource == corev1.ResourcePods {
		return 1000
	}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	return requests.Cpu().MilliValue()
}

func (p *play) samplePod(a *app) *corev1.Pod {
	template := a.template(false)
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "sample", Labels: template.Labels}, Spec: template.Spec}
}

// addQuota leaves the probes out of the quota by a scope.
func (p *play) addQuota() {
	hard := p.quotaUse() + int64(p.Quota.Pods)*p.Quota.share(p.samplePod(p.Apps[0]))
	object := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace(), Name: quota}}
	object.Spec.Hard = corev1.ResourceList{p.Quota.Resource: *resource.NewMilliQuantity(hard, resource.DecimalSI)}
	object.Spec.Scopes = []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotBestEffort}
	if p.Quota.ByPriority {
		object.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{
			{ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{priorityClassName(lowPriority)}},
		}}
	}
	p.Create(p.t, manifest(p.t, object))
	p.hasQuota = true
}

func (p *play) quotaIsCurrent() bool {
	if !p.hasQuota {
		return true
	}
	object, err := p.informers.Core().V1().ResourceQuotas().Lister().ResourceQuotas(p.namespace()).Get(quota)
	if err != nil {
		return false
	}
	used, counted := object.Status.Used[p.Quota.Resource]
	return counted && used.MilliValue() == p.quotaUse()
}

// isOverQuota asks the API server whether it would refuse one more pod of the app.
func (p *play) isOverQuota(a *app) bool {
	if !p.hasQuota {
		return false
	}
	_, err := p.Client.CoreV1().Pods(p.namespace()).Create(p.t.Context(), p.samplePod(a), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return apierrors.IsForbidden(err)
}

// wakeReplicaSets cuts short the back-off that follows a quota's refusal, which no freed quota ends.
func (p *play) wakeReplicaSets() {
	if !p.hasQuota {
		return
	}
	sets := p.Client.AppsV1().ReplicaSets(p.namespace())
	list, err := sets.List(p.t.Context(), metav1.ListOptions{})
	require.NoError(p.t, err)
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/woken": %q}}}`, time.Now().Format(time.RFC3339Nano))
	for _, set := range list.Items {
		// One that has gone needs no waking.
		_, _ = sets.Patch(p.t.Context(), set.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
}
