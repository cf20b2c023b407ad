package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-base/version"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestLint(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, values := range []string{"", everything, "{controller: {enabled: true, admission: {enabled: true}}, " + everything[1:]} {
			_, err := h.run(t, values, "lint", "--strict", "--kube-version=1.37.2", chart)
			require.NoError(t, err)
		}
	})
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for values, want := range map[string]string{
			`replicas: 3`:        "replicas",
			`replicaCount: -1`:   "replicaCount",
			`image: {tag: 1.10}`: "tag",
			`image: {repository: "registry:5000/app:v1"}`:    "repository",
			`emulatedVersion: "1.99"`:                        "emulatedVersion",
			`nodeSelector: {spot: true}`:                     "spot",
			`tolerations: [{key: a, effect: NoSchedul}]`:     "effect",
			`affinity: {nodeAfinity: {}}`:                    "nodeAfinity",
			`topologySpreadConstraints: [{maxSkew: 1}]`:      "topologyKey",
			`resources: {requests: {memory: 1GB}}`:           "memory",
			`podLabels: {app.kubernetes.io/name: mine}`:      "podLabels",
			`podSecurityContext: {runAsUser: 0}`:             "runAsUser",
			`priorityClass: {name: system-cluster-critical}`: "priorityClass.create",
			`audit: {nodeselector: {}}`:                      "nodeselector",
			`audit: {schedule: hourly}`:                      "schedule",
			`policies: {p: {roles: []}}`:                     "namespaces",
			`policies: {Bad_Name: {namespaces: [a]}}`:        "Bad_Name",
			`extraArgs: [--emulated-version=1.35]`:           "emulatedVersion",
			`extraArgs: [--leader-elect=false]`:              "--leader-elect",
			`config: {profile: []}`:                          "profile",
			`config: {leaderElection: {leaderElect: false}}`: "replicaCount: 1",
			`config: {delayCacheUntilActive: true}`:          "replicaCount: 1",
			`prometheusRule: {enabled: true}`:                "serviceMonitor.enabled",

			`policies: {p: {namespaces: [a], roles: [{name: r, nodeSelector: {}}]}}`: "nodeSelector",
			`policies: {p: {namespaces: [a], rebalance: {fix: [misplaced]}}}`:        "fix",
			`controller: {rebalance: {dryRun: true}}`:                                "dryRun",
			`controller: {enabled: true, extraArgs: [--admission]}`:                  "--admission",

			`{controller: {enabled: true}, prometheusRule: {enabled: true, job: mine}}`:                      "prometheusRule.controllerJob",
			`{controller: {enabled: true}, config: {extenders: [{urlPrefix: "http://extender.invalid"}]}}`:   "config.extenders",
			`{controller: {enabled: true}, replicaCount: 1, config: {leaderElection: {leaderElect: false}}}`: "controller.rebalance.enabled",

			`{requireRole: true, config: {profiles: [{schedulerName: other}]}}`: "requireRole",
		} {
			_, err := h.template(t, values)
			assert.ErrorContains(t, err, want, values)
		}
	})
}

func TestEmulatedVersion(t *testing.T) {
	const flag, newest = "--emulated-version=", version.DefaultKubeBinaryVersion
	eachHelm(t, func(t *testing.T, h helm) {
		args := func(values, cluster string) []string {
			return h.render(t, values, "--kube-version="+cluster).schedulerPod(t).Spec.Containers[0].Args
		}
		for cluster, want := range map[string]string{
			"1.34.0": "1.34", "v1.34.3-eks-1": "1.34", "v1.35.1-gke.1200": "1.35", "v1.36.2+k3s1": "1.36", newest + ".2": newest, "1.100.0": newest,
		} {
			assert.Contains(t, args("emulatedVersion: cluster", cluster), flag+want, cluster)
			assert.NotContains(t, strings.Join(args("", cluster), " "), flag, "by default the scheduler asks")
		}
		assert.Contains(t, args(`emulatedVersion: "1.35"`, "1.36.0"), flag+"1.35")
		assert.Contains(t, args(`emulatedVersion: "`+newest+`"`, "1.100.0"), flag+newest)
		assert.NotContains(t, strings.Join(args("emulatedVersion: auto", "1.34.0"), " "), flag)
		_, err := h.template(t, "", "--kube-version=1.33.9")
		assert.ErrorContains(t, err, "kubeVersion")
	})
}

func TestChecksumFollowsTheConfigurationAlone(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		checksum := func(values string) string { return h.render(t, values).schedulerPod(t).Annotations["checksum/config"] }
		plain := checksum("")
		for _, values := range []string{"requireRole: true", "client: {qps: 7}", "config: {parallelism: 4}"} {
			assert.NotEqual(t, plain, checksum(values), values)
		}
		for _, values := range []string{everything, "replicaCount: 3", "podAnnotations: {checksum/config: mine}"} {
			assert.Equal(t, plain, checksum(values), values)
		}
	})
}

func (r release) config(t *testing.T) *configv1.KubeSchedulerConfiguration {
	t.Helper()
	config, err := schedulerconfig.Decode([]byte(only[corev1.ConfigMap](t, r, "ConfigMap").Data["config.yaml"]))
	require.NoError(t, err)
	return config
}

func TestRequestLimitsAreThePrograms(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		client := h.render(t, "").config(t).ClientConnection
		assert.InDelta(t, schedulerconfig.DefaultQPS, client.QPS, 0)
		assert.EqualValues(t, schedulerconfig.DefaultBurst, client.Burst)
	})
}

func TestConfigurationOverrides(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, `{client: {qps: 7.5, burst: 2000000}, config: {leaderElection: {resourceName: mine, resourceNamespace: leases}}}`)
		config := r.config(t)
		assert.InDelta(t, 7.5, config.ClientConnection.QPS, 0)
		assert.EqualValues(t, 2000000, config.ClientConnection.Burst)
		assert.True(t, *config.LeaderElection.LeaderElect)
		role := only[rbacv1.Role](t, r, "Role")
		assert.Equal(t, "leases", role.Namespace)
		assert.Equal(t, []string{"mine"}, role.Rules[1].ResourceNames)

		alone := h.render(t, `{replicaCount: 1, config: {leaderElection: {leaderElect: false}}}`)
		assert.False(t, *alone.config(t).LeaderElection.LeaderElect)
	})
}

func TestRequireRoleReachesEveryProfileOfOurs(t *testing.T) {
	const required = `RoleFit{"requireRole":true}`
	eachHelm(t, func(t *testing.T, h helm) {
		for config, want := range map[string][]string{
			`{}`: {required},
			`{profiles: [{pluginConfig: [{name: ImageLocality}]}]}`:                                                                      {"ImageLocality" + required},
			`{profiles: [{schedulerName: role-scheduler}, {schedulerName: stock}, {schedulerName: b, pluginConfig: [{name: RoleFit}]}]}`: {required, "", required},
		} {
			var got []string
			for _, profile := range h.render(t, "{requireRole: true, config: "+config+"}").config(t).Profiles {
				var args strings.Builder
				for _, plugin := range profile.PluginConfig {
					args.WriteString(plugin.Name + string(plugin.Args.Raw))
				}
				got = append(got, args.String())
			}
			assert.Equal(t, want, got, config)
		}
	})
}

func TestValuesStayText(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, text := range []string{"no", "0123", "*", `a: "b" # 'c' \d`, "{{ .Release.Name }}", "one\n---\nkind: Secret\n", " é<&>\t"} {
			quoted, err := json.Marshal(text)
			require.NoError(t, err)
			r := h.render(t, fmt.Sprintf(`{extraArgs: [%s], podAnnotations: {a: %[1]s}, tolerations: [{value: %[1]s}],
  audit: {enabled: true, extraArgs: [%[1]s], podAnnotations: {a: %[1]s}}, config: {clientConnection: {contentType: %[1]s}},
  policies: {"123": {namespaces: [%[1]s]}}, fullnameOverride: "true"}`, quoted), "--namespace=1e3")
			for _, pod := range []corev1.PodTemplateSpec{r.schedulerPod(t), r.auditPod(t)} {
				assert.Contains(t, pod.Spec.Containers[0].Args, text)
				assert.Equal(t, text, pod.Annotations["a"])
			}
			assert.Equal(t, text, r.schedulerPod(t).Spec.Tolerations[0].Value)
			assert.Equal(t, text, r.config(t).ClientConnection.ContentType)
			assert.Equal(t, "1e3", r.config(t).LeaderElection.ResourceNamespace)
			assert.Equal(t, []string{text}, only[v1alpha1.RolePolicy](t, r, "RolePolicy").Spec.Namespaces)
			for _, object := range r.objects {
				assert.NotEmpty(t, object.GetName(), object.GetKind())
			}
		}
	})
}

func TestPoliciesKeepEmptyFieldsThatMeanSomething(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		r := h.render(t, `policies: {p: {namespaces: [a], roles: [{name: all, podSelector: {}, spreadOver: []}]}}`)
		role := only[v1alpha1.RolePolicy](t, r, "RolePolicy").Spec.Roles[0]
		assert.NotNil(t, role.PodSelector)
		assert.Equal(t, []string{}, role.SpreadOver)
	})
}

type schema struct {
	Properties  map[string]json.RawMessage `json:"properties"`
	Definitions map[string]schema          `json:"definitions"`
}

func readChartFile(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(chart + "/" + name)
	require.NoError(t, err)
	return text
}

// The schema is strict, so a field that an API gains cannot be set until the schema has it too.
func TestSchemaHasEveryFieldOfTheAPIs(t *testing.T) {
	var root schema
	require.NoError(t, json.Unmarshal(readChartFile(t, "values.schema.json"), &root))
	for name, api := range map[string]reflect.Type{
		"policy": reflect.TypeFor[v1alpha1.RolePolicySpec](), "role": reflect.TypeFor[v1alpha1.Role](),
		"rebalance": reflect.TypeFor[v1alpha1.Rebalance](),
		"affinity":  reflect.TypeFor[corev1.Affinity](), "podAffinityTerm": reflect.TypeFor[corev1.PodAffinityTerm](),
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(api) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields = append(fields, key)
		}
		assert.ElementsMatch(t, fields, slices.Collect(maps.Keys(root.Definitions[name].Properties)), name)
	}
}

func TestEveryValueIsDocumented(t *testing.T) {
	reference := string(readChartFile(t, "../../docs/reference/chart.md"))
	var values map[string]json.RawMessage
	require.NoError(t, yaml.Unmarshal(readChartFile(t, "values.yaml"), &values))
	for name, value := range values {
		var nested map[string]json.RawMessage
		if json.Unmarshal(value, &nested) != nil || len(nested) == 0 {
			assert.Contains(t, reference, "`"+name+"`")
		}
		for key := range nested {
			assert.Regexp(t, "`"+name+`\.`+key+"[`.]", reference)
		}
	}
}
