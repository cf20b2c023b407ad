package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const crdFullSpec = `{namespaces: [gitpod, "preview-*"], roles: [
  {name: meta, workloads: [server, "image-builder*"], podSelector: {matchLabels: {app: gitpod}},
   nodeSelectors: [{matchExpressions: [{key: a.io/meta, operator: Exists}, {key: pool, operator: In, values: [a, b]}]}],
   tolerations: [{key: app, value: gitpod, effect: NoSchedule}, {key: gpu, operator: Exists, effect: NoExecute, tolerationSeconds: 5}],
   dedicated: true, spreadOver: [rack, zone]},
  {name: cheap, prefer: [{matchLabels: {a.io/type: spot}}], preferFirst: true, spreadOver: [], spreadScope: Role,
   shares: [{nodes: {matchLabels: {a.io/type: fixed}}, atLeast: 2}, {nodes: {}, atMost: 30%}]}]}`

func TestCRD(t *testing.T) {
	t.Parallel()
	// Connecting through the file shows that it serves another process too.
	config, err := clientcmd.BuildConfigFromFlags("", controlplane.Start(t).Kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	server := crdServer{dynamic.NewForConfigOrDie(config).Resource(v1alpha1.RolePolicies)}

	t.Run("agrees with Go on each rule", server.testRules)
	t.Run("refuses a share at the same field as Go", server.testShares)
	t.Run("agrees with Go on rebalance", server.testRebalance)
	t.Run("agrees with Go at each limit", server.testLimits)
	t.Run("agrees with Go on mutated policies", server.testMutations)
	t.Run("spreadOver can be turned off after it was defaulted", server.testSpreadOverOff)
}

type crdServer struct{ dynamic.ResourceInterface }

func crdPolicy(t *testing.T, spec string) *unstructured.Unstructured {
	t.Helper()
	policy := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: "+spec+"}"), policy))
	return policy
}

func crdRole(fields string) string {
	return "{namespaces: [a], roles: [{name: r, " + fields + "}]}"
}

// accepts requires that the API server and Go give the same verdict, and read the same spec.
func (s crdServer) accepts(t *testing.T, policy *unstructured.Unstructured) bool {
	t.Helper()
	text, err := policy.MarshalJSON()
	require.NoError(t, err)
	decoded, goErr := policyfile.Decode("policy", 0, text)
	stored, serverErr := s.Create(t.Context(), policy,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	require.Equal(t, goErr == nil, serverErr == nil, "%.2000s\nGo: %v\nAPI server: %v", text, goErr, serverErr)
	if serverErr != nil {
		require.True(t, apierrors.IsInvalid(serverErr) || apierrors.IsBadRequest(serverErr), serverErr.Error())
		return false
	}
	converted, err := policyfile.FromUnstructured(stored)
	require.NoError(t, err)
	require.Equal(t, decoded.Spec, converted.Spec)
	printed, err := yaml.Marshal(stored)
	require.NoError(t, err)
	reread, err := policyfile.Decode("kubectl get", 1, printed)
	require.NoError(t, err)
	require.Equal(t, decoded.Spec, reread.Spec)
	return true
}

func (s crdServer) testRules(t *testing.T) {
	for spec, valid := range map[string]bool{
		crdFullSpec:           true,
		`{namespaces: ["*"]}`: true,
		`{namespaces: []}`:    false,
		`{roles: []}`:         false,
		`{namespaces: [A]}`:   false,
		`{namespaces: [a], roles: [{name: r}, {name: r}]}`: false,
		`{namespaces: [a], roles: [{name: ""}]}`:           false,

		crdRole(`podSelector: {}, nodeSelectors: [{}], dedicated: true`):                      true,
		crdRole(`podSelector: null, workloads: [ws-, a.b]`):                                   true,
		crdRole(`workloads: ["a?"]`):                                                          false,
		crdRole(`dedicated: true`):                                                            false,
		crdRole(`dedicated: true, nodeSelectors: []`):                                         false,
		crdRole(`spreadOver: [a, a]`):                                                         false,
		crdRole(`spreadOver: [a/b/c]`):                                                        false,
		crdRole(`nodeSelectors: [{pool: a}]`):                                                 false,
		crdRole(`prefer: [{matchLabels: {a: ""}}]`):                                           true,
		crdRole(`prefer: [{matchLabels: {"a b": c}}]`):                                        false,
		crdRole(`prefer: [{matchLabels: {a: true}}]`):                                         false,
		crdRole(`prefer: [{matchExpressions: [{key: a, operator: In}]}]`):                     false,
		crdRole(`prefer: [{matchExpressions: [{key: a, operator: Gt, values: [a]}]}]`):        false,
		crdRole(`podSelector: {matchExpressions: [{key: a, operator: Exists, values: []}]}`):  true,
		crdRole(`podSelector: {matchExpressions: [{key: a, operator: Exists, values: [a]}]}`): false,

		crdRole(`tolerations: [{key: a, operator: "", value: "", effect: ""}]`): true,
		crdRole(`tolerations: [{key: node-role.kubernetes.io/control-plane}]`):  true,
		crdRole(`tolerations: [{key: node.kubernetes.io/unreachable}]`):         false,
		crdRole(`tolerations: [{operator: Exists}]`):                            false,
		crdRole(`tolerations: [{name: a}]`):                                     false,
		crdRole(`tolerations: [{key: a, operator: Gt, value: "1"}]`):            false,
		crdRole(`tolerations: [{key: a, operator: Exists, value: b}]`):          false,
		crdRole(`tolerations: [{key: a, tolerationSeconds: 0}]`):                false,
	} {
		assert.Equal(t, valid, s.accepts(t, crdPolicy(t, spec)), spec)
	}
}

func (s crdServer) testRebalance(t *testing.T) {
	for fields, valid := range map[string]bool{
		``: true,
		`dryRun: true, fix: [Unpreferred, Uneven], settle: 1h30m, maxInFlight: 100, allowDowntime: true`: true,
		`settle: 0s`:            true,
		`settle: 1.5s`:          true,
		`settle: 5`:             false,
		`settle: -1s`:           false,
		`settle: 1d`:            false,
		`settle: ""`:            false,
		`settle: 9999999999h`:   false,
		`fix: []`:               false,
		`fix: [uneven]`:         false,
		`fix: [Uneven, Uneven]`: false,
		`maxInFlight: 0`:        false,
		`maxInFlight: 101`:      false,
		`dryrun: true`:          false,
	} {
		assert.Equal(t, valid, s.accepts(t, crdPolicy(t, "{namespaces: [a], roles: [{name: r, orderScaleDown: true}], rebalance: {"+fields+"}}")), fields)
	}
}

func (s crdServer) testShares(t *testing.T) {
	// The field is empty for a valid role.
	for fields, field := range map[string]string{
		`shares: [], spreadScope: ""`: "",
		`shares: [{nodes: {}, atLeast: 0}, {nodes: {}, atMost: 2147483647}], spreadScope: Workload`: "",
		`shares: [{nodes: {}, atLeast: 0%}, {nodes: {}, atLeast: null, atMost: 100%}]`:              "",

		`spreadScope: role`:                                                          "spreadScope",
		`shares: [{atLeast: 1}]`:                                                     "shares[0].nodes",
		`shares: [{nodes: {}}]`:                                                      "shares[0].atLeast",
		`shares: [{nodes: {}, atLeast: 1, atMost: 2}]`:                               "shares[0].atMost",
		`shares: [{nodes: {}, atLeast: -1}]`:                                         "shares[0].atLeast",
		`shares: [{nodes: {}, atLeast: 2147483648}]`:                                 "shares[0].atLeast",
		`shares: [{nodes: {}, atLeast: 0.5}]`:                                        "shares[0].atLeast",
		`shares: [{nodes: {}, atLeast: true}]`:                                       "shares[0].atLeast",
		`shares: [{nodes: {}, atMost: "2"}]`:                                         "shares[0].atMost",
		`shares: [{nodes: {}, atMost: ""}]`:                                          "shares[0].atMost",
		`shares: [{nodes: {}, atMost: 101%}]`:                                        "shares[0].atMost",
		`shares: [{nodes: {}, atMost: 2.5%}]`:                                        "shares[0].atMost",
		`shares: [{nodes: {}, atMost: -5%}]`:                                         "shares[0].atMost",
		`shares: [{nodes: {}, atMost: "5%\n"}]`:                                      "shares[0].atMost",
		`shares: [{nodes: {pool: a}, atMost: 1}]`:                                    "shares[0].nodes.pool",
		`shares: [{nodes: {matchLabels: {"a b": c}}, atMost: 1}]`:                    "shares[0].nodes.matchLabels",
		`shares: [{nodes: {matchExpressions: [{key: a, operator: In}]}, atMost: 1}]`: "shares[0].nodes.matchExpressions[0].values",
	} {
		policy := crdPolicy(t, crdRole(fields))
		require.Equal(t, field == "", s.accepts(t, policy), fields)
		if field == "" {
			continue
		}
		text, err := policy.MarshalJSON()
		require.NoError(t, err)
		_, goErr := policyfile.Decode("policy", 0, text)
		require.ErrorContains(t, goErr, "spec.roles[0]."+field, fields)
		_, serverErr := s.Create(t.Context(), policy, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		require.ErrorContains(t, serverErr, "spec.roles[0]."+field, fields)
	}
}

func (s crdServer) testLimits(t *testing.T) {
	items := func(spec, item string) func(int) string {
		return func(count int) string {
			list := make([]string, count)
			for i := range list {
				list[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
			}
			return fmt.Sprintf(spec, strings.Join(list, ", "))
		}
	}
	letters := func(spec string) func(int) string {
		return func(count int) string { return fmt.Sprintf(spec, strings.Repeat("a", count)) }
	}
	for _, limit := range []struct {
		most int
		spec func(size int) string
	}{
		{limits.Namespaces, items(`{namespaces: [%s]}`, "n#")},
		{limits.Roles, items(`{namespaces: [a], roles: [%s]}`, "{name: r#, nodeSelectors: [{matchLabels: {a.io/pool: p#}}], tolerations: [{key: k#}]}")},
		{limits.Workloads, items(crdRole(`workloads: [%s]`), "w#")},
		{limits.Tolerations, items(crdRole(`tolerations: [%s]`), "{key: k#}")},
		{limits.SpreadKeys, items(crdRole(`spreadOver: [%s]`), "k#")},
		{limits.Selectors, items(crdRole(`nodeSelectors: [%s]`), "{}")},
		{limits.Selectors, items(crdRole(`prefer: [%s]`), "{}")},
		{limits.Shares, items(crdRole(`shares: [%s]`), "{nodes: {}, atMost: #}")},
		{limits.Requirements, items(crdRole(`podSelector: {matchLabels: {%s}}`), "k#: v")},
		{limits.Requirements, items(crdRole(`podSelector: {matchExpressions: [%s]}`), "{key: k#, operator: Exists}")},
		{limits.Values, items(crdRole(`podSelector: {matchExpressions: [{key: k, operator: In, values: [%s]}]}`), "v#")},
		{limits.NamespaceLength, letters(`{namespaces: [%s]}`)},
		{limits.WorkloadLength, letters(crdRole(`workloads: [%s]`))},
		{63, letters(`{namespaces: [a], roles: [{name: %s}]}`)},
		{63, letters(crdRole(`spreadOver: [a.io/%s]`))},
		{253, letters(crdRole(`spreadOver: [%s/a]`))},
		{253, letters(crdRole(`podSelector: {matchLabels: {%s/a: b}}`))},
	} {
		assert.True(t, s.accepts(t, crdPolicy(t, limit.spec(limit.most))), limit.spec(1))
		assert.False(t, s.accepts(t, crdPolicy(t, limit.spec(limit.most+1))), limit.spec(1))
	}
}

func (s crdServer) testMutations(t *testing.T) {
	const trials = 2000
	mutator := crdMutator{rand.New(rand.NewPCG(1, 2))}
	original := crdPolicy(t, crdFullSpec)
	accepted := 0
	for range trials {
		policy := original.DeepCopy()
		for range 1 + mutator.IntN(2) {
			edits := mutator.edits(policy.Object["spec"])
			if len(edits) > 0 {
				edits[mutator.IntN(len(edits))]()
			}
		}
		if s.accepts(t, policy) {
			accepted++
		}
	}
	t.Logf("%d of %d mutated policies are valid", accepted, trials)
	assert.Greater(t, accepted, trials/10, "too few valid policies to show agreement")
	assert.Less(t, accepted, trials*9/10, "too few invalid policies to show agreement")
}

var crdWords = []string{
	"", "a", "A", "a-", "-a", "a.b", "a_b", "*", "a*", "a b", "é", "a\n", "a/b", "A/b", "a/B", "/a", "a/", "a..b/c", "a=b", "1",
	"meta", "zone", "node.kubernetes.io/x", "In", "NotIn", "Exists", "exists", "DoesNotExist", "Equal", "Lt",
	"NoSchedule", "NoExecute", "PreferNoSchedule", "key", "value", "values", "operator", "effect", "dedicated", "matchLabels",
	"0%", "100%", "101%", "%", "atLeast", "atMost", "nodes", "Workload",
}

type crdMutator struct{ *rand.Rand }

// edits lists the changes that could be made at or below a JSON value.
func (m crdMutator) edits(value any) []func() {
	var edits []func()
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			edits = append(edits,
				func() { value[key] = m.replacement(value[key]) },
				func() { value[key] = m.replacement(value[key]) },
				func() { delete(value, key) },
				func() { value[m.word()] = runtime.DeepCopyJSONValue(value[key]) })
			edits = append(edits, m.edits(value[key])...)
		}
	case []any:
		for i := range value {
			edits = append(edits,
				func() { value[i] = m.replacement(value[i]) },
				func() { value[i] = runtime.DeepCopyJSONValue(value[m.IntN(len(value))]) })
			edits = append(edits, m.edits(value[i])...)
		}
	}
	return edits
}

func (m crdMutator) word() string {
	return crdWords[m.IntN(len(crdWords))]
}

func (m crdMutator) replacement(old any) any {
	if _, isString := old.(string); isString && m.IntN(8) > 0 {
		return m.word()
	}
	others := []any{true, false, int64(-1), json.Number("1.5"), m.word(), []any{}, []any{m.word()}, []any{nil}, map[string]any{}}
	return others[m.IntN(len(others))]
}

func (s crdServer) testSpreadOverOff(t *testing.T) {
	apply := func(fields string) []string {
		stored, err := s.Apply(t.Context(), "p", crdPolicy(t, crdRole(fields)), metav1.ApplyOptions{FieldManager: "test"})
		require.NoError(t, err)
		// The stock converter shows what the API server stored, with no defaults of ours.
		var policy v1alpha1.RolePolicy
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &policy))
		return policy.Spec.Roles[0].SpreadOver
	}
	assert.Equal(t, v1alpha1.DefaultSpreadOver(), apply(""))
	assert.Equal(t, []string{}, apply("spreadOver: []"))
}
