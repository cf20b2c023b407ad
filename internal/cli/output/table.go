package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// maxRows bounds each list in the table format.
const maxRows = 25

// Count is one line of a run's summary.
type Count struct {
	Key string
	Of  func(report.Summary) int
	// Rare is set for a line that the table leaves out while it is 0 in every run.
	Rare bool
}

// Faults returns the summary's keys from pending on.
func Faults() []Count {
	return []Count{
		{Key: "pending", Of: func(s report.Summary) int { return s.Pending }},
		{Key: "misplaced", Of: func(s report.Summary) int { return s.Misplaced }},
		{Key: "intruders", Of: func(s report.Summary) int { return s.Intruders }},
		{Key: "uneven", Of: func(s report.Summary) int { return s.Uneven }},
		{Key: "unenforced", Of: func(s report.Summary) int { return s.Unenforced }},
		{Key: "offShare", Of: func(s report.Summary) int { return s.OffShare }, Rare: true},
		{Key: "refused", Of: func(s report.Summary) int { return s.Refused }, Rare: true},
		{Key: "preempted", Of: func(s report.Summary) int { return s.Preempted }, Rare: true},
		{Key: "blocked", Of: func(s report.Summary) int { return s.Blocked }, Rare: true},
		{Key: "unchecked", Of: func(s report.Summary) int { return s.Unchecked }, Rare: true},
	}
}

// Table writes the runs side by side, then what is wrong, then the pods that are on another node.
func Table(w io.Writer, result *report.Report) error {
	var page message.Page
	heading(&page, result.Input)
	page.Table("", summaryRows(result.Runs))
	last := &result.Runs[len(result.Runs)-1]
	for i := range result.Runs {
		writeFaults(&page, &result.Runs[i], &result.Runs[i] == last)
	}
	writeShares(&page, last)
	writeBudgets(&page, last)
	writeBlocked(&page, last)
	writeOtherNodes(&page, result, last)
	writeNewPods(&page, last)
	if result.Afresh {
		page.Blank()
		page.Line("This is a fresh placement, not a list of moves: no scheduler moves a running pod. For the cluster as it is,")
		page.Line("simulate plan lists the fewest safe moves, and simulate diff tells what a change would make worse.")
	}
	_, err := page.WriteTo(w)
	return err
}

// heading starts every table.
func heading(page *message.Page, input report.Input) {
	page.Line("%s, %s%s", message.Plural(input.Nodes, "node"), message.Plural(input.Pods, "pod"), skipped(input))
	writeWhatIfs(page, input.WhatIfs)
	page.Blank()
}

func writeWhatIfs(page *message.Page, whatIfs []report.WhatIf) {
	for _, whatIf := range whatIfs {
		if len(whatIf.Nodes) == 0 {
			page.Line("with %s", whatIf.String())
		} else {
			page.Line("with %s (%s)", whatIf.String(), message.Plural(len(whatIf.Nodes), "node"))
		}
	}
}

func skipped(input report.Input) string {
	objects := 0
	for _, n := range input.Skipped {
		objects += n
	}
	var parts []string
	if objects > 0 {
		parts = append(parts, message.Plural(objects, "object"))
	}
	if input.SkippedFiles > 0 {
		parts = append(parts, message.Plural(input.SkippedFiles, "file"))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (skipped " + strings.Join(parts, " and ") + ")"
}

func summaryRows(runs []report.RunReport) [][]string {
	var rows [][]string
	add := func(label string, cell func(*report.RunReport) string) {
		row := []string{label}
		for i := range runs {
			row = append(row, cell(&runs[i]))
		}
		rows = append(rows, row)
	}
	add("", func(run *report.RunReport) string { return run.Name })
	add("placed", func(run *report.RunReport) string { return strconv.Itoa(run.Summary.Placed) })
	for _, fault := range Faults() {
		if fault.Rare && !slices.ContainsFunc(runs, func(run report.RunReport) bool { return fault.Of(run.Summary) > 0 }) {
			continue
		}
		add(fault.Key, func(run *report.RunReport) string { return strconv.Itoa(fault.Of(run.Summary)) })
	}
	add("p50/p99 ms", func(run *report.RunReport) string {
		if run.Latency == (report.Latency{}) {
			return "-"
		}
		return fmt.Sprintf("%.2f/%.2f", run.Latency.P50Ms, run.Latency.P99Ms)
	})
	return rows
}

// section adds a titled list, unless it is empty.
func section(page *message.Page, title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	page.Blank()
	page.Line("%s", title)
	page.Table("  ", append([][]string{header}, rows[:min(len(rows), maxRows)]...))
	if len(rows) > maxRows {
		page.Line("  and %d more; -o json lists all", len(rows)-maxRows)
	}
}

func podName(pod report.Pod) string { return pod.Namespace + "/" + pod.Name }

func orDash(text string) string { return cmp.Or(text, "-") }

func writeFaults(page *message.Page, run *report.RunReport, isLast bool) {
	title := func(n int, what string) string { return fmt.Sprintf("%s: %d %s", run.Name, n, what) }
	var misplaced, intruders, uneven, refused [][]string
	var unenforced []string
	for _, pod := range run.Pods {
		row := []string{podName(pod), orDash(pod.Role), pod.Node}
		if pod.Misplaced {
			misplaced = append(misplaced, row)
		}
		if pod.Intruder {
			intruders = append(intruders, row)
		}
		if pod.Unenforced {
			unenforced = append(unenforced, pod.Namespace+"/"+pod.Workload)
		}
	}
	for _, w := range run.Workloads {
		if w.Refused > 0 {
			refused = append(refused, []string{w.Namespace + "/" + w.Name, strconv.Itoa(w.Refused), w.Refusal})
		}
		if !w.Even {
			uneven = append(uneven, []string{w.Namespace + "/" + w.Name, counts(w.PerNode), orDash(w.ZonesText())})
		}
	}
	writePending(page, title(run.Summary.Pending, "pending"), run.Pods)
	section(page, title(run.Summary.Refused, "refused by a quota"), []string{"WORKLOAD", "PODS", "WHY"}, refused)
	section(page, title(len(misplaced), "misplaced, on a node without their role"), []string{"POD", "ROLE", "NODE"}, misplaced)
	section(page, title(len(intruders), "intruding on a dedicated node"), []string{"POD", "ROLE", "NODE"}, intruders)
	section(page, title(len(uneven), "uneven, with a replica that would be better spread on another node"), []string{"WORKLOAD", "PER NODE", "PER ZONE"}, uneven)
	section(page, title(run.Summary.OffShare, "off their share"), shareHeader, shareRows(run, true))
	section(page, title(len(run.Preemptions), "preempted"), preemptionHeader, preemptionRows(run.Preemptions))
	// It follows from how the pods are written, so it would read the same for each run.
	if isLast && len(unenforced) > 0 {
		page.Blank()
		page.Line("%s", title(len(unenforced), "unenforced: a live cluster ignores their role until they name role-scheduler or are rendered"))
		page.Line("  %s", message.List(slices.Compact(slices.Sorted(slices.Values(unenforced)))))
	}
}

// counts writes replicas per node, most first, such as 2/2/1.
func counts(perNode map[string]int) string {
	values := slices.Sorted(maps.Values(perNode))
	slices.Reverse(values)
	var texts []string
	for _, n := range values[:min(len(values), 12)] {
		texts = append(texts, strconv.Itoa(n))
	}
	if len(texts) < len(values) {
		texts = append(texts, fmt.Sprintf("... (%d in all)", len(values)))
	}
	return strings.Join(texts, "/")
}

// writePending lists each reason once, with the pods that it holds back.
func writePending(page *message.Page, title string, pods []report.Pod) {
	var reasons []string
	names := map[string][]string{}
	for _, pod := range pods {
		if pod.Node != "" {
			continue
		}
		if names[pod.Reason] == nil {
			reasons = append(reasons, pod.Reason)
		}
		names[pod.Reason] = append(names[pod.Reason], podName(pod))
	}
	if len(reasons) == 0 {
		return
	}
	page.Blank()
	page.Line("%s", title)
	for _, reason := range reasons[:min(len(reasons), maxRows)] {
		page.Line("  %s", message.List(names[reason]))
		page.Line("    %s", reason)
	}
	if len(reasons) > maxRows {
		page.Line("  and %d more reasons; -o json lists all", len(reasons)-maxRows)
	}
}

// writeOtherNodes lists the pods that the run has on another node than the input, first those that were at fault.
func writeOtherNodes(page *message.Page, result *report.Report, run *report.RunReport) {
	why := map[string]string{}
	if recorded := result.Run(report.RunRecorded); recorded != nil {
		for _, pod := range recorded.Pods {
			if pod.Misplaced {
				why[podName(pod)] = "was misplaced"
			} else if pod.Intruder {
				why[podName(pod)] = "was intruding"
			}
		}
	}
	var mends, others [][]string
	for _, pod := range run.Pods {
		// A pending pod is on no other node, and has its own list.
		if pod.From == "" || pod.Node == "" {
			continue
		}
		row := []string{podName(pod), pod.From, pod.Node, why[podName(pod)]}
		if why[podName(pod)] != "" {
			mends = append(mends, row)
		} else {
			others = append(others, row)
		}
	}
	rows := slices.Concat(mends, others)
	pods := message.Plural(len(rows), "pod")
	if result.Afresh {
		section(page, fmt.Sprintf("%s: placed afresh, %s would be elsewhere", run.Name, pods), []string{"POD", "RUNS ON", "AFRESH", ""}, rows)
		return
	}
	// Here a drain, a taint or a rollout has replaced them.
	section(page, fmt.Sprintf("%s: %s would move", run.Name, pods), []string{"POD", "FROM", "TO", ""}, rows)
}

// writeNewPods shows where the pods land that the input has on no node.
func writeNewPods(page *message.Page, run *report.RunReport) {
	var rows [][]string
	for _, pod := range run.Pods {
		if pod.New {
			rows = append(rows, []string{podName(pod), orDash(pod.Role), pod.Node})
		}
	}
	section(page, fmt.Sprintf("%s: %s would land on", run.Name, message.Plural(len(rows), "pod")), []string{"POD", "ROLE", "NODE"}, rows)
}
