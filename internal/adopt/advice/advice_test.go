package advice_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/input"
)

const shopCluster = `
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: general}}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {pool: storage}}, spec: {taints: [{key: storage, value: fast, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: frontend, namespace: shop, labels: {tier: web}}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: database, namespace: shop}, spec: {containers: [{name: c, image: i}]}}
`

func warnings(t *testing.T, namespace, roles, objects string) string {
	t.Helper()
	text := "{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, " +
		"spec: {namespaces: [" + namespace + "], roles: [" + roles + "]}}" + objects
	snap, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	return strings.Join(advice.Warnings(snap), "\n")
}

const shadowedByA = "role p/b: is shadowed by the earlier role p/a, which takes its pods; put the narrower role first"

func TestWarnsOfRolesThatCannotWorkInTheCluster(t *testing.T) {
	const noNode = ", which is fine if the pool is scaled to zero"
	for _, test := range []struct{ roles, want string }{
		{`{name: a, nodeSelectors: [{matchLabels: {pool: genral}}]}`, `role p/a: no node matches (pool In genral)` + noNode + `; did you mean "general"?`},
		{`{name: a, nodeSelectors: [{matchLabels: {pol: general}}]}`, `role p/a: no node matches (pol In general)` + noNode + `; did you mean "pool"?`},
		{`{name: a, nodeSelectors: [{matchLabels: {pool: storage}}]}`, `role p/a: does not tolerate the taint storage=fast:NoSchedule of its nodes: n2`},
		{
			`{name: a, nodeSelectors: [{matchLabels: {pool: storage}}], tolerations: [{key: storage, value: fats, effect: NoSchedule}]}`,
			`role p/a: does not tolerate the taint storage=fast:NoSchedule (is its toleration "storage=fats:NoSchedule" misspelt?) of its nodes: n2`,
		},
		{
			`{name: a, nodeSelectors: [{matchLabels: {pool: general}}, {matchLabels: {pool: storge}}]}`,
			`role p/a: no node matches (pool In storge)` + noNode + `; did you mean "storage"?`,
		},
		{`{name: a, prefer: [{matchLabels: {pool: genral}}]}`, `role p/a: no node matches its preference (pool In genral)` + noNode + `; did you mean "general"?`},
		{`{name: a, workloads: [fronted]}`, `role p/a: workload "fronted" matches nothing; did you mean "frontend"?`},
		{`{name: a, podSelector: {matchLabels: {tier: api}}}`, `role p/a: podSelector matches none of its pods`},
		{`{name: a, podSelector: {}}, {name: b, workloads: ["front*"]}`, shadowedByA},
		{
			`{name: a, workloads: ["front*"]}, {name: b, workloads: [frontend, database]}`,
			`role p/b: workload "frontend" is shadowed by the earlier role p/a`,
		},
	} {
		assert.Equal(t, test.want, warnings(t, "shop", test.roles, shopCluster), test.roles)
	}
}

func TestWarnsOfAWorkloadThatExcludesItsRole(t *testing.T) {
	const pinned = `---
{apiVersion: v1, kind: Pod, metadata: {name: pinned, namespace: shop}, spec: {nodeSelector: {pool: storage}, containers: [{name: c, image: i}]}}`
	assert.Equal(t, "role p/a: a workload cannot follow it, as its own nodeSelector excludes every node of role a: shop/pinned",
		warnings(t, "shop", `{name: a, podSelector: {}, nodeSelectors: [{matchLabels: {pool: general}}]}`, shopCluster+pinned))
}

func TestWarnsOfANamespaceThatMatchesNothing(t *testing.T) {
	assert.Equal(t, `policy p: namespace "shpo" matches nothing; did you mean "shop"?`, warnings(t, "shpo", "{name: a}", shopCluster))
}

func TestSaysNothingOfRolesThatWork(t *testing.T) {
	for _, roles := range []string{
		`{name: any-node, workloads: [frontend]}`,
		`{name: node-not-ready, nodeSelectors: [{matchLabels: {pool: general}}]}`,
		`{name: tolerant, nodeSelectors: [{matchLabels: {pool: storage}}], tolerations: [{key: storage, operator: Exists}]}`,
		`{name: narrow, podSelector: {matchLabels: {tier: web}}}, {name: wide, podSelector: {}}`,
	} {
		assert.Empty(t, warnings(t, "shop", roles, shopCluster), roles)
	}
}

func TestComparesRolesWithEachOtherWhenThereIsNoCluster(t *testing.T) {
	for roles, want := range map[string]string{
		`{name: a, workloads: ["web*"]}, {name: b, workloads: ["web-*", web]}`:                         shadowedByA,
		`{name: a, podSelector: {}}, {name: b, podSelector: {matchLabels: {k: v}}}`:                    shadowedByA,
		`{name: a, workloads: ["web-*"]}, {name: b, workloads: ["web*"]}`:                              "",
		`{name: a, podSelector: {matchLabels: {k: v}}}, {name: b, podSelector: {matchLabels: {k: w}}}`: "",
		`{name: a, podSelector: {}}, {name: only-by-label, nodeSelectors: [{matchLabels: {k: v}}]}`:    "",
	} {
		assert.Equal(t, want, warnings(t, "shop", roles, ""), roles)
	}
}
