package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// PlanDocument lays out a plan.
func PlanDocument(plan *report.MovePlan) *Document {
	d := &Document{Title: "Plan of moves", Bad: len(plan.Blocked) > 0, Warnings: plan.Input.Warnings}
	d.Verdict = fmt.Sprintf("%s, %d blocked", message.Plural(len(plan.Moves), "move"), len(plan.Blocked))
	if slices.ContainsFunc(plan.Moves, func(m report.PlannedMove) bool { return m.RequestsNode }) {
		d.Verdict += "; the counts after it leave out the moves to a new node"
	}
	if plan.More {
		d.Verdict += "; plan again afterwards, as there is more to do"
	}
	if plan.Before.Unchecked > 0 {
		d.Verdict += "; " + message.Plural(plan.Before.Unchecked, "pod") + " could not be checked"
	}
	d.WhatIfs, d.Counts, d.Pictures = plan.Input.WhatIfs, countChanges(plan.Before, plan.After), planPictures(plan)
	// The verdict has that count, for all that is blocked.
	d.Counts = slices.DeleteFunc(d.Counts, func(count CountChange) bool { return count.Key == string(fault.Blocked) })

	var moves, blocked [][]string
	var commands []string
	for i, m := range plan.Moves {
		moves = append(moves, []string{strconv.Itoa(i + 1), m.Namespace + "/" + m.Pod, m.From, report.Target(m.To), string(m.Reason), string(m.How)})
		commands = append(commands, m.Command)
	}
	for _, b := range plan.Blocked {
		blocked = append(blocked, []string{b.Namespace + "/" + b.Pod, b.Node, string(b.Reason), string(b.Obstacle), b.Message})
	}
	d.addTable("Blocked", []string{"POD", "NODE", "REASON", "OBSTACLE", "WHY, AND WHAT WOULD UNBLOCK IT"}, blocked)
	if len(commands) > 0 {
		script := Section{Title: "Commands. Each waits for its move, and a failure stops the rest.", Script: commands, IsWarning: true}
		if len(plan.Assumes) > 0 {
			script.Text = "Run them only once this holds: " + strings.Join(plan.Assumes, "; ") + "."
		}
		for i := range script.Script[1:] {
			script.Script[i] += " &&"
		}
		d.Sections = append(d.Sections, script)
	}
	d.addTable("Moves, in order", []string{"", "POD", "FROM", "TO", "REASON", "HOW"}, moves)
	if len(moves) > 0 {
		d.Sections[len(d.Sections)-1].IsDetail = true
	}
	return d
}

// DiffDocument lays out a change's report.
func DiffDocument(change *report.ChangeReport) *Document {
	d := &Document{Title: "Placement", Bad: len(change.Worse) > 0, Verdict: "nothing gets worse", Warnings: change.Input.Warnings}
	if d.Bad {
		d.Verdict = "worse in " + message.Plural(len(change.Worse), "way")
	}
	var downNames []string
	var downRows [][]string
	for _, down := range change.Downtime {
		name := down.Namespace + "/" + down.Workload
		downNames, downRows = append(downNames, name), append(downRows, []string{name, down.Message})
	}
	if len(downNames) > 0 {
		d.Verdict += "; downtime for " + message.List(downNames)
	}
	if change.After.Unchecked > 0 {
		d.Verdict += "; " + message.Plural(change.After.Unchecked, "pod") + " could not be checked"
	}
	var notChecked [][]string
	var subjects []string
	for _, part := range change.NotChecked {
		notChecked, subjects = append(notChecked, []string{part}), append(subjects, subjectOf(part))
	}
	if len(notChecked) > 0 {
		d.Verdict += "; " + message.Plural(len(notChecked), "part") + " of the change could not be checked: " + message.List(slices.Compact(subjects))
	}
	d.WhatIfs, d.Counts, d.Pictures = change.Input.WhatIfs, countChanges(change.Before, change.After), diffPictures(change)
	d.addTable("Downtime", []string{"WORKLOAD", "WHY"}, downRows)
	d.addTable("Not checked", []string{"PART"}, notChecked)
	for _, list := range []struct {
		title       string
		differences []report.Difference
	}{{"Worse", change.Worse}, {"Better", change.Better}} {
		var rows [][]string
		for _, difference := range list.differences {
			pods := "-"
			if difference.Pods > 0 {
				pods = strconv.Itoa(difference.Pods)
			}
			rows = append(rows, []string{difference.Namespace + "/" + difference.Workload, string(difference.Type), pods, difference.Message})
		}
		d.addTable(list.title, []string{"WORKLOAD", "TYPE", "PODS", "WHY"}, rows)
	}
	return d
}

// subjectOf returns the kind and the name with which an entry of notChecked starts.
func subjectOf(part string) string {
	words := strings.Fields(part)
	return strings.Join(words[:min(len(words), 2)], " ")
}
