package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// edit is a policy's last change of spec that this leader has seen.
type edit struct {
	generation int64
	at         time.Time
	told       bool
}

// forecastWithin is how long after an edit the first moves are put down to it. They can come late,
// as none is planned until admission has the new rules.
const forecastWithin = time.Minute

// forecast says once what an edit will move, while there is still time to take it back.
func (o *Outcome) forecast(last edit) {
	now := o.decision.now
	if o.Edited && last.generation != o.Object.Generation {
		last = edit{generation: o.Object.Generation, at: now}
	}
	if !last.told && now.Sub(last.at) < forecastWithin {
		o.Forecast = o.describeMoves()
		last.told = o.Forecast != ""
	}
	o.decision.Memory.edits[o.Object.Name] = last
}

func (o *Outcome) describeMoves() string {
	total, byTarget := 0, map[string]int{}
	var starts []time.Time
	for _, w := range o.decision.view.Workloads {
		if w.Policy != o.Object.Name || len(w.Moves) == 0 {
			continue
		}
		total, starts = total+len(w.Moves), append(starts, later(o.firstDue(w), o.decision.now))
		for _, move := range w.Moves {
			byTarget[report.Target(move.To)]++
		}
	}
	if total == 0 {
		return ""
	}
	targets := slices.SortedFunc(maps.Keys(byTarget), func(a, b string) int { return cmp.Or(byTarget[b]-byTarget[a], cmp.Compare(a, b)) })
	for i, node := range targets {
		targets[i] = fmt.Sprintf("%d to %s", byTarget[node], node)
	}
	return fmt.Sprintf("As it is now, the policy will move %s from %s on: %s. To stop that, take the edit back or set rebalance.dryRun",
		message.Plural(total, "pod"), timeText(slices.MinFunc(starts, time.Time.Compare)), message.List(targets))
}
