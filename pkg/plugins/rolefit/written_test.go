package rolefit_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1conversion "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/util/tolerations"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

// Cluster Autoscaler runs upstream's filters on the stored pod. The exceptions here are those of docs/tasks/autoscaler.md.
func TestStockFiltersAcceptForTheWrittenPodWhatRoleFitAccepts(t *testing.T) {
	var compared, exact, partial, narrowed int
	for seed := range 1000 {
		s := random.New(seed)
		policies := []*v1alpha1.RolePolicy{s.Policy("a"), s.Policy("b")}
		set, nodes := policy.NewSet(policies...), s.Nodes(2+s.IntN(10))
		e := start(t, engine.Config{Policies: policies}, nodes, randomLoad(s, nodes, 15)...)
		nodeNamed := func(name string) *corev1.Node {
			return nodes[slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == name })]
		}
		for range 6 {
			pod := s.Pod()
			role, err := set.RoleOf(pod)
			require.NoError(t, err)
			ours := feasible(t, e, engine.Ours, pod)
			written := set.WrittenPending(pod, role, slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return role != nil && !role.HasNode(node) }))
			chosen := ""
			if len(ours) > 0 && s.OneIn(2) {
				chosen = random.Pick(s, ours)
				written = policy.WrittenFor(pod, role, nodeNamed(chosen))
			}
			requireAllowedUpdate(t, pod, written)
			requireSameRules(t, pod, policy.BeforePlacement(written))

			// No pod spec can say that a node is dedicated to others.
			stock := slices.DeleteFunc(feasible(t, e, engine.Stock, written), func(name string) bool {
				return set.Excluder(nodeNamed(name), role, policy.IdentityOf(pod)) != nil
			})
			compared += len(ours)
			switch {
			case role.FitsOnlyInPart(pod):
				partial++
				// Hard spread counts the domains of the part alone.
				if len(pod.Spec.TopologySpreadConstraints) > 0 {
					continue
				}
			case chosen != "" && wouldDisplaceAToleration(pod, role):
				narrowed++
			default:
				exact++
				require.Equal(t, ours, stock, "seed %d, pod %s", seed, pod.Name)
				continue
			}
			require.Subset(t, ours, stock, "seed %d, pod %s", seed, pod.Name)
			require.True(t, chosen == "" || slices.Contains(stock, chosen), "seed %d, pod %s", seed, pod.Name)
		}
		e.Close()
	}
	t.Logf("%d pods exact, %d with a part of their role, %d with narrower tolerations", exact, partial, narrowed)
	assert.Greater(t, compared, 5000)
	assert.Greater(t, exact, 5000)
	assert.Greater(t, min(partial, narrowed), 20, "the draws miss an exception")
}

func wouldDisplaceAToleration(pod *corev1.Pod, role *policy.Role) bool {
	if role == nil {
		return false
	}
	ofRole := internalPod(policy.RenderPod(&corev1.Pod{}, role, true)).Spec.Tolerations
	return len(ofRole) > 0 && slices.ContainsFunc(internalPod(pod).Spec.Tolerations, func(own core.Toleration) bool {
		return tolerations.VerifyAgainstWhitelist([]core.Toleration{own}, ofRole)
	})
}

func internalPod(pod *corev1.Pod) *core.Pod {
	pod = pod.DeepCopy()
	corev1conversion.SetObjectDefaults_Pod(pod)
	var internal core.Pod
	if err := corev1conversion.Convert_v1_Pod_To_core_Pod(pod, &internal, nil); err != nil {
		panic(err)
	}
	return &internal
}

// requireAllowedUpdate asks the API server's own validation, and leaves aside what it has against the drawn pod itself.
func requireAllowedUpdate(t *testing.T, pod, written *corev1.Pod) {
	t.Helper()
	before, after := internalPod(pod), internalPod(written)
	before.Spec.SchedulingGates = []core.PodSchedulingGate{{Name: v1alpha1.RulesGate}}
	var options validation.PodValidationOptions
	require.Equal(t, validation.ValidatePodUpdate(before, before, options).ToAggregate(), validation.ValidatePodUpdate(after, before, options).ToAggregate())
}

// requireSameRules leaves aside the seconds of tolerations, which a role may lengthen.
func requireSameRules(t *testing.T, want, got *corev1.Pod) {
	t.Helper()
	require.Empty(t, got.Annotations)
	require.True(t, slices.EqualFunc(want.Spec.Tolerations, got.Spec.Tolerations, func(a, b corev1.Toleration) bool { return a.MatchToleration(&b) }),
		"%v became %v", want.Spec.Tolerations, got.Spec.Tolerations)
	require.True(t, equality.Semantic.DeepEqual(want.Spec.Affinity, got.Spec.Affinity), "%v became %v", want.Spec.Affinity, got.Spec.Affinity)
}
