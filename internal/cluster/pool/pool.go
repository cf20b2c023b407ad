// Package pool tells which nodes form a pool, and which nodes a pool could grow by.
package pool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

const (
	// KarpenterLabel names a node's NodePool.
	KarpenterLabel = "karpenter.sh/nodepool"
	// PriceLabel holds what an hour of a node costs.
	PriceLabel = "eks-node-viewer/instance-price"

	capacityTypeLabel = "karpenter.sh/capacity-type"
	usualPodLimit     = "110"
)

// nameLabels are the labels by which clouds and provisioners name a node's pool.
var nameLabels = []string{
	KarpenterLabel, "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup",
	"kubernetes.azure.com/agentpool", "doks.digitalocean.com/node-pool", "kops.k8s.io/instancegroup", "agentpool", "pool",
}

// Of returns the name of the node's pool, or "".
func Of(node *corev1.Node) string {
	if i := slices.IndexFunc(nameLabels, func(label string) bool { return node.Labels[label] != "" }); i >= 0 {
		return node.Labels[nameLabels[i]]
	}
	return ""
}

// TypeOf returns the node's instance type, or "".
func TypeOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}

// ZoneOf returns the node's zone, or "".
func ZoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// CapacityTypeOf returns spot or on-demand, or "" where no label tells.
func CapacityTypeOf(node *corev1.Node) string {
	given := cmp.Or(node.Labels[capacityTypeLabel], node.Labels["eks.amazonaws.com/capacityType"], node.Labels["kubernetes.azure.com/scalesetpriority"])
	switch {
	case strings.EqualFold(given, "spot") || node.Labels["cloud.google.com/gke-spot"] == "true":
		return "spot"
	case given != "":
		return "on-demand"
	}
	return ""
}

// IsControlPlane reports whether the node runs the control plane.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "controlplane", "master", "etcd"}, func(role string) bool {
		return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/"+role)
	})
}

// Offer is a node of a listed type that a pool could get in one zone.
type Offer struct {
	// Name is POOL/TYPE/ZONE.
	Name string
	// Model names the node whose DaemonSet pods and attach limits it gets. It is empty where the pool has no node.
	Model string
	Node  *corev1.Node
}

// Offers returns what each type would be in each pool that it suits, and in each of that pool's zones.
func Offers(snap *cluster.Snapshot) []Offer {
	var offers []Offer
	for _, model := range models(snap) {
		types := snap.NodeTypes
		if len(types) == 0 && model.Name == "" {
			types = typesOf(snap.Nodes)
		}
		named := sets.New[string]()
		for _, t := range types {
			node := asType(model, t)
			if suits(t, model) && allows(snap.NodePool(Of(model)), node) && !named.Has(t.Name) {
				named.Insert(t.Name)
				offers = append(offers, Offer{Name: Of(model) + "/" + t.Name + "/" + ZoneOf(model), Model: model.Name, Node: node})
			}
		}
	}
	return offers
}

// models returns a node for each pool and zone. Those that stand for a NodePool in a zone where it has no node have no name.
func models(snap *cluster.Snapshot) []*corev1.Node {
	byPlace, zones := map[string]*corev1.Node{}, sets.New[string]()
	for _, node := range snap.Nodes {
		if IsControlPlane(node) {
			continue
		}
		zones.Insert(ZoneOf(node))
		// A list price is one for a node on demand.
		rank := func(n *corev1.Node) string { return fmt.Sprint(CapacityTypeOf(n) == "spot", n.Name) }
		if place := Of(node) + "/" + ZoneOf(node); byPlace[place] == nil || rank(node) < rank(byPlace[place]) {
			byPlace[place] = node
		}
	}
	if zones.Len() == 0 {
		zones.Insert("")
	}
	for _, given := range snap.NodePools {
		for _, zone := range valuesFor(given, corev1.LabelTopologyZone, sets.List(zones)) {
			if place := given.Name + "/" + zone; byPlace[place] == nil {
				byPlace[place] = firstNodeOf(given, zone)
			}
		}
	}
	var sorted []*corev1.Node
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		sorted = append(sorted, byPlace[place])
	}
	return sorted
}

func valuesFor(given *cluster.NodePool, key string, otherwise []string) []string {
	for _, r := range given.Spec.Template.Spec.Requirements {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
			return r.Values
		}
	}
	return otherwise
}

func firstNodeOf(given *cluster.NodePool, zone string) *corev1.Node {
	template := given.Spec.Template
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: template.Spec.Taints}}
	node.Labels = labels.Merge(template.Metadata.Labels, labels.Set{KarpenterLabel: given.Name, corev1.LabelOSStable: "linux"})
	for _, r := range template.Spec.Requirements {
		switch {
		case r.Operator != corev1.NodeSelectorOpIn || len(r.Values) == 0 || r.Key == corev1.LabelArchStable && len(r.Values) > 1:
		case r.Key == capacityTypeLabel && slices.Contains(r.Values, "on-demand"):
			node.Labels[r.Key] = "on-demand"
		default:
			node.Labels[r.Key] = r.Values[0]
		}
	}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	return node
}

// typesOf stands in for a types file.
func typesOf(nodes []*corev1.Node) []cluster.NodeType {
	var types []cluster.NodeType
	for _, node := range nodes {
		if name := TypeOf(node); name != "" && !slices.ContainsFunc(types, func(t cluster.NodeType) bool { return t.Name == name }) {
			types = append(types, cluster.NodeType{Name: name, Arch: node.Labels[corev1.LabelArchStable], Allocatable: node.Status.Allocatable, Price: LabelledPrice(node)})
		}
	}
	return types
}

// LabelledPrice returns 0 for a node with no price.
func LabelledPrice(node *corev1.Node) float64 {
	if price, err := strconv.ParseFloat(node.Labels[PriceLabel], 64); err == nil && price > 0 && price <= cluster.MaxPrice {
		return price
	}
	return 0
}

// suits keeps a pool to its architecture, and one with GPUs to types that have some.
func suits(t cluster.NodeType, model *corev1.Node) bool {
	arch := model.Labels[corev1.LabelArchStable]
	if t.Pool != "" && t.Pool != Of(model) || t.Arch != "" && arch != "" && t.Arch != arch {
		return false
	}
	for name, amount := range model.Status.Allocatable {
		if own := t.Allocatable[name]; t.Pool == "" && strings.HasSuffix(string(name), "/gpu") && !amount.IsZero() && own.IsZero() {
			return false
		}
	}
	return true
}

// allows passes over the requirements on labels that a types file does not give. given may be nil.
func allows(given *cluster.NodePool, node *corev1.Node) bool {
	if given == nil {
		return true
	}
	return !slices.ContainsFunc(given.Spec.Template.Spec.Requirements, func(r corev1.NodeSelectorRequirement) bool {
		selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{r}}}})
		return metav1.HasLabel(node.ObjectMeta, r.Key) && err == nil && !selector.Match(node)
	})
}

func asType(model *corev1.Node, t cluster.NodeType) *corev1.Node {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: model.Spec.Taints}}
	node.Name = strings.Trim(Of(model)+"-"+t.Name+"-"+ZoneOf(model), "-")
	node.Labels = maps.Clone(model.Labels)
	// Labels such as karpenter.k8s.aws/instance-cpu describe the model's type.
	maps.DeleteFunc(node.Labels, func(key, _ string) bool {
		return strings.Contains(key, "/instance-") || strings.HasSuffix(key, "/machine-family")
	})
	node.Labels = labels.Merge(node.Labels, labels.Set{corev1.LabelInstanceTypeStable: t.Name, PriceLabel: strconv.FormatFloat(t.Price, 'f', -1, 64)})
	node.Labels[corev1.LabelArchStable] = cmp.Or(t.Arch, node.Labels[corev1.LabelArchStable], "amd64")
	size := corev1.ResourceList{corev1.ResourcePods: resource.MustParse(usualPodLimit)}
	for _, name := range []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceEphemeralStorage} {
		if amount, given := model.Status.Allocatable[name]; given {
			size[name] = amount
		}
	}
	maps.Copy(size, t.Allocatable)
	node.Status = corev1.NodeStatus{Allocatable: size, Capacity: size, DeclaredFeatures: model.Status.DeclaredFeatures, NodeInfo: model.Status.NodeInfo}
	return node
}
