package size

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

// maxRounds bounds the needs that one program takes in.
const maxRounds = 60

// outlook shapes the linear program. The zero value gives a lower bound.
type outlook struct {
	// waste is the room that is taken to be lost on each node, in pods of the largest size.
	waste float64
	// maxCPU, if set, rules out new nodes that have more.
	maxCPU float64
}

// column is a number of nodes of a group: those kept beside the pinned ones, or those added.
type column struct {
	group      *group
	cost, most float64
}

// relax returns the cheapest counts that meet the needs, were there parts of nodes, and their cost.
// It starts with no need and takes in those that are missed most, as few of them decide anything.
func (s *sizer) relax(o outlook) (counts []float64, cost float64) {
	columns, pinned := s.columns(o)
	rows, bounds := s.rows(o, columns, pinned), boundsOf(columns)
	var active []need
	taken := make([]float64, len(columns))
	for range maxRounds {
		shortfall := func(n need) float64 { return n.least - floats.Dot(n.gives, taken) }
		if len(rows) == 0 {
			break
		}
		worst := slices.MaxFunc(rows, func(a, b need) int { return cmp.Compare(shortfall(a), shortfall(b)) })
		earlier := len(active)
		// Bounds are many, and each is cheap.
		for _, row := range append([]need{worst}, bounds...) {
			if shortfall(row) > 1e-7 {
				active = append(active, row)
			}
		}
		if len(active) == earlier {
			break
		}
		solution, err := solve(columns, active)
		if err != nil {
			// The last solution still costs no more than any answer.
			break
		}
		taken = solution
	}
	counts = pinned
	for i, c := range columns {
		counts[c.group.index] += taken[i]
	}
	for i, g := range s.groups {
		cost += counts[i] * g.cost.amount()
	}
	return counts, cost
}

func (s *sizer) columns(o outlook) (columns []column, pinned []float64) {
	pinned = make([]float64, len(s.groups))
	for _, g := range s.groups {
		free := 0.0
		for _, m := range g.members {
			if m.isPinned() {
				pinned[g.index]++
			} else if !m.mustGo {
				free++
			}
		}
		grows := g.offer != nil && (o.maxCPU == 0 || g.room[0] <= o.maxCPU)
		if free > 0 && (!grows || o != outlook{}) {
			columns = append(columns, column{g, g.cost.amount(), free})
		}
		// Of equal costs, a node that is there already should win.
		if surcharge := 1.001; grows && o != (outlook{}) {
			columns = append(columns, column{g, g.cost.amount() * surcharge, math.Inf(1)})
		} else if grows {
			columns = append(columns, column{g, g.cost.amount(), math.Inf(1)})
		}
	}
	return columns, pinned
}

// rows returns the needs by column, each scaled so that its least is about 1.
func (s *sizer) rows(o outlook, columns []column, pinned []float64) (rows []need) {
	largest := make(amounts, len(s.resources))
	for _, d := range s.demands {
		for r := range largest {
			largest[r] = max(largest[r], d.size[r])
		}
	}
	for _, n := range s.needs {
		gives := slices.Clone(n.gives)
		smallest, greatest := math.Inf(1), 0.0
		for i, g := range s.groups {
			if gives[i] <= 0 {
				continue
			}
			if n.resource == 0 || n.resource == 1 {
				gives[i] -= min(o.waste*largest[n.resource], gives[i]/2)
			}
			smallest = min(smallest, gives[i])
			if g.room[0] <= o.maxCPU || pinned[i] > 0 {
				greatest = max(greatest, gives[i])
			}
		}
		least, scale := n.least-floats.Dot(gives, pinned), max(math.Abs(n.least), tolerance)
		if n.lessOne && !math.IsInf(smallest, 1) {
			least += max(smallest, greatest)
		}
		row := need{gives: make([]float64, len(columns)), least: least / scale}
		for i, c := range columns {
			row.gives[i] = gives[c.group.index] / scale
		}
		if slices.ContainsFunc(row.gives, func(gives float64) bool { return gives != 0 }) {
			rows = append(rows, row)
		}
	}
	return rows
}

// boundsOf returns a row for each column that has only so many nodes.
func boundsOf(columns []column) (rows []need) {
	for i, c := range columns {
		if !math.IsInf(c.most, 1) {
			row := need{gives: make([]float64, len(columns)), least: -1}
			row.gives[i] = -1 / c.most
			rows = append(rows, row)
		}
	}
	return rows
}

// solve gives each row a column for its surplus, as the library takes only equations.
func solve(columns []column, rows []need) (solution []float64, err error) {
	defer func() {
		// The library panics on some matrices that are nearly singular.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("solving the linear program: %v", cause)
		}
	}()
	var used []int
	for i := range columns {
		if slices.ContainsFunc(rows, func(row need) bool { return row.gives[i] != 0 }) {
			used = append(used, i)
		}
	}
	width := len(used) + len(rows)
	matrix, costs, least := mat.NewDense(len(rows), width, nil), make([]float64, width), make([]float64, len(rows))
	for r, row := range rows {
		for j, i := range used {
			matrix.Set(r, j, row.gives[i])
			costs[j] = columns[i].cost
		}
		matrix.Set(r, len(used)+r, -1)
		// Rows that are a little unlike keep the simplex method from going in circles.
		least[r] = row.least - 1e-9*float64(r+1)
	}
	_, found, err := lp.Simplex(costs, matrix, least, 1e-10, nil)
	if err != nil {
		return nil, err
	}
	solution = make([]float64, len(columns))
	for j, i := range used {
		solution[i] = found[j]
	}
	return solution, nil
}
