package size

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// waiver excuses a problem that more nodes do not mend. It covers only as many pods as then had the
// problem, so that no answer saves by making it worse.
type waiver struct {
	pods    int
	message string
	// limit names what kept a pool from growing, if anything did.
	limit string
}

// waive excuses a problem of an answer.
func (s *sizer) waive(a *answer, found problem) {
	excuse := waiver{pods: max(s.waived[found.problemKey].pods, found.nth), message: found.message}
	for _, g := range s.groupsFor(found) {
		if limit := s.limitOn(a, g); limit != nil {
			excuse.limit = limit.why
		}
	}
	s.waived[found.problemKey] = excuse
}

// add counts a problem, and reports false if a waiver covers it.
func (k *checker) add(found problem) bool {
	k.seen[found.problemKey]++
	if found.nth = k.seen[found.problemKey]; found.nth <= k.waived[found.problemKey].pods {
		return false
	}
	if found.demand == nil {
		found.demand = k.demandOf[found.workload]
	}
	k.problems = append(k.problems, found)
	return true
}

// unmet lists what was waived. Pending pods have a list of their own, so they show only for a limit.
func (s *sizer) unmet() []string {
	unmet := sets.New(s.unsurvivable...)
	for key, excuse := range s.waived {
		switch {
		case excuse.limit != "":
			unmet.Insert(excuse.message + ", as " + excuse.limit)
		case key.kind != fault.Pending:
			unmet.Insert(excuse.message)
		}
	}
	return sets.List(unmet)
}

// hasOneDomain reports whether all nodes that take pods, and all that could be added, would be lost together.
func (k *catalogue) hasOneDomain() bool {
	domains := sets.New[string]()
	for _, g := range k.groups {
		if slices.Contains(g.admits, true) {
			domains.Insert(g.domain)
		}
	}
	return domains.Len() == 1
}
