package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func TestMetricsAndAnInvalidPolicy(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	c.createNamespace(t, "broken")
	c.createNode(t, "db-1", "db", "db")
	c.createNode(t, "db-2", "db", "db", "more")
	c.createPolicy(t, "default", `{name: db, workloads: ["db-*"], nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [{key: db}]},
  {name: gpu, nodeSelectors: [{matchLabels: {pool: gpu}}]}`)

	// An invalid policy gets in only past a CRD that has lost its rules.
	crds := c.Dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	_, err := crds.Patch(t.Context(), v1alpha1.RolePolicies.GroupResource().String(), types.JSONPatchType, []byte(`[{"op": "replace",
  "path": "/spec/versions/0/schema/openAPIV3Schema", "value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}]`), metav1.PatchOptions{})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		return c.TryCreate(t.Context(), []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: broken},
  spec: {namespaces: [broken], roles: [{name: r, workloads: 7}]}}`)) == nil
	}, patience, poll)

	scheduler := c.runReplica(t)
	require.Eventually(t, func() bool {
		values, _ := scheduler.metrics()
		return values[`role_scheduler_index_entries{profile="role-scheduler",type="nodes"}`] == 2
	}, patience, poll, "the index is built before the first pod")
	c.bound(t, c.createPod(t, newPod("default", "db-small", "1").Obj()))
	c.refused(t, c.createPod(t, newPod("default", "db-large", "2").Obj()), "role db")
	c.refused(t, c.createPod(t, newPod("default", "train", "1").Label(v1alpha1.RoleLabel, "gpu").Obj()), "role gpu")
	c.refused(t, c.createPod(t, newPod("default", "typo", "1").Label(v1alpha1.RoleLabel, "made-up").Obj()), "made-up")
	held := c.createPod(t, newPod("broken", "held", "1").Obj())
	c.refused(t, held, "RolePolicy broken is invalid")

	values, err := scheduler.metrics()
	require.NoError(t, err)
	const own, none = `{policy="default",profile="role-scheduler",`, `{policy="",profile="role-scheduler",`
	for series, want := range map[string]float64{
		`pods_placed_total` + own + `role="db"}`: 1, `pods_placed_total` + own + `role="gpu"}`: 0,
		`matching_nodes` + own + `role="db"}`: 2, `matching_nodes` + own + `role="gpu"}`: 0,
		`policy_errors{profile="role-scheduler"}`: 1, `index_entries{profile="role-scheduler",type="pods"}`: 1,
	} {
		require.Contains(t, values, "role_scheduler_"+series)
		assert.InDelta(t, want, values["role_scheduler_"+series], 0, series)
	}
	for _, labels := range []string{
		own + `reason="resources",role="db"}`, own + `reason="taint",role="db"}`, own + `reason="no_nodes",role="gpu"}`,
		none + `reason="unknown_role",role=""}`, none + `reason="invalid_policy",role=""}`,
	} {
		assert.Positive(t, values["role_scheduler_pods_refused_total"+labels], labels)
	}
	for series := range values {
		assert.NotContains(t, series, "made-up", "a pod chose the value of a label")
	}

	c.patchPolicy(t, "broken", `[{"op": "replace", "path": "/spec/roles", "value": [{"name": "r", "workloads": ["held"], "tolerations": [{"key": "db"}]}]}]`)
	c.bound(t, held)
}
