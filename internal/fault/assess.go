package fault

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// podChecks is in the order in which the faults are mended.
var podChecks = []podCheck{
	refused,
	pending,
	draining,
	misplaced,
	intruder,
	unenforced,
}

var workloadChecks = []workloadCheck{
	offShare,
	uneven,
}

type podCheck struct {
	kind Kind
	// ofPlace is set where the fault comes from the pod's node, so that a move to another mends it.
	// Its description then starts with the name of the node.
	ofPlace bool
	// onRequest is set for a fault that breaks no rule, and so counts only for a pod that asks for it.
	onRequest bool
	holds     func(*Pod) bool
	describe  func(*Pod) string
}

func (c *podCheck) finds(pod *Pod) bool {
	return (!c.onRequest || slices.Contains(pod.Asked, c.kind)) && c.holds(pod)
}

type workloadCheck struct {
	kind Kind
	// find returns nil where the workload does not have the fault.
	find func(*Subject) (*Fault, error)
}

// Pod is a pod as the checks see it.
type Pod struct {
	Object   *corev1.Pod
	Identity policy.Identity
	Policies *policy.Set
	// Role is nil for a pod that has none.
	Role *policy.Role
	// Node is nil for an unbound pod, and where the node's labels are not known.
	Node *corev1.Node
	// Template is that of the pod's workload, or nil if it is not known.
	Template *corev1.PodTemplateSpec
	// WhyPending is the scheduler's reason, for an unbound pod.
	WhyPending string
	// Refused is set for a pod that a quota would not let be created. WhyPending then says why.
	Refused bool
	// SpecUnknown is set where a kubectl table is all that we know of the pod.
	SpecUnknown bool
	// Asked holds the faults that the user wants mended.
	Asked []Kind
}

// Subject is one workload as the checks see it.
type Subject struct {
	Pods []Pod
	// Shares has counted these pods, and those that a role pools with them.
	Shares *policy.ShareTally
	// IsEven asks the ranking. A program that has no scheduler leaves it nil.
	IsEven func() (bool, error)
}

// Fault is one thing that is wrong with a pod or a workload.
type Fault struct {
	Kind Kind
	// Pod is an index into the subject's pods, or WholeWorkload.
	Pod int
	// Amount is the number of pods that it is about, or 0 if that cannot be told.
	Amount  int
	Message string
	// Pool is set where the workloads that a role pools have the fault together.
	Pool Pool
}

// WholeWorkload is the Pod of a fault that is no single pod's.
const WholeWorkload = -1

// Pool is the pods of a role in one namespace, where the role counts them as replicas of each other.
type Pool struct {
	Role      *policy.Role
	Namespace string
}

// PoolOf returns the zero Pool unless the role, which may be nil, pools its replicas.
func PoolOf(role *policy.Role, namespace string) Pool {
	if !role.PoolsReplicas() {
		return Pool{}
	}
	return Pool{role, namespace}
}

// Assess returns the faults of a workload that has pods: each pod's in turn, and then its own.
// It looks for none of the kinds in except.
func Assess(subject Subject, except ...Kind) ([]Fault, error) {
	var faults []Fault
	for i := range subject.Pods {
		for _, check := range podChecks {
			if pod := &subject.Pods[i]; !slices.Contains(except, check.kind) && check.finds(pod) {
				faults = append(faults, Fault{Kind: check.kind, Pod: i, Amount: 1, Message: check.describe(pod)})
			}
		}
	}
	for _, check := range workloadChecks {
		if slices.Contains(except, check.kind) {
			continue
		}
		found, err := check.find(&subject)
		if err != nil {
			return nil, err
		}
		if found != nil {
			found.Kind, found.Pod = check.kind, WholeWorkload
			faults = append(faults, *found)
		}
	}
	return faults, nil
}

// Assessed returns the kinds that Assess looks for.
func Assessed() []Kind {
	var kinds []Kind
	for _, check := range podChecks {
		kinds = append(kinds, check.kind)
	}
	for _, check := range workloadChecks {
		kinds = append(kinds, check.kind)
	}
	return kinds
}

// OfPlace returns the first fault that the pod has because of its node, or "".
func OfPlace(pod Pod) Kind {
	for _, check := range podChecks {
		if check.ofPlace && check.finds(&pod) {
			return check.kind
		}
	}
	return ""
}

// IsOfPlace reports whether a pod has the fault because of its node alone, whatever other pods do.
func (k Kind) IsOfPlace() bool {
	return slices.ContainsFunc(podChecks, func(check podCheck) bool { return check.kind == k && check.ofPlace })
}

func kindsOfPlace() []Kind {
	return slices.DeleteFunc(Assessed(), func(k Kind) bool { return !k.IsOfPlace() })
}

// Tally counts faults by kind. The zero value is ready for use.
type Tally struct {
	counts map[Kind]int
	pools  map[Fault]bool
}

// Add counts a fault, and reports whether it is new: a fault of a pool counts once for all its workloads.
func (t *Tally) Add(f Fault) bool {
	if t.counts == nil {
		t.counts, t.pools = map[Kind]int{}, map[Fault]bool{}
	}
	if f.Pool != (Pool{}) {
		key := Fault{Kind: f.Kind, Pool: f.Pool}
		if t.pools[key] {
			return false
		}
		t.pools[key] = true
	}
	t.counts[f.Kind]++
	return true
}

// Of returns the number of pods, or of workloads, that have the fault.
func (t *Tally) Of(kind Kind) int { return t.counts[kind] }
