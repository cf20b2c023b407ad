package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const poolA = `{name: r, nodeSelectors: [{matchLabels: {pool: a}}], tolerations: [{key: k, operator: Exists}]}`

func TestAPendingPodGetsAPartThatItCanMeet(t *testing.T) {
	role := roleFrom(t, `{name: r, nodeSelectors: [{matchLabels: {arch: arm}}, {matchLabels: {pool: b}}, {matchLabels: {pool: c}}]}`)
	pod := parse[corev1.Pod](t, `{spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
		nodeSelectorTerms: [{matchExpressions: [{key: arch, operator: NotIn, values: [arm]}]}]}}}}}`)
	recordFor := func(nodes ...*corev1.Node) string {
		return role.Policies().WrittenPending(pod, role, nodes).Annotations[v1alpha1.AppliedAnnotation]
	}
	arm, inC := parse[corev1.Node](t, `{metadata: {labels: {arch: arm}}}`), parse[corev1.Node](t, `{metadata: {labels: {pool: c}}}`)
	assert.Equal(t, "role=r; node=pool In b", recordFor())
	assert.Equal(t, "role=r; node=pool In b", recordFor(arm))
	assert.Equal(t, "role=r; node=pool In c", recordFor(arm, inC))
}

func TestOutdated(t *testing.T) {
	role, pod := roleFrom(t, poolA), parse[corev1.Pod](t, `{metadata: {uid: one}}`)
	written := role.Policies().WrittenPending(pod, role, nil)
	for next, want := range map[string]bool{
		poolA: false,
		`{name: renamed, spreadOver: [zone], nodeSelectors: [{matchLabels: {pool: a}}], tolerations: [{key: k, operator: Exists}]}`: false,
		`{name: r, nodeSelectors: [{matchLabels: {pool: a}}, {matchLabels: {pool: b}}], tolerations: [{key: k, operator: Exists}]}`: true,
		`{name: r, nodeSelectors: [{matchLabels: {pool: a}}], tolerations: [{key: other, operator: Exists}]}`:                       true,
	} {
		assert.Equal(t, want, policy.Outdated(written, roleFrom(t, next)), next)
	}
	assert.True(t, policy.Outdated(written, nil))
	assert.False(t, policy.Outdated(role.Policies().WrittenPending(pod, nil, nil), role), "nothing was written")
	assert.False(t, policy.Outdated(role.Policies().WrittenPending(policy.RenderPod(pod, role, false), role, nil), nil), "its successor would be rendered as it is")

	copied, bound := written.DeepCopy(), written.DeepCopy()
	copied.UID, bound.Spec.NodeName = "two", "n"
	assert.False(t, policy.Outdated(copied, nil), "a template that was copied from a pod would be deleted for ever")
	assert.False(t, policy.Outdated(bound, nil))
}

func TestOnlyAChangeOfPolicyHasAPodMadeAgain(t *testing.T) {
	role := roleFrom(t, poolA)
	now, before := role.Policies(), policy.NewSet()
	replica := parse[corev1.Pod](t, `{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}}`)
	assert.True(t, now.MustBeMadeAgain(before.WrittenPending(replica, nil, nil), role), "its role is new")
	assert.False(t, now.MustBeMadeAgain(now.WrittenPending(replica, nil, nil), role), "a label gave it the role")
	assert.False(t, now.MustBeMadeAgain(now.WrittenPending(replica, role, nil), role))

	bare := before.WrittenPending(&corev1.Pod{}, nil, nil)
	assert.False(t, now.MustBeMadeAgain(bare, role))
	assert.True(t, role.Unseen(bare))
}

func TestAStaleRenderOutlastsTheSchedulersRules(t *testing.T) {
	rendered := policy.RenderPod(&corev1.Pod{}, roleFrom(t, `{name: r, nodeSelectors: [{matchLabels: {pool: old}}]}`), false)
	written := policy.WrittenFor(rendered, roleFrom(t, poolA), &corev1.Node{})
	assert.Equal(t, "pool In old & pool In a", policy.TermText(policy.RequiredNodeTerms(&written.Spec)[0]))
	assert.Equal(t, rendered.Annotations, policy.BeforePlacement(written).Annotations)
	assert.Equal(t, rendered.Spec.Affinity, policy.BeforePlacement(written).Spec.Affinity)
}

func TestProtectionLeavesThePodsOwnAnnotations(t *testing.T) {
	role, node := roleFrom(t, poolA), &corev1.Node{}
	pod := parse[corev1.Pod](t, `{metadata: {annotations: {karpenter.sh/do-not-disrupt: "false"}}, spec: {nodeName: a}}`)
	protected := policy.WrittenUngated(pod, role, node)
	assert.Equal(t, "false", protected.Annotations[policy.DoNotDisruptAnnotation])
	assert.Equal(t, "false", protected.Annotations[policy.SafeToEvictAnnotation])
	assert.Equal(t, pod.Annotations, policy.BeforePlacement(protected).Annotations)
	assert.NotContains(t, policy.AsRunning(protected).Annotations, policy.SafeToEvictAnnotation)
	assert.True(t, role.Unseen(policy.AsRunning(protected)))
	assert.False(t, role.Unseen(policy.AsRunning(policy.WrittenFor(pod, role, node))))

	daemon := parse[corev1.Pod](t, `{metadata: {ownerReferences: [{kind: DaemonSet, name: d, controller: true}]}}`)
	assert.Empty(t, policy.WrittenUngated(daemon, role, node).Annotations, "it would keep every node")
}

func TestRenderKeepsAnotherScheduler(t *testing.T) {
	rendered := policy.RenderPod(parse[corev1.Pod](t, `{spec: {schedulerName: volcano}}`), roleFrom(t, poolA), false)
	assert.Equal(t, "volcano", rendered.Spec.SchedulerName)
	assert.Equal(t, "role=r; node=pool In a; tolerate=k:", rendered.Annotations[v1alpha1.AppliedAnnotation])

	// The last release overwrote the name, and noted it.
	earlier := parse[corev1.Pod](t, `{metadata: {annotations: {role-scheduler.dev/applied: "role=r; scheduler=volcano"}}, spec: {schedulerName: role-scheduler}}`)
	assert.Equal(t, rendered, policy.RenderPod(earlier, roleFrom(t, poolA), false))
}
