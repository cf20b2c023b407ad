package output

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

func writeBudgets(page *message.Page, run *report.RunReport) {
	var rows [][]string
	for _, budget := range run.BlockingBudgets {
		blocks := "until replacements are ready"
		if budget.ForGood {
			blocks = "for good"
		}
		if budget.Overlaps {
			blocks = "for good, as a pod under two budgets is never evicted"
		}
		rows = append(rows, []string{budget.Namespace + "/" + budget.Name, strconv.Itoa(budget.Allowed), strconv.Itoa(budget.Evicted), blocks})
	}
	section(page, run.Name+": "+message.Plural(len(rows), "disruption budget")+" would block the drain", []string{"BUDGET", "ALLOWS", "EVICTED", "BLOCKS"}, rows)
}

func writeBlocked(page *message.Page, run *report.RunReport) {
	var rows [][]string
	for _, pod := range run.Pods {
		if pod.Blocked != "" {
			rows = append(rows, []string{podName(pod), pod.Node, pod.Blocked})
		}
	}
	section(page, run.Name+": the drain never ends, as "+message.Plural(len(rows), "pod")+" cannot be evicted", []string{"POD", "NODE", "WHY"}, rows)
}

var preemptionHeader = []string{"POD", "NODE", "GIVES WAY TO", "BREAKS BUDGET", "SUCCESSOR"}

func preemptionRows(preemptions []report.Preemption) [][]string {
	var rows [][]string
	for _, p := range preemptions {
		successor := cmp.Or(p.Successor, "(pending)")
		if p.Gone {
			successor = "(none)"
		}
		rows = append(rows, []string{p.Namespace + "/" + p.Pod, p.Node, p.By, orDash(strings.Join(p.Budgets, ", ")), successor})
	}
	return rows
}
