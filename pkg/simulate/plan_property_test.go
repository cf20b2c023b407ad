package simulate_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

var messes = flag.Int("messes", 150, "how many random clusters to plan for")

const nodeMilliCPU = 2000

// mess is a random cluster whose pods stand anywhere that has room.
type mess struct {
	fixed []string
	apps  map[string]*messyApp
	free  map[string]int
}

type messyApp struct {
	milliCPU, minAvailable int
	strategy, spec         string
	nodes                  []string
}

func randomMess(r *rand.Rand) *mess {
	m := &mess{apps: map[string]*messyApp{}, free: map[string]int{}}
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	nodes := 3 + r.IntN(4)
	for i := range nodes {
		name := fmt.Sprint("n", i)
		m.free[name] = nodeMilliCPU
		m.fixed = append(m.fixed, node(name, fmt.Sprintf("topology.kubernetes.io/zone: z%d, pool: p%d, price: %s", r.IntN(3), i%2, pick("spot", "full")), ""))
	}
	var list []string
	for i := range 2 + r.IntN(3) {
		name := fmt.Sprint("app", i)
		a := &messyApp{milliCPU: 100 * (1 + r.IntN(6))}
		for range 1 + r.IntN(6) {
			home := fmt.Sprint("n", r.IntN(nodes))
			if m.free[home] >= a.milliCPU {
				m.free[home] -= a.milliCPU
				a.nodes = append(a.nodes, home)
			}
		}
		if r.IntN(4) == 0 {
			a.minAvailable = 1 + r.IntN(len(a.nodes)+1)
			m.fixed = append(m.fixed, strings.Replace(budget(name, fmt.Sprint("minAvailable: ", a.minAvailable)), "app: db", "app: "+name, 1))
		}
		if r.IntN(5) == 0 {
			a.spec = fmt.Sprintf(`affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
  {weight: 50, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: app%d}}}}]}}`, r.IntN(2))
		}
		a.strategy = pick("", "", recreate)
		m.apps[name] = a
		list = append(list, fmt.Sprintf("{name: %s, workloads: [%[1]s], %s %s %s}", name,
			pick("", "nodeSelectors: [{matchLabels: {pool: p0}}],", "nodeSelectors: [{matchLabels: {pool: p1}}],"),
			pick("", "prefer: [{matchLabels: {price: spot}}],"),
			pick("", "", "shares: [{nodes: {matchLabels: {price: full}}, atLeast: 2}]", "shares: [{nodes: {matchLabels: {price: spot}}, atMost: 50%}]")))
	}
	m.fixed = append(m.fixed, roles(strings.Join(list, ", ")))
	return m
}

func (m *mess) documents() []string {
	documents := slices.Clone(m.fixed)
	for name, a := range m.apps {
		documents = append(documents, deployed(name, fmt.Sprint(a.milliCPU, "m"), a.strategy, a.spec, a.nodes...)...)
	}
	return documents
}

// carryOut makes the moves by its own arithmetic, and fails on one that is not safe.
func (m *mess) carryOut(t *testing.T, moves []report.PlannedMove) {
	t.Helper()
	var moved []string
	for _, move := range moves {
		require.NotContains(t, moved, move.Pod, "no pod moves twice")
		moved = append(moved, move.Pod)
		a := m.apps[move.Workload]
		replica, err := strconv.Atoi(strings.TrimPrefix(move.Pod, move.Workload+"-abc-"))
		require.NoError(t, err)
		require.Equal(t, a.nodes[replica], move.From)
		require.Contains(t, m.free, move.To)
		if move.How == report.Evict {
			require.GreaterOrEqual(t, len(a.nodes)-1, max(a.minAvailable, 1), "%s leaves too few", move.Pod)
		}
		a.nodes[replica] = move.To
		m.free[move.To] -= a.milliCPU
		require.GreaterOrEqual(t, m.free[move.To], 0, "%s is too full for %s", move.To, move.Pod)
		m.free[move.From] += a.milliCPU
	}
}

func TestAPlanIsSafeAndFinal(t *testing.T) {
	reasons, unfinished := map[string]int{}, 0
	for seed := range *messes {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			m, asked := randomMess(r), simulate.PlanOptions{}
			if seed%2 == 0 {
				asked.Fix = []string{"misplaced", "intruder", "off-share", "uneven", "unpreferred"}
			}
			documents := m.documents()
			made := plan(t, cluster(t, documents...), asked)
			t.Logf("%s\n%+v", strings.Join(documents, "\n---\n"), made)
			assert.Zero(t, made.After.Pending+made.After.Preempted)

			r.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
			reordered := plan(t, cluster(t, documents...), asked)
			assert.Equal(t, made.Moves, reordered.Moves)
			assert.Equal(t, made.Blocked, reordered.Blocked)

			m.carryOut(t, made.Moves)
			second := plan(t, cluster(t, m.documents()...), asked)
			assert.Equal(t, made.After, second.Before)
			assert.Equal(t, made.More, len(second.Moves) > 0, "a second plan has moves only where the first said so")
			if made.More {
				unfinished++
			}
			for _, move := range made.Moves {
				reasons[string(move.Reason)+" by "+string(move.How)]++
			}
		})
	}
	// Where a pod's first move makes the room for the move that gives it a better node, no one plan can do both.
	t.Logf("%d of %d plans asked for a second", unfinished, *messes)
	assert.LessOrEqual(t, unfinished, *messes/50)
	for _, reason := range []string{"misplaced", "off-share", "uneven", "unpreferred"} {
		assert.Positive(t, reasons[reason+" by surge"], reason)
		assert.Positive(t, reasons[reason+" by evict"], reason)
	}
}
