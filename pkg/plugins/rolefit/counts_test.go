package rolefit

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestSeriesAreBounded(t *testing.T) {
	policiesFrom := func(first, count int) *policy.Set {
		var policies []*v1alpha1.RolePolicy
		for i := range count {
			policies = append(policies, &v1alpha1.RolePolicy{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("p%05d", first+i)},
				Spec:       v1alpha1.RolePolicySpec{Namespaces: []string{"a"}, Roles: []v1alpha1.Role{{Name: "r"}}},
			})
		}
		return policy.NewSet(policies...)
	}
	var c counts
	for first := range 100 {
		policies := policiesFrom(first, 2)
		c.setPolicies(policies)
		for _, role := range policies.Roles() {
			c.add(role, outcomePlaced)
		}
	}
	values, _ := c.read()
	assert.Equal(t, map[series]float64{{roleLabels{"p00099", "r"}, outcomePlaced}: 2, {roleLabels{"p00100", "r"}, outcomePlaced}: 1}, values)

	many := policiesFrom(1000, maxLabelledRoles+5)
	c.setPolicies(many)
	for _, role := range many.Roles() {
		c.add(role, outcomePlaced)
	}
	values, _ = c.read()
	assert.Len(t, values, maxLabelledRoles+1)
	assert.InDelta(t, 5, values[series{otherRoles, outcomePlaced}], 0)
}
