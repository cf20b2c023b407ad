package rebalance

import (
	"slices"
	"time"
)

const (
	shortestRetry = time.Second
	longestRetry  = time.Minute
	// passOverAfter is how long the most urgent workload may hold up the others.
	passOverAfter = 5 * time.Second
)

// holdEveryWorkload lists the reasons for which trying another workload is of no use.
var holdEveryWorkload = []string{"SchedulerDown", "NotLeader", "Settling"}

// attempt is a policy's last try that made no move.
type attempt struct {
	*wait
	// first is when this reason was first met, and at when it was last.
	first, at time.Time
	// offset is where among the due workloads the next attempt starts, so that none can block the rest.
	offset int
}

// isRecent spaces attempts further apart the longer they have failed, as each reads from the API server.
func (a attempt) isRecent() bool {
	return time.Since(a.at) < min(max(a.at.Sub(a.first)/10, shortestRetry), longestRetry)
}

// failedAgain keeps the reason of the most urgent workload only, or the status would change with each attempt.
func (a attempt) failedAgain(offset int, why *wait, now time.Time) attempt {
	holdsAll := slices.Contains(holdEveryWorkload, why.reason)
	if offset == 0 || holdsAll {
		if a.at.IsZero() || a.reason != why.reason {
			a.first = now
		}
		a.wait = why
	}
	a.at, a.offset = now, offset+1
	if holdsAll || now.Sub(a.first) < passOverAfter {
		a.offset = 0
	}
	return a
}
