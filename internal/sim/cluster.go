// Package sim is a simulated cluster: its nodes and pods, what the schedulers and controllers do to
// them, and one way to try a change and undo it.
package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Config says how a Cluster schedules.
type Config struct {
	Profiles engine.Profiles
	// Scheduler picks the scheduler of each pod. Nil picks the one that the pod names.
	Scheduler func(*Pod) engine.Side
	// Render writes each role's rules into its pods and DaemonSets, as rolectl render does.
	Render bool
	// Policies, if set, is the snapshot's policies, compiled. Unlike those, it may hold invalid ones.
	Policies *policy.Set
	// Warnings collects what had to be assumed.
	Warnings *message.Warnings
}

// Cluster is not safe for concurrent use. It never changes the snapshot that it started from.
type Cluster struct {
	Snapshot *cluster.Snapshot
	Policies *policy.Set
	Factory  *workload.Factory
	// The parts of the control plane, and the ranking's view, each on this cluster.
	Controllers Controllers
	Budgets     Budgets
	Ranker      Ranker
	Apply       Applier
	// Asked, if set, gives the faults that the user wants mended for a pod. Only then is it ever draining.
	Asked func(*Pod) []fault.Kind
	// OnCycle, if set, is called after each scheduling cycle.
	OnCycle func(p *Pod, took time.Duration) error

	config     Config
	engine     *engine.Engine
	nodes      []*corev1.Node
	nodeIndex  map[string]int
	workloads  map[cluster.WorkloadID]*Workload
	inputOrder []*Workload
	// pods holds the deleted ones too.
	pods []*Pod
	// onNode holds the live pods by node, and the unbound ones under "".
	onNode      map[string]sets.Set[*Pod]
	inNamespace map[string][]*Pod
	// accounts holds, by namespace, the quotas that have been asked.
	accounts    map[string][]*account
	unlabelled  sets.Set[string]
	preemptions []Preemption
	// lowestPriority is the lowest that any pod has had. A pod of that priority preempts none.
	lowestPriority int32
	// started counts the pods that have started.
	started int
	// epoch is 1 at first, and goes up when nodes or policies change.
	epoch int
	// quiet is set while warnings are not wanted.
	quiet bool
}

// New returns the cluster as the snapshot has it. Workloads that have no pods there get unbound
// ones, except for DaemonSets, which wait for SyncDaemonSets. Close releases the cluster.
func New(ctx context.Context, snap *cluster.Snapshot, config Config) (*Cluster, error) {
	var err error
	if config.Policies == nil {
		if config.Policies, err = compile(snap.Policies); err != nil {
			return nil, err
		}
	}
	c := &Cluster{
		Snapshot: snap, Policies: config.Policies, Factory: workload.NewFactory(snap, config.Warnings), config: config,
		nodes: slices.Clone(snap.Nodes), nodeIndex: map[string]int{},
		workloads: map[cluster.WorkloadID]*Workload{}, onNode: map[string]sets.Set[*Pod]{},
		inNamespace: map[string][]*Pod{}, accounts: map[string][]*account{}, unlabelled: snap.UnlabelledNodes, lowestPriority: math.MaxInt32, epoch: 1,
	}
	c.Controllers, c.Budgets, c.Ranker, c.Apply = Controllers{c}, Budgets{c, map[*policyv1.PodDisruptionBudget]func(*corev1.Pod) bool{}}, Ranker{c}, Applier{c}
	for i, node := range c.nodes {
		c.nodeIndex[node.Name] = i
	}
	c.engine, err = engine.New(ctx, engine.Config{Policies: snap.Policies, Profiles: config.Profiles})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.engine.StoreSnapshot(snap, c.Factory.Volumes()), c.load()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the schedulers' goroutines.
func (c *Cluster) Close() { c.engine.Close() }

// Try runs change, and then undoes all that it did to the cluster: nodes, pods, workloads, and the
// volumes that pods took. Warnings stay. Tries may be nested.
//
// Upstream keeps to itself the order in which it walks the nodes. So the stock scheduler may
// break a tie in another way after a Try.
func (c *Cluster) Try(change func() error) error { return c.engine.Try(change) }

// TryOrKeep is Try, except that it undoes nothing if change says to keep it.
func (c *Cluster) TryOrKeep(change func() (keep bool, err error)) error {
	return c.engine.TryOrKeep(change)
}

// set assigns a value in a way that Try can undo.
func set[T any](c *Cluster, variable *T, value T) {
	earlier := *variable
	c.engine.OnUndo(func() error {
		*variable = earlier
		return nil
	})
	*variable = value
}

func (c *Cluster) warn(text string, names ...string) {
	if !c.quiet {
		c.config.Warnings.Add(text, names...)
	}
}

// load creates the input's pods, with those of each manifest at the manifest's place among them.
func (c *Cluster) load() error {
	replicas := 0
	for _, w := range c.Snapshot.Workloads {
		if cluster.IsOutermost(w) {
			c.workloadOf(cluster.IDOf(w)).Source = w
		}
		if w.Expands() {
			replicas += int(w.Replicas)
		}
	}
	if err := c.checkLimit(len(c.Snapshot.Pods) + replicas); err != nil {
		return err
	}
	for _, node := range c.Snapshot.Nodes {
		if node.Spec.Unschedulable {
			c.EditNode(node.Name, Cordon)
		}
	}
	adopted := 0
	for _, w := range c.Snapshot.Workloads {
		if !w.Expands() || w.Kind == policy.KindDaemonSet {
			continue
		}
		end := min(max(w.PodsBefore, adopted), len(c.Snapshot.Pods))
		if err := errors.Join(c.adopt(c.Snapshot.Pods[adopted:end]), c.Controllers.expand(w)); err != nil {
			return err
		}
		adopted = end
	}
	return c.adopt(c.Snapshot.Pods[adopted:])
}

func (c *Cluster) adopt(pods []*corev1.Pod) error {
	for _, pod := range pods {
		adopted := c.Factory.Adopt(pod)
		p := &Pod{given: pod, recorded: adopted, RecordedNode: pod.Spec.NodeName, FromTable: c.Snapshot.TablePods.Has(pod.UID), started: c.nextStart()}
		// A bare pod's manifest has yet to pass admission.
		p.unborn = pod.CreationTimestamp.IsZero() && pod.Spec.NodeName == "" && len(pod.OwnerReferences) == 0 && !p.FromTable
		if err := c.create(p, adopted); err != nil {
			return err
		}
	}
	return nil
}

func (cs Controllers) expand(source *cluster.Manifest) error {
	w := cs.cluster.workloadOf(cluster.IDOf(source))
	revision := cs.cluster.Factory.Revision(source, w.generation)
	set(cs.cluster, &w.revision, revision)
	for i := range int(source.Replicas) {
		if err := cs.createReplica(&Pod{}, revision, int(source.FirstOrdinal)+i); err != nil {
			return err
		}
	}
	return nil
}

// checkLimit is called before pods are made, so that a refusal is quick and takes no memory.
func (c *Cluster) checkLimit(more int) error {
	if more > limits.Pods-len(c.pods) {
		return fmt.Errorf("the cluster would have %d pods with its workloads expanded, which is over the limit of %d pods", len(c.pods)+more, limits.Pods)
	}
	return nil
}
