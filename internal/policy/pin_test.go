package policy_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func pinnable(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return parse[corev1.Pod](t, `{metadata: {uid: one, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}, spec: {`+spec+`}}`)
}

func labelled(t *testing.T, labels string) *corev1.Node {
	t.Helper()
	return parse[corev1.Node](t, `{metadata: {labels: {`+labels+`}}}`)
}

func TestAPinHoldsThePullsThatItsNodeFollows(t *testing.T) {
	role := roleFrom(t, `{name: r, shares: [{nodes: {matchLabels: {type: demand}}, atLeast: 1}, {nodes: {matchLabels: {arch: arm, zone: a}}, atMost: 1}]}`)
	both := []policy.Pull{policy.Attracts, policy.Repulses}
	assert.Equal(t, "type In demand & zone NotIn a", role.PinOn(labelled(t, "type: demand, arch: arm, zone: b"), both).String())
	assert.Equal(t, "arch NotIn arm", role.PinOn(labelled(t, "type: spot"), both).String())
	assert.Empty(t, role.PinOn(labelled(t, "arch: arm, zone: a"), both))
	assert.Empty(t, role.PinOn(labelled(t, "type: demand"), []policy.Pull{policy.Neutral, policy.Neutral}))
}

func TestAReplacementAsksForOneThingMore(t *testing.T) {
	role := roleFrom(t, `{name: r, shares: [{nodes: {matchLabels: {type: demand}}, atLeast: 1}, {nodes: {matchLabels: {arch: arm}}, atLeast: 1},
		{nodes: {matchLabels: {zone: a}}, atLeast: 1}, {nodes: {matchLabels: {zone: b}}, atLeast: 1}]}`)
	short := slices.Repeat([]policy.Pull{policy.Attracts}, 4)
	assert.Equal(t, "type In demand & zone In b", role.PinForReplacement(&corev1.PodSpec{}, labelled(t, "zone: b"), short).String())
	assert.Equal(t, "type In demand & arch In arm & zone In a", role.PinForReplacement(&corev1.PodSpec{}, labelled(t, "type: demand, arch: arm, zone: b"), short).String())
	onSpot := &corev1.PodSpec{NodeSelector: map[string]string{"type": "spot"}}
	assert.Equal(t, "arch In arm", role.PinForReplacement(onSpot, labelled(t, "type: spot"), short).String())
}

func TestAPinIsWrittenAsTheAPIServerAllowsAndIsNotInherited(t *testing.T) {
	const shares = `shares: [{nodes: {matchLabels: {type: demand}}, atLeast: 1}]`
	const ownTerms = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{matchExpressions: [{key: type, operator: In, values: [demand]}]}, {matchExpressions: [{key: ssd, operator: Exists}]}]}}}`
	node := labelled(t, "type: demand, pool: b, ssd: x")
	for _, selectors := range []string{"", "nodeSelectors: [{matchLabels: {pool: a}}, {matchLabels: {pool: b}}], "} {
		for _, spec := range []string{"", ownTerms} {
			role, pod := roleFrom(t, "{name: r, "+selectors+shares+"}"), pinnable(t, spec)
			pinned := role.PinOn(node, []policy.Pull{policy.Attracts}).WriteInto(policy.WrittenFor(pod, role, node), role)

			assert.True(t, policy.SelectsNode(&pinned.Spec, node))
			assert.False(t, policy.SelectsNode(&pinned.Spec, labelled(t, "type: spot, pool: b, ssd: x")))
			if spec != "" {
				assert.Len(t, policy.RequiredNodeTerms(&pinned.Spec), 2)
			}
			assert.NotContains(t, pinned.Annotations[v1alpha1.AppliedAnnotation], "demand")
			assert.Equal(t, pod.Spec, policy.BeforePlacement(pinned).Spec)
			pinned.Spec.NodeName = "n"
			assert.Equal(t, pod.Spec.Affinity, policy.AsRunning(pinned).Spec.Affinity)
		}
	}
	job := parse[corev1.Pod](t, `{metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, controller: true}]}}`)
	role := roleFrom(t, "{name: r, "+shares+"}")
	assert.Same(t, job, role.PinOn(node, []policy.Pull{policy.Attracts}).WriteInto(job, role))
}

func TestOnlyAnOverruledShareIsNoFault(t *testing.T) {
	web, spot := policy.Identity{Kind: policy.KindDeployment, Name: "web"}, labelled(t, "type: spot, zone: a")
	for shares, off := range map[string]bool{
		"{nodes: {matchLabels: {type: demand}}, atLeast: 1}": true,
		"{nodes: {matchLabels: {type: spot}}, atMost: 1}":    true,
		"{nodes: {}, atMost: 1}":                             true,
		"{nodes: {matchLabels: {type: spot}}, atLeast: 100%}, {nodes: {matchLabels: {zone: b}}, atLeast: 1}":      true,
		"{nodes: {matchLabels: {type: spot}}, atLeast: 100%}, {nodes: {matchLabels: {type: demand}}, atLeast: 1}": false,
		"{nodes: {matchLabels: {type: spot}}, atLeast: 2}":                                                        false,
	} {
		role, tally := roleFrom(t, "{name: r, shares: ["+shares+"]}"), policy.NewShareTally([]*corev1.Node{spot})
		tally.Add(role, "default", web, spot)
		tally.Add(role, "default", web, spot)
		status, _ := tally.Status(role, "default", web)
		assert.Equal(t, off, status.Off, shares)
	}
}
