package truth

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// shuffles is how often the simulator is asked again, to find what hangs on a tie.
const shuffles = 40

func (c change) options() simulate.Options {
	opts := simulate.Options{Runs: []string{simulate.RunRoleScheduler}, KeepBound: true, Drains: c.Drains}
	if c.Labelled != "" {
		opts.Labels = []simulate.LabelChange{{Nodes: c.Labelled, Key: poolLabel, Value: c.Pool}}
	}
	if c.Tainted != "" {
		opts.Taints = []simulate.TaintChange{{Nodes: c.Tainted, Taint: corev1.Taint{Key: taintKey, Effect: c.Effect}}}
	}
	if c.Scaled != "" {
		opts.Scales = []simulate.Scale{{Workload: c.Scaled, Replicas: c.Replicas}}
	}
	if c.Rolled != "" {
		opts.Rollouts = []string{c.Rolled}
	}
	return opts
}

// appName also covers bare pods, each of which is a workload of its own.
func appName(workload string) string {
	name, _, _ := strings.Cut(workload, "-")
	return name
}

// predict asks the simulator for the outcome.
func predict(t *testing.T, s *scenario, snap *snapshot.Snapshot) outcome {
	t.Helper()
	if s.Change.Kind == outage {
		return predictOutage(t, s, snap)
	}
	result, err := simulate.Run(t.Context(), snap, s.Change.options())
	require.NoError(t, err)
	o, run := newOutcome(), result.Run(simulate.RunRoleScheduler)
	for _, pod := range run.Pods {
		name := appName(pod.Workload)
		o.nodes[name] = append(o.nodes[name], pod.Node)
		if !slices.ContainsFunc(snap.Pods, func(old *corev1.Pod) bool { return old.Name == pod.Name }) {
			o.counts[fact{name, renewed}]++
		}
		if pod.Blocked != "" {
			o.counts[fact{name, refused}]++
		}
	}
	for _, w := range run.Workloads {
		o.counts[fact{w.Name, notCreated}] = w.NotCreated + w.Refused
		o.counts[fact{w.Name, overQuota}], o.counts[fact{w.Name, lowestReady}] = w.Refused, w.LowestReady
	}
	for _, victim := range run.Preemptions {
		o.counts[fact{appName(victim.Workload), victims}]++
	}
	return o
}

func predictOutage(t *testing.T, s *scenario, snap *snapshot.Snapshot) outcome {
	t.Helper()
	result, err := simulate.Survive(t.Context(), snap, s.Change.options(), corev1.LabelTopologyZone)
	require.NoError(t, err)
	outages := filter(result.Runs[0].Outages, func(o report.Outage) bool { return o.Domain == s.Change.LostZone })
	require.Len(t, outages, 1)

	// The report holds only what changes, so start from the pods that the outage leaves alone.
	o, nodeOf := newOutcome(), map[string]string{}
	for _, pod := range snap.Pods {
		if !slices.ContainsFunc(s.Nodes, func(n node) bool { return n.Name == pod.Spec.NodeName && n.Zone == s.Change.LostZone }) {
			nodeOf[pod.Name] = pod.Spec.NodeName
		}
	}
	for _, victim := range outages[0].Preemptions {
		nodeOf[victim.Pod] = victim.Successor
		o.counts[fact{appName(victim.Workload), victims}]++
	}
	for _, pod := range slices.Concat(outages[0].Moved, outages[0].Stranded, outages[0].Stuck) {
		if pod.Stuck {
			o.counts[fact{appName(pod.Workload), stuck}]++
		} else if pod.From != "" {
			nodeOf[pod.Name] = pod.Node
		}
	}
	for pod, node := range nodeOf {
		o.nodes[appName(pod)] = append(o.nodes[appName(pod)], node)
	}
	return o
}

// undecided returns the facts that a cluster leaves to chance. It never sees the real outcome.
func undecided(t *testing.T, s *scenario, snap *snapshot.Snapshot, predicted map[fact]string) sets.Set[fact] {
	t.Helper()
	open, random := sets.New[fact](), rand.New(rand.NewPCG(uint64(s.Seed), 1))
	for range shuffles {
		for f, value := range predict(t, s, shuffled(snap, random)).facts(s) {
			if value != predicted[f] {
				open.Insert(f)
			}
		}
	}
	// Where a Deployment starts several pods at once, the one that is ready first decides which old ones go.
	if a := s.app(s.Change.Rolled); a != nil && strings.HasSuffix(a.Surge, "%") && !a.Paused {
		open.Insert(fact{a.Name, perNode}, fact{a.Name, perZone})
	}
	return open
}

// shuffled returns the same cluster with other luck: the order of nodes, workloads and pods, and
// the pods' UIDs and ages. A ReplicaSet takes ages that are this close for equal, and goes by UID.
func shuffled(snap *snapshot.Snapshot, random *rand.Rand) *snapshot.Snapshot {
	other := *snap
	other.Nodes, other.Workloads, other.Pods = permuted(snap.Nodes, random), permuted(snap.Workloads, random), permuted(snap.Pods, random)
	for i, pod := range other.Pods {
		other.Pods[i] = pod.DeepCopy()
		other.Pods[i].UID = types.UID(fmt.Sprint(random.Uint64()))
		age := metav1.NewTime(snap.Pods[0].CreationTimestamp.Add(time.Duration(i) * time.Second))
		other.Pods[i].CreationTimestamp = age
		for j := range pod.Status.Conditions {
			other.Pods[i].Status.Conditions[j].LastTransitionTime = age
		}
	}
	return &other
}

func permuted[T any](items []T, random *rand.Rand) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
