package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// The released scheduler takes an unknown field for an invalid policy, and holds its pods. So the
// new CRD must add nothing to a policy, neither as it is read nor as it is written again.
func TestUpgradingTheCRDAddsNoField(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t, controlplane.WithoutCRD())}
	c.Create(t, read(t, "testdata/crd-506cfae.yaml"))
	c.AwaitCRD(t)
	c.Create(t, read(t, "../compat/testdata/506cfae/accepted/policy.yaml"))
	policies := c.Dynamic.Resource(v1alpha1.RolePolicies)
	before, err := policies.Get(t.Context(), "shop", metav1.GetOptions{})
	require.NoError(t, err)

	tryShares := func() error {
		_, err := policies.Create(t.Context(), crdPolicy(t, crdRole(`shares: [{nodes: {}, atLeast: 1}]`)),
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		return err
	}
	require.ErrorContains(t, tryShares(), `unknown field "spec.roles[0].shares"`)
	c.shell(t, "kubectl apply --server-side --force-conflicts -f ../../manifests/chart/crds")
	require.Eventually(t, func() bool { return tryShares() == nil }, patience, poll)

	after, err := policies.Get(t.Context(), "shop", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, before.Object, after.Object)

	after.SetLabels(map[string]string{"written": "again"})
	written, err := policies.Update(t.Context(), after, metav1.UpdateOptions{})
	require.NoError(t, err)
	assert.Equal(t, before.Object["spec"], written.Object["spec"])
}
