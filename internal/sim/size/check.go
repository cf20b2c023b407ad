package size

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

const (
	// fragile is the problem of a workload of several replicas that an outage takes down.
	fragile fault.Kind = "fragile"
	// unproven is that of a pod which lands on a platform where its images may not run.
	unproven fault.Kind = "unproven"
)

// problemKey has a domain only for an outage, and not for that of a single node.
type problemKey struct {
	kind     fault.Kind
	workload *sim.Workload
	domain   string
}

// problem is a way in which an answer fails, for one pod.
type problem struct {
	problemKey
	// demand is nil for a pod that takes no part in the search, such as a DaemonSet's.
	demand  *demand
	message string
	// nth counts the problems of one key, and starts anew for each outage.
	nth int
	// remedy, if set, is a group whose empty node the scheduler would give the pod.
	remedy *group
	// isForeseen is set where only the packing model has found it.
	isForeseen bool
}

// verdict is what a check found. The answer has passed if it has no problems.
type verdict struct {
	problems    []problem
	unplaceable []report.Unplaceable
	// evictedWhole is set where draining all the nodes at once would take a workload down.
	evictedWhole bool
	// tied holds the workloads with a pod that no node outside a lost domain could take.
	tied []*sim.Workload
}

// baseline is what is wrong before the what-ifs and the answer.
type baseline struct {
	faults     map[problemKey]fault.Fault
	unrollable sets.Set[*sim.Workload]
}

func measureBaseline(c *sim.Cluster) (b baseline, err error) {
	b.unrollable = sets.New[*sim.Workload]()
	for _, w := range c.Workloads() {
		why, err := whyUnrollable(c, w)
		if err != nil {
			return b, err
		}
		if why != "" {
			b.unrollable.Insert(w)
		}
	}
	b.faults, err = faultsOfPlacement(c)
	return b, err
}

func whyUnrollable(c *sim.Cluster, w *sim.Workload) (string, error) {
	replicas := w.Replicas()
	if w.Kind != policy.KindDeployment || len(replicas) == 0 {
		return "", nil
	}
	if sample := replicas[0]; !c.Controllers.MayStall(w) && !sim.HasHardTerms(sample.Object) {
		if _, elsewhere, err := c.Controllers.IsReplaceable(sample); elsewhere || err != nil {
			return "", err
		}
	}
	return c.Controllers.WhyUnrollable(w)
}

// faultsOfPlacement adds up the amounts of each workload's faults that a choice of nodes can cause.
func faultsOfPlacement(c *sim.Cluster) (map[problemKey]fault.Fault, error) {
	found, shares := map[problemKey]fault.Fault{}, c.ShareTally(c.Pods())
	for _, w := range c.Workloads() {
		pods := w.Replicas()
		if len(pods) == 0 || pods[0].Identity.NodeBound() {
			continue
		}
		faults, err := c.Assess(pods, shares, fault.Uneven, fault.Unenforced, fault.Pending, fault.Refused)
		if err != nil {
			return nil, err
		}
		for _, f := range faults {
			key := problemKey{kind: f.Kind, workload: w}
			f.Amount += found[key].Amount
			found[key] = f
		}
	}
	return found, nil
}

// checker simulates one answer.
type checker struct {
	*sizer
	verdict
	// thorough goes on through all outages after the first problem.
	thorough bool
	// unplaced holds the pods that no node could take.
	unplaced sets.Set[*sim.Pod]
	seen     map[problemKey]int
}

// check simulates an answer, and keeps it if it passes and is the best so far.
func (s *sizer) check(a *answer, thorough bool) ([]problem, error) {
	k := &checker{sizer: s, thorough: thorough, unplaced: sets.New[*sim.Pod](), seen: map[problemKey]int{}}
	s.checks++
	s.work += len(s.members) + len(s.demands)/4
	err := s.Cluster.Try(func() error {
		for _, step := range []func() error{func() error { return k.carryOut(a) }, k.findNewFaults, k.loseEachDomain, k.rollEach} {
			if err := step(); err != nil || len(k.problems) > 0 {
				return err
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(k.problems) > 0:
		s.failed[a.key()] = k.problems[0].message
	case s.best == nil || s.compare(a, s.best) < 0:
		s.best, s.verdict = a.clone(), k.verdict
	}
	return k.problems, nil
}

// carryOut adds and drains nodes as diff would, and then takes the drained ones away.
func (k *checker) carryOut(a *answer) error {
	c, preemptions := k.Cluster, len(k.Cluster.Preemptions())
	k.ShowProgress(fmt.Sprintf("checking answer %d, which costs %s", k.checks, strconv.FormatFloat(k.costOf(a).amount(), 'f', -1, 64)), 0, 0)
	for i, count := range a.added {
		if offer := k.groups[i].offer; count > 0 {
			if _, err := c.AddCopies(offer.Model, offer.Node, count); err != nil {
				return err
			}
		}
	}
	var gone []string
	for i, m := range k.members {
		if a.removed[i] {
			gone = append(gone, m.node.Name)
			c.EditNode(m.node.Name, sim.Cordon)
		}
	}
	err := c.Controllers.SyncDaemonSets()
	toEvict := slices.DeleteFunc(c.PodsOn(gone...), func(p *sim.Pod) bool { return p.Identity.NodeBound() || p.Terminating() || p.Workload.IsJob() })
	if err := errors.Join(err, c.Schedule(c.PodsOn(""))); err != nil {
		return err
	}
	_, err = c.Drain(slices.DeleteFunc(slices.Clone(toEvict), func(p *sim.Pod) bool { return p.Deleted || !slices.Contains(gone, p.Node()) }))
	if err := errors.Join(err, c.Schedule(c.PodsOn(""))); err != nil {
		return err
	}
	if err := k.findPending(sets.New(toEvict...)); err != nil {
		return err
	}
	for _, p := range c.Preemptions()[preemptions:] {
		k.add(problem{problemKey: problemKey{kind: fault.Preempted, workload: p.By.Workload}, message: fmt.Sprintf("%s would preempt %s", p.By, p.Victim)})
	}
	for _, p := range c.PodsOn(gone...) {
		if !p.Identity.NodeBound() && !p.Terminating() && !p.Workload.IsJob() {
			k.add(problem{problemKey: problemKey{kind: fault.Blocked, workload: p.Workload}, message: fmt.Sprintf("%s would not leave %s: %s", p, p.Node(), cmp.Or(p.Blocked, "it tolerates a cordon"))})
		}
	}
	k.findUnproven(toEvict)
	k.evictedWhole = slices.ContainsFunc(toEvict, func(p *sim.Pod) bool { return p.Workload.EvictedWhole() })
	for _, name := range gone {
		err = errors.Join(err, c.Retire(name))
	}
	return err
}

// findPending counts as a problem each pod without a node that had one, or that some node could take.
func (k *checker) findPending(evicted sets.Set[*sim.Pod]) error {
	remedies := map[*sim.Workload]*group{}
	for _, p := range k.Cluster.PodsOn("") {
		if p.Terminating() {
			continue
		}
		found := problem{problemKey: problemKey{kind: fault.Pending, workload: p.Workload}, message: p.String() + " would find no node"}
		if err := k.findRemedy(&found, p, remedies); err != nil {
			return err
		}
		if (found.remedy != nil || evicted.Has(p)) && k.add(found) {
			continue
		}
		k.unplaced.Insert(p)
		k.unplaceable = append(k.unplaceable, report.Unplaceable{Namespace: p.Object.Namespace, Pod: p.Object.Name, Workload: p.Workload.Name, Message: k.whyUnplaceable(p)})
	}
	return nil
}

func (k *checker) whyUnplaceable(p *sim.Pod) string {
	d := k.demandFor(p)
	switch {
	case d == nil || p.NotCreated || slices.Contains(d.places.has, true):
		return p.Reason
	case !slices.ContainsFunc(k.groups, func(g *group) bool { return g.admits[d.rule.index] }):
		return "no pool has the labels, taints and zone that it needs"
	}
	for r, name := range k.resources {
		if !slices.ContainsFunc(k.groups, func(g *group) bool { return g.admits[d.rule.index] && g.room[r] >= d.size[r] }) {
			return fmt.Sprintf("it requests %s %s, and no type that it may use has that much beside its DaemonSet pods", new(requestsOf(p.Object)[name]), name)
		}
	}
	return "no type that it may use has all that it requests"
}

// demandFor returns the pod's own demand, or else that of a sibling, or nil.
func (k *checker) demandFor(p *sim.Pod) *demand {
	return cmp.Or(k.demandOfPod[p], k.demandOf[p.Workload])
}

// findRemedy asks the scheduler whether an empty node would take an unbound pod. known holds its earlier answers.
func (k *checker) findRemedy(found *problem, p *sim.Pod, known map[*sim.Workload]*group) error {
	found.demand = k.demandFor(p)
	if remedy, asked := known[p.Workload]; found.demand == nil || p.NotCreated || !p.Queued() || asked && len(found.demand.rule.volumes) == 0 {
		found.remedy = remedy
		return nil
	}
	tried := sets.New[string]()
	for _, g := range k.groupsFor(*found) {
		// Only its zone and its pool can make another group of these do better.
		if place := g.pool + "/" + g.zone + "/" + g.domain; !tried.Has(place) && found.remedy == nil {
			tried.Insert(place)
			if err := k.Cluster.Try(func() error { return k.tryEmptyNode(found, p, g) }); err != nil {
				return err
			}
		}
	}
	known[p.Workload] = found.remedy
	return nil
}

func (k *checker) tryEmptyNode(found *problem, p *sim.Pod, g *group) error {
	offer := cmp.Or(g.offer, &pool.Offer{Model: g.sample.Name, Node: g.sample})
	names, err := k.Cluster.AddCopies(offer.Model, offer.Node, 1)
	if err != nil {
		return err
	}
	k.work++
	return k.Cluster.Probe(p, func(probe *engine.Probe) error {
		if probe.Filter(probe.Node(names[0])).IsSuccess() {
			found.remedy = g
		}
		return nil
	})
}

func (k *checker) findNewFaults() error {
	now, err := faultsOfPlacement(k.Cluster)
	for _, w := range k.Cluster.Workloads() {
		for _, kind := range fault.Assessed() {
			key := problemKey{kind: kind, workload: w}
			if f, has := now[key]; has && f.Amount > k.faults[key].Amount {
				k.add(problem{problemKey: key, message: fmt.Sprintf("%s would be %s: %s", w, kind, f.Message)})
			}
		}
	}
	return err
}

func (k *checker) rollEach() error {
	for _, w := range k.Cluster.Workloads() {
		if k.unrollable.Has(w) || len(k.problems) > 0 && !k.thorough || slices.ContainsFunc(w.Pods(), k.unplaced.Has) {
			continue
		}
		why, err := whyUnrollable(k.Cluster, w)
		if err != nil {
			return err
		}
		if why != "" {
			k.add(problem{problemKey: problemKey{kind: fault.Unrollable, workload: w}, message: w.String() + " would have no room to roll"})
		}
	}
	return nil
}
