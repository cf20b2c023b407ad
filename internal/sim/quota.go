package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// account is a quota's ledger, with what each pod was charged.
type account struct {
	*cluster.Ledger
	quota   *corev1.ResourceQuota
	charged map[*Pod]corev1.ResourceList
}

// settle brings the charge for a pod up to date.
func (a *account) settle(p *Pod) {
	a.Refund(a.charged[p])
	delete(a.charged, p)
	// A pod that waits for its first turn has yet to pass admission.
	if !p.Deleted && !p.Terminating() && (!p.unborn || !p.Queued()) {
		a.charged[p] = a.Charge(p.Object)
	}
}

// accountOf opens an account at the first use of a quota. From then on, assign keeps it up to date.
func (c *Cluster) accountOf(quota *corev1.ResourceQuota) *account {
	open := c.accounts[quota.Namespace]
	if i := slices.IndexFunc(open, func(a *account) bool { return a.quota == quota }); i >= 0 {
		return open[i]
	}
	if cluster.LimitsWhatPodsNeed(quota) {
		c.warn("these quotas also limit claims, devices, workloads or pods that have ended, which are not counted here", quota.Namespace+"/"+quota.Name)
	}
	opened := &account{cluster.NewLedger(quota), quota, map[*Pod]corev1.ResourceList{}}
	for _, p := range c.inNamespace[quota.Namespace] {
		opened.settle(p)
	}
	c.accounts[quota.Namespace] = append(open, opened)
	return opened
}

// QuotaRefusal says why a ResourceQuota or a LimitRange would not let a new pod be created, or is empty.
func (c *Cluster) QuotaRefusal(p *Pod) string {
	if !p.unborn || p.FromTable {
		return ""
	}
	if refusal := c.Factory.LimitRefusal(p.Object); refusal != "" {
		return refusal
	}
	for _, quota := range c.Snapshot.ResourceQuotas {
		if quota.Namespace != p.Object.Namespace {
			continue
		}
		if refusal := c.accountOf(quota).Refusal(p.Object); refusal != "" {
			return refusal
		}
	}
	return ""
}

// HasQuota reports whether the namespace has a ResourceQuota.
func (c *Cluster) HasQuota(namespace string) bool {
	return slices.ContainsFunc(c.Snapshot.ResourceQuotas, func(quota *corev1.ResourceQuota) bool { return quota.Namespace == namespace })
}
