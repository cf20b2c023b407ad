package controller

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/nodetypes"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/size"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/random"
	"github.com/role-scheduler/role-scheduler/test/sizing"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

var sizings = flag.Int("sizings", 2, "how many answers of simulate size to carry out")

func (s *stage) snapshot() *cluster.Snapshot {
	s.t.Helper()
	snap, err := input.Load(s.t.Context(), nil, input.Options{Cluster: s.Config})
	require.NoError(s.t, err)
	return snap
}

// awaitSettled waits until every workload has all its pods, and each is ready or, where that may be, unschedulable.
func (s *stage) awaitSettled(mayBePending bool) {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) {
		for _, item := range cluster.Inventory(s.snapshot()) {
			if item.Source != nil && item.Kind != policy.KindDaemonSet {
				assert.Len(collect, item.Pods, int(item.Source.Replicas), item.Name)
			}
			for _, pod := range item.Pods {
				_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
				isStuck := scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
				assert.True(collect, podutil.IsPodReady(pod) || mayBePending && isStuck, "%s: %v", pod.Name, scheduled)
			}
		}
	})
}

func TestAnswersOfSizeHold(t *testing.T) {
	t.Parallel()
	kubectl, rolectl, shared := tools.Path(t, "kubectl"), controlplane.Binary(t, "rolectl"), startPlane(t)
	shared.RunScheduler(t, "kube-scheduler", "--leader-elect=false")
	for seed := range *sizings {
		shared.run(t, fmt.Sprint(seed), func(t *testing.T, s *stage) {
			execute := func(program string, args ...string) {
				output, err := exec.CommandContext(t.Context(), program, append(args, "--kubeconfig", s.Kubeconfig)...).CombinedOutput()
				require.NoError(t, err, "%s", output)
			}
			generated, folder := sizing.Generate(seed, 7, s.namespace), t.TempDir()
			s.startScheduler()
			s.Create(t, []byte(generated.Nodes+generated.Workloads))
			s.awaitSettled(true)

			args, snap := []string{"size", "--survive", "zone", "-o", "json"}, s.snapshot()
			if generated.Types != "" {
				args = append(args, "--types", filepath.Join(folder, "types.csv"))
				require.NoError(t, os.WriteFile(args[len(args)-1], []byte(generated.Types), 0o600))
				snap.NodeTypes, _, _ = nodetypes.Parse(generated.Types)
			}
			var answer report.SizeReport
			require.NoError(t, json.Unmarshal(s.ask("simulate", args...), &answer))
			require.Empty(t, answer.Unplaceable)
			t.Logf("%+v: add %v, remove %v; unmet: %v", answer.Cost, answer.Add, answer.Remove, answer.Unmet)

			s.addAsAnswered(snap, answer.Add)
			if len(answer.Remove) > 0 {
				execute(kubectl, append([]string{"cordon"}, answer.Remove...)...)
				s.awaitSettled(false)
				plan := filepath.Join(folder, "plan.json")
				require.NoError(t, os.WriteFile(plan, s.ask("simulate", "plan", "--fix", "draining", "-o", "json"), 0o600))
				execute(rolectl, "move", "--plan", plan)
				execute(kubectl, append([]string{"drain", "--ignore-daemonsets", "--timeout=1m"}, answer.Remove...)...)
				s.loseNodes(func(node corev1.Node) bool { return slices.Contains(answer.Remove, node.Name) })
			}
			s.awaitSettled(false)

			nodes := s.nodes()
			s.loseNodes(func(node corev1.Node) bool { return pool.ZoneOf(&node) == pool.ZoneOf(&nodes[seed%len(nodes)]) })
			s.awaitSettled(false)
		})
	}
}

func (s *stage) addAsAnswered(snap *cluster.Snapshot, additions []report.Addition) {
	s.t.Helper()
	models := map[string]*corev1.Node{}
	for _, node := range snap.Nodes {
		models[node.Name] = node
	}
	for _, offer := range pool.Offers(snap) {
		models[offer.Name] = offer.Node
	}
	for i, addition := range additions {
		for number := range addition.Count {
			node := sim.NodeLike(models[addition.Like], fmt.Sprint("new-", i, "-", number))
			node.UID, node.ResourceVersion = "", ""
			_, err := s.Client.CoreV1().Nodes().Create(s.t.Context(), node, metav1.CreateOptions{})
			require.NoError(s.t, err)
		}
	}
}

// kwokTypes returns the types of that name, on demand, less what Karpenter keeps back of a node.
func kwokTypes(b *testing.B, names []string, model *corev1.Node) (types []cluster.NodeType) {
	var all []struct {
		Name      string
		Resources corev1.ResourceList
		Offerings []struct{ Price float64 }
	}
	require.NoError(b, json.Unmarshal(read(b, filepath.Join(controlplane.KarpenterSource(b), "kwok/cloudprovider/instance_types.json")), &all))
	var reserved corev1.ResourceList
	for _, t := range all {
		// The node's own capacity does not tell, as kwok puts the pods' requests there.
		if t.Name == pool.TypeOf(model) {
			reserved = quotas.Subtract(t.Resources, model.Status.Allocatable)
		}
	}
	require.Equal(b, "100m", reserved.Cpu().String())
	for _, t := range all {
		if slices.Contains(names, t.Name) {
			// The first offering is on spot.
			types = append(types, cluster.NodeType{Name: t.Name, Price: max(t.Offerings[0].Price, t.Offerings[1].Price), Allocatable: quotas.Subtract(t.Resources, reserved)})
		}
	}
	return types
}

// BenchmarkSizeBesideKarpenter gives each of 10 workloads a NodePool, shrinks them, and lets Karpenter consolidate.
func BenchmarkSizeBesideKarpenter(b *testing.B) {
	const pools = 10
	var names []string
	for _, family := range []string{"c", "s", "m"} {
		for _, size := range []int{1, 2, 4, 8, 16} {
			names = append(names, fmt.Sprintf("%s-%dx-amd64-linux", family, size))
		}
	}
	*restFor = max(*restFor, 90*time.Second)
	s, draw, shrunk := startWithKarpenter(b), random.New(0), map[string]int{}
	s.setPolicy("roles: [{name: all, podSelector: {}}]")
	s.startScheduler()
	for i := range pools {
		name := fmt.Sprint("pool", i)
		s.CreateOnDemandNodePool(b, name, names)
		for j := range 2 + draw.IntN(3) {
			workload, replicas := fmt.Sprint(name, "-app", j), 4+draw.IntN(8)
			s.createApp(app{name: workload, cpu: fmt.Sprint(200+100*draw.IntN(16), "m"), podSpec: "nodeSelector: {pool: " + name + "}"}, replicas)
			shrunk[workload] = 2 + draw.IntN(replicas-2)
		}
	}
	s.awaitSettled(false)
	for workload, replicas := range shrunk {
		s.scale(workload, replicas)
	}
	s.awaitStillness()

	whole := s.snapshot()
	whole.NodeTypes = kwokTypes(b, names, whole.Nodes[0])
	var karpenters float64
	ours, worst := map[string]float64{}, 0.0
	for _, given := range whole.NodePools {
		part := *whole
		part.NodePools = []*cluster.NodePool{given}
		part.Nodes = slices.DeleteFunc(slices.Clone(whole.Nodes), func(node *corev1.Node) bool { return pool.Of(node) != given.Name })
		part.Pods = slices.DeleteFunc(slices.Clone(whole.Pods), func(pod *corev1.Pod) bool { return !strings.HasPrefix(pod.Name, given.Name+"-") })
		part.Workloads = slices.DeleteFunc(slices.Clone(whole.Workloads), func(w *cluster.Manifest) bool { return !strings.HasPrefix(w.Name, given.Name+"-") })
		for _, survive := range []string{size.SurviveNothing, "zone"} {
			answer, err := size.Find(b.Context(), &part, run.Options{}, size.Options{Survive: survive})
			require.NoError(b, err)
			b.Logf("%s, %s: %+v, unmet %v", given.Name, survive, answer.Cost, answer.Unmet)
			ours[survive] += answer.Cost.After
			if survive == size.SurviveNothing {
				karpenters, worst = karpenters+answer.Cost.Before, max(worst, answer.Cost.After/answer.Cost.Before)
			}
		}
	}
	assert.InEpsilon(b, s.price(), karpenters, 0.001, "the types do not have Karpenter's prices")
	assert.LessOrEqual(b, worst, 1.0)
	b.ReportMetric(ours[size.SurviveNothing]/karpenters, "ours/karpenter")
	b.ReportMetric(worst, "worst/karpenter")
	b.ReportMetric(ours["zone"]/ours[size.SurviveNothing], "zone/none")
	b.ReportMetric(0, "ns/op")
}
