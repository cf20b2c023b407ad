package cluster

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
)

var podEvaluator = evaluators.NewPodEvaluator(nil, clock.RealClock{})

// Ledger counts what the pods of a namespace use of one ResourceQuota.
type Ledger struct {
	quota   corev1.ResourceQuota
	limited []corev1.ResourceName
	used    corev1.ResourceList
}

// NewLedger returns a ledger that has counted no pod.
func NewLedger(quota *corev1.ResourceQuota) *Ledger {
	l := &Ledger{quota: *quota, limited: podEvaluator.MatchingResources(quotas.ResourceNames(quota.Spec.Hard))}
	// The evaluator reads the status, which a manifest lacks.
	l.quota.Status.Hard = quota.Spec.Hard
	return l
}

// Charge counts a pod. It returns the amount, for Refund.
func (l *Ledger) Charge(pod *corev1.Pod) corev1.ResourceList {
	if !l.counts(pod) {
		return nil
	}
	amount := quotas.Mask(usageOf(pod), l.limited)
	l.used = quotas.Add(l.used, amount)
	return amount
}

// Refund takes back what Charge counted.
func (l *Ledger) Refund(amount corev1.ResourceList) {
	if len(amount) > 0 {
		l.used = quotas.Subtract(l.used, amount)
	}
}

// Refusal says why the quota would refuse a new pod beside those counted, or is empty.
func (l *Ledger) Refusal(pod *corev1.Pod) string {
	if !l.counts(pod) {
		return ""
	}
	if err := podEvaluator.Constraints(l.limited, pod); err != nil {
		return fmt.Sprintf("quota %s refuses a new pod: %v", l.quota.Name, err)
	}
	wanted := quotas.RemoveZeros(quotas.Mask(usageOf(pod), l.limited))
	total := quotas.Add(wanted, quotas.Mask(l.used, quotas.ResourceNames(wanted)))
	if fits, exceeded := quotas.LessThanOrEqual(total, l.quota.Spec.Hard); !fits {
		name := slices.Min(exceeded)
		return fmt.Sprintf("quota %s has no room for a new pod, which would bring %s to %s of %s", l.quota.Name, name, new(total[name]), new(l.quota.Spec.Hard[name]))
	}
	return ""
}

// counts is true for a scope that does not parse, so that an odd quota allows nothing by mistake.
func (l *Ledger) counts(pod *corev1.Pod) bool {
	if pod.Namespace != l.quota.Namespace {
		return false
	}
	matches, err := podEvaluator.Matches(&l.quota, pod)
	return matches || err != nil
}

// QuotaRefusal says why a ResourceQuota would refuse a new pod beside the others of its namespace, or is empty.
func QuotaRefusal(all []*corev1.ResourceQuota, pod *corev1.Pod, others []*corev1.Pod) string {
	for _, quota := range all {
		ledger := NewLedger(quota)
		for _, other := range others {
			ledger.Charge(other)
		}
		if refusal := ledger.Refusal(pod); refusal != "" {
			return refusal
		}
	}
	return ""
}

// LimitsWhatPodsNeed reports whether the quota limits objects, other than pods, without which a new pod may not start.
func LimitsWhatPodsNeed(quota *corev1.ResourceQuota) bool {
	return slices.ContainsFunc(quotas.ResourceNames(quota.Spec.Hard), func(name corev1.ResourceName) bool {
		return slices.ContainsFunc([]string{"persistentvolumeclaims", "requests.storage", "resource.k8s.io", "count/pods", "count/replicasets", "count/deployments", "count/statefulsets"},
			func(part string) bool { return strings.Contains(string(name), part) })
	})
}

func usageOf(pod *corev1.Pod) corev1.ResourceList {
	// It fails only for what is no pod.
	usage, _ := podEvaluator.Usage(pod)
	return usage
}
