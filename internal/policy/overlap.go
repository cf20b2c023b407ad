package policy

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Two facts decide what happens where tolerations overlap:
//   - PodTolerationRestriction drops a toleration that another covers, so we never add a covered one.
//   - Taint eviction goes by the first toleration that matches, so the longer one must come first.

// forever stands for no tolerationSeconds in a comparison.
const forever = math.MaxInt64

func secondsOf(toleration corev1.Toleration) int64 {
	return ptr.Deref(toleration.TolerationSeconds, forever)
}

func appliesTo(toleration corev1.Toleration, effect corev1.TaintEffect) bool {
	return toleration.Effect == "" || toleration.Effect == effect
}

func isEqualOperator(toleration corev1.Toleration) bool {
	return toleration.Operator == "" || toleration.Operator == corev1.TolerationOpEqual
}

// covers reports whether own tolerates every taint that a role's toleration does, for at least as long.
func covers(own, wanted corev1.Toleration) bool {
	if !appliesTo(own, wanted.Effect) || secondsOf(own) < secondsOf(wanted) {
		return false
	}
	if own.Operator == corev1.TolerationOpExists {
		return own.Key == "" || own.Key == wanted.Key
	}
	return isEqualOperator(own) && isEqualOperator(wanted) && own.Key == wanted.Key && own.Value == wanted.Value
}

func isCovered(wanted corev1.Toleration, tolerations []corev1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(own corev1.Toleration) bool { return covers(own, wanted) })
}

// outlasts reports whether both may match one NoExecute taint, and a tolerates it for longer.
func outlasts(a, b corev1.Toleration) bool {
	return secondsOf(a) > secondsOf(b) && appliesTo(a, corev1.TaintEffectNoExecute) &&
		(a.Key == b.Key || a.Key == "" || b.Key == "") &&
		(!isEqualOperator(a) || !isEqualOperator(b) || a.Value == b.Value)
}

// compileTolerations returns a role's tolerations as they are written into pods: none that another
// covers, and each before those that it outlasts.
func compileTolerations(written []corev1.Toleration) []corev1.Toleration {
	var compiled []corev1.Toleration
	for _, toleration := range written {
		if isCovered(toleration, compiled) {
			continue
		}
		// A whitelist of PodTolerationRestriction does not take an empty operator for Equal.
		toleration.Operator = cmp.Or(toleration.Operator, corev1.TolerationOpEqual)
		compiled = slices.DeleteFunc(compiled, func(earlier corev1.Toleration) bool { return covers(toleration, earlier) })
		at := slices.IndexFunc(compiled, func(earlier corev1.Toleration) bool { return outlasts(toleration, earlier) })
		if at < 0 {
			at = len(compiled)
		}
		compiled = slices.Insert(compiled, at, toleration)
	}
	return compiled
}

// splitAround divides added into those that go before a pod's own tolerations and those that go after.
// The tolerations of a key go before if that lengthens the pod's stay under some taint, and shortens it under none.
func splitAround(own, added []corev1.Toleration) (before, after []corev1.Toleration) {
	var longerKeys, shorterKeys []string
	for _, ours := range added {
		for _, theirs := range own {
			if outlasts(ours, theirs) {
				longerKeys = append(longerKeys, ours.Key)
			}
			if outlasts(theirs, ours) {
				shorterKeys = append(shorterKeys, ours.Key)
			}
		}
	}
	for _, ours := range added {
		if slices.Contains(longerKeys, ours.Key) && !slices.Contains(shorterKeys, ours.Key) {
			before = append(before, ours)
		} else {
			after = append(after, ours)
		}
	}
	return before, after
}
