package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// outcome holds a scenario's results, role-scheduler's first.
type outcome struct {
	scenario
	results []*result
}

func row(page *message.Page, cells ...string) { page.Line("| %s |", strings.Join(cells, " | ")) }

func header(page *message.Page, cells ...string) {
	row(page, cells...)
	row(page, slices.Repeat([]string{"---"}, len(cells))...)
}

// tables returns the results as Markdown.
func tables(outcomes []outcome) *message.Page {
	var page message.Page
	header(&page, "Scenario", "Set-up", "Even", "Even after rollout", "Lost with a node", "Lost with a zone", "Moves to optimum", "Pending")
	for _, o := range outcomes {
		for i, r := range o.results {
			if r.placed.workloads > 0 && r.setup.cluster == nil {
				row(&page, append([]string{o.label(i), r.setup.name}, o.spreadCells(r)...)...)
			}
		}
	}
	page.Blank()
	header(&page, "Scenario", "Placed by", "Moves to optimum", "Moves in the plan", "Moves left after it")
	for _, o := range outcomes {
		for i, r := range o.results {
			if after := r.mended.after; after.workloads > 0 {
				mean := func(sum int) string { return fmt.Sprintf("%.2f (%d)", after.mean(sum), sum) }
				row(&page, o.label(i), r.setup.name, mean(r.rolled.moves), mean(r.mended.moves), mean(after.moves))
			}
		}
	}
	page.Blank()
	header(&page, "Scenario", "Set-up", "p50 ms", "p99 ms", "Longest ms", "p50 ratio", "p99 ratio", "Allocations", "KiB", "Imbalance")
	for _, o := range outcomes {
		for i, r := range o.results {
			row(&page, append([]string{o.label(i), r.setup.name}, costCells(r, o.results[0])...)...)
		}
	}
	writePeaks(&page, outcomes)
	return &page
}

func (o outcome) label(row int) string {
	if row > 0 {
		return ""
	}
	return o.name
}

func (s spread) evenPercent() float64 { return 100 * s.mean(s.even) }

func (s spread) mean(sum int) float64 { return float64(sum) / float64(max(s.workloads, 1)) }

func (o outcome) spreadCells(r *result) []string {
	last, evenAfter, moves := r.placed, "", ""
	if o.rollout {
		last, evenAfter = r.rolled, fmt.Sprintf("%.1f%%", r.rolled.evenPercent())
	}
	if o.optimum {
		moves = fmt.Sprintf("%.2f", last.mean(last.moves))
	}
	return []string{
		fmt.Sprintf("%.1f%%", r.placed.evenPercent()), evenAfter,
		fmt.Sprintf("%.2f", last.mean(last.nodeLoss)), fmt.Sprintf("%.2f", last.mean(last.zoneLoss)), moves, fmt.Sprint(last.pending),
	}
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }

func ratio(r, base *result, percentile int) float64 {
	return r.percentile(percentile).Seconds() / base.percentile(percentile).Seconds()
}

func costCells(r, base *result) []string {
	p50, p99 := "", ""
	if r != base {
		p50, p99 = fmt.Sprintf("%.2f", ratio(r, base, 50)), fmt.Sprintf("%.2f", ratio(r, base, 99))
	}
	return []string{
		milliseconds(r.percentile(50)), milliseconds(r.percentile(99)), fmt.Sprintf("%.0f", r.percentile(100).Seconds()*1000), p50, p99,
		fmt.Sprintf("%.0f", r.objectsPerCycle()), fmt.Sprint(r.allocations.bytes / max(r.allocations.cycles, 1) >> 10),
		fmt.Sprintf("%.2f%%", 100*r.imbalance),
	}
}

func writePeaks(page *message.Page, outcomes []outcome) {
	for _, o := range outcomes {
		if own, stock := o.results[0].peakBytes, o.results[1].peakBytes; stock > 0 {
			page.Blank()
			page.Line("Peak memory in %s: %d MiB for role-scheduler and %d MiB for stock, a ratio of %.2f.", o.name, own>>20, stock>>20, float64(own)/float64(stock))
		}
	}
}
