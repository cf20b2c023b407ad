package rolefit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

func avoiding(pod *st.PodWrapper, app, key string, weight int32) *st.PodWrapper {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	terms := &pod.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
		TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
	}})
	return pod
}

func preferring(pod *st.PodWrapper, size string) *st.PodWrapper {
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "size", Operator: corev1.NodeSelectorOpIn, Values: []string{size}}},
		}}},
	}}
	return pod
}

// Of the two nodes, the stock scores favour big by far.
func TestRankingRules(t *testing.T) {
	const (
		host        = corev1.LabelHostname
		preferBig   = `{name: r, workloads: [web], prefer: [{matchLabels: {size: big}}]`
		preferSmall = `{name: r, workloads: [web], prefer: [{matchLabels: {size: small}}]`
	)
	web := func() *st.PodWrapper { return replica("new", "web", "v2") }
	onBig := func(pod *st.PodWrapper) *corev1.Pod { return pod.Node("big").Obj() }
	onSmall := func(pod *st.PodWrapper) *corev1.Pod { return pod.Node("small").Obj() }
	bigRole := policy.NewSet(withRoles(t, preferBig+"}").Policies...).Roles()[0]
	dbSpread := web().SpreadConstraint(5, host, corev1.ScheduleAnyway, st.MakeLabelSelector().Label("app", "db").Obj(), nil, nil, nil, nil)
	type pods = []*corev1.Pod
	for name, test := range map[string]struct {
		roles     string
		softTaint bool
		load      pods
		pod       *corev1.Pod
		want      string
	}{
		"stock scores decide a tie":                            {pod: web().Obj(), want: "big"},
		"soft-taints beats pod-affinity":                       {softTaint: true, load: pods{onSmall(barePod("a", "db"))}, pod: avoiding(web(), "db", host, 100).Obj(), want: "small"},
		"soft-taints heeds the role's tolerations":             {softTaint: true, roles: `{name: r, workloads: [web], tolerations: [{key: soft}]}`, pod: web().Obj(), want: "big"},
		"pod-affinity at weight 1 beats node-preference":       {roles: preferBig + "}", load: pods{onBig(barePod("a", "db"))}, pod: avoiding(web(), "db", host, 1).Obj(), want: "small"},
		"pod-affinity weighs terms against each other":         {load: pods{onBig(barePod("a", "db")), onSmall(barePod("b", "x")), onSmall(barePod("c", "x"))}, pod: avoiding(avoiding(web(), "db", host, 3), "x", host, 1).Obj(), want: "small"},
		"pod-affinity joins nodes without the key":             {load: pods{onBig(barePod("a", "db"))}, pod: avoiding(web(), "db", "rack", 1).Obj(), want: "small"},
		"pod-affinity ignores terminating pods":                {load: pods{onBig(barePod("a", "db").Terminating())}, pod: avoiding(web(), "db", host, 1).Obj(), want: "big"},
		"pod-affinity ignores other revisions":                 {load: pods{onBig(replica("a", "web", "v2")), onSmall(replica("b", "web", "v1")), onSmall(replica("c", "web", "v1"))}, pod: avoiding(web(), "web", host, 1).Obj(), want: "small"},
		"preferFirst puts node-preference before pod-affinity": {roles: preferSmall + ", preferFirst: true}", load: pods{onSmall(barePod("a", "db"))}, pod: avoiding(web(), "db", host, 100).Obj(), want: "small"},
		"node-preference puts the pod before the role":         {roles: preferBig + "}", pod: preferring(web(), "small").Obj(), want: "small"},
		"node-preference ignores a rendered preference":        {roles: preferSmall + "}", pod: policy.RenderPod(web().Obj(), bigRole, false), want: "small"},
		"node-preference beats spread":                         {roles: preferSmall + "}", load: pods{onSmall(replica("a", "web", "v2"))}, pod: web().Obj(), want: "small"},
		"spread puts constraints before replicas":              {load: pods{onBig(barePod("a", "db")), onSmall(replica("b", "web", "v2"))}, pod: dbSpread.Obj(), want: "small"},
		"spread spreads pods with no role":                     {load: pods{onBig(replica("a", "web", "v2"))}, pod: web().Obj(), want: "small"},
		"spread is off with an empty spreadOver":               {roles: `{name: r, workloads: [web], spreadOver: []}`, load: pods{onBig(replica("a", "web", "v2"))}, pod: web().Obj(), want: "big"},
		"other-revisions avoids other revisions":               {load: pods{onBig(replica("a", "web", "v1"))}, pod: web().Obj(), want: "small"},
		"stock-scores heeds the terms of other pods":           {load: pods{onBig(avoiding(barePod("a", "db"), "web", host, 1))}, pod: web().Obj(), want: "small"},
		"stock-scores spreads a service's bare pods":           {load: pods{onBig(barePod("a", "svc")), onBig(barePod("b", "svc")), onBig(barePod("c", "svc"))}, pod: barePod("new", "svc").Obj(), want: "small"},
		"stock-scores leaves other bare pods to packing":       {load: pods{onBig(barePod("a", "x")), onBig(barePod("b", "x")), onBig(barePod("c", "x"))}, pod: barePod("new", "x").Obj(), want: "big"},
	} {
		t.Run(name, func(t *testing.T) {
			big := node("big", "64").Label("size", "big")
			if test.softTaint {
				big.Taints([]corev1.Taint{{Key: "soft", Effect: corev1.TaintEffectPreferNoSchedule}})
			}
			nodes := []*corev1.Node{big.Obj(), node("small", "2").Label("size", "small").Label("rack", "r1").Obj()}
			for _, plain := range []bool{true, false} {
				cfg := withRoles(t, test.roles)
				cfg.Plain = plain
				e := start(t, cfg, nodes, test.load...)
				require.NoError(t, engine.Store(e, &corev1.Service{
					ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "svc"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "svc"}},
				}))
				result, err := e.Place(engine.Ours, test.pod)
				e.Close()
				require.NoError(t, err)
				require.NotNil(t, result.Pod, result.Reason)
				assert.Equal(t, test.want, result.Pod.Spec.NodeName, "plain path: %t", plain)
			}
		})
	}
}
