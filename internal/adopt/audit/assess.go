package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// shareTally counts the bound pods.
func (a *auditor) shareTally(items []*cluster.Item) *policy.ShareTally {
	tally := policy.NewShareTally(slices.Collect(maps.Values(a.nodes)))
	for _, item := range items {
		for _, pod := range item.Pods {
			if pod.Spec.NodeName != "" {
				// A label that names no role has a finding of its own.
				role, _ := a.policies.RoleOf(pod)
				tally.Add(role, pod.Namespace, policy.IdentityOf(pod), a.nodes[pod.Spec.NodeName])
			}
		}
	}
	return tally
}

// assess reports a wrong node for each pod, and any other fault once for the workload.
func (a *auditor) assess(item *cluster.Item, shares *policy.ShareTally) {
	subject := fault.Subject{Shares: shares}
	for _, pod := range item.Specimens() {
		role, _ := item.RoleOf(a.policies, pod)
		seen := fault.Pod{
			Object: pod, Identity: item.Identity, Policies: a.policies, Role: role, Template: item.Source.PodTemplate(), SpecUnknown: a.snap.TablePods.Has(pod.UID),
		}
		if len(item.Pods) > 0 {
			seen.Node = a.nodes[pod.Spec.NodeName]
		}
		subject.Pods = append(subject.Pods, seen)
	}
	if len(subject.Pods) == 0 {
		return
	}
	// Only the ranking can fail, and it is not asked.
	faults, _ := fault.Assess(subject, notAudited...)
	var reported fault.Tally
	for _, f := range faults {
		pod := subject.Pods[max(f.Pod, 0)]
		fix := fixer{auditor: a, item: item, pod: pod.Object, role: pod.Role}
		switch {
		case f.Kind.IsOfPlace():
			a.add(fix.ofPlace(f))
		case f.Kind == fault.OffShare && len(item.Pods) == 0, reported.Of(f.Kind) > 0, !a.assessed.Add(f):
		case f.Kind == fault.Unenforced:
			fix.reportUnenforced()
		case f.Kind == fault.OffShare:
			a.add(fix.offShare(shares, pod.SpecUnknown))
		default:
			a.add(fix.ofWorkload(f.Kind, "has a fault: "+f.Message, a.simulate("explain", item.String())))
		}
		reported.Add(f)
	}
}

func (f fixer) ofWorkload(kind fault.Kind, message, fix string) Finding {
	return Finding{Type: kind, Kind: f.item.Kind, Namespace: f.item.Namespace, Name: f.item.Name, Role: nameOf(f.role), Message: message, Fix: fix}
}

func (f fixer) ofPlace(found fault.Fault) Finding {
	node := f.pod.Spec.NodeName
	message := "is on " + node + ", which" + strings.TrimPrefix(found.Message, node)
	if f.item.Kind == policy.KindPod {
		message += "; it has no controller, so nothing will recreate it"
	}
	return Finding{
		Type: found.Kind, Kind: policy.KindPod, Namespace: f.pod.Namespace, Name: f.pod.Name, Role: nameOf(f.role), Node: node, Message: message, Fix: f.move(),
	}
}

func (f fixer) reportUnenforced() {
	switch {
	case f.snap.Admission && len(f.item.Pods) == 0 && f.item.Kind != policy.KindDaemonSet:
		f.leftToAdmission = append(f.leftToAdmission, f.item.String())
	case len(f.role.SharesFor(f.item.Identity)) > 0:
		f.add(f.ofWorkload(fault.Unenforced, "does not name role-scheduler, and no other scheduler follows its role's shares", f.enforce()))
	default:
		f.add(f.ofWorkload(fault.Unenforced, "neither names role-scheduler nor carries its role's rules", f.enforce()))
	}
}

func (f fixer) offShare(shares *policy.ShareTally, specUnknown bool) Finding {
	status, _ := shares.Status(f.role, f.item.Namespace, f.item.Identity)
	var missed []string
	for i, share := range status.Shares {
		if share.Miss(status.Have[i], status.Replicas) > 0 {
			missed = append(missed, fmt.Sprintf("%s has %d of %d replicas, not %d", share, status.Have[i], status.Replicas, share.Want(status.Replicas)))
		}
	}
	message := "is off its share: " + strings.Join(missed, "; ")
	if f.pod.Spec.SchedulerName != v1alpha1.SchedulerName && !specUnknown {
		return f.ofWorkload(fault.OffShare, message+"; only role-scheduler follows shares, and its pods do not name it", f.enforce())
	}
	return f.ofWorkload(fault.OffShare, message, f.simulate("plan"))
}
