package cluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
)

var podEvaluator = evaluators.NewPodEvaluator(nil, clock.RealClock{})

// QuotaRefusal says why a ResourceQuota would refuse a new pod beside the others of its namespace, or is empty.
func QuotaRefusal(all []*corev1.ResourceQuota, pod *corev1.Pod, others []*corev1.Pod) string {
	for _, given := range all {
		// The evaluator reads the status, which a manifest lacks.
		quota := *given
		quota.Status.Hard = quota.Spec.Hard
		if quota.Namespace != pod.Namespace || !counts(&quota, pod) {
			continue
		}
		limited := podEvaluator.MatchingResources(quotas.ResourceNames(quota.Spec.Hard))
		if err := podEvaluator.Constraints(limited, pod); err != nil {
			return fmt.Sprintf("quota %s refuses a new pod: %v", quota.Name, err)
		}
		wanted := quotas.RemoveZeros(quotas.Mask(usageOf(pod), limited))
		total := wanted
		for _, other := range others {
			if counts(&quota, other) {
				total = quotas.Add(total, quotas.Mask(usageOf(other), quotas.ResourceNames(wanted)))
			}
		}
		if fits, exceeded := quotas.LessThanOrEqual(total, quota.Spec.Hard); !fits {
			name := slices.Min(exceeded)
			return fmt.Sprintf("quota %s has no room for a new pod, which would bring %s to %s of %s", quota.Name, name, new(total[name]), new(quota.Spec.Hard[name]))
		}
	}
	return ""
}

// counts is true for a scope that does not parse, so that an odd quota allows nothing by mistake.
func counts(quota *corev1.ResourceQuota, pod *corev1.Pod) bool {
	matches, err := podEvaluator.Matches(quota, pod)
	return matches || err != nil
}

func usageOf(pod *corev1.Pod) corev1.ResourceList {
	// It fails only for what is no pod.
	usage, _ := podEvaluator.Usage(pod)
	return usage
}
