package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/util/tolerations"
)

// century is the tolerationSeconds just short of none. Taint eviction overflows at 292 years.
const century = 100 * 365 * 24 * 60 * 60

// Expires reports whether a toleration has a time limit that anyone would see run out.
func Expires(t corev1.Toleration) bool { return secondsOf(t) < century }

// TolerationsToAdd returns what the pod must really carry on the node: the role's tolerations that
// its taints need, and those that cover a NoExecute taint that it may get later. One that the pod
// has with other seconds is a change to that one. WithTolerations gives the pod's new list.
//
// An update may not drop a toleration, and PodTolerationRestriction drops those that another covers.
// So where the role's would cover one of the pod's, narrower ones that do the same job are returned.
func (r *Role) TolerationsToAdd(pod *corev1.Pod, node *corev1.Node) []corev1.Toleration {
	return r.tolerationChanges(pod, node.Spec.Taints, false)
}

// tolerationChanges is TolerationsToAdd for some taints. With everyOne, it also returns the
// tolerations that none of them needs.
func (r *Role) tolerationChanges(pod *corev1.Pod, taints []corev1.Taint, everyOne bool) []corev1.Toleration {
	own := withoutTwins(pod.Spec.Tolerations)
	u := tolerationUpdate{list: slices.Clone(own)}
	for _, wanted := range r.tolerations {
		if isCovered(wanted, pod.Spec.Tolerations) || isCovered(wanted, u.list) {
			continue
		}
		if appliesTo(wanted, corev1.TaintEffectNoExecute) {
			u.addNoExecute(wanted)
		} else if everyOne && u.hasRoomFor(wanted) {
			u.list = append(u.list, wanted)
		}
		for _, taint := range taints {
			if Tolerates([]corev1.Toleration{wanted}, &taint) && !Tolerates(u.list, &taint) {
				u.addFor(taint, wanted)
			}
		}
	}
	var changed []corev1.Toleration
	for i, toleration := range u.list {
		if i >= len(own) || secondsOf(toleration) != secondsOf(own[i]) {
			changed = append(changed, toleration)
		}
	}
	return changed
}

// WithTolerations returns a pod's own tolerations with the result of TolerationsToAdd worked in.
func WithTolerations(own, changed []corev1.Toleration) []corev1.Toleration {
	rules := placement{tolerations: own}
	rules.changeTolerations(changed, &record{})
	return rules.tolerations
}

// changeTolerations notes only the new tolerations in added. One whose seconds change is still the pod's own.
func (p *placement) changeTolerations(changed []corev1.Toleration, added *record) {
	p.tolerations = slices.Clone(p.tolerations)
	var missing []corev1.Toleration
	for _, toleration := range changed {
		if at := indexOfTwin(p.tolerations, toleration); at >= 0 {
			p.tolerations[at] = toleration
		} else {
			missing = append(missing, toleration)
		}
	}
	p.addTolerations(missing, added)
}

// indexOfTwin finds the first toleration that is the same in all but its seconds.
func indexOfTwin(list []corev1.Toleration, toleration corev1.Toleration) int {
	return slices.IndexFunc(list, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) })
}

// withoutTwins keeps the first of each set of twins. Eviction never goes by the others, and an update may drop them.
func withoutTwins(list []corev1.Toleration) []corev1.Toleration {
	var kept []corev1.Toleration
	for _, toleration := range list {
		if indexOfTwin(kept, toleration) < 0 {
			kept = append(kept, toleration)
		}
	}
	return kept
}

// tolerationUpdate grows a pod's tolerations, so that none that it adds or changes displaces another.
type tolerationUpdate struct{ list []corev1.Toleration }

func (u *tolerationUpdate) hasRoomFor(wanted corev1.Toleration) bool {
	return !slices.ContainsFunc(u.list, func(t corev1.Toleration) bool { return displaces(wanted, t) })
}

// addFor tolerates a taint that nothing in the list does.
func (u *tolerationUpdate) addFor(taint corev1.Taint, wanted corev1.Toleration) {
	if !u.hasRoomFor(wanted) {
		wanted = corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	}
	u.list = append(u.list, wanted)
}

// addNoExecute tolerates every NoExecute taint that wanted does, and for as long.
func (u *tolerationUpdate) addNoExecute(wanted corev1.Toleration) {
	if u.hasRoomFor(wanted) {
		u.list = append(u.list, wanted)
		return
	}
	wanted.Effect = corev1.TaintEffectNoExecute
	if isCovered(wanted, u.list) {
		return
	}
	var changed []int
	for i, toleration := range u.list {
		if displaces(wanted, toleration) {
			u.list[i].TolerationSeconds = wanted.TolerationSeconds
			changed = append(changed, i)
		}
	}
	if !isCovered(wanted, u.list) {
		changed = append(changed, len(u.list))
		u.list = append(u.list, wanted)
	}
	// From narrow to wide, as the merge sees it: an empty operator covers Equal, but not the reverse.
	for _, operator := range []corev1.TolerationOperator{"", corev1.TolerationOpExists} {
		for _, i := range changed {
			if u.list[i].Operator == operator {
				u.shorten(&u.list[i])
			}
		}
	}
}

// shorten makes a toleration end just before those that it would displace, which keeps them all.
func (u *tolerationUpdate) shorten(wide *corev1.Toleration) {
	for _, narrow := range u.list {
		if !wide.MatchToleration(&narrow) && displaces(*wide, narrow) {
			wide.TolerationSeconds = new(min(secondsOf(narrow)-1, century))
		}
	}
}

// displaces reports whether PodTolerationRestriction would drop narrow from a pod that has wide.
func displaces(wide, narrow corev1.Toleration) bool {
	// The whitelist's test is the merge's too.
	return tolerations.VerifyAgainstWhitelist(asInternal(narrow), asInternal(wide))
}

func asInternal(t corev1.Toleration) []core.Toleration {
	return []core.Toleration{{
		Key: t.Key, Operator: core.TolerationOperator(t.Operator), Value: t.Value,
		Effect: core.TaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
	}}
}
