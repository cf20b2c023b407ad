package size

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/survive"
)

const byNode = "node"

// amounts holds a quantity for each of a catalogue's resources.
type amounts []float64

func (a amounts) add(other amounts, times float64) {
	for i := range a {
		a[i] += other[i] * times
	}
}

func (a amounts) holds(other amounts) bool {
	for i := range a {
		if other[i] > 0 && a[i] < other[i] {
			return false
		}
	}
	return true
}

// times returns how often other goes into a.
func (a amounts) times(other amounts) float64 {
	most := math.Inf(1)
	for i := range a {
		if other[i] > 0 {
			most = min(most, math.Floor(a[i]/other[i]))
		}
	}
	return max(most, 0)
}

// catalogue is the nodes that there are and could be, and the pods that need them.
type catalogue struct {
	// resources starts with CPU, memory and pods.
	resources []corev1.ResourceName
	unit      string
	groups    []*group
	members   []*member
	// demands is in the order in which pods are scheduled.
	demands     []*demand
	demandOfPod map[*sim.Pod]*demand
	demandOf    map[*sim.Workload]*demand
	rules       []*rule
	limits      []need
	domainOf    func(*corev1.Node) string
}

// group is nodes that cost the same, and that take the same pods.
type group struct {
	index                        int
	pool, typeName, zone, domain string
	cost                         money
	sample                       *corev1.Node
	// room is the most that a node has beside its DaemonSet pods.
	room amounts
	// admits is by the index of a rule.
	admits []bool
	// members holds the nodes that there are, those that should stay first.
	members []*member
	// offer is nil for a group that cannot grow.
	offer *pool.Offer
}

func newCatalogue(r *run.Run, opts Options) (*catalogue, error) {
	c := r.Cluster
	k := &catalogue{demandOf: map[*sim.Workload]*demand{}, demandOfPod: map[*sim.Pod]*demand{}}
	var err error
	if k.domainOf, err = domainsBy(r, opts.Survive); err != nil {
		return nil, err
	}
	listed := pool.Offers(c.Snapshot)
	k.chooseResources(c, listed)
	k.findDemands(c)
	prices := newPriceList(r, listed)
	k.unit = prices.unit

	bySignature := map[string]*group{}
	join := func(node *corev1.Node, room amounts) *group {
		g := &group{
			index: len(k.groups), pool: pool.Of(node), typeName: pool.TypeOf(node), zone: pool.ZoneOf(node), domain: k.domainOf(node),
			cost: prices.of(node), sample: node, room: slices.Clone(room),
		}
		if opts.Survive == byNode {
			g.domain = ""
		}
		for _, rule := range k.rules {
			g.admits = append(g.admits, rule.admits(c, node))
		}
		// Nodes of one type differ a little in memory.
		signature := fmt.Sprintln(g.pool, g.typeName, g.zone, pool.CapacityTypeOf(node), g.domain, g.cost, g.admits, room[0], math.Round(room[1]/(1<<30)), room[2:], pool.IsControlPlane(node))
		if bySignature[signature] == nil {
			bySignature[signature], k.groups = g, append(k.groups, g)
		}
		g = bySignature[signature]
		for i := range room {
			g.room[i] = max(g.room[i], room[i])
		}
		return g
	}
	if err := k.addMembers(r, opts, join); err != nil {
		return nil, err
	}
	if err := k.addOffers(c, listed, join); err != nil {
		return nil, err
	}
	k.findPlaces()
	k.addLimits(c.Snapshot)
	return k, nil
}

// domainsBy returns what names the domain of any node, also of one that is yet to be added.
func domainsBy(r *run.Run, by string) (func(*corev1.Node) string, error) {
	switch by {
	case SurviveNothing:
		return func(*corev1.Node) string { return "" }, nil
	case byNode:
		return (*corev1.Node).GetName, nil
	}
	valueOf := map[string]func(*corev1.Node) string{"zone": pool.ZoneOf, "pool": pool.Of}[by]
	if valueOf == nil || len(r.Cluster.Nodes()) > 0 {
		if _, err := survive.Domains(r, by); err != nil {
			return nil, fmt.Errorf("--survive: %w", err)
		}
	}
	if valueOf == nil || slices.ContainsFunc(r.Cluster.Nodes(), func(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, by) }) {
		valueOf = func(node *corev1.Node) string { return node.Labels[by] }
	}
	return func(node *corev1.Node) string {
		if value := valueOf(node); value != "" {
			return by + " " + value
		}
		return "the nodes of no " + by
	}, nil
}

// chooseResources leaves out those that no node lists, as a driver may give them.
func (k *catalogue) chooseResources(c *sim.Cluster, offers []pool.Offer) {
	k.resources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	listed, wanted := sets.New[corev1.ResourceName](), sets.New[corev1.ResourceName]()
	for _, node := range c.Nodes() {
		listed.Insert(slices.Collect(maps.Keys(node.Status.Allocatable))...)
	}
	for _, offer := range offers {
		listed.Insert(slices.Collect(maps.Keys(offer.Node.Status.Allocatable))...)
	}
	for _, w := range c.Workloads() {
		if pods := w.Pods(); len(pods) > 0 {
			wanted.Insert(slices.Collect(maps.Keys(requestsOf(pods[len(pods)-1].Object)))...)
		}
	}
	k.resources = append(k.resources, sets.List(listed.Intersection(wanted).Delete(k.resources...))...)
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return requests
}

// amountsOf counts CPU in thousandths, so that all sums are exact.
func (k *catalogue) amountsOf(list corev1.ResourceList) amounts {
	all := make(amounts, len(k.resources))
	for i, name := range k.resources {
		all[i] = float64(new(list[name]).Value())
	}
	all[0] = float64(list.Cpu().MilliValue())
	return all
}

// addOffers adds each node that could be had for a moment, to see what its DaemonSet pods leave of it.
func (k *catalogue) addOffers(c *sim.Cluster, listed []pool.Offer, join func(*corev1.Node, amounts) *group) error {
	var offers []pool.Offer
	present := sets.New[string]()
	for _, g := range k.groups {
		if !pool.IsControlPlane(g.sample) {
			offers = append(offers, pool.Offer{Name: g.sample.Name, Model: g.sample.Name, Node: g.sample})
			present.Insert(g.pool + "/" + g.typeName + "/" + g.zone)
		}
	}
	offers = append(offers, slices.DeleteFunc(slices.Clone(listed), func(o pool.Offer) bool { return present.Has(o.Name) })...)
	return c.Try(func() error {
		names, rooms := make([]string, len(offers)), map[string]amounts{}
		for i, offer := range offers {
			added, err := c.AddCopies(offer.Model, offer.Node, 1)
			if err != nil {
				return err
			}
			names[i], rooms[added[0]] = added[0], k.amountsOf(offer.Node.Status.Allocatable)
		}
		if err := c.Controllers.SyncDaemonSets(); err != nil {
			return err
		}
		for _, p := range c.PodsOn(append([]string{""}, names...)...) {
			if node, _ := daemonutil.GetTargetNodeName(p.Object); p.Identity.NodeBound() && rooms[node] != nil {
				rooms[node].add(k.amountsOf(requestsOf(p.Object)), -1)
			}
		}
		for i, name := range names {
			if slices.Min(rooms[name]) >= 0 {
				g := join(c.Node(name), rooms[name])
				g.offer = cmp.Or(g.offer, &offers[i])
			}
		}
		return nil
	})
}

// addLimits holds each of Karpenter's pools to its limits, or to what it has if that is more.
func (k *catalogue) addLimits(snap *cluster.Snapshot) {
	for _, given := range snap.NodePools {
		for _, name := range slices.Sorted(maps.Keys(given.Spec.Limits)) {
			why := fmt.Sprintf("the NodePool %s is limited to %s %s", given.Name, new(given.Spec.Limits[name]), name)
			limit, now := need{gives: make([]float64, len(k.groups)), why: why}, 0.0
			for _, g := range k.groups {
				if g.pool != given.Name {
					continue
				}
				amount := max(new(g.sample.Status.Capacity[name]).AsApproximateFloat64(), new(g.sample.Status.Allocatable[name]).AsApproximateFloat64())
				if name == "nodes" {
					amount = 1
				}
				limit.gives[g.index], now = -amount, now+amount*float64(len(g.members))
			}
			limit.least = -max(now, new(given.Spec.Limits[name]).AsApproximateFloat64())
			k.limits = append(k.limits, limit)
		}
	}
}
