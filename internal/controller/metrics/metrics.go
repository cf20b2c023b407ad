// Package metrics holds role-controller's metrics. Only the leader has values for them.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const prefix = "role_controller_"

// The values of PlanDuration's label.
const (
	// ScopeAll is a plan for every workload, at the start and after a change to a policy.
	ScopeAll = "all"
	// ScopeChanged is a plan for the workloads that changed, or whose nodes did.
	ScopeChanged = "changed"
	// ScopeRecheck is a plan for the workloads that other pods can help or harm.
	ScopeRecheck = "recheck"
)

var factory = promauto.With(runtimemetrics.Registry)

// The gauges. Each has the label policy first.
var (
	Faults     = gauge("faults", "Pods, or for uneven and off-share workloads, that have a fault.", "role", "fault")
	Valid      = gauge("policy_valid", "1 if the policy is valid.")
	Satisfied  = gauge("policy_satisfied", "1 if the policy's pods have no fault.")
	Planned    = gauge("planned_moves", "Moves in the plan.")
	Blocked    = gauge("blocked_pods", "Pods that have a fault and cannot be moved.", "obstacle")
	InFlight   = gauge("moves_in_flight", "Moves whose replacements are not ready yet.")
	Stuck      = gauge("stuck_moves", "Moves in flight that are overdue.")
	BackingOff = gauge("workloads_backing_off", "Workloads that are not moved, as a move went wrong.")
)

// The other metrics.
var (
	Moves = factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + "moves_total", Help: "Surges and evictions begun."},
		[]string{"policy", "reason", "how"})
	Backoffs = factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + "backoffs_total", Help: "Moves that went wrong."},
		[]string{"policy", "cause"})
	CostWrites   = factory.NewCounter(prometheus.CounterOpts{Name: prefix + "deletion_cost_writes_total", Help: "Deletion costs set or removed."})
	CRDOutdated  = factory.NewGauge(prometheus.GaugeOpts{Name: prefix + "crd_outdated", Help: "1 if the RolePolicy CRD is older than the controller."})
	PlanDuration = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "plan_duration_seconds", Help: "Time taken to find faults and plan.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"scope"})
)

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return factory.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, append([]string{"policy"}, labels...))
}

// Forget removes a policy's gauges.
func Forget(policy string) {
	for _, gauges := range []*prometheus.GaugeVec{Faults, Valid, Satisfied, Planned, Blocked, InFlight, Stuck, BackingOff} {
		gauges.DeletePartialMatch(prometheus.Labels{"policy": policy})
	}
}
