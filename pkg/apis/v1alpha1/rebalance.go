package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

// Rebalance lets role-controller move running pods. The controller supplies the defaults.
type Rebalance struct {
	// DryRun shows the plan in the status, and moves nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// Fix lists the faults to mend. The default is all but Draining and Unpreferred.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	Fix []Fault `json:"fix,omitzero"`

	// Settle is how long a fault must last before it is mended. The default is 5m.
	Settle *metav1.Duration `json:"settle,omitempty"`

	// MaxInFlight is how many of the policy's workloads may be moving at once. The default is 1.
	// +kubebuilder:validation:Minimum=1
	MaxInFlight *int32 `json:"maxInFlight,omitempty"`

	// AllowDowntime lets a workload's only ready replica be evicted, if its replacement cannot start first.
	AllowDowntime bool `json:"allowDowntime,omitempty"`

	// RequestNodes lets a replacement wait for an autoscaler to add its node, while the old pod serves.
	RequestNodes bool `json:"requestNodes,omitempty"`

	// DeleteEmptyDirData lets a pod move although that loses the data in its emptyDir volumes.
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`
}

// Fault is a reason to move a pod.
// +kubebuilder:validation:Enum=Draining;Misplaced;Intruder;OffShare;Uneven;Unpreferred
type Fault string

// The faults, in the order in which they are mended.
const (
	FaultDraining    Fault = "Draining"
	FaultMisplaced   Fault = "Misplaced"
	FaultIntruder    Fault = "Intruder"
	FaultOffShare    Fault = "OffShare"
	FaultUneven      Fault = "Uneven"
	FaultUnpreferred Fault = "Unpreferred"
)

const defaultSettle = 5 * time.Minute

// Faults returns Fix, or its default. The receiver may be nil.
func (r *Rebalance) Faults() []Fault {
	if r == nil || r.Fix == nil {
		return []Fault{FaultMisplaced, FaultIntruder, FaultOffShare, FaultUneven}
	}
	return r.Fix
}

// SettleTime returns Settle, or its default.
func (r *Rebalance) SettleTime() time.Duration {
	return ptr.Deref(r.Settle, metav1.Duration{Duration: defaultSettle}).Duration
}

// InFlightLimit returns MaxInFlight, or its default.
func (r *Rebalance) InFlightLimit() int { return int(ptr.Deref(r.MaxInFlight, 1)) }

func (r *Rebalance) validate(path *field.Path) field.ErrorList {
	if r == nil {
		return nil
	}
	var errs field.ErrorList
	if r.Fix != nil && len(r.Fix) == 0 {
		errs = append(errs, field.Required(path.Child("fix"), "list a fault, or leave fix out for the default; dryRun moves nothing"))
	}
	seen := sets.New[string]()
	for i, fault := range r.Fix {
		item := path.Child("fix").Index(i)
		errs = append(errs, validateOneOf(fault, item, FaultDraining, FaultMisplaced, FaultIntruder, FaultOffShare, FaultUneven, FaultUnpreferred)...)
		errs = append(errs, validateUnique(string(fault), seen, item)...)
	}
	if r.SettleTime() < 0 {
		errs = append(errs, field.Invalid(path.Child("settle"), r.Settle.Duration.String(), limits.SettleRule))
	}
	if limit := r.InFlightLimit(); limit < 1 || limit > limits.InFlight {
		errs = append(errs, field.Invalid(path.Child("maxInFlight"), limit, limits.InFlightRule))
	}
	return errs
}
