package rolefit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

func onTrack(name, track string) *st.PodWrapper { return barePod(name, "web").Label("track", track) }

func TestMatchLabelKeysAndMinDomains(t *testing.T) {
	const hard, role = corev1.DoNotSchedule, `{name: web, podSelector: {}, nodeSelectors: [{matchLabels: {pool: web}}], tolerations: [{key: web, operator: Exists}]}`
	// The role has two of the three zones.
	nodes := []*corev1.Node{webNode("a", "4", "z1"), webNode("b", "4", "z2"), otherNode("outside", "4", "z3")}
	load := []*corev1.Pod{
		onTrack("1", "stable").Node("a").Obj(), onTrack("2", "stable").Node("a").Obj(), onTrack("3", "canary").Node("b").Obj(),
	}
	canary := func() *st.PodWrapper { return onTrack("new", "canary") }
	withSelector := func(selector *metav1.LabelSelector) *st.PodWrapper {
		return canary().SpreadConstraint(1, corev1.LabelTopologyZone, hard, selector, nil, nil, nil, []string{"track"})
	}
	for name, test := range map[string]struct {
		pod  *st.PodWrapper
		want []string
	}{
		"no keys count every track":        {zoneSpread(canary(), hard, nil), []string{"b"}},
		"a key counts the pod's own track": {zoneSpread(canary(), hard, nil, "track"), []string{"a"}},
		"a key that the pod lacks":         {zoneSpread(canary(), hard, nil, "absent"), []string{"b"}},
		"a key with an empty selector":     {withSelector(&metav1.LabelSelector{}), []string{"a"}},
		"a key with no selector":           {withSelector(nil), []string{"a", "b"}},
		"minDomains is met by the role":    {zoneSpread(canary(), hard, new(int32(2))), []string{"b"}},
		"minDomains ignores other zones":   {zoneSpread(canary(), hard, new(int32(3))), nil},
		"minDomains with a key":            {zoneSpread(canary(), hard, new(int32(3)), "track"), []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			policies, pod := withRoles(t, role).Policies, test.pod.Obj()
			s := loadedScheduler(t, policies, nodes, load...)
			assert.ElementsMatch(t, test.want, s.feasible(s.stock, effectivePod(t, policies, pod)))
			assert.ElementsMatch(t, test.want, s.feasible(s.ours, pod))
		})
	}
	t.Run("a soft constraint", func(t *testing.T) {
		s := loadedScheduler(t, withRoles(t, role).Policies, nodes, load...)
		assert.Equal(t, "b", s.nodeFor(zoneSpread(canary(), corev1.ScheduleAnyway, nil).Obj()))
		assert.Equal(t, "a", s.nodeFor(zoneSpread(canary(), corev1.ScheduleAnyway, nil, "track").Obj()))
	})
}
