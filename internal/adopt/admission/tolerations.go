package admission

import "fmt"

// addMissingTolerations mirrors policy's addTolerations. It ends with firstTolerations and
// lastTolerations: those of the role that go before the pod's own, and after them.
func (v *variables) addMissingTolerations() {
	v.addExpanded("ownReach", `variables.pod.spec.?tolerations.orValue([]).map(t, $reachOf(t))`)
	v.addExpanded("roleReach", `variables.roleTolerations.map(t, $reachOf(t))`)
	v.add("isMissing", `variables.roleReach.map(ours, !variables.ownReach.exists(theirs,
  (theirs.key == ours.key || theirs.key == "") && (theirs.effect == "" || theirs.effect == ours.effect) && theirs.seconds >= ours.seconds &&
  (theirs.isExists || theirs.isEqual && ours.isEqual && theirs.value == ours.value)))`)
	const keysWhere = "variables.roleReach.transformList(i, ours, variables.isMissing[i] && variables.ownReach.exists(theirs, %s), ours.key)"
	v.add("longerKeys", fmt.Sprintf(keysWhere, outlasts("ours", "theirs")))
	v.add("shorterKeys", fmt.Sprintf(keysWhere, outlasts("theirs", "ours")))
	v.add("firstKeys", `variables.longerKeys.filter(key, !(key in variables.shorterKeys))`)
	v.add("firstTolerations", `variables.roleTolerations.transformList(i, t, variables.isMissing[i] && t.key in variables.firstKeys, t)`)
	v.add("lastTolerations", `variables.roleTolerations.transformList(i, t, variables.isMissing[i] && !(t.key in variables.firstKeys), t)`)
}

// outlasts is policy's outlasts.
func outlasts(a, b string) string {
	return fmt.Sprintf(`%[1]s.seconds > %[2]s.seconds && (%[1]s.key == %[2]s.key || %[1]s.key == "" || %[2]s.key == "") &&
  (%[1]s.effect == "" || %[1]s.effect == "NoExecute") && (!%[1]s.isEqual || !%[2]s.isEqual || %[1]s.value == %[2]s.value)`, a, b)
}
