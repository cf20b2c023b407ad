package output

import (
	"fmt"
	"maps"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// Picture is a grid of cards.
type Picture struct {
	Title, Note string
	Cards       []Card
}

// Card is a node, a workload or an outage, with what happens to it.
type Card struct {
	Title, Note string
	Bad         bool
	Groups      []Group
}

// Group names the things on a card that fare alike.
type Group struct {
	Label string
	Look  Look
	Names []string
}

// Look is how names are drawn. Each is a class of the page's style.
type Look string

const (
	plain   Look = ""
	good    Look = "good"
	bad     Look = "bad"
	leaves  Look = "leaves"
	arrives Look = "arrives"
)

func withNames(groups ...Group) []Group {
	return slices.DeleteFunc(groups, func(g Group) bool { return len(g.Names) == 0 })
}

// planPictures draws each node that a pod leaves, reaches or is stuck on.
func planPictures(plan *report.MovePlan) []Picture {
	type traffic struct{ leaving, arriving, blocked []string }
	byNode := map[string]*traffic{}
	at := func(node string) *traffic {
		if byNode[node] == nil {
			byNode[node] = &traffic{}
		}
		return byNode[node]
	}
	for i, m := range plan.Moves {
		step := fmt.Sprintf("%d · %s/%s", i+1, m.Namespace, m.Workload)
		at(m.From).leaving = append(at(m.From).leaving, step)
		target := at(report.Target(m.To))
		target.arriving = append(target.arriving, step)
	}
	for _, b := range plan.Blocked {
		at(b.Node).blocked = append(at(b.Node).blocked, b.Namespace+"/"+b.Pod)
	}
	if len(byNode) == 0 {
		return nil
	}
	picture := Picture{Title: "Nodes", Note: "A number is the move's place in the order. Nodes that nothing happens to are left out."}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		t := byNode[node]
		groups := withNames(Group{"leave", leaves, t.leaving}, Group{"arrive", arrives, t.arriving}, Group{"cannot move", bad, t.blocked})
		picture.Cards = append(picture.Cards, Card{Title: node, Bad: len(t.blocked) > 0, Groups: groups})
	}
	if len(plan.Moves) == 0 {
		return []Picture{picture}
	}
	return []Picture{movesByWorkload(plan.Moves), picture}
}

func movesByWorkload(moves []report.PlannedMove) Picture {
	picture, at := Picture{Title: "Moves by workload"}, map[string]int{}
	for i, m := range moves {
		workload := m.Namespace + "/" + m.Workload
		if _, seen := at[workload]; !seen {
			at[workload], picture.Cards = len(picture.Cards), append(picture.Cards, Card{Title: workload, Groups: []Group{{}}})
		}
		card := &picture.Cards[at[workload]]
		card.Groups[0].Names = append(card.Groups[0].Names, fmt.Sprintf("%d · %s → %s (%s)", i+1, m.From, report.Target(m.To), m.Reason))
		card.Note = message.Plural(len(card.Groups[0].Names), "move")
	}
	return picture
}

// diffPictures draws each workload that the change touches, first those that it harms.
func diffPictures(change *report.ChangeReport) []Picture {
	var order []string
	worse, better := map[string][]string{}, map[string][]string{}
	add := func(to map[string][]string, differences []report.Difference) {
		for _, d := range differences {
			workload, words := d.Namespace+"/"+d.Workload, string(d.Type)
			if worse[workload] == nil && better[workload] == nil {
				order = append(order, workload)
			}
			if d.Pods > 0 {
				words += ": " + message.Plural(d.Pods, "pod")
			}
			to[workload] = append(to[workload], words)
		}
	}
	add(worse, change.Worse)
	add(better, change.Better)
	if len(order) == 0 {
		return nil
	}
	picture := Picture{Title: "Workloads", Note: "Workloads that fare the same as before are left out. The tables below say why."}
	for _, workload := range order {
		groups := withNames(Group{"worse", bad, worse[workload]}, Group{"better", good, better[workload]})
		picture.Cards = append(picture.Cards, Card{Title: workload, Bad: worse[workload] != nil, Groups: groups})
	}
	return []Picture{picture}
}
