package truth

import (
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// The kinds of change. Seeds take them in turn, so any eleven seeds in a row cover all.
const (
	drain        = "drain"
	outage       = "outage"
	taint        = "taint"
	label        = "label"
	scale        = "scale"
	rollout      = "rollout"
	preemption   = "preemption"
	movedRole    = "moved-role"
	quota        = "quota"
	devices      = "devices"
	daemonUpdate = "daemon-update"
)

var changeKinds = []string{drain, outage, taint, label, scale, rollout, preemption, movedRole, quota, devices, daemonUpdate}

const (
	poolLabel = "pool"
	taintKey  = "maintenance"
	blue      = "blue"
	green     = "green"
	anyPool   = "any"
)

// scenario is a small cluster and one change to it. A failure prints it as YAML.
type scenario struct {
	Seed   int
	Nodes  []node
	Apps   []*app
	Change change
	// Quota, if set, is made once the apps run.
	Quota *quotaRoom `json:",omitempty"`
}

// quotaRoom is a quota that leaves room for some more pods of the first app.
type quotaRoom struct {
	Resource corev1.ResourceName
	Pods     int
	// ByPriority scopes it to the first app's priority class.
	ByPriority bool
}

type node struct {
	Name, Zone, Pool string
	MilliCPU         int
	Devices          int `json:",omitempty"`
}

// app is a workload with its role and its budgets.
type app struct {
	Name, Kind         string
	Replicas, MilliCPU int
	Priority           int `json:",omitempty"`
	// Role is the pool that the app's role selects, or anyPool. An app with none goes to the default scheduler.
	Role string `json:",omitempty"`
	// Pool is the app's own node selector.
	Pool string `json:",omitempty"`
	// SpreadKey is the topology key of a hard spread constraint.
	SpreadKey    string `json:",omitempty"`
	HonorsTaints bool   `json:",omitempty"`
	OnePerNode   bool   `json:",omitempty"`
	Sidecar      bool   `json:",omitempty"`
	HostPort     bool   `json:",omitempty"`
	// Devices is how many each pod claims.
	Devices int `json:",omitempty"`
	// Tolerates is a key that the app tolerates for ever.
	Tolerates string   `json:",omitempty"`
	Budgets   []budget `json:",omitempty"`

	Recreate           bool   `json:",omitempty"`
	Surge, Unavailable string `json:",omitempty"`
	Paused             bool   `json:",omitempty"`
	Parallel           bool   `json:",omitempty"`
	OnDelete           bool   `json:",omitempty"`
	Partition          int    `json:",omitempty"`
	// NewMilliCPU goes into the template of a paused or OnDelete app once its pods run.
	NewMilliCPU int `json:",omitempty"`
}

type budget struct {
	MinAvailable, MaxUnavailable string `json:",omitempty"`
}

// change holds the what-ifs. Only those of its kind are set.
type change struct {
	Kind     string
	Drains   []string           `json:",omitempty"`
	LostZone string             `json:",omitempty"`
	Tainted  string             `json:",omitempty"`
	Effect   corev1.TaintEffect `json:",omitempty"`
	// Labelled is a node that goes to the other pool.
	Labelled string `json:",omitempty"`
	Pool     string `json:",omitempty"`
	Scaled   string `json:",omitempty"`
	Replicas int    `json:",omitempty"`
	Rolled   string `json:",omitempty"`
}

func (s *scenario) namespace() string { return fmt.Sprint("seed-", s.Seed) }

func (s *scenario) app(name string) *app {
	for _, a := range s.Apps {
		if a.Name == name {
			return a
		}
	}
	return nil
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func generate(seed int) *scenario {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	s := &scenario{Seed: seed, Change: change{Kind: changeKinds[seed%len(changeKinds)]}}
	zones := pick(d, 2, 3, 3)
	for i := range 3 + d.IntN(3) {
		s.Nodes = append(s.Nodes, node{
			Name: fmt.Sprint("n", i), Zone: fmt.Sprint("z", i%zones), Pool: []string{blue, green}[i%2], MilliCPU: pick(d, 2000, 2500, 3000, 4000),
		})
	}
	for _, name := range []string{"web", "db", "cache"}[:2+d.IntN(2)] {
		s.Apps = append(s.Apps, d.app(name))
	}
	if d.oneIn(3) || slices.Contains([]string{label, taint, daemonUpdate}, s.Change.Kind) {
		s.Apps = append(s.Apps, &app{
			Name: "agent", Kind: policy.KindDaemonSet, MilliCPU: pick(d, 100, 300), Priority: pick(d, 0, highPriority),
			Pool: pick(d, "", blue, green), Tolerates: pick(d, "", "", taintKey),
		})
	}
	d.addChange(s)
	return s
}

func (d dice) app(name string) *app {
	a := &app{
		Name: name, Kind: pick(d, policy.KindDeployment, policy.KindDeployment, policy.KindStatefulSet),
		Replicas: 2 + d.IntN(3), MilliCPU: pick(d, 300, 500, 700, 1000), Role: pick(d, "", "", anyPool, anyPool, blue, green),
		Sidecar: d.oneIn(4), OnePerNode: d.oneIn(8),
	}
	if d.oneIn(3) {
		a.SpreadKey, a.HonorsTaints = pick(d, corev1.LabelTopologyZone, corev1.LabelTopologyZone, corev1.LabelHostname), d.oneIn(3)
	}
	if a.Kind == policy.KindStatefulSet {
		a.Parallel = d.oneIn(2)
	}
	return a
}

func (d dice) budget() budget {
	if d.oneIn(2) {
		return budget{MinAvailable: pick(d, "1", "2", "3", "50%", "75%", "100%")}
	}
	return budget{MaxUnavailable: pick(d, "0", "1", "1", "2", "25%", "50%")}
}

func (d dice) addChange(s *scenario) {
	c, first, target := &s.Change, s.Apps[0], pick(d, s.Nodes...)
	switch c.Kind {
	case drain:
		d.addDrain(s)
	case outage:
		c.LostZone = target.Zone
		first.Tolerates = pick(d, "", "", "", corev1.TaintNodeUnreachable)
		first.Priority = pick(d, 0, 0, highPriority)
	case taint:
		c.Tainted, c.Effect = target.Name, pick(d, corev1.TaintEffectNoExecute, corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule)
		s.Apps[1].Tolerates = pick(d, "", "", taintKey)
		d.maybeEditTemplate(first)
		if c.Effect == corev1.TaintEffectNoSchedule {
			c.Scaled, c.Replicas = first.Name, first.Replicas+2
		}
	case label:
		c.Labelled, c.Pool = target.Name, otherPool(target.Pool)
		// It has replicas that wait for one more node.
		first.Role, first.OnePerNode, first.Replicas = c.Pool, true, 4
	case scale:
		c.Scaled, c.Replicas = first.Name, pick(d, 0, 1, first.Replicas-1, first.Replicas+1, first.Replicas+3, first.Replicas+6)
	case rollout:
		c.Rolled = first.Name
		d.addStrategy(first)
	case preemption:
		d.addPreemption(s)
	case quota:
		d.addQuota(s)
	case devices:
		d.addDevices(s)
	case daemonUpdate:
		agent := s.app("agent")
		steps := pick(d, [2]string{"1", "0"}, [2]string{"50%", "0"}, [2]string{"0", "1"}, [2]string{"0", "2"}, [2]string{"0", "100%"})
		c.Rolled, agent.Surge, agent.Unavailable, agent.HostPort, agent.OnDelete = agent.Name, steps[0], steps[1], d.oneIn(2), d.oneIn(8)
	case movedRole:
		first.Role, first.Kind, first.Parallel = blue, policy.KindDeployment, false
		first.Surge, first.Unavailable = "1", "0"
		if d.oneIn(2) {
			c.Rolled = first.Name
		} else {
			c.Drains = []string{s.Nodes[0].Name}
		}
	}
}

func (d dice) addQuota(s *scenario) {
	first := s.Apps[0]
	s.Quota = &quotaRoom{Resource: pick(d, corev1.ResourcePods, corev1.ResourceRequestsCPU), Pods: d.IntN(3), ByPriority: d.oneIn(3)}
	if s.Quota.ByPriority {
		first.Priority = lowPriority
		for _, other := range s.Apps[1:] {
			// They are outside the scope, and none is preempted.
			other.Priority = highPriority
			other.MilliCPU, first.MilliCPU = 100, 100
		}
	}
	if d.oneIn(2) {
		s.Change.Scaled, s.Change.Replicas = first.Name, first.Replicas+1+d.IntN(3)
		return
	}
	s.Change.Rolled, s.Quota.Pods = first.Name, d.IntN(2)
	steps := pick(d, [2]string{"1", "0"}, [2]string{"0", "1"}, [2]string{"1", "1"})
	first.Surge, first.Unavailable = steps[0], steps[1]
}

func (d dice) addDevices(s *scenario) {
	for i := range s.Nodes {
		s.Nodes[i].Devices = pick(d, 0, 1, 2, 2, 3)
	}
	s.Nodes[0].Devices = 2
	first := s.Apps[0]
	first.Devices, first.MilliCPU, first.Replicas = pick(d, 1, 1, 2), 300, 1+d.IntN(3)
	switch d.IntN(3) {
	case 0:
		s.Change.Scaled, s.Change.Replicas = first.Name, first.Replicas+2+d.IntN(4)
	case 1:
		s.Change.Drains = []string{s.Nodes[0].Name}
	default:
		s.Change.Rolled, first.Surge, first.Unavailable = first.Name, "1", "0"
	}
}

func otherPool(pool string) string {
	if pool == blue {
		return green
	}
	return blue
}

func (d dice) addDrain(s *scenario) {
	for _, i := range d.Perm(len(s.Nodes))[:pick(d, 1, 1, 2)] {
		s.Change.Drains = append(s.Change.Drains, s.Nodes[i].Name)
	}
	for _, a := range s.Apps {
		if a.Kind == policy.KindDaemonSet {
			continue
		}
		for range pick(d, 0, 1, 1, 1, 1, 2) {
			a.Budgets = append(a.Budgets, d.budget())
		}
	}
	s.Apps[1].Tolerates = pick(d, "", "", "", "", corev1.TaintNodeUnschedulable)
	d.maybeEditTemplate(s.Apps[0])
	// These are never evicted. A Job would wait ten seconds to replace a pod, and a bare pod would not come back.
	if d.oneIn(3) {
		s.Apps = append(s.Apps, &app{
			Name: "batch", Kind: pick(d, policy.KindJob, policy.KindPod), Replicas: 3, MilliCPU: 100, Role: anyPool,
			Budgets: []budget{pick(d, budget{MaxUnavailable: "1"}, budget{MinAvailable: "10%"})},
		})
	}
}

// maybeEditTemplate makes the template newer than the pods.
func (d dice) maybeEditTemplate(a *app) {
	if !d.oneIn(3) {
		return
	}
	a.NewMilliCPU = pick(d, 200, 1500, 2500)
	a.Paused, a.OnDelete = a.Kind == policy.KindDeployment, a.Kind == policy.KindStatefulSet
}

func (d dice) addStrategy(a *app) {
	a.MilliCPU = pick(d, 500, 1000, 1500)
	if a.Kind == policy.KindStatefulSet {
		a.Partition, a.OnDelete = pick(d, 0, 0, 1, 2), d.oneIn(8)
		return
	}
	a.Paused, a.Recreate = d.oneIn(6), d.oneIn(4)
	if !a.Recreate {
		steps := pick(d, [2]string{"1", "0"}, [2]string{"1", "0"}, [2]string{"0", "1"}, [2]string{"25%", "25%"}, [2]string{"100%", "0"})
		a.Surge, a.Unavailable = steps[0], steps[1]
	}
}

func (d dice) addPreemption(s *scenario) {
	for _, a := range s.Apps {
		if a.Kind == policy.KindDaemonSet {
			// Its successor would race with the preemptor for the node.
			a.Priority = highPriority
			continue
		}
		a.MilliCPU, a.Priority = pick(d, 700, 1000, 1200), pick(d, 0, lowPriority)
		if d.oneIn(2) {
			a.Budgets = []budget{d.budget()}
		}
	}
	s.Apps = append(s.Apps, &app{
		Name: "urgent", Kind: policy.KindDeployment, MilliCPU: pick(d, 1500, 1900, 2400), Priority: highPriority, Role: pick(d, "", anyPool, blue),
	})
	s.Change.Scaled, s.Change.Replicas = "urgent", 1+d.IntN(3)
}

func (a *app) podManagement() appsv1.PodManagementPolicyType {
	if a.Parallel {
		return appsv1.ParallelPodManagement
	}
	return appsv1.OrderedReadyPodManagement
}
