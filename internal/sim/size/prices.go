package size

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// priceList gives the cost of any node.
type priceList struct {
	unit  string
	types []cluster.NodeType
	// perCPU is for a node that has no price.
	perCPU float64
}

func newPriceList(r *run.Run, offers []pool.Offer) priceList {
	l := priceList{unit: report.UnitPrice, types: r.Given.NodeTypes}
	nodes := slices.Clone(r.Cluster.Nodes())
	for _, offer := range offers {
		nodes = append(nodes, offer.Node)
	}
	var total, cpus float64
	for _, node := range nodes {
		if price := l.known(node); price > 0 {
			total, cpus = total+price, cpus+cpusOf(node)
		}
	}
	if cpus == 0 {
		r.Warnings.Add("no price is known, so cost is counted in CPUs; give --types, or label the nodes with " + pool.PriceLabel)
		return priceList{unit: report.UnitCPU, perCPU: 1}
	}
	l.perCPU = total / cpus
	for _, node := range r.Cluster.Nodes() {
		if l.known(node) == 0 {
			r.Warnings.Add("these nodes have no price, so each of their CPUs is taken to cost the average; list their types in --types", node.Name)
		}
	}
	return l
}

// known returns 0 for a node with no price. The file counts before the label, but not for a spot node.
func (l priceList) known(node *corev1.Node) float64 {
	labelled, listed := pool.LabelledPrice(node), 0.0
	for _, t := range l.types {
		if t.Name == pool.TypeOf(node) && (t.Pool == pool.Of(node) || t.Pool == "" && listed == 0) {
			listed = t.Price
		}
	}
	if pool.CapacityTypeOf(node) == "spot" {
		return cmp.Or(labelled, listed)
	}
	return cmp.Or(listed, labelled)
}

// of is never 0, or there would be no end to the nodes that an answer could add.
func (l priceList) of(node *corev1.Node) money {
	return max(moneyOf(cmp.Or(l.known(node), l.perCPU*cpusOf(node))), 1)
}

func cpusOf(node *corev1.Node) float64 { return node.Status.Allocatable.Cpu().AsApproximateFloat64() }
