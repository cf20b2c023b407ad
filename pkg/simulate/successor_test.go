package simulate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

const sidecar = `{name: proxy, image: p, resources: {requests: {cpu: 1}}}`

// replica is a pod of Deployment web on node a. spec is the inside of a YAML flow mapping.
func replica(metadata, containers, spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: web-abc-x, labels: {app: web, pod-template-hash: abc},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-abc, uid: rs, controller: true}], ` + metadata + `},
  spec: {nodeName: a, containers: [{name: main, image: app, resources: {limits: {cpu: 500m}}}, ` + containers + `], ` + spec + `}}`
}

func replicaSet(spec string) string {
	return `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-abc, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d, controller: true}]},
  spec: {template: {metadata: {labels: {app: web, pod-template-hash: abc}}, ` + podSpec("500m", spec) + `}}}`
}

func TestASuccessorIsOfTheCurrentTemplate(t *testing.T) {
	run := ours(t, drain("a0"), "truth/newer-template.yaml")
	assert.Empty(t, run.Pods[0].Node)
	assert.Contains(t, run.Pods[0].Reason, "Insufficient cpu")
}

func TestWhatASuccessorKeeps(t *testing.T) {
	const old = "nodeSelector: {pool: old}"
	web := func(cpu, outer, spec string) string { return controller("Deployment", "web", cpu, outer, spec) }
	for name, test := range map[string]struct {
		want  string
		input []string
	}{
		"a sidecar, same template":        {"b", []string{replica("", sidecar, ""), web("500m", "", "")}},
		"a sidecar, larger template":      {"", []string{replica("", sidecar, ""), web("1500m", "", "")}},
		"no sidecar, larger template":     {"b", []string{replica("", "", ""), web("1500m", "", "")}},
		"a paused Deployment's template":  {"b", []string{replica("", "", ""), web("3", "paused: true", "")}},
		"an injected selector":            {"", []string{replica("", "", old), replicaSet(""), web("600m", "", "")}},
		"not a selector that was removed": {"b", []string{replica("", "", old), replicaSet(old), web("500m", "", "")}},
		"nor one that a later file drops": {"b", []string{replica("", "", old), web("500m", "", old), web("500m", "", "")}},
	} {
		nodes, _ := place(t, drain("a"), append(test.input, node("a", "pool: old", ""), node("b", "", ""))...)
		assert.Equal(t, map[string]string{"web-abc-x": test.want}, nodes, name)
	}
}

func TestARolloutKeepsTheSidecar(t *testing.T) {
	_, result := place(t, simulate.Options{KeepBound: true, Rollouts: []string{"web"}},
		node("a", "", ""), replica("", sidecar, ""), controller("Deployment", "web", "500m", "", ""))
	assert.Contains(t, warnings(result), "stall", "the surge pod fits only without its sidecar")
}

func TestAdmissionGivesASuccessorThePolicyAsItIsNow(t *testing.T) {
	const (
		record = `annotations: {role-scheduler.dev/applied: "role=web; node=pool In old; scheduler=default-scheduler"}`
		rules  = `schedulerName: role-scheduler, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: pool, operator: In, values: [old]}]}]}}}`
	)
	podsOnly := []string{node("a", "pool: old", ""), node("b", "pool: new", ""), replica(record, "", rules),
		roles(`{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: new}}]}`)}
	admitted := append(slices.Clone(podsOnly), controller("Deployment", "web", "500m", "", ""))
	for want, opts := range map[int]simulate.Options{
		1: {KeepBound: true, Rollouts: []string{"web"}},
		2: {Scales: []simulate.Scale{{Workload: "web", Replicas: 2}}},
	} {
		_, result := place(t, opts, admitted...)
		for _, run := range result.Runs[1:] {
			assert.Equal(t, report.Summary{Placed: want}, run.Summary, run.Name)
			assert.Equal(t, map[string]int{"b": want}, workload(t, &run, "web").PerNode, run.Name)
		}
	}

	rendered := strings.Replace(controller("Deployment", "web", "500m", "", rules), "template: {metadata: {", "template: {metadata: {"+record+", ", 1)
	nodes, _ := place(t, simulate.Options{}, append(slices.Clone(podsOnly), rendered)...)
	assert.Empty(t, nodes["web-abc-x"], "a rendered rule stays until the template is rendered again")

	_, result := place(t, simulate.Options{}, podsOnly...)
	assert.Contains(t, warnings(result), "to tell rendered rules from admission's: default/web")
}

func TestANamespaceGivesItsNodeSelector(t *testing.T) {
	result := run(t, load(t, "", cases+"truth/namespace-selector.yaml"), simulate.Options{})
	assert.Equal(t, map[string]int{"in": 4}, workload(t, result.Run(simulate.RunRoleScheduler), "web").PerNode)
	assert.Contains(t, warnings(result), "PodNodeSelector is on")
}

func TestAnOrderedStatefulSetStopsAtAPendingPod(t *testing.T) {
	for management, want := range map[string][2]int{"OrderedReady": {1, 2}, "Parallel": {3, 0}} {
		_, result := place(t, simulate.Options{}, node("a", "", ""), controller("StatefulSet", "db", "1", "replicas: 5, podManagementPolicy: "+management, ""))
		ours := result.Run(simulate.RunRoleScheduler)
		assert.Equal(t, want, [2]int{ours.Summary.Pending, workload(t, ours, "db").NotCreated}, management)
	}
}

func TestAPausedDeploymentDoesNotRoll(t *testing.T) {
	nodes, result := place(t, simulate.Options{KeepBound: true, Rollouts: []string{"web"}},
		node("a", "", ""), replica("", "", ""), controller("Deployment", "web", "500m", "paused: true", ""))
	assert.Equal(t, map[string]string{"web-abc-x": "a"}, nodes)
	assert.Contains(t, warnings(result), "paused")
}
