package simulate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// fixesOf returns the fixes for the pod p, each as one text.
func fixesOf(t *testing.T, documents ...string) []string {
	t.Helper()
	var texts []string
	for _, fix := range explain(t, cluster(t, documents...), "p").Fixes {
		texts = append(texts, strings.Join(fix.Changes, " + "))
	}
	return texts
}

func TestExplainNamesARuleThatExcludesTheRole(t *testing.T) {
	e := explain(t, load(t, "", cases+"plan/contradiction.yaml"), "web")
	assert.Equal(t, "nodeSelector", e.ExcludedBy)
	assert.Equal(t, "general", e.RunsOn)
	assert.Equal(t, "lacks role web", e.RunsOnFault)
	assert.Equal(t, []report.Fix{{Node: "spot", Changes: []string{"drop the pod's own nodeSelector pool=general"}}}, e.Fixes)
}

func TestExplainOffersNoHarmfulLabel(t *testing.T) {
	const (
		wantsX   = `{name: x, workloads: [p], nodeSelectors: [{matchLabels: {pool: x}}]}`
		wantsOld = `{name: old, workloads: [other], nodeSelectors: [{matchLabels: {pool: old}}]`
		add      = "add a node like a, but labelled pool=x"
	)
	a, p, other := node("a", "pool: old", ""), pod("p", "1", "", ""), pod("other", "1m", "", "nodeName: a")
	assert.Equal(t, []string{"label node a pool=x", add}, fixesOf(t, a, p, other, roles(wantsX)), "the other pod needs no label")

	for name, documents := range map[string][]string{
		"misplaces a pod":          {other, roles(wantsX + ", " + wantsOld + "}")},
		"makes an intruder":        {other, roles(strings.Replace(wantsX, "{name: x", "{dedicated: true, name: x", 1))},
		"breaks a pod's selector":  {pod("other", "1m", "", "nodeName: a, nodeSelector: {pool: old}"), roles(wantsX)},
		"drives a DaemonSet's off": {controller("DaemonSet", "agent", "1m", "", "nodeSelector: {pool: old}"), roles(wantsX)},
	} {
		assert.Equal(t, []string{add}, fixesOf(t, append(documents, a, p)...), name)
	}
	assert.Empty(t, fixesOf(t, a, p, roles(wantsX+", "+wantsOld+", dedicated: true}")), "an empty dedicated node stays closed")

	// The replay takes the other pod to b, but it runs on a.
	roomy := strings.Replace(node("b", "pool: old", ""), "cpu: 2", "cpu: 64", 1)
	assert.Equal(t, []string{add}, fixesOf(t, a, roomy, p, pod("other", "1", "", "nodeName: a"), roles(wantsX+", "+wantsOld+"}")))

	assert.Equal(t, []string{"add a node like a, but labelled kubernetes.io/arch=arm64"},
		fixesOf(t, node("a", "kubernetes.io/arch: amd64", ""), pod("p", "1", "", "nodeSelector: {kubernetes.io/arch: arm64}")))
}

func TestExplainOpensNoDedicatedNodeToAStockPod(t *testing.T) {
	assert.Empty(t, fixesOf(t, node("db", "pool: db", "taints: [{key: db, effect: NoSchedule}]"), pod("p", "1", "", ""),
		roles(`{name: db, workloads: [db], dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}]}`)))
}

func TestANewNodeHasItsDaemonSetPods(t *testing.T) {
	fixes := func(cpu string) []string {
		return fixesOf(t, node("a", "", ""), controller("DaemonSet", "agent", "500m", "", ""), pod("load", "1", "", "nodeName: a"), pod("p", cpu, "", ""))
	}
	assert.Contains(t, fixes("1500m"), "add a node like a")
	assert.NotContains(t, fixes("1600m"), "add a node like a")
}

func TestExplainDropsTheFewestRules(t *testing.T) {
	drops := func(selector string) []string {
		return fixesOf(t, node("a", "kubernetes.io/os: linux, topology.kubernetes.io/zone: z, pool: x", ""),
			pod("other", "1m", "", "nodeName: a, nodeSelector: {pool: x}"), pod("p", "1", "", "nodeSelector: {"+selector+"}"))
	}
	assert.Equal(t, []string{"drop the pod's own nodeSelector pool=q", "add a node like a, but labelled pool=q"}, drops("pool: q, topology.kubernetes.io/zone: z"))
	assert.Contains(t, drops("pool: q, disk: ssd"), "drop the pod's own nodeSelector disk=ssd + drop the pod's own nodeSelector pool=q")
}

func TestExplainDropsOtherRules(t *testing.T) {
	const (
		apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: pool, labelSelector: {matchLabels: {app: db}}}]}}`
		onOld = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [old]}]}]}}}`
		stale = `annotations: {role-scheduler.dev/applied: "role=x; node=pool In old"}`
	)
	a, role := node("a", "pool: x", ""), roles(`{name: x, workloads: [p], nodeSelectors: [{matchLabels: {pool: x}}]}`)
	assert.Equal(t, []string{"drop the pod's own required pod anti-affinity"}, fixesOf(t, a, pod("db", "1m", "labels: {app: db}", "nodeName: a"), pod("p", "1", "", apart)))
	assert.Equal(t, []string{"drop the pod's own required node affinity"}, fixesOf(t, a, role, pod("p", "1", "", onOld)))
	assert.Equal(t, []string{"render again or apply admission again, to drop the stale rule (pool In old)"}, fixesOf(t, a, role, pod("p", "1", stale, onOld)))
}

func TestOnlyARunThatLiftsPodsIsAfresh(t *testing.T) {
	snap := load(t, "", cases+"plan/contradiction.yaml")
	assert.True(t, run(t, snap, simulate.Options{}).Afresh)
	for _, opts := range []simulate.Options{{KeepBound: true}, {Drains: []string{"spot"}}, {Runs: []string{simulate.RunRecorded}}} {
		assert.False(t, run(t, snap, opts).Afresh, opts)
	}
}
