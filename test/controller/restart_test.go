package controller

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// BenchmarkAgainstRestarts mends each cluster three times: by the controller, by evictions alone, and by a rolling restart
// of each workload that has a fault. It reports the pods stopped, and the lowest share of a workload that was ready.
func BenchmarkAgainstRestarts(b *testing.B) {
	p := startPlane(b)
	for _, scenario := range []struct {
		name  string
		setUp func(*stage)
	}{
		{"gitpod", (*stage).installGitpod},
		{"zone-returns", func(s *stage) {
			s.placeOnTwoZones()
			s.setPolicy(webRole)
		}},
		{"below-the-floor", func(s *stage) {
			s.addNodes(slices.Concat(demandNodes, spotNodes)...)
			s.place(app{name: "web"}, slices.Repeat(spotNodes, 4)...)
			s.setPolicy("roles: [{name: web, workloads: [web], " + preferSpot + ", " + floor + "}]")
		}},
	} {
		for _, by := range []string{"controller", "evictions", "restarts"} {
			b.Run("scenario="+scenario.name+"/by="+by, func(b *testing.B) {
				s := p.newStage(b)
				s.noSurge = by == "evictions"
				scenario.setUp(s)
				s.awaitAllReady()
				s.start()
				for b.Loop() {
					s.mend(by != "restarts")
				}
				seen, stopped, lowest := s.seen(), 0, 100.0
				for name, whole := range s.whole {
					stopped, lowest = stopped+seen.stopped[name], min(lowest, 100*float64(seen.lowestReady[name])/float64(whole))
				}
				b.ReportMetric(float64(stopped), "stopped")
				b.ReportMetric(lowest, "lowest-ready-%")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

func (s *stage) mend(byController bool) {
	s.setPolicy(fmt.Sprintf("rebalance: {dryRun: true, settle: 0s, allowDowntime: %t}", s.noSurge))
	planned := s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
		assert.NotEmpty(collect, status.Moves)
	}).Moves
	// The API server takes a moment to use new admission policies.
	s.awaitQuiet()
	if byController {
		s.setPolicy("rebalance: {dryRun: null}")
	} else {
		for _, move := range planned {
			s.patchDeployment(move.Workload, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}}`)
		}
	}
	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	s.awaitQuiet()
	s.awaitAllReady()
	require.Empty(s.t, simulate[report.MovePlan](s, "plan").Moves)
}
