package size

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// maxLostNodes bounds the outages that fail in one check. The later ones would tell the same.
const maxLostNodes = 8

func (k *checker) loseEachDomain() error {
	if k.Survive == SurviveNothing {
		return nil
	}
	domains := map[string][]string{}
	for _, node := range k.Cluster.Nodes() {
		if node.Status.Allocatable != nil {
			domains[k.domainOf(node)] = append(domains[k.domainOf(node)], node.Name)
		}
	}
	k.findFragile()
	failed := 0
	for _, domain := range slices.Sorted(maps.Keys(domains)) {
		earlier := len(k.problems)
		if earlier > 0 && !k.thorough || failed == maxLostNodes {
			break
		}
		for _, order := range k.orders() {
			if len(k.problems) > earlier {
				break
			}
			if err := k.Cluster.Try(func() error { return k.lose(domain, domains[domain], order) }); err != nil {
				return err
			}
		}
		failed += min(len(k.problems)-earlier, 1)
	}
	return nil
}

// maxPodsInTwoOrders is the size up to which a loss is also tried in the order that survive takes.
const maxPodsInTwoOrders = 500

// orders returns those in which lost pods come back. A cluster may take any, and the smallest first packs worst.
func (k *checker) orders() []func(a, b *sim.Pod) int {
	sizeOf := func(p *sim.Pod) amounts { return ptr.Deref(k.demandFor(p), demand{}).size }
	orders := []func(a, b *sim.Pod) int{func(a, b *sim.Pod) int { return slices.Compare(sizeOf(a), sizeOf(b)) }}
	if len(k.demands) <= maxPodsInTwoOrders {
		orders = append(orders, func(_, _ *sim.Pod) int { return 0 })
	}
	return orders
}

func (k *checker) keyFor(kind fault.Kind, w *sim.Workload, domain string) problemKey {
	if k.Survive == byNode {
		domain = ""
	}
	return problemKey{kind, w, domain}
}

// findFragile finds the workloads of several replicas whose ready ones are all in one domain. Where that
// cannot be helped, they must still not share a node.
func (k *checker) findFragile() {
	for _, w := range k.Cluster.Workloads() {
		replicas, domains, nodes := w.Replicas(), sets.New[string](), sets.New[string]()
		if len(replicas) < 2 || k.demandOf[w] == nil || w.IsJob() {
			continue
		}
		for _, p := range replicas {
			if p.Node() != "" {
				domains.Insert(k.domainOf(k.Cluster.Node(p.Node())))
				nodes.Insert(p.Node())
			}
		}
		if domains.Len() != 1 {
			continue
		}
		add := func(key problemKey, lost string) bool {
			return k.add(problem{problemKey: key, message: fmt.Sprintf("%s would lose every replica with %s", w, lost)})
		}
		if domain := sets.List(domains)[0]; !add(k.keyFor(fragile, w, domain), domain) && k.Survive != byNode && nodes.Len() == 1 {
			add(problemKey{kind: fragile, workload: w}, sets.List(nodes)[0])
		}
	}
}

// lose takes a domain away, and removes by force the pods that nothing else would replace.
func (k *checker) lose(domain string, nodes []string, order func(a, b *sim.Pod) int) error {
	c := k.Cluster
	clear(k.seen)
	displaced, err := c.Lose(nodes...)
	slices.SortStableFunc(displaced, order)
	if err := errors.Join(err, c.Schedule(displaced)); err != nil {
		return err
	}
	stuck := slices.DeleteFunc(slices.Clone(displaced), func(p *sim.Pod) bool { return p.Blocked == "" })
	for _, p := range stuck {
		err = errors.Join(err, c.Controllers.Replace(p))
	}
	if err := errors.Join(err, c.Schedule(stuck)); err != nil {
		return err
	}
	remedies := map[*sim.Workload]*group{}
	for _, p := range c.PodsOn("") {
		if p.Terminating() || k.unplaced.Has(p) {
			continue
		}
		found := problem{problemKey: k.keyFor(fault.Outage, p.Workload, domain), message: fmt.Sprintf("after the loss of %s, %s would find no node", domain, p)}
		if err := k.findRemedy(&found, p, remedies); err != nil {
			return err
		}
		// With no remedy, its own rules or volumes tie it to the domain.
		if found.remedy != nil {
			k.add(found)
		} else {
			k.tied = append(k.tied, p.Workload)
		}
	}
	return nil
}
