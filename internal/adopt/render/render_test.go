package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
)

const (
	webRole = `{name: web, workloads: [web], tolerations: [{key: a, operator: Exists}]}`
	podHead = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n"
)

func withRoles(t testing.TB, roles string) render.Options {
	t.Helper()
	p, err := policyfile.Decode("policy", 1, []byte(
		`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: ["*", kube-system], roles: [`+roles+`]}}`))
	require.NoError(t, err)
	return render.Options{Policies: policy.NewSet(p), Namespace: "default"}
}

func rendered(t testing.TB, manifests string, options render.Options) string {
	t.Helper()
	result, err := render.Stream(t.Context(), manifests, options)
	require.NoError(t, err, manifests)
	return result.Text
}

func TestKinds(t *testing.T) {
	const (
		pod      = `{spec: {containers: []}}`
		template = `spec: {template: ` + pod + `}`
		web      = `metadata: {name: web}, `
	)
	for manifest, hasRole := range map[string]bool{
		`apiVersion: apps/v1, kind: Deployment, ` + web + template:                                    true,
		`apiVersion: extensions/v1beta1, kind: DaemonSet, ` + web + template:                          true,
		`apiVersion: argoproj.io/v1alpha1, kind: Rollout, ` + web + template:                          true,
		`apiVersion: rollouts.kruise.io/v1beta1, kind: Rollout, ` + web + template:                    false,
		`apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet, ` + web + template:                     true,
		`apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, ` + web + template:                    true,
		`apiVersion: apps/v1, kind: StatefulSet, ` + web + template:                                   true,
		`apiVersion: apps/v1, kind: ReplicaSet, ` + web + template:                                    true,
		`apiVersion: v1, kind: ReplicationController, ` + web + template:                              true,
		`apiVersion: batch/v1, kind: Job, metadata: {name: web-29000000}, ` + template:                true,
		`apiVersion: batch/v1, kind: CronJob, ` + web + `spec: {jobTemplate: {` + template + `}}`:     true,
		`apiVersion: v1, kind: PodTemplate, ` + web + `template: ` + pod:                              true,
		`apiVersion: v1, kind: Pod, metadata: {generateName: web-}, spec: {}`:                         true,
		`apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, ` + web + `spec: {}}]`:       true,
		`apiVersion: apps/v1, kind: DeploymentList, items: [{` + web + template + `}]`:                true,
		`apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-5d4f}, ` + template:              false,
		`apiVersion: batch.volcano.sh/v1alpha1, kind: Job, ` + web + template:                         false,
		`apiVersion: apps/v1, kind: Deployment, ` + web + `spec: {template: {spec: {nodeName: n1}}}`:  false,
		`apiVersion: v1, kind: Pod, metadata: {name: web, ownerReferences: [{kind: Node}]}, spec: {}`: false,
		`apiVersion: apps/v1, kind: ReplicaSet, ` + template + `, metadata: {name: web-5d4f, ` +
			`ownerReferences: [{kind: Deployment, name: web, controller: true}]}`: true,
	} {
		manifest = "{" + manifest + "}"
		got := rendered(t, manifest, withRoles(t, webRole))
		assert.Equal(t, hasRole, strings.Contains(got, "schedulerName: role-scheduler"), got)
		assert.Equal(t, hasRole, got != manifest, got)
	}
}

func TestValuesStayStrings(t *testing.T) {
	for _, text := range []string{"true", "on", "N", "null", "1e3", "0x1F", "010", "1_000", "1.0", "2024-01-01", "e3", ""} {
		role := fmt.Sprintf(`{name: web, podSelector: {}, nodeSelectors: [{matchLabels: {k: %q}}], tolerations: [{key: k, value: %[1]q}]}`, text)
		for _, spec := range []string{"spec: {}", "spec:\n  containers: []"} {
			// Through JSON, as kubectl goes: a typed target would turn numbers back into strings.
			got := decodeAll[corev1.Pod](t, rendered(t, podHead+spec, withRoles(t, role)))[0].Spec
			assert.Equal(t, text, got.Tolerations[0].Value)
			assert.Equal(t, []string{text}, got.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Values)
		}
	}
}

func TestNullFields(t *testing.T) {
	options := withRoles(t, `{name: web, podSelector: {}, nodeSelectors: [{matchLabels: {k: v}}], tolerations: [{key: k}]}`)
	want := decodeAll[corev1.Pod](t, rendered(t, podHead+"spec: {}", options))
	for _, null := range []string{"", " null", " ~ # none", "\n    null", " !!null ''", " &nothing"} {
		manifest := podHead + strings.ReplaceAll("  annotations:%\nspec:\n  schedulerName:%\n  affinity:%\n  tolerations:%\n", "%", null)
		assert.Equal(t, want, decodeAll[corev1.Pod](t, rendered(t, manifest, options)), manifest)
	}
}

func TestRareSpellings(t *testing.T) {
	options := withRoles(t, webRole)
	want := decodeAll[corev1.Pod](t, rendered(t, podHead+"spec: {tolerations: [{key: own}]}", options))
	for _, spec := range []string{
		"spec:\n\u2028  tolerations:\n\u0085  - key: own",
		"spec: {tolerations: [{key: own}], priority: }",
		"spec: ! {tolerations: [key: own,]}",
		"spec: !!map &a\n  ? tolerations\n  : - key: !!str own",
		"spec:\n  tolerations: [{key: shadowed}]\n  tolerations:\n  -\n    key: |-\n      own",
	} {
		assert.Equal(t, want, decodeAll[corev1.Pod](t, rendered(t, podHead+spec, options)), spec)
	}
}

func TestErrors(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData:\n" //nolint:gosec // It holds no credential.
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	options := withRoles(t, webRole)
	for want, manifests := range map[string]string{
		"line 5: Pod web: the label role-scheduler.dev/role names role \"wbe\"": podHead + "  labels: {role-scheduler.dev/role: wbe}\nspec: {}",
		"line 6: Pod web: spec.tolerations.value must be text":                  podHead + "spec:\n  tolerations: [{key: a, value: on}]",
		"line 5: Pod web: spec.tolerations must be a list":                      podHead + "spec: {tolerations: {key: a}}",
		"line 5: Pod web: spec.affinity must be a mapping":                      podHead + "spec: {affinity: [a]}",
		"line 1: Pod: it has no apiVersion":                                     "kind: Pod",
		"line 6: kind is given twice":                                           podHead + podHead,
		"line 2: this is text":                                                  "---\nhunter2",
		"line 4: invalid YAML: an alias has no anchor":                          secret + "  p: *hunter2",
		"line 5: invalid YAML: did not find expected key":                       secret + "    a: b\n  p: hunter2",
		"line 6: invalid YAML: mapping values are not allowed":                  "a: b\n---\n" + secret + "  p: hunter2: x",
		"line 4: invalid YAML: control characters":                              secret + "  p: hunter2\x1b",
		"line 2: invalid YAML: text follows":                                    "  a: b\nhunter2: c",
		"line 1: a key is not text; if this is a chart's template":              "name: {{ .Release.Name }}",
		"line 2: the JSON is invalid or cut off":                                "{}\n{\"p\": \"hunter2",
		"line 1: an alias is inside its own anchor":                             "a: &a [*a]",
		"line 1: the merge key":                                                 "<<: hunter2",
		"remove the Markdown fences":                                            "```yaml\n" + podHead + "```",
		"replace no-break spaces":                                               "a:\u00a0b\nc: d",
		"aliases expand past the limit":                                         bomb,
		"line 1: values are nested deeper":                                      strings.Repeat("[", 300) + strings.Repeat("]", 300),
		"line 2: values are nested deeper":                                      "\na: " + strings.Repeat("[", 300) + strings.Repeat("]", 300),
		"line 1: the document is over the limit of 16 MiB":                      "a: " + strings.Repeat("x", limits.DocumentBytes),
		"line 1: the document is over the limit of 1000000 values":              "a: [" + strings.Repeat("x,", limits.DocumentValues+1) + "]",
	} {
		result, err := render.Stream(t.Context(), manifests, options)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
		assert.Empty(t, result.Text)
	}
}

func TestWarnings(t *testing.T) {
	const manifests = `apiVersion: example.com/v1alpha1
kind: Rollout
metadata: {name: web}
spec: {template: {spec: {containers: [{name: main}]}}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {properties: {podSpec: {type: object}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}
---
metadata: {name: web}
---
{apiVersion: v1, kind: pod, spec: {containers: [{name: main}]}}
`
	result, err := render.Stream(t.Context(), manifests, withRoles(t, webRole))
	require.NoError(t, err)
	assert.Equal(t, manifests, result.Text)
	require.Len(t, result.Warnings, 4)
	assert.Regexp(t, `^line 1: Rollout web: .* at spec.template.spec.containers `, result.Warnings[0])
	assert.Contains(t, result.Warnings[1], "line 10: Deployment web: it has no pod spec")
	assert.Contains(t, result.Warnings[2], "line 12: object web: it has no kind")
	assert.Contains(t, result.Warnings[3], "check its apiVersion and kind")
}

func TestFunctionOf(t *testing.T) {
	const list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\nfunctionConfig: "
	function, err := render.FunctionOf(list + `{kind: ConfigMap, data: {policy: p.yaml, namespace: ns, keepScheduler: "true"}}`)
	require.NoError(t, err)
	assert.Equal(t, &render.Function{PolicyPath: "p.yaml", Namespace: "ns", KeepScheduler: true}, function)

	const policyText = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: ["*"], roles: [` + webRole + `]}}`
	inline, err := yaml.Marshal(policyText)
	require.NoError(t, err)
	for _, config := range []string{policyText, "{spec: {policy: " + string(inline) + "}}"} {
		function, err = render.FunctionOf(list + config)
		require.NoError(t, err)
		assert.Equal(t, "web", function.Policy.Spec.Roles[0].Name)
	}

	_, err = render.FunctionOf(list + `{data: {namespce: ns}}`)
	require.ErrorContains(t, err, `did you mean`)
	function, err = render.FunctionOf("{apiVersion: example.com/v1, kind: ResourceList}")
	require.NoError(t, err)
	assert.Nil(t, function)
}
