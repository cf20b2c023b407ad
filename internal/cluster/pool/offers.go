package pool

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// Offer is a node of a listed type that a pool could get in one zone.
type Offer struct {
	// Name is POOL/TYPE/ZONE.
	Name string
	// Model names the node whose DaemonSet pods and attach limits it gets. It is empty where the pool has no node.
	Model string
	Node  *corev1.Node
	// Doubts says what the input leaves open about such a node.
	Doubts []string
}

// Offers returns what each type would be in each pool that it suits, and in each of that pool's zones.
func Offers(snap *cluster.Snapshot) []Offer {
	var offers []Offer
	present := typesOf(snap.Nodes)
	for _, model := range models(snap) {
		types := snap.NodeTypes
		if len(types) == 0 && model.Name == "" {
			types = present
		}
		named := sets.New[string]()
		for _, t := range types {
			t.Arch = cmp.Or(t.Arch, archOf(t.Name, present))
			node := asType(model, t)
			if suits(t, model) && allows(snap.NodePool(Of(model)), node) && !named.Has(t.Name) {
				named.Insert(t.Name)
				offers = append(offers, Offer{
					Name: Of(model) + "/" + t.Name + "/" + ZoneOf(model), Model: model.Name, Node: node,
					Doubts: doubtsOf(t, model, node, snap.NodePool(Of(model))),
				})
			}
		}
	}
	return offers
}

func archOf(typeName string, known []cluster.NodeType) string {
	if i := slices.IndexFunc(known, func(t cluster.NodeType) bool { return t.Name == typeName }); i >= 0 {
		return known[i].Arch
	}
	return ""
}

// doubtsOf takes a given that may be nil.
func doubtsOf(t cluster.NodeType, model, node *corev1.Node, given *cluster.NodePool) (doubts []string) {
	if t.Arch == "" && (model.Name == "" || model.Labels[corev1.LabelArchStable] != "") {
		doubts = append(doubts, "these types are taken to be "+node.Labels[corev1.LabelArchStable]+"; say so in an arch column, as no pod may start on another architecture")
	}
	for _, r := range ptr.Deref(given, cluster.NodePool{}).Spec.Template.Spec.Requirements {
		if !metav1.HasLabel(node.ObjectMeta, r.Key) {
			doubts = append(doubts, fmt.Sprintf("the NodePool %s has a requirement on %s, which is not checked for these types", given.Name, r.Key))
		}
	}
	return doubts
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

// awsTypeName splits a name such as m6g.xlarge into the labels that NodePools select by.
var awsTypeName = regexp.MustCompile(`^(?P<family>(?P<category>[a-z]+)(?P<generation>\d+)[a-z0-9-]*)\.(?P<size>[a-z0-9-]+)$`)

func asType(model *corev1.Node, t cluster.NodeType) *corev1.Node {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: model.Spec.Taints}}
	node.Name = strings.Trim(Of(model)+"-"+t.Name+"-"+ZoneOf(model), "-")
	node.Labels = maps.Clone(model.Labels)
	// Labels such as karpenter.k8s.aws/instance-cpu describe the model's type.
	maps.DeleteFunc(node.Labels, func(key, _ string) bool {
		return strings.Contains(key, "/instance-") || strings.HasSuffix(key, "/machine-family")
	})
	node.Labels = labels.Merge(node.Labels, labels.Set{corev1.LabelInstanceTypeStable: t.Name, PriceLabel: strconv.FormatFloat(t.Price, 'f', -1, 64)})
	if parts := awsTypeName.FindStringSubmatch(t.Name); parts != nil && node.Labels[KarpenterLabel] != "" {
		for i, part := range awsTypeName.SubexpNames()[1:] {
			node.Labels["karpenter.k8s.aws/instance-"+part] = parts[i+1]
		}
	}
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
