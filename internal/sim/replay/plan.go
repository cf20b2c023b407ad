package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
)

// PlanOptions says what a plan may do. The zero value mends all but preferences, with no downtime.
type PlanOptions struct {
	// Fix picks among PlanReasons.
	Fix []string
	// AllowDowntime lets a workload's only ready replica be evicted.
	AllowDowntime bool
	// Adopted asks what would happen once every pod with a role goes to role-scheduler.
	Adopted bool
	// MaxMoves ends the plan before it gets longer. 0 sets no limit.
	MaxMoves int
}

// MovePlan lists, in order, the fewest moves that mend a cluster.
type MovePlan struct {
	metav1.TypeMeta `json:",inline"`

	Input   Input        `json:"input"`
	Before  Summary      `json:"before"`
	After   Summary      `json:"after"`
	Moves   []Move       `json:"moves"`
	Blocked []BlockedPod `json:"blocked"`
	// More is set where planning again afterwards would give further moves.
	More bool `json:"more,omitempty"`
	// Assumes says what has to be true of the cluster before the commands are run.
	Assumes []string `json:"assumes,omitempty"`
}

// Move is a pod that goes to another node.
type Move struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Workload  string `json:"workload"`
	From      string `json:"from"`
	To        string `json:"to"`
	Reason    string `json:"reason"`
	// How is evict or restart. A restart replaces every replica, so each is listed.
	How string `json:"how"`
	// Command makes the move and waits for it, in a POSIX shell. The moves of one restart share theirs.
	Command string `json:"command"`
}

// BlockedPod is a pod that has a fault and stays.
type BlockedPod struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Workload  string `json:"workload"`
	Node      string `json:"node"`
	Reason    string `json:"reason"`
	Obstacle  string `json:"obstacle"`
	// Message says what stands in the way, and what would unblock the pod.
	Message string `json:"message"`
}

// PlanReasons returns the faults that a plan can mend.
func PlanReasons() []string {
	var names []string
	for _, reason := range fault.Mendable() {
		names = append(names, string(reason))
	}
	return names
}

// Plan starts from the cluster as it is, with the what-ifs applied, and finds the moves that mend it.
func Plan(ctx context.Context, snap *cluster.Snapshot, opts Options, asked PlanOptions) (*MovePlan, error) {
	options, err := asked.complete()
	if err != nil {
		return nil, err
	}
	r, err := startAsIs(ctx, snap, opts, asked.Adopted)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.applyWhatIfs(); err != nil {
		return nil, err
	}
	r.warnOfInput()
	if len(snap.Policies) == 0 {
		r.warnings.Add("the input holds no RolePolicy, so no pod can be misplaced; only the spread of role-scheduler's pods is mended")
	}
	out := &MovePlan{TypeMeta: typeMeta("MovePlan"), Moves: []Move{}, Blocked: []BlockedPod{}, Assumes: assumptions(snap, &opts, asked)}
	summarise := func(into *Summary) error {
		report, err := r.report()
		*into = report.Summary
		return err
	}
	if err := r.play(); err != nil {
		return nil, err
	}
	r.OnCycle = nil
	if err := summarise(&out.Before); err != nil {
		return nil, err
	}
	options.Progress = func(done, total int) { r.showProgress("planning", done, total) }
	made, err := plan.Make(r.Cluster, options, func() error { return summarise(&out.After) })
	if err != nil {
		return nil, err
	}
	for _, m := range made.Moves {
		out.Moves = append(out.Moves, Move{
			Namespace: m.Pod.Namespace, Pod: m.Pod.Name, Workload: m.Workload.Name, From: m.Pod.Spec.NodeName, To: m.To,
			Reason: string(m.Reason), How: string(m.How), Command: m.Command(),
		})
	}
	for _, b := range made.Blocked {
		out.Blocked = append(out.Blocked, BlockedPod{
			Namespace: b.Pod.Namespace, Pod: b.Pod.Name, Workload: b.Workload.Name, Node: b.Pod.Spec.NodeName,
			Reason: string(b.Reason), Obstacle: string(b.Obstacle), Message: b.Message,
		})
	}
	out.More, out.Input = made.More, r.input(r.warnings)
	return out, nil
}

func (o PlanOptions) complete() (plan.Options, error) {
	options := plan.Options{Fix: fault.MendedByDefault(), AllowDowntime: o.AllowDowntime, MaxMoves: o.MaxMoves}
	if o.MaxMoves < 0 {
		return options, errors.New("--max-moves cannot be negative")
	}
	if len(o.Fix) > 0 {
		options.Fix = nil
	}
	for _, name := range o.Fix {
		if !slices.Contains(PlanReasons(), name) {
			return options, fmt.Errorf("--fix takes %s, not %q%s", strings.Join(PlanReasons(), ", "), name, message.Hint(name, PlanReasons()))
		}
		options.Fix = append(options.Fix, fault.Kind(name))
	}
	return options, nil
}

// assumptions lists where the planned cluster is not the one that the commands would meet.
func assumptions(snap *cluster.Snapshot, opts *Options, asked PlanOptions) []string {
	var assumes []string
	if asked.Adopted {
		assumes = append(assumes, "every pod with a role goes to role-scheduler, as after rolectl admission")
	}
	if len(snap.TablePods) > 0 {
		assumes = append(assumes, "the table's pods go to role-scheduler, have no requests, volumes or budgets, and roll by the default strategy")
	}
	if len(opts.AddNodes)+len(opts.Labels)+len(opts.Taints)+len(opts.Drains)+len(opts.Scales)+len(opts.Rollouts) > 0 {
		assumes = append(assumes, "the what-ifs have been carried out")
	}
	return assumes
}
