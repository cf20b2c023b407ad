package size

import (
	"context"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/nodetypes"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/diff"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
	"github.com/role-scheduler/role-scheduler/test/sizing"
)

// maxCostForBruteForce is that of six nodes. The answers below it number some thousands.
const maxCostForBruteForce = 1.2

var clusters = flag.Int("clusters", 12, "how many clusters to compare with brute force")

func generated(t *testing.T, seed int) (*cluster.Snapshot, run.Options, Options) {
	t.Helper()
	c := sizing.Generate(seed, 4+seed%2, "default")
	snap, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(c.Nodes + c.Workloads)})
	require.NoError(t, err)
	if c.Types != "" {
		snap.NodeTypes, _, err = nodetypes.Parse(c.Types)
		require.NoError(t, err)
	}
	var whatIfs run.Options
	if seed%5 == 0 {
		whatIfs.Scales = []whatif.Scale{{Workload: "api", Replicas: 6}}
	}
	return snap, whatIfs, Options{Survive: []string{SurviveNothing, byNode, "zone"}[seed%3]}
}

// hasCPUs reports whether each pool has the CPUs for its pods, also without any one domain. No generated pod may use
// two pools, and only one with a spread constraint may be tied to a domain.
func hasCPUs(s *sizer, a *answer) bool {
	have, lost, need := map[string]float64{}, map[[2]string]float64{}, map[string]float64{}
	for i, count := range s.counts(a) {
		g := s.groups[i]
		have[g.pool] += float64(count) * g.room[0]
		if place := [2]string{g.pool, g.domain}; s.Survive == "zone" {
			lost[place] += float64(count) * g.room[0]
		} else if s.Survive == byNode && count > 0 {
			lost[place] = max(lost[place], g.room[0])
		}
	}
	for _, d := range s.demands {
		if d.home != nil && len(d.pod.Object.Spec.TopologySpreadConstraints) == 0 {
			need[d.home.group.pool] += d.size[0]
		}
	}
	for name, cpu := range need {
		for place, gone := range lost {
			if place[0] == name && have[name]-gone < cpu && len(s.waived) == 0 {
				return false
			}
		}
		if have[name] < cpu {
			return false
		}
	}
	return true
}

// bruteForce checks each answer that costs less than the ceiling, and has the CPUs. It knows nothing of the search's needs.
func bruteForce(t *testing.T, s *sizer, ceiling money) money {
	t.Helper()
	a := s.unchanged()
	var decide func(next int, cost money)
	decide = func(next int, cost money) {
		switch g := next - len(s.members); {
		case cost >= ceiling:
		case g < 0:
			m := s.members[next]
			if a.removed[next] = true; !m.isPinned() {
				decide(next+1, cost)
			}
			a.removed[next] = false
			decide(next+1, cost+m.group.cost)
		case g < len(s.groups):
			for a.added[g] = 0; cost < ceiling && (a.added[g] == 0 || s.groups[g].offer != nil); a.added[g]++ {
				decide(next+1, cost)
				cost += s.groups[g].cost
			}
			a.added[g] = 0
		case hasCPUs(s, a):
			problems, err := s.check(a, false)
			require.NoError(t, err)
			if len(problems) == 0 {
				ceiling = cost
			}
		}
	}
	decide(0, 0)
	return ceiling
}

func replayOf(result *report.SizeReport, whatIfs run.Options) run.Options {
	for _, addition := range result.Add {
		whatIfs.AddNodes = append(whatIfs.AddNodes, whatif.NodeAddition{Like: addition.Like, Count: addition.Count})
	}
	whatIfs.Drains = result.Remove
	return whatIfs
}

func TestAnswersAreTheCheapest(t *testing.T) {
	cheapest := 0
	for seed, compared := 0, 0; compared < *clusters; seed++ {
		snap, whatIfs, opts := generated(t, seed)
		s, err := newSizer(t.Context(), snap, whatIfs, opts)
		require.NoError(t, err)
		require.NoError(t, s.search(t.Context()), "seed %d", seed)
		result := s.report(nil)
		if result.Cost.After > maxCostForBruteForce {
			s.Cluster.Close()
			continue
		}
		compared++
		// Unlike the report's, this bound is not held below the answer.
		_, bound := s.relax(outlook{})
		optimum := bruteForce(t, s, s.costOf(s.best))
		s.Cluster.Close()
		assert.LessOrEqual(t, s.roundUp(bound), optimum, "seed %d: the bound", seed)
		if optimum == moneyOf(result.Cost.After) {
			cheapest++
		} else {
			t.Logf("seed %d: the answer costs %v after %d checks, and the cheapest %v", seed, result.Cost.After, result.Checked, optimum.amount())
		}
		if len(result.Unmet) > 0 {
			t.Logf("seed %d: unmet: %v", seed, result.Unmet)
		}

		change, err := diff.Change(t.Context(), snap, replayOf(result, whatIfs), diff.Request{})
		require.NoError(t, err)
		assert.Len(t, result.Unplaceable, change.After.Pending, "seed %d", seed)
		for _, worse := range change.Worse {
			assert.NotContains(t, []fault.Kind{fault.Blocked, fault.Misplaced, fault.Intruder, fault.OffShare, fault.Preempted}, worse.Type, "seed %d: %s", seed, worse.Message)
		}
	}
	t.Logf("%d of %d answers are the cheapest", cheapest, *clusters)
	assert.GreaterOrEqual(t, 100*cheapest, 98**clusters)
}

func TestASearchThatIsStoppedGivesItsBestAnswerSoFar(t *testing.T) {
	snap, whatIfs, opts := generated(t, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	whatIfs.Progress = func(p run.Progress) {
		if strings.HasPrefix(p.Step, "checking answer 20,") {
			stop()
		}
	}
	result, err := Find(ctx, snap, whatIfs, opts)
	require.NoError(t, err)
	assert.True(t, result.CutShort)
	assert.Equal(t, 20, result.Checked)
	assert.Positive(t, result.Cost.After)
}
