package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyALastingWaitOfOneWorkloadLetsTheNextGoFirst(t *testing.T) {
	start := time.Unix(0, 0)
	var last attempt
	for _, step := range []struct {
		second        int
		reason, shown string
		next          int
	}{
		{0, "SchedulerDown", "SchedulerDown", 0},
		{60, "SchedulerDown", "SchedulerDown", 0},
		{61, "Budget", "Budget", 0},
		{70, "Budget", "Budget", 1},
		{71, "Unavailable", "Budget", 2},
		{72, "NotLeader", "NotLeader", 0},
	} {
		last = last.failedAgain(&Wait{Reason: step.reason}, start.Add(time.Duration(step.second)*time.Second))
		assert.Equal(t, step.shown, last.Reason, step)
		assert.Equal(t, step.next, last.offset, step)
	}
}
