package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/random"
)

const year = 365 * 24 * 60 * 60

// overlaps are pods and roles whose tolerations overlap. The node has the taint k=a:NoSchedule.
// stay is for how long, to within a second and up to a year, each pod must outlive a later taint k=a:NoExecute.
var overlaps = []struct {
	name, own, role string
	stay            int64
}{
	{"no-operator", ``, `{key: k, value: a}`, year},
	{"ours-covers-effect", `{key: k, operator: Equal, value: a, effect: NoSchedule}`, `{key: k, value: a}`, year},
	{"ours-covers-value", `{key: k, operator: Equal, value: b, effect: NoSchedule}`, `{key: k, operator: Exists}`, year},
	{"ours-covers-noexecute", `{key: k, operator: Equal, value: b, effect: NoExecute}`, `{key: k, operator: Exists}`, year},
	{"theirs-covers", `{key: k, operator: Exists}`, `{key: k, value: a}`, year},
	{"ours-cover-each-other", ``, `{key: k, operator: Equal, value: a, effect: NoExecute, tolerationSeconds: 30}, {key: k, operator: Exists}`, year},
	{"ours-longer", timed("Exists", "", 30), noSchedule + timed("Exists", "", 600), 600},
	{"ours-forever", timed("Exists", "", 30), noSchedule + `{key: k, operator: Exists, effect: NoExecute}`, year},
	{"theirs-longer", timed("Exists", "", 600), noSchedule + timed("Exists", "", 30), 600},
	{"ours-wider-and-longer", timed("Equal", "b", 30), noSchedule + timed("Exists", "", 600), 600},
	{"ours-narrower-and-longer", timed("Exists", "", 30), noSchedule + timed("Equal", "a", 600), 600},
	{"ours-twice", ``, noSchedule + timed("Exists", "", 30) + ", " + timed("Exists", "", 600), 600},
}

const noSchedule = `{key: k, operator: Equal, value: a, effect: NoSchedule}, `

func timed(operator, value string, seconds int) string {
	return fmt.Sprintf(`{key: k, operator: %s, value: %q, effect: NoExecute, tolerationSeconds: %d}`, operator, value, seconds)
}

func TestPodTolerationRestriction(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t, controlplane.WithAPIServerFlags("--enable-admission-plugins=PodTolerationRestriction"))}
	c.Create(t, []byte(`{apiVersion: v1, kind: Node, metadata: {name: only}, spec: {taints: [{key: k, value: a, effect: NoSchedule}]},
  status: {allocatable: {cpu: "2", memory: 8Gi, pods: "110"}}}`))
	var roles []string
	for _, o := range overlaps {
		roles = append(roles, fmt.Sprintf(`{name: %s, tolerations: [%s]}`, o.name, o.role))
		// The whitelist has no more than the pod, the role and Kubernetes ask for.
		whitelist, err := yaml.YAMLToJSON([]byte("[" + strings.TrimSuffix(`{key: node.kubernetes.io/not-ready, operator: Exists},
  {key: node.kubernetes.io/unreachable, operator: Exists}, {key: node.kubernetes.io/memory-pressure, operator: Exists}, `+
			strings.ReplaceAll(o.role, "{key: k, value", "{key: k, operator: Equal, value")+", "+o.own, ", ") + "]"))
		require.NoError(t, err)
		c.Create(t, fmt.Appendf(nil, `{apiVersion: v1, kind: Namespace, metadata: {name: in-%s, annotations: {%s: %q}}}`,
			o.name, podtolerationrestriction.NSWLTolerations, whitelist))
	}
	policies := []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p},
  spec: {namespaces: ["in-*", default], roles: [` + strings.Join(roles, ", ") + `]}}`)
	c.Create(t, policies)
	c.RunScheduler(t, "role-scheduler")
	c.caughtUp(t, "default", overlaps[0].name, 1)

	c.testOverlaps(t, "scheduler", func(_ *testing.T, pod *corev1.Pod) *corev1.Pod { return pod })
	c.testOverlaps(t, "render", func(t *testing.T, pod *corev1.Pod) *corev1.Pod { return renderPod(t, policies, pod) })
	c.admit(t, policies)
	c.testOverlaps(t, "admission", func(_ *testing.T, pod *corev1.Pod) *corev1.Pod { return pod })
}

func (c cluster) testOverlaps(t *testing.T, way string, prepare func(*testing.T, *corev1.Pod) *corev1.Pod) {
	t.Helper()
	for _, o := range overlaps {
		t.Run(way+"/"+o.name, func(t *testing.T) {
			pod := newPod("in-"+o.name, way, "10m").Label(v1alpha1.RoleLabel, o.name).Obj()
			require.NoError(t, yaml.UnmarshalStrict([]byte("["+o.own+"]"), &pod.Spec.Tolerations))
			pod = c.bound(t, c.createPod(t, prepare(t, pod)))

			assert.True(t, policy.Tolerates(pod.Spec.Tolerations, &corev1.Taint{Key: "k", Value: "a", Effect: corev1.TaintEffectNoSchedule}))
			later := []corev1.Taint{{Key: "k", Value: "a", Effect: corev1.TaintEffectNoExecute}}
			tolerated, used := v1helper.GetMatchingTolerations(klog.Logger{}, later, pod.Spec.Tolerations)
			require.True(t, tolerated)
			assert.InDelta(t, o.stay, min(ptr.Deref(used[0].TolerationSeconds, year), year), 1)

			label := []byte(`{"metadata": {"labels": {"changed": "yes"}}}`)
			_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(t.Context(), pod.Name, types.MergePatchType, label, metav1.PatchOptions{})
			require.NoError(t, err, "the pod can no longer be updated")
		})
	}
}

func renderPod(t *testing.T, policies []byte, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: policy.KindPod}
	output := pipe(t, asJSON(t, pod), controlplane.Binary(t, "rolectl"), "render", "--policy", writeFile(t, "policies", policies))
	var rendered corev1.Pod
	require.NoError(t, yaml.Unmarshal(output, &rendered))
	return &rendered
}

func (c cluster) testOverlapsEqualRender(t *testing.T) {
	s := random.New(1)
	p := s.Policy("p")
	p.Spec = v1alpha1.RolePolicySpec{Namespaces: []string{"default"}}
	for i := range 100 {
		p.Spec.Roles = append(p.Spec.Roles, v1alpha1.Role{Name: fmt.Sprint("r", i), Tolerations: s.OverlappingTolerations(false)})
	}
	c.admit(t, asJSON(t, p))
	set := policy.NewSet(p)
	wentFirst := 0
	for range 400 {
		pod := newPod("default", "p", "1").Label("app", "p").Label(v1alpha1.RoleLabel, random.Pick(s, set.Roles()).Name).Obj()
		pod.Spec.Tolerations = s.OverlappingTolerations(true)
		if s.OneIn(2) {
			pod = policy.RenderPod(pod, random.Pick(s, set.Roles()), false)
		}
		want, got := c.renderAndAdmit(t, s, set, pod, false)
		require.Equal(t, want, got, string(asJSON(t, pod)))
		if strings.Contains(got, policy.EntryTolerateFirst) {
			wentFirst++
		}
	}
	assert.Greater(t, wentFirst, 10)
}
