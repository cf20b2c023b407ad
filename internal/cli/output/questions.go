package output

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// Explanation writes a pod's role, its place, each node's verdict, and the fixes.
func Explanation(w io.Writer, e *report.Explanation) error {
	var page message.Page
	explanationHeading(&page, e)
	page.Blank()
	place := e.Pod.Node
	switch {
	case place == "":
		place = "pending: " + e.Pod.Reason
	case e.Stayed:
		place += ", where it stays; below is what a new copy of it would meet"
	}
	page.Table("", [][]string{{"role", cmp.Or(e.Pod.Role, "none") + " (" + e.Rule + ")"}, {"node", place}})
	if e.ExcludedBy != "" {
		page.Blank()
		page.Line("Its own %s excludes every node of role %s.", e.ExcludedBy, e.Pod.Role)
	}
	section(&page, "Preemption", preemptionHeader, preemptionRows(e.Preemptions))
	if !e.NotCreated {
		section(&page, message.Plural(len(e.Nodes), "node"), []string{"NODE", "VERDICT", "WHY"}, verdictRows(e.Nodes))
	}
	if e.Pod.Node == "" && !e.NotCreated {
		page.Blank()
		if len(e.Fixes) == 0 {
			page.Line("No safe fix was found. These were tried: a node's labels, a toleration, more room, fewer rules of its own, and one more node.")
		} else {
			page.Line("Each of these would place it, as simulated:")
		}
		for i, fix := range e.Fixes {
			page.Line("  %d. %s (lands on %s)", i+1, strings.Join(fix.Changes, ", and "), fix.Node)
		}
	}
	_, err := page.WriteTo(w)
	return err
}

// explanationHeading starts with where the pod runs, so that nobody takes the run's node for that.
func explanationHeading(page *message.Page, e *report.Explanation) {
	if e.RunsOn == "" {
		page.Line("%s in the %s run, placed by %s", podName(e.Pod), e.Run, e.Profile)
		return
	}
	fault := ""
	if e.RunsOnFault != "" {
		fault = ", which " + e.RunsOnFault
	}
	page.Line("%s runs on %s%s", podName(e.Pod), e.RunsOn, fault)
	if e.Stayed {
		page.Line("In the %s run, judged by %s:", e.Run, e.Profile)
	} else {
		page.Line("Placed afresh in the %s run, by %s (not a move; simulate plan lists those):", e.Run, e.Profile)
	}
}

// verdictRows gives each node a row, or, where they would not fit, each verdict.
func verdictRows(nodes []report.NodeVerdict) [][]string {
	var order [][3]string
	names := map[[3]string][]string{}
	for _, node := range nodes {
		key := [3]string{node.Verdict, node.Reason, node.Node}
		if node.Filter != "" {
			key[0] += " by " + node.Filter
		} else if node.Rule != "" {
			key[0] += " on " + node.Rule
		}
		if len(nodes) > maxRows {
			key[2] = ""
			if strings.HasPrefix(node.Reason, "lower scores") {
				key[1] = "lower scores"
			}
		}
		if names[key] == nil {
			order = append(order, key)
		}
		names[key] = append(names[key], node.Node)
	}
	rows := make([][]string, len(order))
	for i, key := range order {
		rows[i] = []string{message.List(names[key]), key[0], key[1]}
	}
	return rows
}

// Capacity writes how many more replicas fit, and why no more do.
func Capacity(w io.Writer, c *report.CapacityReport) error {
	var page message.Page
	heading(&page, c.Input)
	page.Line("%s/%s has %d placed and %d pending in the %s run", c.Namespace, c.Workload, c.Placed, c.Pending, c.Run)
	switch {
	case c.Unbounded:
		page.Line("at least %d more fit; the count stopped at a node of unknown size, or at the limit on pods", c.More)
	case c.RunsOut != "":
		page.Line("%d more fit; what runs out first: %s", c.More, c.RunsOut)
	default:
		page.Line("%d more fit; no node has the labels and taints that it needs", c.More)
	}
	var rows [][]string
	for _, refusal := range c.Refusals {
		rows = append(rows, []string{strconv.Itoa(refusal.Nodes), refusal.Reason})
	}
	section(&page, "The next one is refused", []string{"NODES", "WHY"}, rows)
	_, err := page.WriteTo(w)
	return err
}
