// Package limits holds the bounds on a RolePolicy that the Go validation and the CRD share.
package limits

// The most entries in each list or map. The API server multiplies these to estimate the cost of
// the CRD's CEL rules, and refuses a CRD that costs too much.
const (
	Namespaces  = 4096
	Roles       = 512
	Workloads   = 4096
	Tolerations = 128
	SpreadKeys  = 10
	Shares      = 8
	// Selectors bounds nodeSelectors and prefer.
	Selectors = 32
	// Requirements bounds a selector's matchLabels and its matchExpressions.
	Requirements = 32
	Values       = 8192
)

// The form of a name or * glob.
const (
	NamespaceLength  = 63
	NamespacePattern = `^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$`
	WorkloadLength   = 253
	// WorkloadPattern allows a final dash, as a generateName has one.
	WorkloadPattern = `^[a-z0-9*][-a-z0-9.*]*$`
)

// The form of a share.
const (
	PercentagePattern = `^(100|[1-9]?[0-9])%$`
	AmountRule        = "must be a whole number of 0 or more, or a whole percentage from 0% to 100%"
	OneBoundRule      = "a share has either atLeast or atMost; for both, write two shares"
)

// ReservedTaintPrefix starts the taints with which Kubernetes marks a node as unfit for pods.
const ReservedTaintPrefix = "node.kubernetes.io/"

// The form of rebalance.
const (
	SettleRule = "must be a duration of 0s or more, such as 30s, 5m or 1h"
	// InFlight bounds maxInFlight, as each move in flight is kept in the policy's status.
	InFlight     = 100
	InFlightRule = "must be from 1 to 100; to move nothing, set dryRun"
)
