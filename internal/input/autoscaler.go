package input

import (
	"cmp"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// autoscaler is a HorizontalPodAutoscaler of any version, or KEDA's ScaledObject.
type autoscaler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Target      autoscalingv1.CrossVersionObjectReference `json:"scaleTargetRef"`
		MinReplicas int32                                     `json:"minReplicas"`
		MaxReplicas int32                                     `json:"maxReplicas"`
		// These two are KEDA's.
		MinReplicaCount int32 `json:"minReplicaCount"`
		MaxReplicaCount int32 `json:"maxReplicaCount"`
	} `json:"spec"`
}

// applyAutoscalers raises each workload's replicas to its autoscaler's minimum. It returns the
// ranges of all, also for the workloads that the input lacks.
func (c *collector) applyAutoscalers() map[string]cluster.ReplicaRange {
	ranges := map[string]cluster.ReplicaRange{}
	for _, e := range c.entries {
		scaler, ok := e.object.(*autoscaler)
		if !ok {
			continue
		}
		target := scaler.Spec.Target
		kind := cmp.Or(target.Kind, policy.KindDeployment)
		if !(policy.Identity{Kind: kind}).Replicated() {
			continue
		}
		w := c.workload(objectKey{kind, scaler.Namespace, target.Name})
		id := cluster.WorkloadID{Namespace: scaler.Namespace, Kind: kind, Name: target.Name}
		asked := cluster.ReplicaRange{Least: max(scaler.Spec.MinReplicas, scaler.Spec.MinReplicaCount), Most: max(scaler.Spec.MaxReplicas, scaler.Spec.MaxReplicaCount)}
		if w == nil {
			ranges[id.Key()] = asked
			continue
		}
		// Old charts name the legacy group, on either side.
		group := groupOf(metav1.TypeMeta{APIVersion: target.APIVersion})
		if group != "" && group != legacyGroup && group != groupOf(w.TypeMeta) {
			continue
		}
		// Zero replicas switch a HorizontalPodAutoscaler off. KEDA scales up from zero.
		if w.Replicas > 0 {
			w.Replicas = max(w.Replicas, scaler.Spec.MinReplicas)
		}
		w.Replicas = max(w.Replicas, scaler.Spec.MinReplicaCount)
		w.MinReplicas, ranges[id.Key()] = asked.Least, asked
	}
	return ranges
}
