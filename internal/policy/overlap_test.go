package policy_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/apis/core"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/util/tolerations"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

func internal(list []corev1.Toleration) (out []core.Toleration) {
	for _, t := range list {
		out = append(out, core.Toleration{
			Key: t.Key, Operator: core.TolerationOperator(t.Operator), Value: t.Value, Effect: core.TaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
		})
	}
	return out
}

// merged is what PodTolerationRestriction leaves of a list.
func merged(list []corev1.Toleration) (out []corev1.Toleration) {
	for _, t := range tolerations.MergeTolerations(internal(list), nil) {
		out = append(out, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
		})
	}
	return out
}

// stay is how long taint eviction lets a pod stay under the taint, up to a year, or -1 if nothing tolerates it.
func stay(list []corev1.Toleration, taint corev1.Taint) int64 {
	const year = 365 * 24 * 60 * 60
	tolerated, used := v1helper.GetMatchingTolerations(klog.Logger{}, []corev1.Taint{taint}, list)
	if !tolerated {
		return -1
	}
	return min(ptr.Deref(used[0].TolerationSeconds, math.MaxInt64), year)
}

func TestOverlappingTolerations(t *testing.T) {
	var taints []corev1.Taint
	for _, value := range []string{"a", "b", "c"} {
		for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute} {
			taints = append(taints, corev1.Taint{Key: "k", Value: value, Effect: effect})
		}
	}
	for seed := range 10_000 {
		s := random.New(seed)
		spec := v1alpha1.Role{Name: "r", Tolerations: s.OverlappingTolerations(false)}
		role := policy.NewSet(&v1alpha1.RolePolicy{
			ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.RolePolicySpec{Namespaces: []string{"a"}, Roles: []v1alpha1.Role{spec}},
		}).Roles()[0]
		own := merged(s.OverlappingTolerations(true))
		pod := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: own}}
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{random.Pick(s, taints), random.Pick(s, taints)}}}
		patched := policy.WithTolerations(own, role.TolerationsToAdd(pod, node))
		rendered := policy.RenderPod(pod, role, true)

		stored := merged(patched)
		for _, old := range own {
			assert.True(t, slices.ContainsFunc(stored, func(t corev1.Toleration) bool { return t.MatchToleration(&old) }), "an update may not drop one")
		}
		assert.True(t, tolerations.VerifyAgainstWhitelist(internal(patched), internal(slices.Concat(own, spec.Tolerations))))
		assert.Empty(t, role.TolerationsToAdd(&corev1.Pod{Spec: corev1.PodSpec{Tolerations: stored}}, node), "a second try adds more")
		assert.Empty(t, role.TolerationsToAdd(&corev1.Pod{Spec: corev1.PodSpec{Tolerations: merged(rendered.Spec.Tolerations)}}, node))
		assert.Equal(t, own, append([]corev1.Toleration(nil), policy.RenderPod(rendered, nil, true).Spec.Tolerations...))
		assert.True(t, role.CarriedBy(&rendered.Spec))
		assert.Empty(t, policy.StaleRules(rendered.Annotations, &rendered.Spec, role))

		for _, taint := range taints {
			longest := stay(own, taint)
			for _, toleration := range spec.Tolerations {
				longest = max(longest, stay([]corev1.Toleration{toleration}, taint))
			}
			lists := [][]corev1.Toleration{rendered.Spec.Tolerations}
			if taint.Effect == corev1.TaintEffectNoExecute || slices.Contains(node.Spec.Taints, taint) {
				lists = append(lists, patched, stored)
			}
			for _, list := range lists {
				got := stay(list, taint)
				assert.Equal(t, longest >= 0, got >= 0, "tolerates %s", taint.ToString())
				assert.GreaterOrEqual(t, got, stay(own, taint), "the role shortens the stay under %s", taint.ToString())
				if len(own) == 0 || len(own) == 1 && len(spec.Tolerations) == 1 {
					assert.InDelta(t, longest, got, 1, "the stay under %s", taint.ToString())
				}
			}
		}
		require.False(t, t.Failed(), "seed %d: own %v, role %v, patched %v", seed, own, spec.Tolerations, patched)
	}
}

func TestTolerationSeconds(t *testing.T) {
	const toleration = `{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: %s}`
	roleFor := func(seconds string) *policy.Role {
		return roleFrom(t, fmt.Sprintf(`{name: r, tolerations: [`+toleration+`]}`, seconds))
	}
	pod := parse[corev1.Pod](t, fmt.Sprintf(`spec: {tolerations: [`+toleration+`]}`, "60"))
	taint := corev1.Taint{Key: "k", Effect: corev1.TaintEffectNoExecute}

	assert.True(t, roleFor("30").CarriedBy(&pod.Spec))
	assert.False(t, roleFor("600").CarriedBy(&pod.Spec))
	assert.False(t, roleFor("null").CarriedBy(&pod.Spec))
	assert.EqualValues(t, 60, stay(policy.Effective(pod, roleFor("30")).Spec.Tolerations, taint))
	assert.EqualValues(t, 600, stay(policy.Effective(pod, roleFor("600")).Spec.Tolerations, taint))

	rendered := policy.RenderPod(pod, roleFor("600"), true)
	assert.Equal(t, "role=r; tolerate-first=k:NoExecute", rendered.Annotations[v1alpha1.AppliedAnnotation])
	for _, seconds := range []string{"30", "900", "null"} {
		assert.Equal(t, []string{"toleration k:NoExecute for 600s"}, policy.StaleRules(rendered.Annotations, &rendered.Spec, roleFor(seconds)))
	}
}
