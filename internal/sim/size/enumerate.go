package size

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// These bound the listing of answers, which is worth it only for a small cluster.
const maxFreeNodes, maxSteps, maxListed = 40, 2_000_000, 50_000

// choice is one thing to decide: how many of some nodes that are alike to keep, or how many of a group to add.
type choice struct {
	group *group
	// members is empty for nodes that are added.
	members []*member
}

// lister lists the answers that meet the needs, and cost no more than a ceiling.
type lister struct {
	*sizer
	choices []choice
	ceiling money
	// cheapest holds, for each choice and need, the lowest cost of a unit from that choice on.
	cheapest [][]float64
	current  *answer
	given    []float64
	steps    int
	listed   []*answer
}

// enumerate checks, cheapest first, all answers that could beat the best. The first to pass is then the best that there is.
func (s *sizer) enumerate(ctx context.Context) error {
	l := &lister{sizer: s, choices: s.choices(), current: s.unchanged(), given: make([]float64, len(s.needs))}
	free, spent := 0, money(0)
	for _, m := range s.members {
		if l.current.removed[m.index] = !m.isPinned(); m.isPinned() {
			spent += m.group.cost
			l.give(m.group, 1)
		} else {
			free++
		}
	}
	if free > maxFreeNodes || !s.hasWorkLeft(1) {
		return nil
	}
	l.findCheapest()
	// The answers are far more with each step up, so a low ceiling is tried first.
	_, bound := s.relax(outlook{})
	for _, part := range []float64{0.125, 0.25, 0.5, 0.75, 1} {
		below := l.ceiling
		l.ceiling, l.listed, l.steps = moneyOf(bound+part*(s.costOf(s.best).amount()-bound)), nil, 0
		l.decide(0, spent)
		slices.SortStableFunc(l.listed, s.compare)
		for _, a := range l.listed {
			if s.compare(a, s.best) >= 0 || !s.hasWorkLeft(1) || ctx.Err() != nil {
				return nil //nolint:nilerr // An interrupted search keeps its best answer.
			}
			if s.costOf(a) < below || s.failed[a.key()] != "" {
				continue
			}
			if _, err := s.check(a, false); err != nil {
				return err
			}
		}
		if l.isExhausted() {
			break
		}
	}
	return nil
}

func (s *sizer) choices() (choices []choice) {
	loads := map[*member][]string{}
	for _, d := range s.demands {
		loads[d.home] = append(loads[d.home], fmt.Sprint(d.pod.Workload.Key(), d.rule.index, d.size))
	}
	for _, g := range s.groups {
		alike := map[string]int{}
		for _, m := range g.members {
			if m.isPinned() || m.mustGo {
				continue
			}
			load := fmt.Sprint(slices.Sorted(slices.Values(loads[m])))
			if _, seen := alike[load]; !seen {
				alike[load], choices = len(choices), append(choices, choice{group: g})
			}
			choices[alike[load]].members = append(choices[alike[load]].members, m)
		}
	}
	for _, g := range s.groups {
		if g.offer != nil && slices.ContainsFunc(s.demands, func(d *demand) bool { return d.places.has[g.index] }) {
			choices = append(choices, choice{group: g})
		}
	}
	return choices
}

func (l *lister) findCheapest() {
	l.cheapest = make([][]float64, len(l.choices)+1)
	l.cheapest[len(l.choices)] = slices.Repeat([]float64{math.Inf(1)}, len(l.needs))
	for i, c := range slices.Backward(l.choices) {
		l.cheapest[i] = slices.Clone(l.cheapest[i+1])
		for n := range l.needs {
			if gives := l.needs[n].gives[c.group.index]; gives > 0 {
				l.cheapest[i][n] = min(l.cheapest[i][n], float64(c.group.cost)/gives)
			}
		}
	}
}

func (l *lister) give(g *group, nodes float64) {
	for n := range l.needs {
		l.given[n] += nodes * l.needs[n].gives[g.index]
	}
}

func (l *lister) isExhausted() bool {
	return l.steps > maxSteps*20/max(len(l.needs), 20) || len(l.listed) > maxListed
}

func (l *lister) decide(next int, spent money) {
	if l.steps++; l.isExhausted() {
		return
	}
	for n := range l.needs {
		least := l.needs[n].least
		if missing := least - tolerance*math.Abs(least) - l.given[n]; missing > 0 && missing*l.cheapest[next][n] > float64(l.ceiling-spent)+0.5 {
			return
		}
	}
	if next == len(l.choices) {
		if l.unmetNeed(l.current) == nil {
			l.listed = append(l.listed, l.current.clone())
		}
		return
	}
	c, taken := l.choices[next], 0
	for l.decide(next+1, spent); spent+c.group.cost <= l.ceiling && (len(c.members) == 0 || taken < len(c.members)) && !l.isExhausted(); l.decide(next+1, spent) {
		if len(c.members) == 0 {
			l.current.added[c.group.index]++
		} else {
			l.current.removed[c.members[taken].index] = false
		}
		taken, spent = taken+1, spent+c.group.cost
		l.give(c.group, 1)
	}
	l.give(c.group, -float64(taken))
	if len(c.members) == 0 {
		l.current.added[c.group.index] = 0
	}
	for _, m := range c.members {
		l.current.removed[m.index] = true
	}
}
