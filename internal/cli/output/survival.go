package output

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// Survival writes, for each run, the outages that do harm.
func Survival(w io.Writer, s *report.SurvivalReport) error {
	var page message.Page
	heading(&page, s.Input)
	page.Line("Each %s is lost in turn.", s.By)
	for _, run := range s.Runs {
		writeOutages(&page, run)
	}
	_, err := page.WriteTo(w)
	return err
}

func writeOutages(page *message.Page, run report.SurvivalRun) {
	harmful, harmless := byHarm(run)
	page.Blank()
	page.Line("%s", harmCount(run))
	for _, outage := range harmful[:min(len(harmful), maxRows)] {
		page.Line("  without %s (%s)", outage.Domain, outageSize(outage))
		var rows [][]string
		for _, harm := range harms(outage) {
			rows = append(rows, []string{harm.Label, message.List(harm.Names)})
		}
		page.Table("    ", rows)
	}
	if len(harmful) > maxRows {
		page.Line("  and %d more; -o json lists all", len(harmful)-maxRows)
	}
	var domains []string
	for _, outage := range harmless {
		domains = append(domains, outage.Domain)
	}
	if len(domains) > 0 {
		page.Line("  no harm without %s", message.List(domains))
	}
}

// SurvivalDocument lays out the outages for a page, with a card for each.
func SurvivalDocument(s *report.SurvivalReport) *Document {
	d := &Document{Title: "Outages", WhatIfs: s.Input.WhatIfs, Warnings: s.Input.Warnings}
	var verdicts []string
	for _, run := range s.Runs {
		picture := Picture{Title: harmCount(run), Note: fmt.Sprintf("Each %s is lost in turn.", s.By)}
		harmful, harmless := byHarm(run)
		for _, outage := range slices.Concat(harmful, harmless) {
			card := Card{Title: "without " + outage.Domain, Note: outageSize(outage), Groups: harms(outage)}
			card.Bad = len(card.Groups) > 0
			if !card.Bad {
				card.Groups = []Group{{Look: good, Names: []string{"no harm"}}}
			}
			picture.Cards = append(picture.Cards, card)
		}
		d.Bad = d.Bad || len(harmful) > 0
		d.Pictures, verdicts = append(d.Pictures, picture), append(verdicts, picture.Title)
	}
	d.Verdict = strings.Join(verdicts, "; ")
	return d
}

func byHarm(run report.SurvivalRun) (harmful, harmless []report.Outage) {
	for _, outage := range run.Outages {
		outage.Domain = cmp.Or(outage.Domain, "(none)")
		if len(outage.Down)+len(outage.Stranded)+len(outage.Stuck)+len(outage.Preemptions) > 0 {
			harmful = append(harmful, outage)
		} else {
			harmless = append(harmless, outage)
		}
	}
	return harmful, harmless
}

func harmCount(run report.SurvivalRun) string {
	harmful, _ := byHarm(run)
	return fmt.Sprintf("%s: %d of %d outages do harm", run.Name, len(harmful), len(run.Outages))
}

func outageSize(outage report.Outage) string {
	return message.Plural(outage.Nodes, "node") + ", " + message.Plural(outage.Displaced, "pod") + " displaced"
}

// harms lists what an outage does, and to whom.
func harms(outage report.Outage) []Group {
	var waiting, stranded, stuck, stuckForGood, preempted []string
	for _, pod := range slices.Concat(outage.Stranded, outage.Stuck) {
		switch {
		case pod.From == "":
			waiting = append(waiting, podName(pod))
		case !pod.Stuck:
			stranded = append(stranded, podName(pod))
		case pod.AfterForce != "":
			stuck = append(stuck, podName(pod))
		default:
			stuckForGood = append(stuckForGood, podName(pod))
		}
	}
	for _, p := range outage.Preemptions {
		preempted = append(preempted, p.Namespace+"/"+p.Pod+" (by "+p.By+")")
	}
	return withNames(
		Group{"lose every replica, as they are badly spread", bad, outage.BadlySpread},
		Group{"lose their only replica", plain, outage.SingleReplica},
		Group{"have no node to begin with", bad, waiting},
		Group{"find no new place", bad, stranded},
		Group{"stay down until removed by force", bad, stuck},
		Group{"stay down even if removed by force", bad, stuckForGood},
		Group{"are preempted", leaves, preempted},
	)
}
