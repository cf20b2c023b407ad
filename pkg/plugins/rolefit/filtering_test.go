package rolefit_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
	"github.com/role-scheduler/role-scheduler/test/random"
)

func TestAdmitsWhatStockAdmitsForTheEffectivePod(t *testing.T) {
	t.Run("default gates", checkAdmitsWhatStockAdmits)
	t.Run("hostname fast path", func(t *testing.T) {
		featuregatetesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, features.InterPodAffinityHostnameFastPath, true)
		checkAdmitsWhatStockAdmits(t)
	})
}

func checkAdmitsWhatStockAdmits(t *testing.T) {
	var admitted, refused, dedicated int
	for seed := range 1000 {
		s := random.New(seed)
		policies := []*v1alpha1.RolePolicy{s.Policy("a"), s.Policy("b")}
		set, nodes := policy.NewSet(policies...), s.Nodes(2+s.IntN(10))
		e := start(t, engine.Config{Policies: policies}, nodes, randomLoad(s, nodes, 15)...)
		for range 6 {
			pod := s.Pod()
			role, err := set.RoleOf(pod)
			require.NoError(t, err)
			stock := feasible(t, e, engine.Stock, policy.Effective(pod, role))
			want := slices.DeleteFunc(slices.Clone(stock), func(name string) bool {
				i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == name })
				return set.Excluder(nodes[i], role, policy.IdentityOf(pod)) != nil
			})
			require.Equal(t, want, feasible(t, e, engine.Ours, pod), "seed %d, pod %s", seed, pod.Name)
			admitted, refused, dedicated = admitted+len(want), refused+len(nodes)-len(stock), dedicated+len(stock)-len(want)
		}
		e.Close()
	}
	assert.Greater(t, min(admitted, refused), 5000, "the draws are too lopsided to show much")
	assert.Greater(t, dedicated, 500)
}

func TestPendingReasons(t *testing.T) {
	const meta = `{name: meta, workloads: [web], nodeSelectors: [{matchLabels: {pool: meta}}]}`
	nodes := []*corev1.Node{
		node("small", "200m").Label("pool", "meta").Obj(),
		node("smaller", "100m").Label("pool", "meta").Obj(),
		node("tainted", "4").Label("pool", "meta").Taints([]corev1.Taint{{Key: "size", Value: "NDv2", Effect: corev1.TaintEffectNoSchedule}}).Obj(),
		node("db", "4").Label("pool", "db").Obj(),
	}
	web := func() *corev1.Pod { return replica("web-1", "web", "v1").Obj() }
	oldRole := policy.NewSet(withRoles(t, `{name: meta, nodeSelectors: [{matchLabels: {pool: old}}]}`).Policies...).Roles()[0]
	for name, test := range map[string]struct {
		roles, args string
		pod         *corev1.Pod
		want        []string
	}{
		"nodes of the role": {roles: meta, pod: web(), want: []string{
			"1 node(s) lacked role meta", "role meta: 3 node(s), 2 lacked at least 300m cpu, 1 had untolerated taint size=NDv2:NoSchedule",
		}},
		"no node has the role": {
			roles: `{name: gpu, workloads: [web], nodeSelectors: [{matchLabels: {pool: gpu}}]}`, pod: web(),
			want: []string{"role gpu: no node matches (pool In gpu)"},
		},
		"dedicated": {
			roles: `{name: db, dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}]}`, pod: web(),
			want: []string{"1 node(s) were dedicated to role db"},
		},
		"unknown role": {
			roles: meta, pod: replica("web-1", "web", "v1").Label(v1alpha1.RoleLabel, "mtea").Obj(),
			want: []string{`names role "mtea", which no RolePolicy for namespace default has`},
		},
		"invalid policy": {roles: `{name: meta, dedicated: true}`, pod: web(), want: []string{"RolePolicy test is invalid: spec.roles[0]"}},
		"role required":  {args: `{"requireRole": true}`, pod: web(), want: []string{"matches no role"}},
		"stale render":   {roles: meta, pod: policy.RenderPod(web(), oldRole, false), want: []string{"stale rendered rule (pool In old)"}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := withRoles(t, test.roles)
			if test.args != "" {
				cfg.Profiles.Ours = profileWithArgs(test.args)
			}
			e := start(t, cfg, nodes)
			defer e.Close()
			result, err := e.Place(engine.Ours, test.pod)
			require.NoError(t, err)
			require.Nil(t, result.Pod)
			probe, err := e.Probe(engine.Ours, test.pod)
			require.NoError(t, err)
			for _, node := range probe.Nodes {
				status := probe.Filter(node)
				assert.Equal(t, fwk.UnschedulableAndUnresolvable, status.Code(), "no eviction would help: %s", status.Message())
			}
			for _, want := range test.want {
				assert.Contains(t, result.Reason, want)
			}
		})
	}
}

func profileWithArgs(args string) *configv1.KubeSchedulerProfile {
	profile := rolefit.Profile()
	profile.PluginConfig = []configv1.PluginConfig{{Name: rolefit.Name, Args: runtime.RawExtension{Object: &runtime.Unknown{Raw: []byte(args)}}}}
	return &profile
}
