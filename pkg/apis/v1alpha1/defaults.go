package v1alpha1

import corev1 "k8s.io/api/core/v1"

// DefaultSpreadOver returns the keys along which replicas spread unless a role says otherwise.
func DefaultSpreadOver() []string {
	return []string{corev1.LabelHostname, corev1.LabelTopologyZone}
}

// Default fills in the fields that the policy leaves out.
func (p *RolePolicy) Default() {
	for i := range p.Spec.Roles {
		if role := &p.Spec.Roles[i]; role.SpreadOver == nil {
			role.SpreadOver = DefaultSpreadOver()
		}
	}
}
