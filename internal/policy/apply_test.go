package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

func forSeeds(t *testing.T, check func(s *random.Source, pod *corev1.Pod, role, other *policy.Role)) {
	t.Helper()
	for seed := range 2000 {
		s := random.New(seed)
		roles := policy.NewSet(s.Policy("a"), s.Policy("b")).Roles()
		pod := s.Pod()
		untouched := pod.DeepCopy()
		check(s, pod, roles[0], roles[1])
		assert.Equal(t, untouched, pod, "the input was written to")
		require.False(t, t.Failed(), "seed %d", seed)
	}
}

func TestApplyingTwiceChangesNothing(t *testing.T) {
	forSeeds(t, func(s *random.Source, pod *corev1.Pod, role, other *policy.Role) {
		effective := policy.Effective(pod, role)
		assert.Equal(t, effective, policy.Effective(effective, role))

		keep := s.OneIn(2)
		rendered := policy.RenderPod(pod, role, keep)
		assert.Equal(t, rendered, policy.RenderPod(rendered, role, keep))
		assert.Equal(t, rendered, policy.Effective(rendered, role))
		assert.True(t, role.Enforced(rendered.Annotations, &rendered.Spec))
		assert.Empty(t, policy.StaleRules(rendered.Annotations, &rendered.Spec, role))

		stale := policy.Effective(rendered, other)
		assert.Equal(t, stale, policy.Effective(stale, other))
	})
}

func TestRenderReplacesAnEarlierRender(t *testing.T) {
	forSeeds(t, func(s *random.Source, pod *corev1.Pod, role, other *policy.Role) {
		rendered, keep := policy.RenderPod(pod, role, false), s.OneIn(2)
		assert.Equal(t, policy.RenderPod(pod, other, keep), policy.RenderPod(rendered, other, keep))
		assert.Equal(t, pod, policy.RenderPod(rendered, nil, keep))
		assert.Equal(t, policy.OwnPreferences(pod), policy.OwnPreferences(rendered))
	})
}

func TestEffectiveAffinityIsOwnAndRole(t *testing.T) {
	forSeeds(t, func(s *random.Source, pod *corev1.Pod, role, _ *policy.Role) {
		own, effective := nodeaffinity.GetRequiredNodeAffinity(pod), nodeaffinity.GetRequiredNodeAffinity(policy.Effective(pod, role))
		for _, node := range s.Nodes(5) {
			ownMatch, _ := own.Match(node)
			match, _ := effective.Match(node)
			assert.Equal(t, ownMatch && role.HasNode(node), match)
			if ownMatch && role.CarriedBy(&pod.Spec) {
				assert.True(t, role.HasNode(node), "a pod that carries its role can leave it")
			}
		}
	})
}

func TestRenderKeepsLaterEdits(t *testing.T) {
	role := roleFrom(t, `{name: r, nodeSelectors: [{matchLabels: {pool: a}}], tolerations: [{key: k, value: v}]}`)
	rendered := policy.RenderPod(&corev1.Pod{}, role, false).DeepCopy()
	assert.Equal(t, "role=r; node=pool In a; tolerate=k=v:; scheduler=", rendered.Annotations[v1alpha1.AppliedAnnotation])

	term := &rendered.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
	term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: "mine", Operator: "Exists"})
	rendered.Spec.Tolerations = append(rendered.Spec.Tolerations, corev1.Toleration{Key: "mine"})
	assert.Equal(t, parse[corev1.Pod](t, `
spec:
  tolerations: [{key: mine}]
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: mine, operator: Exists}]}]}}}`),
		policy.RenderPod(rendered, nil, false))
	assert.Equal(t, []string{"node rule pool In a", "toleration k=v:"}, policy.StaleRules(rendered.Annotations, &rendered.Spec, roleFrom(t, `{name: r}`)))
}

func TestEnforcedByHandWrittenRules(t *testing.T) {
	role := roleFrom(t, `{name: r, nodeSelectors: [{matchExpressions: [{key: pool, operator: In, values: [a, b]}]}], tolerations: [{key: k, value: v, effect: NoSchedule}]}`)
	for spec, want := range map[string]bool{
		`{schedulerName: role-scheduler}`:                                       true,
		`{nodeSelector: {pool: a}, tolerations: [{key: k, value: v}]}`:          true,
		`{nodeSelector: {pool: b}, tolerations: [{operator: Exists}]}`:          true,
		`{nodeSelector: {pool: c}, tolerations: [{operator: Exists}]}`:          false,
		`{nodeSelector: {pool: a}, tolerations: [{key: k, effect: NoExecute}]}`: false,
		`{tolerations: [{operator: Exists}]}`:                                   false,
	} {
		assert.Equal(t, want, role.Enforced(nil, parse[corev1.PodSpec](t, spec)), spec)
	}
}

func TestTolerationsToAdd(t *testing.T) {
	role := roleFrom(t, `{name: r, tolerations: [
  {key: needed, effect: NoSchedule}, {key: unneeded, effect: NoSchedule}, {key: covered, effect: NoSchedule},
  {key: later, effect: NoExecute}, {key: any, operator: Exists}, {key: had, effect: NoExecute}]}`)
	node := parse[corev1.Node](t, `spec: {taints: [{key: needed, effect: NoSchedule}, {key: covered, effect: NoSchedule}]}`)
	pod := parse[corev1.Pod](t, `spec: {tolerations: [{key: covered, operator: Exists}, {key: had, operator: Equal, effect: NoExecute}]}`)
	want := parse[[]corev1.Toleration](t, `[
  {key: needed, operator: Equal, effect: NoSchedule}, {key: later, operator: Equal, effect: NoExecute}, {key: any, operator: Exists}]`)
	assert.Equal(t, *want, role.TolerationsToAdd(pod, node))
}
