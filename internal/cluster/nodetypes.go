package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxPrice is far above what any node costs for an hour, in any currency.
const MaxPrice = 1e8

// NodeType is a kind of machine that can be had.
type NodeType struct {
	Name string
	// Arch and Pool are empty where any will do.
	Arch, Pool  string
	Allocatable corev1.ResourceList
	// Price is that of an hour, or 0 if it is not known.
	Price float64
}

// NodePool is what we read of Karpenter's.
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Limits   corev1.ResourceList `json:"limits"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Taints       []corev1.Taint                   `json:"taints"`
				Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// NodePool returns nil if the snapshot has none of that name.
func (s *Snapshot) NodePool(name string) *NodePool {
	if i := slices.IndexFunc(s.NodePools, func(pool *NodePool) bool { return pool.Name == name }); i >= 0 {
		return s.NodePools[i]
	}
	return nil
}
