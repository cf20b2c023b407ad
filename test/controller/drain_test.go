package controller

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const anyNode = "roles: [{name: all, workloads: ['*']}]"

// createSingles has create make Deployments of one replica, whose budgets let no drain evict them.
func (s *stage) createSingles(count int, create func(app)) (ones map[string]int) {
	ones = map[string]int{}
	for i := range count {
		name := fmt.Sprint("single", i)
		ones[name] = 1
		create(app{name: name, cpu: "250m"})
		s.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: %s}, spec: {minAvailable: 1, selector: {matchLabels: {app: %[1]s}}}}", name, s.namespace)
	}
	return ones
}

func TestAPoolIsReplacedAsTheManualSays(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	withController, without, found := strings.Cut(string(read(t, "../../docs/tasks/drain.md")), "## Without the controller")
	require.True(t, found)
	for _, c := range []struct {
		name, manual string
		singles      int
	}{{"with the controller", withController, 20}, {"without", without, 3}} {
		p.run(t, c.name, func(t *testing.T, s *stage) {
			old := []string{"old-a-0", "old-b-0"}
			s.addNodes(append(old, "new-a-0", "new-b-0")...)
			ones := s.createSingles(c.singles, func(a app) { s.place(a, old[len(s.podsOf(""))%2]) })
			s.place(app{name: "db", kind: "StatefulSet"}, old[0])
			s.awaitAllReady()
			s.setPolicy(anyNode)
			s.startWatching()
			s.startScheduler()
			if c.manual == withController {
				s.startController()
			}

			output := s.runBlocks(c.manual)

			if c.manual == withController {
				assert.Regexp(t, `(?s)db-0[^\n]*downtime.*surge`, output, "what must go down is listed first")
			}
			for name := range ones {
				s.awaitShape(name, poolOf, map[string]int{"new": 1})
			}
			seen := s.seen()
			assert.Subset(t, seen.lowestReady, ones)
			assert.Subset(t, seen.stopped, ones)
			assert.False(t, s.hasReleased())
		})
	}
}

func TestKarpentersNodesAreReplaced(t *testing.T) {
	t.Parallel()
	s := startWithKarpenter(t)
	s.CreateNodePool(t, "web")
	s.setPolicy("rebalance: {fix: [Draining], maxInFlight: 5}, " + webRoleForAll)
	s.start()
	ones := s.createSingles(20, func(a app) { s.createApp(a, 1) })
	for name := range ones {
		s.awaitWhole(name, 1)
	}
	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	s.startWatching()

	nodes, err := s.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.NoError(t, s.Client.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))

	// Each move gets its own time, as a busy machine needs minutes for all.
	for moved := range len(ones) {
		s.eventually(func(collect *assert.CollectT) { assert.Greater(collect, len(s.seen().stopped), moved) })
	}
	for _, node := range nodes.Items {
		s.eventually(func(collect *assert.CollectT) {
			_, err := s.Client.CoreV1().Nodes().Get(t.Context(), node.Name, metav1.GetOptions{})
			assert.True(collect, apierrors.IsNotFound(err), "the drain of %s has not ended", node.Name)
		})
	}
	seen := s.seen()
	assert.Equal(t, ones, seen.lowestReady)
	assert.Len(t, seen.stopped, len(ones))
}

const webRoleForAll = "roles: [{name: web, workloads: ['*'], nodeSelectors: [{matchLabels: {pool: web}}]}]"
