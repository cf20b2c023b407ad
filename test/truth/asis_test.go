package truth

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// plainScenario has apps that all have roles, and no change of its own.
func plainScenario(seed int) (*scenario, dice) {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 2))}
	s := &scenario{Seed: seed}
	for i := range 4 + d.IntN(2) {
		s.Nodes = append(s.Nodes, node{Name: fmt.Sprint("n", i), Zone: fmt.Sprint("z", i%2), Pool: []string{blue, green}[i/2%2], MilliCPU: 4000})
	}
	for _, name := range []string{"web", "db", "cache"} {
		a := &app{
			Name: name, Kind: pick(d, policy.KindDeployment, policy.KindDeployment, policy.KindStatefulSet), Parallel: true,
			Replicas: pick(d, 1, 2, 3, 5), MilliCPU: pick(d, 100, 200, 300), Role: pick(d, blue, blue, anyPool), Sidecar: d.oneIn(4),
		}
		if d.oneIn(3) {
			a.Budgets = []budget{d.budget()}
		}
		s.Apps = append(s.Apps, a)
	}
	return s, d
}

func (p *play) snapshot() *snapshot.Snapshot {
	snap, err := snapshot.Load(p.t.Context(), nil, snapshot.Options{Cluster: p.Config})
	require.NoError(p.t, err)
	return snap
}

func (p *play) plan() *simulate.MovePlan {
	made, err := simulate.Plan(p.t.Context(), p.snapshot(), simulate.Options{}, simulate.PlanOptions{})
	require.NoError(p.t, err)
	return made
}

// paste runs a command line with the real kubectl, and stands in for the kubelets until it ends.
func (p *play) paste(line string) {
	shell := exec.CommandContext(p.t.Context(), "sh", "-c", line)
	shell.Env = append(os.Environ(), "KUBECONFIG="+p.Kubeconfig, "PATH="+filepath.Dir(tools.Path(p.t, "kubectl"))+":"+os.Getenv("PATH"))
	ended := make(chan error, 1)
	go func() {
		output, err := shell.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s: %w: %s", line, err, output)
		}
		ended <- err
	}()
	for timeout := time.After(patience); ; p.settle() {
		select {
		case err := <-ended:
			require.NoError(p.t, err)
			p.settle()
			return
		case <-p.changed:
		case <-timeout:
			require.FailNow(p.t, "waited too long", line)
		}
	}
}

func (p *play) carryOut(made *simulate.MovePlan, rolectl string) {
	text, err := json.Marshal(made)
	require.NoError(p.t, err)
	file := filepath.Join(p.t.TempDir(), "plan.json")
	require.NoError(p.t, os.WriteFile(file, text, 0o600))
	p.paste(message.Command(rolectl, "move", "--plan", file))
	// The command ends with an eviction, which the test's cache may not show yet.
	p.probe()
	p.settle()
}

func TestAPlanEndsAsItSaid(t *testing.T) {
	t.Parallel()
	tools.Path(t, "kubectl")
	rolectl := controlplane.Binary(t, "rolectl")
	shared, ways := startPlane(t), map[report.How]int{}
	for seed := *firstSeed; seed < *firstSeed+*scenarios/2; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, _ := plainScenario(seed)
			p := setUp(t, shared, s)
			// A node leaves its pool, and one comes in a new zone.
			p.editNode("n0", func(n *corev1.Node) { n.Labels[poolLabel] = green })
			added, err := p.Client.CoreV1().Nodes().Create(t.Context(), node{Name: "new", Zone: "z2", Pool: blue, MilliCPU: 4000}.object(), metav1.CreateOptions{})
			require.NoError(t, err)
			p.nodes[added.Name] = added
			p.syncNodes()
			p.settle()
			p.gating.Store(true)

			made := p.plan()
			p.carryOut(made, rolectl)
			for _, move := range made.Moves {
				ways[move.How]++
			}
			assert.Empty(t, filter(p.pods(), cluster.IsReleased))
			second := p.plan()
			assert.Equal(t, made.After, second.Before, "%+v", made.Moves)
			assert.Empty(t, second.Moves, "after %+v", made.Moves)
			assert.Len(t, second.Blocked, len(made.Blocked))
		})
	}
	t.Log("moves made:", ways)
	assert.Positive(t, ways[report.Evict])
	assert.Positive(t, ways[report.Surge])
}

func TestDiffMatchesARealApply(t *testing.T) {
	t.Parallel()
	tools.Path(t, "kubectl")
	shared, failed := startPlane(t), 0
	for seed := *firstSeed; seed < *firstSeed+*scenarios/2; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, d := plainScenario(seed)
			// With one app, no tie decides what room is left.
			s.Apps = s.Apps[:1]
			a := s.Apps[0]
			a.MilliCPU, a.Replicas, a.Role = 1500, 3, blue
			p := setUp(t, shared, s)
			switch seed % 4 {
			case 1:
				a.Replicas = pick(d, 7, 9)
			case 2:
				a.MilliCPU = pick(d, 1000, 4500)
			case 3:
				a.Pool = pick(d, blue, "misspelt")
			}
			file := filepath.Join(t.TempDir(), "change.json")
			require.NoError(t, os.WriteFile(file, manifest(t, a.objects(s.namespace(), false)...), 0o600))
			change, err := snapshot.Load(t.Context(), []string{file}, snapshot.Options{})
			require.NoError(t, err)
			result, err := simulate.Diff(t.Context(), p.snapshot(), simulate.Options{}, change, "")
			require.NoError(t, err)
			said := map[string]int{}
			for _, worse := range result.Worse {
				said[string(worse.Type)] = max(worse.Pods, 1)
			}

			p.gating.Store(true)
			p.paste("kubectl apply -f " + file)
			// This makes settle wait for the generation that kubectl wrote.
			p.patchApp(a, "{}")
			p.settle()
			assert.Len(t, filter(p.pods(), isWaiting), said["pending"], "%+v", result.Worse)
			assert.Equal(t, p.hasStepsLeft(a), said["stalled"] > 0, "%+v", result.Worse)
			assert.Equal(t, result.After.Placed, p.plan().Before.Placed)
			failed += min(len(result.Worse), 1)
		})
	}
	t.Log("changes that made things worse:", failed)
	assert.Positive(t, failed)
}
