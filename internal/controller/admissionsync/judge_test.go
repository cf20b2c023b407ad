package admissionsync

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func onPool(namespace, pool string) *policy.Set {
	return policy.NewSet(&v1alpha1.RolePolicy{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1alpha1.RolePolicySpec{
		Namespaces: []string{namespace},
		Roles: []v1alpha1.Role{{
			Name: "web", Workloads: []string{"web"}, NodeSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{"pool": pool}}},
		}},
	}})
}

func TestJudge(t *testing.T) {
	set := onPool("shop", "a")
	installed := func(opts admission.Options) (mutating, binding *unstructured.Unstructured) {
		objects, err := wantedObjects(set, opts)
		require.NoError(t, err)
		return objects[0], objects[1]
	}
	mutating, binding := installed(admission.Options{})
	keeping, _ := installed(admission.Options{KeepScheduler: true})
	beta, elsewhere := mutating.DeepCopy(), binding.DeepCopy()
	beta.SetAPIVersion("admissionregistration.k8s.io/v1beta1")
	require.NoError(t, unstructured.SetNestedField(elsewhere.Object, "other", "spec", "policyName"))

	current, stale := State{Installed: true, SetsScheduler: true, Current: true}, State{Installed: true, SetsScheduler: true}
	for name, c := range map[string]struct {
		set               *policy.Set
		mutating, binding *unstructured.Unstructured
		want              State
	}{
		"current":              {set, mutating, binding, current},
		"v1beta1":              {set, beta, binding, current},
		"keeps the scheduler":  {set, keeping, binding, State{Installed: true, Current: true}},
		"no mutating policy":   {set, nil, binding, State{}},
		"no binding":           {set, mutating, nil, State{}},
		"bound to another":     {set, mutating, elsewhere, State{}},
		"a changed role":       {onPool("shop", "b"), mutating, binding, stale},
		"a changed namespace":  {onPool("store", "a"), mutating, binding, stale},
		"an invalid policy":    {onPool("shop", "not a value"), mutating, binding, stale},
		"no RolePolicy at all": {policy.NewSet(), mutating, binding, stale},
	} {
		assert.Equal(t, c.want, Judge(c.set, c.mutating, c.binding), name)
	}
}
