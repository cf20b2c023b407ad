package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return &value
}

func roleFrom(t *testing.T, text string) *policy.Role {
	t.Helper()
	set := policy.NewSet(parse[v1alpha1.RolePolicy](t, `{metadata: {name: p}, spec: {namespaces: [a], roles: [`+text+`]}}`))
	require.NoError(t, set.Policies()[0].Err)
	return set.Roles()[0]
}

func owned(namespace, kind, name string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: name + "-x", Labels: labels,
		OwnerReferences: []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}},
	}}
}

func TestRoleOf(t *testing.T) {
	set := policy.NewSet(
		parse[v1alpha1.RolePolicy](t, `{metadata: {name: z}, spec: {namespaces: ["*"], roles: [{name: rest, podSelector: {}}, {name: late, workloads: [web]}]}}`),
		parse[v1alpha1.RolePolicy](t, `{metadata: {name: broken}, spec: {namespaces: [broken], roles: [{name: x, dedicated: true}]}}`),
		parse[v1alpha1.RolePolicy](t, `
metadata: {name: a}
spec:
  namespaces: [app]
  roles:
  - {name: both, workloads: [api], podSelector: {matchLabels: {tier: x}}}
  - {name: web, workloads: [web, "img-*", nightly, "weekly-2*", agent, build]}
  - {name: labelled}`))
	type labels = map[string]string
	for name, test := range map[string]struct {
		pod       *corev1.Pod
		role, err string
	}{
		"deployment":              {pod: owned("app", "ReplicaSet", "web-5d", labels{"pod-template-hash": "5d"}), role: "a/web"},
		"plain replica set":       {pod: owned("app", "ReplicaSet", "web-5d", nil), role: "z/rest"},
		"glob":                    {pod: owned("app", "StatefulSet", "img-a", nil), role: "a/web"},
		"cron job by its name":    {pod: owned("app", "Job", "nightly-29000000", nil), role: "a/web"},
		"cron job by its job":     {pod: owned("app", "Job", "weekly-29000000", nil), role: "a/web"},
		"numbered job":            {pod: owned("app", "Job", "nightly-2", nil), role: "z/rest"},
		"other controller":        {pod: owned("app", "Cluster", "web", nil), role: "a/web"},
		"generated name":          {pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "app", GenerateName: "build-"}}, role: "a/web"},
		"both match":              {pod: owned("app", "Job", "api", labels{"tier": "x"}), role: "a/both"},
		"only one matches":        {pod: owned("app", "Job", "api", nil), role: "z/rest"},
		"label wins":              {pod: owned("app", "Job", "web", labels{v1alpha1.RoleLabel: "labelled"}), role: "a/labelled"},
		"label names no role":     {pod: owned("app", "Job", "web", labels{v1alpha1.RoleLabel: "labeled"}), err: `did you mean "labelled"`},
		"daemon set by name":      {pod: owned("app", "DaemonSet", "agent", nil), role: "a/web"},
		"daemon set by selector":  {pod: owned("app", "DaemonSet", "logs", nil)},
		"static pod":              {pod: owned("app", "Node", "web", labels{v1alpha1.RoleLabel: "web"})},
		"own pod":                 {pod: owned("app", "Job", "web", labels{policy.OwnPodLabel: "role-scheduler"})},
		"glob spares kube-system": {pod: owned("kube-system", "Job", "web", nil)},
		"invalid policy":          {pod: owned("broken", "Job", "web", nil), err: "RolePolicy broken is invalid: spec.roles[0]"},
	} {
		t.Run(name, func(t *testing.T) {
			role, err := set.RoleOf(test.pod)
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			got := ""
			if role != nil {
				got = role.String()
			}
			assert.Equal(t, test.role, got)
		})
	}
}

func TestMatchGlob(t *testing.T) {
	for _, pair := range [][2]string{{"a", "a"}, {"*", ""}, {"a*", "a"}, {"*b", "ab"}, {"a*b*c", "abbc"}, {"a**", "ab"}} {
		assert.True(t, policy.MatchGlob(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]string{{"a", "ab"}, {"a*a", "a"}, {"a.c", "abc"}, {"*b*b", "b"}, {"a?", "ab"}} {
		assert.False(t, policy.MatchGlob(pair[0], pair[1]), pair)
	}
}

func TestDedicatedNodes(t *testing.T) {
	set := policy.NewSet(parse[v1alpha1.RolePolicy](t, `
metadata: {name: p}
spec:
  namespaces: [a]
  roles:
  - {name: db, dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}]}
  - {name: shares, nodeSelectors: [{matchExpressions: [{key: pool, operator: Exists}]}]}
  - {name: anywhere}
  - {name: elsewhere, nodeSelectors: [{matchLabels: {pool: web}}]}`))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pool": "db"}}}
	roles, job := set.Roles(), policy.Identity{Kind: policy.KindJob}
	assert.Nil(t, set.Excluder(node, roles[0], job))
	assert.Nil(t, set.Excluder(node, roles[1], job))
	assert.Nil(t, set.Excluder(node, nil, policy.Identity{Kind: policy.KindDaemonSet}))
	for _, role := range []*policy.Role{roles[2], roles[3], nil} {
		assert.Equal(t, roles[0], set.Excluder(node, role, job))
	}
}

func TestACronJobsTemplateAnswersAsItsPodsWill(t *testing.T) {
	role := roleFrom(t, `{name: r, workloads: ["backup-*"]}`)
	assert.True(t, role.Selects(nil, policy.IdentityOfTemplate(policy.KindCronJob, "backup", &metav1.ObjectMeta{})))
}
