package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
)

const (
	baselinePath = "bench/baseline.json"
	// allocationSlack allows for the goroutines of the scheduler, which vary a little from run to run.
	allocationSlack = 1.1
)

// figures are the results of one scenario that CI checks. None is a time, and lower is always better.
type figures struct {
	Uneven      int     `json:"uneven"`
	NodeLoss    int     `json:"nodeLoss"`
	ZoneLoss    int     `json:"zoneLoss"`
	Pending     int     `json:"pending"`
	Allocations float64 `json:"allocations"`
}

func figuresOf(outcomes []outcome) map[string]figures {
	all := map[string]figures{}
	for _, o := range outcomes {
		r := o.results[0]
		f := figures{Allocations: math.Round(r.objectsPerCycle())}
		for _, s := range []spread{r.placed, r.rolled} {
			f.Uneven += s.workloads - s.even
			f.NodeLoss += s.nodeLoss
			f.ZoneLoss += s.zoneLoss
			f.Pending += s.pending
		}
		all[o.name] = f
	}
	return all
}

func recordBaseline(outcomes []outcome) error {
	text, err := json.MarshalIndent(figuresOf(outcomes), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(baselinePath, append(text, '\n'), 0o600)
}

func checkBaseline(outcomes []outcome) error {
	text, err := os.ReadFile(baselinePath)
	if err != nil {
		return err
	}
	var baseline map[string]figures
	if err := json.Unmarshal(text, &baseline); err != nil {
		return fmt.Errorf("%s: %w", baselinePath, err)
	}
	if worse := regressions(baseline, figuresOf(outcomes)); len(worse) > 0 {
		return exit.FindingsError("worse than " + baselinePath + ":\n" + strings.Join(worse, "\n"))
	}
	return nil
}

func regressions(baseline, measured map[string]figures) []string {
	var worse []string
	for _, name := range slices.Sorted(maps.Keys(measured)) {
		was, now := baseline[name], measured[name]
		if now.Uneven > was.Uneven || now.NodeLoss > was.NodeLoss || now.ZoneLoss > was.ZoneLoss || now.Pending > was.Pending ||
			now.Allocations > was.Allocations*allocationSlack {
			worse = append(worse, fmt.Sprintf("%s: %+v, was %+v", name, now, was))
		}
	}
	return worse
}
