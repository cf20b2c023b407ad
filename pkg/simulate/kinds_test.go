package simulate_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

func argoRollout(name, cpu, outer string) string {
	return strings.Replace(controller("Rollout", name, cpu, outer, ""), "apps/v1", "argoproj.io/v1alpha1", 1)
}

func custom(apiVersion, kind, spec string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: main}, spec: {%s}}`, apiVersion, kind, spec)
}

func TestArgoCases(t *testing.T) {
	for file, each := range map[string]int{"truth/argo-pods.yaml": 1, "truth/argo-manifest.yaml": 2} {
		for _, opts := range []simulate.Options{{}, {Rollouts: []string{"shop"}}} {
			result := ours(t, opts, file)
			shop := workload(t, result, "shop")
			assert.Equal(t, "Rollout", shop.Kind)
			assert.Equal(t, map[string]int{"n1": each, "n2": each}, shop.PerNode, file)
			assert.Equal(t, "shop", result.Pods[0].Role)
		}
	}
	scaled := ours(t, simulate.Options{Scales: []simulate.Scale{{Workload: "rollout/shop", Replicas: 6}}}, "truth/argo-manifest.yaml")
	assert.Equal(t, []int{3, 3}, shape(workload(t, scaled, "shop")))
}

func TestAPolicyMayNameARolloutsReplicaSet(t *testing.T) {
	replica := pod("p", "1", `labels: {rollouts-pod-template-hash: 6d48}, ownerReferences: [{kind: ReplicaSet, name: shop-6d48, controller: true}]`, "")
	for _, name := range []string{"shop", "shop-6d48", "shop-*"} {
		nodes, _ := place(t, simulate.Options{}, node("a", "", ""), node("b", "pool: shop", ""), replica,
			roles(`{name: shop, workloads: ["`+name+`"], nodeSelectors: [{matchLabels: {pool: shop}}]}`))
		assert.Equal(t, "b", nodes["p"], name)
	}
}

func TestArgoStrategies(t *testing.T) {
	for name, test := range map[string]struct {
		cpu, strategy string
		pending       int
	}{
		"blue-green ends even":              {"100m", "blueGreen: {activeService: shop}", 0},
		"blue-green needs room for both":    {"2", "blueGreen: {}", 3},
		"so does a canary that routes":      {"2", "canary: {trafficRouting: {nginx: {}}}", 3},
		"a canary may give up a pod":        {"2", "canary: {maxSurge: 0, maxUnavailable: 1}", 0},
		"a canary that may not has to wait": {"2", "canary: {maxSurge: 2, maxUnavailable: 0}", 2},
	} {
		t.Run(name, func(t *testing.T) {
			_, outcome := place(t, simulate.Options{Rollouts: []string{"shop"}}, node("a", "", ""), node("b", "", ""), node("c", "", ""),
				argoRollout("shop", test.cpu, "replicas: 3, strategy: {"+test.strategy+"}"))
			result := outcome.Run(simulate.RunRoleScheduler)
			assert.Equal(t, test.pending, result.Summary.Pending)
			assert.Equal(t, []int{1, 1, 1}, shape(workload(t, result, "shop")))
		})
	}
}

func TestHowManyPodsAManifestMakes(t *testing.T) {
	reference := func(scaleDown string) string {
		return custom("argoproj.io/v1alpha1", "Rollout", "replicas: 3, workloadRef: {kind: Deployment, name: web, scaleDown: "+scaleDown+"}")
	}
	hpa := func(version, target string) string {
		return custom("autoscaling/"+version, "HorizontalPodAutoscaler", "minReplicas: 4, maxReplicas: 9, scaleTargetRef: {name: web, "+target+"}")
	}
	kruise := func(kind, outer string) string {
		return strings.Replace(controller(kind, "web", "1m", outer, ""), "apps/v1", "apps.kruise.io/v1alpha1", 1)
	}
	web := func(outer string) string { return controller("Deployment", "web", "1m", outer, "") }
	for name, test := range map[string]struct {
		input []string
		pods  int
	}{
		"workloadRef":              {[]string{reference("never"), web("")}, 4},
		"workloadRef takes over":   {[]string{reference("onsuccess"), web("")}, 3},
		"workloadRef to nothing":   {[]string{reference("never")}, 0},
		"another's Rollout":        {[]string{custom("rollouts.kruise.io/v1beta1", "Rollout", "replicas: 3")}, 0},
		"Kruise's DaemonSet":       {[]string{kruise("DaemonSet", "")}, 2},
		"Kruise's StatefulSet":     {[]string{kruise("StatefulSet", "replicas: 3")}, 3},
		"autoscaler first":         {[]string{hpa("v2", "kind: Deployment, apiVersion: apps/v1"), web("")}, 4},
		"autoscaler last":          {[]string{web("replicas: 2"), hpa("v1", "kind: Deployment")}, 4},
		"autoscaler of a Rollout":  {[]string{hpa("v2", "kind: Rollout"), argoRollout("web", "1m", "")}, 4},
		"above the minimum":        {[]string{web("replicas: 6"), hpa("v2", "kind: Deployment")}, 6},
		"autoscaler switched off":  {[]string{web("replicas: 0"), hpa("v2", "kind: Deployment")}, 0},
		"autoscaler of a namesake": {[]string{web(""), hpa("v2", "kind: Deployment, apiVersion: example.com/v1")}, 1},
		"KEDA":                     {[]string{web("replicas: 0"), custom("keda.sh/v1alpha1", "ScaledObject", "minReplicaCount: 5, scaleTargetRef: {name: web}")}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			_, outcome := place(t, simulate.Options{}, append(test.input, node("a", "", ""), node("b", "", ""))...)
			assert.Equal(t, report.Summary{Placed: test.pods}, outcome.Run(simulate.RunRoleScheduler).Summary)
		})
	}
}

func TestATablesPodsBelongToTheirRollout(t *testing.T) {
	table := t.TempDir() + "/pods.txt"
	require.NoError(t, os.WriteFile(table, []byte("shop-6d48f9cbd8-bbbbb 1/1 Running 0 5d\n"), 0o600))
	result := run(t, load(t, "", cases+"truth/argo-manifest.yaml", table), simulate.Options{}).Run(simulate.RunRoleScheduler)
	require.Len(t, result.Workloads, 1)
	assert.Equal(t, "Rollout", result.Workloads[0].Kind)
}

func TestSkippedResourcesThatMakePods(t *testing.T) {
	assert.Contains(t, strings.Join(load(t, "", cases+"truth/operator.yaml").Warnings, "\n"), "Prometheus default/main")

	postgres := custom("postgresql.cnpg.io/v1", "Cluster", "instances: 3")
	owned := `ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: main, controller: true}]`
	for name, test := range map[string]struct {
		input []string
		warns bool
	}{
		"instances":       {[]string{postgres}, true},
		"nested replicas": {[]string{custom("kafka.strimzi.io/v1", "Kafka", "kafka: {replicas: 3}")}, true},
		"a template":      {[]string{custom("serving.knative.dev/v1", "Service", "template: {spec: {containers: [{image: i}]}}")}, true},
		"another's pod":   {[]string{postgres, pod("p", "1", "labels: {app: main}", "")}, true},
		"no replicas":     {[]string{custom("example.com/v1", "Thing", "replicas: 0")}, false},
		"a topic":         {[]string{custom("kafka.strimzi.io/v1", "KafkaTopic", "replicas: 3")}, false},
		"its pod":         {[]string{postgres, pod("p", "1", owned, "")}, false},
		"its label":       {[]string{postgres, pod("p", "1", "labels: {cnpg.io/cluster: main}", "")}, false},
		"its grandchild": {[]string{
			postgres, `{apiVersion: example.com/v1, kind: Set, metadata: {name: s, ` + owned + `}}`, pod("p", "1", ownedBy("Set", "s"), ""),
		}, false},
	} {
		text := strings.Join(cluster(t, append(test.input, node("a", "", ""))...).Warnings, "\n")
		assert.Equal(t, test.warns, strings.Contains(text, "default/main"), "%s: %s", name, text)
	}
}

func TestAnIdleCronJobIsNotInTheRecordedRun(t *testing.T) {
	outcome := run(t, load(t, "", cases+"truth/idle-cronjob.yaml"), simulate.Options{})
	assert.Equal(t, report.Summary{Placed: 1}, outcome.Run(simulate.RunRecorded).Summary)
	assert.Equal(t, report.Summary{Placed: 2}, outcome.Run(simulate.RunRoleScheduler).Summary)
}
