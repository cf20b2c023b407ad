package random

import corev1 "k8s.io/api/core/v1"

// OverlappingTolerations draws up to three tolerations of the taint key "k". Those for a pod may
// also be of every key, which a role's may not.
func (s *Source) OverlappingTolerations(forPod bool) []corev1.Toleration {
	return upTo(s, 3, func() corev1.Toleration {
		t := corev1.Toleration{Key: "k"}
		t.Operator = Pick(s, []corev1.TolerationOperator{"", corev1.TolerationOpEqual, corev1.TolerationOpExists})
		t.Effect = Pick(s, append([]corev1.TaintEffect{"", corev1.TaintEffectNoExecute, corev1.TaintEffectNoExecute}, effects...))
		if t.Operator != corev1.TolerationOpExists {
			t.Value = Pick(s, []string{"a", "b"})
		} else if forPod && s.OneIn(4) {
			t.Key = ""
		}
		if t.Effect == corev1.TaintEffectNoExecute && !s.OneIn(3) {
			t.TolerationSeconds = new(Pick(s, []int64{30, 60, 300}))
		}
		return t
	})
}
