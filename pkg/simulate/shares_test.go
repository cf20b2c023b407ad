package simulate_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

func TestAFloorOnDemand(t *testing.T) {
	const file = "shares/on-demand-floor.yaml"
	for _, opts := range []simulate.Options{{}, {Rollouts: []string{"web"}}} {
		web := workload(t, ours(t, opts, file), "web")
		assert.Equal(t, map[string]int{"on-demand-1": 1, "on-demand-2": 1, "spot-1": 2, "spot-2": 2, "spot-3": 2}, web.PerNode)
		assert.Equal(t, []report.Share{{Share: "at least 2 on {karpenter.sh/capacity-type=on-demand}", Have: 2, Want: 2, Holds: true}}, web.Shares)
		assert.True(t, web.Even)
	}
	assert.Contains(t, ours(t, simulate.Options{Scales: []simulate.Scale{{Workload: "web", Replicas: 1}}}, file).Pods[0].Node, "on-demand")

	snap := load(t, "", cases+file)
	result := run(t, snap, simulate.Options{})
	assert.Equal(t, 1, result.Run(simulate.RunStockRendered).Summary.OffShare)
	assert.Zero(t, result.Run(simulate.RunRoleScheduler).Summary.OffShare)
	lost := explain(t, snap, "web").Nodes[4]
	assert.Equal(t, "shares", lost.Rule)
}

func TestACeilingOnSpot(t *testing.T) {
	perNode := workload(t, ours(t, simulate.Options{}, "shares/spot-ceiling.yaml"), "web").PerNode
	assert.Equal(t, map[string]int{"spot-1": 1, "spot-2": 1, "spot-3": 1, "on-demand-1": 4, "on-demand-2": 3}, perNode)
}

func TestSpreadScopes(t *testing.T) {
	assert.Equal(t, []int{2, 2, 2}, shape(workload(t, ours(t, simulate.Options{}, "shares/job.yaml"), "etl")))

	monitors := ours(t, simulate.Options{}, "shares/monitors.yaml")
	var nodes []string
	for _, name := range []string{"mon-a", "mon-b", "mon-c"} {
		nodes = slices.AppendSeq(nodes, maps.Keys(workload(t, monitors, name).PerNode))
	}
	assert.ElementsMatch(t, []string{"big", "n1", "n2"}, nodes)

	// Bare pods with the same labels, of which the role takes two by name.
	placed, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "", ""), roles(`{name: mon, workloads: ["mon-*"], spreadScope: Role}`),
		pod("other", "1", "", "nodeName: b"), pod("mon-a", "1m", "", "nodeName: a"), pod("mon-b", "1m", "", "nodeName: a"))
	assert.Equal(t, map[string]string{"other": "b", "mon-a": "a", "mon-b": "b"}, placed)
	assert.Positive(t, result.Run(simulate.RunRecorded).Summary.Uneven)
}

// randomShare is a share on pools, with the design's arithmetic written out on its own.
type randomShare struct {
	pools            []int
	atLeast, percent bool
	amount           int
}

func (s randomShare) String() string {
	return fmt.Sprintf(`{nodes: {matchExpressions: [{key: pool, operator: In, values: [p%d, p%d]}]}, %s: %d%s}`, s.pools[0], s.pools[1],
		map[bool]string{true: "atLeast", false: "atMost"}[s.atLeast], s.amount, map[bool]string{true: "%"}[s.percent])
}

func (s randomShare) miss(pools []int) int {
	have, want := 0, s.amount
	for _, pool := range pools {
		if slices.Contains(s.pools, pool) {
			have++
		}
	}
	exact := float64(len(pools)*s.amount) / 100
	switch {
	case s.atLeast && s.percent:
		want = int(math.Ceil(exact))
	case s.percent:
		want = int(math.Floor(exact))
	case s.atLeast:
		want = min(len(pools), s.amount)
	}
	if s.atLeast {
		return max(want-have, 0)
	}
	return max(have-want, 0)
}

func TestRandomSharesHoldAtEverySizeAndAfterARollout(t *testing.T) {
	const pools = 4
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		var shares []randomShare
		var texts, input []string
		for range 1 + random.IntN(3) {
			share := randomShare{pools: []int{random.IntN(pools), random.IntN(pools)}, atLeast: random.IntN(2) == 0, percent: random.IntN(2) == 0, amount: random.IntN(6)}
			if share.percent {
				share.amount = random.IntN(101)
			}
			shares, texts = append(shares, share), append(texts, share.String())
		}
		for i := range pools + random.IntN(5) {
			input = append(input, node(fmt.Sprintf("p%d-%d", i%pools, i), fmt.Sprint("pool: p", i%pools), ""))
		}
		snap := cluster(t, append(input, controller("Deployment", "web", "1m", fmt.Sprint("replicas: ", 1+random.IntN(16)), ""),
			roles(fmt.Sprintf(`{name: web, workloads: [web], shares: [%s], prefer: [{matchLabels: {pool: p%d}}]}`, strings.Join(texts, ", "), random.IntN(pools+1))))...)
		misses := func(placed []int) (all []int) {
			for _, share := range shares {
				all = append(all, share.miss(placed))
			}
			return all
		}
		for _, rollouts := range [][]string{nil, {"web"}} {
			ours := run(t, snap, simulate.Options{Runs: []string{simulate.RunRoleScheduler}, Rollouts: rollouts}).Runs[0]
			require.Zero(t, ours.Summary.Pending, "seed %d", seed)
			// The pods are listed in the order in which they were placed, so each prefix is a size on the way up.
			var placed []int
			for _, pod := range ours.Pods {
				chosen := append(slices.Clone(placed), int(pod.Node[1]-'0'))
				for other := range pools {
					require.LessOrEqual(t, slices.Compare(misses(chosen), misses(append(slices.Clone(placed), other))), 0, "seed %d: %v, shares %v", seed, chosen, shares)
				}
				placed = chosen
				require.Zero(t, misses(placed)[0], "seed %d: the first share always holds", seed)
			}
			off := false
			for i := range placed {
				// An autoscaler could add a node that is in none of the pools.
				for other := range pools + 1 {
					off = off || slices.Compare(misses(slices.Replace(slices.Clone(placed), i, i+1, other)), misses(placed)) < 0
				}
			}
			require.Equal(t, off, ours.Workloads[0].OffShare, "seed %d", seed)
			for i, share := range ours.Workloads[0].Shares {
				require.Equal(t, misses(placed)[i] == 0, share.Holds, "seed %d", seed)
			}
		}
	}
}

const floorOnB = `{name: web, workloads: [web], shares: [{nodes: {matchLabels: {pool: b}}, atLeast: 2}]}`

func TestAShareKeepsNoPodPending(t *testing.T) {
	_, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "pool: b", ""), roles(floorOnB),
		pod("filler", "2", "", "nodeName: b"), controller("Deployment", "web", "1", "replicas: 2", ""))
	assert.Equal(t, report.Summary{Placed: 3, OffShare: 1, Unenforced: 2}, result.Run(simulate.RunRoleScheduler).Summary)
}

func TestPreemptionHeedsAShareWhereItCan(t *testing.T) {
	for priorityOnB, want := range map[int]string{3: "b", 9: "a"} {
		_, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "pool: b", ""), roles(floorOnB),
			pod("cheaper", "2", "", "nodeName: a, priority: 1"), pod("dearer", "2", "", fmt.Sprint("nodeName: b, priority: ", priorityOnB)),
			controller("Deployment", "web", "1", "", "priority: 5"))
		assert.Equal(t, map[string]int{want: 1}, workload(t, result.Run(simulate.RunRoleScheduler), "web").PerNode)
	}
}

func TestAShareBreaksNoBudget(t *testing.T) {
	_, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "pool: b", ""), roles(floorOnB), budget("db", "minAvailable: 1"),
		pod("free", "2", "", "nodeName: a, priority: 1"), pod("db-0", "2", ownedBy("StatefulSet", "db"), "nodeName: b, priority: 1"),
		controller("Deployment", "web", "1", "", "priority: 5"))
	assert.Equal(t, map[string]int{"a": 1}, workload(t, result.Run(simulate.RunRoleScheduler), "web").PerNode)
}

func TestWhichPodsSharesServe(t *testing.T) {
	const ceiling = `{name: r, workloads: ["w*"], prefer: [{matchLabels: {pool: b}}], shares: [{nodes: {matchLabels: {pool: b}}, atMost: 1}], spreadScope: "%s"}`
	owned := func(kind string) []string {
		return []string{pod("w-0", "1m", ownedBy(kind, "w"), ""), pod("w-1", "1m", ownedBy(kind, "w"), ""), pod("w-2", "1m", ownedBy(kind, "w"), "")}
	}
	bare := []string{pod("w-0", "1m", "", ""), pod("w-1", "1m", "", ""), pod("w-2", "1m", "", "")}
	members := []string{controller("Deployment", "w-a", "1m", "", ""), controller("Deployment", "w-b", "1m", "", ""), pod("w-c", "1m", "", "")}
	for name, test := range map[string]struct {
		scope string
		pods  []string
		onB   int
	}{
		"a Job":                            {"", owned("Job"), 1},
		"an operator's pods":               {"", owned("Cluster"), 1},
		"bare pods":                        {"Workload", bare, 3},
		"pooled bare pods":                 {"Role", bare, 1},
		"workloads apart":                  {"", members, 3},
		"pooled workloads":                 {"Role", members, 1},
		"a DaemonSet is no part of a pool": {"Role", append([]string{controller("DaemonSet", "w-logs", "1m", "", "")}, bare...), 2},
	} {
		placed, result := place(t, simulate.Options{}, append([]string{node("a", "", ""), node("b", "pool: b", ""), roles(fmt.Sprintf(ceiling, test.scope))}, test.pods...)...)
		assert.Len(t, slices.DeleteFunc(slices.Collect(maps.Values(placed)), func(node string) bool { return node != "b" }), test.onB, name)
		assert.Zero(t, result.Run(simulate.RunRoleScheduler).Summary.OffShare, name)
	}
}

func TestPooledWorkloadsAreOffTheirShareOnce(t *testing.T) {
	_, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "pool: b", ""),
		roles(`{name: mon, workloads: ["mon-*"], spreadScope: Role, shares: [{nodes: {matchLabels: {pool: b}}, atLeast: 50%}]}`),
		pod("mon-a", "1m", ownedBy("StatefulSet", "mon-a"), "nodeName: a"), pod("mon-b", "1m", ownedBy("StatefulSet", "mon-b"), "nodeName: a"))
	recorded := result.Run(simulate.RunRecorded)
	assert.Equal(t, 1, recorded.Summary.OffShare)
	assert.Equal(t, "test/mon", workload(t, recorded, "mon-b").PooledBy)
	assert.Equal(t, []report.Share{{Share: "at least 50% on {pool=b}", Want: 1}}, workload(t, recorded, "mon-b").Shares)
}

func TestWarningsOfShares(t *testing.T) {
	web := controller("Deployment", "web", "1m", "replicas: 4", "")
	_, result := place(t, simulate.Options{}, node("a", "", ""), web, roles(floorOnB))
	assert.Contains(t, warnings(result), "match no node of their role: test/web: at least 2 on {pool=b}")

	for percent, conflicts := range map[int]bool{50: false, 60: true} {
		_, result = place(t, simulate.Options{}, node("a", "pool: a", ""), node("b", "pool: b", ""), web, roles(fmt.Sprintf(
			`{name: web, workloads: [web], shares: [{nodes: {matchLabels: {pool: a}}, atLeast: %d%%}, {nodes: {matchLabels: {pool: b}}, atLeast: 2}]}`, percent)))
		assert.Equal(t, conflicts, strings.Contains(warnings(result), "cannot all hold"), warnings(result))
	}
}

func TestZoneFirstIsPointedOut(t *testing.T) {
	for spreadOver, advised := range map[string]bool{"": true, "spreadOver: [topology.kubernetes.io/zone]": false, "prefer: [{matchLabels: {topology.kubernetes.io/zone: a}}]": false} {
		input := []string{controller("Deployment", "web", "1m", "replicas: 6", ""), roles(`{name: web, workloads: [web], ` + spreadOver + `}`)}
		for i, zone := range "aaaabc" {
			input = append(input, node(fmt.Sprint("n", i), "topology.kubernetes.io/zone: "+string(zone), ""))
		}
		_, result := place(t, simulate.Options{}, input...)
		assert.Equal(t, advised, strings.Contains(warnings(result), "default/web (a=4 b=1 c=1, but could have at most 2 in a zone)"), spreadOver)
	}
}
