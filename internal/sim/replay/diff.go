package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The types of difference.
const (
	DiffPending       = "pending"
	DiffMisplaced     = "misplaced"
	DiffIntruder      = "intruder"
	DiffUnenforced    = "unenforced"
	DiffUneven        = "uneven"
	DiffOffShare      = "off-share"
	DiffStalled       = "stalled"
	DiffPreempted     = "preempted"
	DiffBlocked       = "blocked"
	DiffUnreplaceable = "unreplaceable"
	DiffOutage        = "outage"
)

// ChangeReport compares a cluster after a change with the same cluster left alone.
type ChangeReport struct {
	metav1.TypeMeta `json:",inline"`

	Input  Input        `json:"input"`
	Before Summary      `json:"before"`
	After  Summary      `json:"after"`
	Worse  []Difference `json:"worse"`
	Better []Difference `json:"better"`
	// NotChecked names the parts of the change whose pods the simulation cannot follow.
	NotChecked []string `json:"notChecked,omitempty"`
}

// Difference is one way in which a workload is worse or better off.
type Difference struct {
	Type      string `json:"type"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	// Pods is how many more, or fewer, pods it holds for. It is 0 where it holds for the workload as a whole.
	Pods    int    `json:"pods"`
	Message string `json:"message"`
}

// Diff applies a change as kubectl apply would, with the what-ifs, and lets the controllers act.
// Unless surviveBy is empty, it also compares outages, as Survive takes them. change may be nil.
func Diff(ctx context.Context, snap *cluster.Snapshot, opts Options, change *cluster.Snapshot, surviveBy string) (*ChangeReport, error) {
	change = inOneOrder(cmp.Or(change, &cluster.Snapshot{}))
	if len(change.Conflicts) > 0 {
		return nil, fmt.Errorf("the change has two versions of %s; keep one", change.Conflicts[0])
	}
	if len(change.TablePods)+len(change.TableNodes) > 0 {
		return nil, errors.New("the change holds a kubectl table, which cannot be applied; give manifests")
	}
	r, err := startAsIs(ctx, snap, opts, false)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := errors.Join(r.Controllers.SyncDaemonSets(), r.Schedule(r.PodsOn(""))); err != nil {
		return nil, err
	}
	preemptions := len(r.Preemptions())
	before, err := r.measure(surviveBy, preemptions)
	if err != nil {
		return nil, err
	}
	var after *state
	var unreplaceable map[*sim.Pod]string
	err = r.Try(func() (err error) {
		if err := r.apply(change); err != nil {
			return err
		}
		r.warnOfInput()
		after, err = r.measure(surviveBy, preemptions)
		if err == nil {
			unreplaceable, err = r.unreplaceablePods()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Only now that the change is undone can we ask whether those pods were any better off before it.
	for _, p := range r.Pods() {
		if unreplaceable[p] == "" {
			continue
		}
		reason, _, err := r.Controllers.IsReplaceable(p)
		if err != nil {
			return nil, err
		}
		if reason == "" {
			after.add(DiffUnreplaceable, p.Workload, 1, "a successor would find no node: "+unreplaceable[p])
		}
	}
	for _, warning := range change.Warnings {
		r.warnings.Add("in the change: " + warning)
	}
	out := &ChangeReport{TypeMeta: typeMeta("ChangeReport"), Input: r.input(r.warnings), Before: before.summary, After: after.summary}
	out.Worse, out.Better, out.NotChecked = after.exceeding(before), before.exceeding(after), notChecked(snap, change)
	for i := range out.Better {
		out.Better[i].Message = "no longer: " + out.Better[i].Message
	}
	return out, nil
}

// notChecked names the change's custom resources, and its workloads for a scheduler that may not exist.
func notChecked(snap, change *cluster.Snapshot) []string {
	var parts []string
	for _, resource := range change.Operated {
		parts = append(parts, resource+" has its pods made by an operator")
	}
	schedulers := sets.New("", corev1.DefaultSchedulerName, v1alpha1.SchedulerName)
	for _, pod := range snap.Pods {
		if pod.Spec.NodeName != "" {
			schedulers.Insert(pod.Spec.SchedulerName)
		}
	}
	for _, w := range change.Workloads {
		if name := w.Template.Spec.SchedulerName; !schedulers.Has(name) {
			parts = append(parts, fmt.Sprintf("%s %s/%s names scheduler %q, which has placed no pod here%s",
				w.Kind, w.Namespace, w.Name, name, message.Hint(name, sets.List(schedulers))))
		}
	}
	slices.Sort(parts)
	return parts
}

// apply makes the change and the what-ifs, and lets the schedulers and controllers act on them.
func (r *run) apply(change *cluster.Snapshot) error {
	if err := r.ApplyObjects(change); err != nil {
		return err
	}
	for _, node := range change.Nodes {
		for _, taint := range node.Spec.Taints {
			if taint.Effect == corev1.TaintEffectNoExecute && !change.UnlabelledNodes.Has(node.Name) {
				r.evicting[node.Name] = append(r.evicting[node.Name], taint)
			}
		}
	}
	for _, manifest := range change.Workloads {
		if metav1.GetControllerOfNoCopy(manifest) != nil {
			// Its controller makes it, whatever a dump that is applied again says.
			continue
		}
		toRoll, err := r.Controllers.ApplyWorkload(manifest)
		if err != nil {
			return fmt.Errorf("%s %s/%s: %w", manifest.Kind, manifest.Namespace, manifest.Name, err)
		}
		if toRoll != nil {
			r.edited.Insert(toRoll)
		}
	}
	for _, w := range r.Workloads() {
		// Zero replicas switch an autoscaler off.
		if have, least := len(w.Replicas()), int(change.MinReplicas[w.Key()]); have > 0 && have < least {
			if err := r.Controllers.Scale(w, least); err != nil {
				return err
			}
		}
	}
	for _, pod := range change.Pods {
		if metav1.GetControllerOfNoCopy(pod) == nil {
			if err := r.ApplyPod(pod); err != nil {
				return err
			}
		}
	}
	if err := r.applyWhatIfs(); err != nil {
		return err
	}
	defer func() { r.OnCycle = nil }()
	return r.play()
}

// unreplaceablePods returns the running pods whose successor would find no node, with the reason.
func (r *run) unreplaceablePods() (map[*sim.Pod]string, error) {
	found := map[*sim.Pod]string{}
	workloads := r.Workloads()
	for i, w := range workloads {
		r.showProgress("trying successors", i, len(workloads))
		for _, p := range w.Replicas() {
			if p.Node() == "" || p.Identity.Kind == policy.KindPod || p.Identity.Kind == policy.KindNode || !r.KnowsLabels(p.Node()) {
				continue
			}
			reason, elsewhere, err := r.Controllers.IsReplaceable(p)
			if err != nil {
				return nil, err
			}
			if elsewhere && !hasHardTerms(p.Object) {
				// So would its siblings' successors.
				break
			}
			if reason != "" {
				found[p] = reason
			}
		}
	}
	return found, nil
}

// hasHardTerms reports whether other pods' places can keep the pod off a node.
func hasHardTerms(pod *corev1.Pod) bool {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	return affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule })
}
