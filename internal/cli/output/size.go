package output

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// SizeDocument lays out an answer of size. inputFlags give its input to the commands that it suggests, and waivers go to plan.
func SizeDocument(r *report.SizeReport, inputFlags, waivers []string) *Document {
	d := &Document{Title: "Size", Verdict: sizeVerdict(r), WhatIfs: r.Input.WhatIfs, Warnings: r.Input.Warnings, Pictures: poolPictures(r)}
	d.Bad = len(r.Unplaceable)+len(r.Unmet) > 0
	var added, pools, kept, unplaceable [][]string
	for _, a := range r.Add {
		added = append(added, []string{strconv.Itoa(a.Count), orDash(a.Pool), typeName(a.Type, a.Spot), orDash(a.Zone)})
	}
	for _, p := range r.Pools {
		pools = append(pools, []string{orDash(p.Name), orDash(p.Zone), typeName(p.Type, p.Spot), strconv.Itoa(p.Before), strconv.Itoa(p.After)})
	}
	for _, k := range r.Kept {
		why := k.Message
		if len(k.Pods) > 1 {
			why += "; also " + message.List(k.Pods[1:])
		}
		kept = append(kept, []string{k.Node, amount(k.Cost), why})
	}
	for _, p := range r.Unplaceable {
		unplaceable = append(unplaceable, []string{p.Namespace + "/" + p.Pod, p.Message})
	}
	d.addTable("Add", []string{"NODES", "POOL", "TYPE", "ZONE"}, added)
	d.addTable("Remove", []string{"NODE"}, oneColumn(r.Remove))
	d.addTable("Pods that no node could take", []string{"POD", "WHY"}, unplaceable)
	d.addTable("What cannot be met", []string{"WHAT"}, oneColumn(r.Unmet))
	d.addTable("Tied to one "+r.Survive+" by their own rules or volumes", []string{"WORKLOAD"}, oneColumn(r.Tied))
	d.addTable("Why these nodes stay", []string{"NODE", "COSTS", "WHY"}, kept)
	d.addTable("Pools", []string{"POOL", "ZONE", "TYPE", "BEFORE", "AFTER"}, pools)
	if len(r.Replay) > 0 {
		caveat := ""
		if slices.Contains(r.Replay, "--allow-downtime") && !slices.Contains(waivers, "--allow-downtime") {
			caveat = "The replay drains all nodes at once, and so shows downtime that the moves below avoid."
		}
		d.Sections = append(d.Sections, Section{Title: "Replay it", Text: caveat, Script: []string{message.Command(slices.Concat([]string{"simulate", "diff"}, inputFlags, r.Replay)...)}})
	}
	if len(r.Remove) > 0 {
		steps := "Cordon the nodes that go, and make the moves that the plan prints. Drain and remove each node once the Jobs on it have ended."
		if len(r.Add) > 0 {
			steps = "Add the new nodes first. " + steps
		}
		d.Sections = append(d.Sections, Section{
			Title: "Carry it out", Text: steps,
			Script: []string{
				message.Command(append([]string{"kubectl", "cordon"}, r.Remove...)...),
				message.Command(append([]string{"simulate", "plan", "--live", "--fix", "draining"}, waivers...)...),
			},
		})
	}
	return d
}

func oneColumn(cells []string) [][]string { return slices.Collect(slices.Chunk(cells, 1)) }

func typeName(name string, spot bool) string {
	if spot {
		return orDash(name) + " (spot)"
	}
	return orDash(name)
}

func amount(value float64) string { return strconv.FormatFloat(math.Round(value*1e4)/1e4, 'f', -1, 64) }

func sizeVerdict(r *report.SizeReport) string {
	var steps []string
	added := 0
	for _, a := range r.Add {
		added += a.Count
	}
	if added > 0 {
		steps = append(steps, "add "+message.Plural(added, "node"))
	}
	if len(r.Remove) > 0 {
		steps = append(steps, "remove "+message.Plural(len(r.Remove), "node"))
	}
	cost, unit := r.Cost, " an hour"
	if cost.Unit == report.UnitCPU {
		unit = " CPUs"
	}
	parts := []string{fmt.Sprintf("%s: the nodes then cost %s%s", cmp.Or(strings.Join(steps, " and "), "change nothing"), amount(cost.After), unit)}
	if cost.After < cost.Before {
		parts[0] += fmt.Sprintf(", which saves %s (%.0f%%)", amount(cost.Before-cost.After), 100*(1-cost.After/cost.Before))
	} else if cost.After > cost.Before {
		parts[0] += ", which is " + amount(cost.After-cost.Before) + " more"
	}
	if cost.LowerBound < cost.After {
		parts = append(parts, fmt.Sprintf("no answer can cost under %s, which is %.0f%% less", amount(cost.LowerBound), 100*(1-cost.LowerBound/cost.After)))
	} else {
		parts = append(parts, "no answer can cost less")
	}
	if len(r.Unplaceable) > 0 {
		parts = append(parts, message.Plural(len(r.Unplaceable), "pod")+" can get no node")
	}
	if len(r.Unmet) > 0 {
		parts = append(parts, message.Plural(len(r.Unmet), "condition")+" cannot be met")
	} else if r.Survive != "none" {
		room := "there is room to lose any one " + r.Survive
		if len(r.Tied) > 0 {
			room += ", but for " + message.Plural(len(r.Tied), "workload") + " tied to one"
		}
		parts = append(parts, room)
	}
	if r.CutShort {
		parts = append(parts, "the search was cut short")
	}
	return strings.Join(parts, "; ")
}

// poolPictures gives each pool a card for each zone.
func poolPictures(r *report.SizeReport) (pictures []Picture) {
	for i, p := range r.Pools {
		isNewPool := i == 0 || r.Pools[i-1].Name != p.Name
		if isNewPool {
			pictures = append(pictures, Picture{Title: "Pool " + cmp.Or(p.Name, "(none)")})
		}
		cards := &pictures[len(pictures)-1].Cards
		if isNewPool || r.Pools[i-1].Zone != p.Zone {
			before, after := 0, 0
			for _, other := range r.Pools {
				if other.Name == p.Name && other.Zone == p.Zone {
					before, after = before+other.Before, after+other.After
				}
			}
			*cards = append(*cards, Card{Title: "zone " + cmp.Or(p.Zone, "(none)"), Note: fmt.Sprintf("%s before, %d after", message.Plural(before, "node"), after)})
		}
		nodes := func(count int) []string {
			if count <= 0 {
				return nil
			}
			return []string{fmt.Sprintf("%d × %s", count, typeName(cmp.Or(p.Type, "node"), p.Spot))}
		}
		card := &(*cards)[len(*cards)-1]
		card.Groups = append(card.Groups, withNames(
			Group{"stay", plain, nodes(min(p.Before, p.After))}, Group{"go", leaves, nodes(p.Before - p.After)}, Group{"come", arrives, nodes(p.After - p.Before)},
		)...)
	}
	return pictures
}
