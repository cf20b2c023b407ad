package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

const (
	pending = ""

	onInfra    = `nodeSelector: {pool: infra}`
	tolerating = onInfra + `, tolerations: [{key: infra, operator: Exists}]`
	preferSpot = `affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
  {weight: 100, preference: {matchExpressions: [{key: pool, operator: In, values: [spot]}]}}]}}`
	besideScheduler = `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/component: scheduler}}}]}}`
	strictlyApart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/component: scheduler}}}]}}`
	overPools = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: pool, whenUnsatisfiable: DoNotSchedule}]`
)

func node(name, pool string, cpus int, taints string) string {
	return fmt.Sprintf(`
---
{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, pool: %s}}, spec: {taints: [%s]},
 status: {allocatable: {cpu: %d, memory: %[4]dGi, pods: 110}}}`, name, pool, taints, cpus)
}

// forBoth gives the Deployment and the CronJob the same placement values.
func forBoth(values string) string {
	return "{" + values + ", audit: {enabled: true, " + values + "}}"
}

func TestPlacementByTheStockScheduler(t *testing.T) {
	// The stock scores favour the large node, so whatever lands elsewhere was sent there by the chart.
	large, small := node("large", "main", 64, ""), node("small", "main", 1, "")
	tainted := node("tainted", "infra", 1, "{key: infra, effect: NoSchedule}")
	spot1, spot2 := node("spot-1", "spot", 2, ""), node("spot-2", "spot", 2, "")
	cases := []struct {
		name, values, nodes string
		replicas            []string
		// auditOn holds the nodes on which the audit may run.
		auditOn []string
	}{
		{"the replicas land apart", "", large + small, []string{"large", "small"}, nil},
		{"both run on a lone node", "", small, []string{"small", "small"}, nil},
		{"a selector for a tainted node", forBoth(onInfra), large + tainted, []string{pending, pending}, []string{pending}},
		{"mended by a label", forBoth(onInfra), large + tainted + node("labelled", "infra", 1, ""), []string{"labelled", "labelled"}, []string{"labelled"}},
		{"mended by a toleration", forBoth(tolerating), large + tainted, []string{"tainted", "tainted"}, []string{"tainted"}},
		{"a spot preference", forBoth(preferSpot), large + spot1 + spot2, []string{"spot-1", "spot-2"}, []string{"spot-1", "spot-2"}},
		{"a spot preference with no spot node", forBoth(preferSpot), large + small, []string{"large", "small"}, []string{"large"}},
		{"the audit keeps its own values", "{" + tolerating + ", audit: {enabled: true}}", large + tainted, []string{"tainted", "tainted"}, []string{"large"}},
		{"a pod affinity", "{" + tolerating + ", audit: {enabled: true, tolerations: [{operator: Exists}], " + besideScheduler + "}}",
			large + tainted, []string{"tainted", "tainted"}, []string{"tainted"}},
		{"a required anti-affinity", strictlyApart, small, []string{"small", pending}, nil},
		{"a spread constraint", overPools, large + node("large-2", "main", 32, "") + spot1, []string{"large", "spot-1"}, nil},
	}
	eachHelm(t, func(t *testing.T, h helm) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				placed := placeByStock(t, string(h.render(t, c.values).text)+c.nodes)
				assert.ElementsMatch(t, c.replicas, placed["role-scheduler"])
				require.Len(t, placed["role-scheduler-audit"], min(1, len(c.auditOn)))
				assert.Subset(t, c.auditOn, placed["role-scheduler-audit"])
			})
		}
	})
}

// placeByStock returns the nodes of each workload's pods.
func placeByStock(t *testing.T, manifests string) map[string][]string {
	t.Helper()
	snap, err := snapshot.Load(t.Context(), []string{"-"}, snapshot.Options{Stdin: strings.NewReader(manifests)})
	require.NoError(t, err)
	report, err := simulate.Run(t.Context(), snap, simulate.Options{Runs: []string{simulate.RunStock}})
	require.NoError(t, err)
	placed := map[string][]string{}
	for _, pod := range report.Runs[0].Pods {
		placed[pod.Workload] = append(placed[pod.Workload], pod.Node)
	}
	return placed
}

func TestDefaultAntiAffinityGoesOnlyWhenReplaced(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, values := range []string{"", "affinity: null", preferSpot, besideScheduler} {
			terms := h.render(t, values).schedulerPod(t).Spec.Affinity.PodAntiAffinity
			assert.Empty(t, terms.RequiredDuringSchedulingIgnoredDuringExecution)
			require.Len(t, terms.PreferredDuringSchedulingIgnoredDuringExecution, 1, values)
			assert.EqualValues(t, 100, terms.PreferredDuringSchedulingIgnoredDuringExecution[0].Weight)
		}
		for _, values := range []string{strictlyApart, "affinity: {podAntiAffinity: {}}"} {
			assert.Empty(t, h.render(t, values).schedulerPod(t).Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, values)
		}
	})
}
