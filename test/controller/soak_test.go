package controller

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

var (
	soaks     = flag.Int("soaks", 1, "how many seeds to soak")
	firstSeed = flag.Int("first-seed", 0, "the first of them")
)

const (
	bursts          = 3
	changesPerBurst = 6
)

func TestASoakComesToRest(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	for seed := *firstSeed; seed < *firstSeed+*soaks; seed++ {
		p.run(t, fmt.Sprint("seed=", seed), func(t *testing.T, s *stage) {
			(&soak{stage: s, draw: random.New(seed), sizes: map[string]int{}}).test(t)
		})
	}
}

type soak struct {
	*stage
	draw *random.Source
	// nodes holds those that may go. Each pool also has one that stays, so that every pod has a place.
	nodes []string
	added int
	sizes map[string]int
}

var (
	soakApps  = []string{"web", "api", "queue"}
	soakPools = []string{"demand", "spot"}
	soakRoles = []string{
		"nodeSelectors: [{matchLabels: {pool: demand}}]",
		"nodeSelectors: [{matchLabels: {pool: spot}}]",
		preferSpot,
		preferSpot + ", " + floor,
		"shares: [{nodes: {matchLabels: {pool: spot}}, atMost: 50%}]",
		"spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]",
		"spreadScope: Role",
	}
)

func (s *soak) test(t *testing.T) {
	s.addNodes("demand-a-0", "spot-b-0")
	for range 3 {
		s.addNode()
	}
	s.editPolicy()
	for _, name := range soakApps {
		s.createAnew(name)
	}
	s.start("--backoff=1s")
	for range bursts {
		for range changesPerBurst {
			random.Pick(s.draw, []func(){s.addNode, s.addNode, s.removeNode, s.cordon, s.resize, s.resize, s.editPolicy, s.disturb, s.disturb})()
			// Some changes meet a move in flight.
			time.Sleep(time.Duration(s.draw.IntN(1500)) * time.Millisecond)
		}
		s.awaitAllReady()
		status := s.awaitRest("NothingToMove")
		for name, replicas := range s.sizes {
			s.awaitWhole(name, replicas)
		}
		assert.Equal(t, v1alpha1.Counts{Pods: int32(len(s.podsOf("")))}, status.Counts)
		// This plan is made afresh, and so shows what the controller's step-by-step one has missed.
		assert.Empty(t, simulate[report.MovePlan](s.stage, "plan", "--fix=draining,misplaced,intruder,off-share,uneven,unpreferred").Moves)
	}
	t.Logf("%d moves, %d back-offs", s.movesAsked(), len(s.events("Deployment", "BackingOff")))
}

func (s *soak) addNode() {
	s.added++
	name := fmt.Sprint(random.Pick(s.draw, soakPools), "-", random.Pick(s.draw, []string{"a", "b", "c"}), "-", s.added)
	s.t.Log("adding", name)
	s.nodes = append(s.nodes, name)
	s.addNodes(name)
}

func (s *soak) removeNode() {
	if len(s.nodes) > 0 {
		i := s.draw.IntN(len(s.nodes))
		s.t.Log("removing", s.nodes[i])
		s.removeNodes(s.nodes[i])
		s.nodes = slices.Delete(s.nodes, i, i+1)
	}
}

func (s *soak) cordon() {
	if len(s.nodes) > 0 {
		name, cordoned := random.Pick(s.draw, s.nodes), s.draw.OneIn(2)
		s.t.Log("cordoning", name, cordoned)
		s.patchNode(name, fmt.Sprintf(`{"spec": {"unschedulable": %t}}`, cordoned))
	}
}

func (s *soak) resize() {
	name, replicas := random.Pick(s.draw, soakApps), s.draw.IntN(8)
	s.t.Log("scaling", name, replicas)
	s.sizes[name] = replicas
	s.scale(name, replicas)
}

func (s *soak) createAnew(name string) {
	s.sizes[name] = 1 + s.draw.IntN(6)
	s.createApp(app{name: name, cpu: "200m"}, s.sizes[name])
}

// disturb starts moves, and then does what one of them might meet.
func (s *soak) disturb() {
	s.cordon()
	s.editPolicy()
	time.Sleep(time.Duration(s.draw.IntN(1500)) * time.Millisecond)
	name, what := random.Pick(s.draw, soakApps), s.draw.IntN(4)
	s.t.Log("disturbing", name, what)
	switch what {
	case 0:
		s.replaceController("--backoff=1s")
	case 1:
		s.roll(name)
	case 2:
		s.deleteDeployment(name)
		s.createAnew(name)
	case 3:
		s.deletePolicy()
		s.editPolicy()
	}
}

func (s *soak) editPolicy() {
	spec := fmt.Sprintf(`rebalance: {settle: 0s, maxInFlight: %d, fix: [Draining, Misplaced, Intruder, OffShare, Uneven, Unpreferred]},
  roles: [{name: front, workloads: [web, api], orderScaleDown: %t, %s}, {name: back, workloads: [queue], %s}]`,
		1+s.draw.IntN(2), s.draw.OneIn(2), random.Pick(s.draw, soakRoles), random.Pick(s.draw, soakRoles))
	s.t.Log(spec)
	s.setPolicy(spec)
}
