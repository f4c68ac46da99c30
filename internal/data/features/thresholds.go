package features

import (
	"cmp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/exact"
)

// An outcome is a sampled row's answer as one number in one of some slots: 1 in its class's, or its scaled value in the only one.
type outcome struct {
	row   int32
	slot  int32
	value float64
}

// outcomes keeps to the training rows of a sample, so that validation is a fair test of the thresholds.
func outcomes(t *Target, answers *Answers, rows *split.Split, sample []int32) (all []outcome) {
	const limit = 5 // deviations, beyond which one value would make a threshold of its own
	for _, row := range sample {
		switch cell := t.Cell(answers.At(int(row)), nil); {
		case !rows.Trains(int(row)):
		case t.Classes == nil:
			all = append(all, outcome{row, 0, float64(min(max(cell, -limit), limit))})
		default:
			all = append(all, outcome{row, int32(cell), 1})
		}
	}
	return all
}

type point struct {
	x float64
	outcome
}

// sortedPoints leaves equal values in the sample's order, which is the rows'.
func sortedPoints(cells []float64, part Part, sample []outcome) []point {
	points := make([]point, 0, len(sample))
	for _, o := range sample {
		if x := part.of(cells[o.row]); x == x {
			points = append(points, point{x + 0, o})
		}
	}
	return exact.SortBy(points, func(p point) float64 { return p.x })
}

// A cut divides a stretch of sorted points where that best explains their outcomes.
type cut struct {
	points         []point
	at             int
	gain           float64 // in squared error, or 0 if chance could give as much
	strength       float64 // the gain, chance or not, over the stretch's variance
	middleStrength float64 // the same for a cut in the middle, where chance gives 1 on average
}

const (
	// significance is a strength that noise seldom reaches at any of thousands of places.
	significance = 20

	// leastSide is the fewest rows that a threshold sets apart.
	leastSide = 5
)

// thresholds grows a tree on one number alone, and returns the values on both sides of up to
// most of its cuts. As edges they make bins so narrow that a network can step where a tree would.
func (s *summary) thresholds(sample []outcome, slots, most int) (edges []float64) {
	cuts := []cut{bestCut(sortedPoints(s.cells, s.part, sample), slots)}
	for range most {
		slices.SortStableFunc(cuts, func(a, b cut) int { return cmp.Compare(b.gain, a.gain) })
		c := cuts[0]
		if c.gain == 0 {
			break
		}
		edges = append(edges, c.points[c.at-1].x, c.points[c.at].x)
		cuts = append(cuts[1:], bestCut(c.points[:c.at], slots), bestCut(c.points[c.at:], slots))
	}
	return edges
}

func bestCut(points []point, slots int) cut {
	// A side explains the sum of its slots' squared totals, over its rows.
	left, right := make([]float64, slots), make([]float64, slots)
	move := func(totals []float64, squares *float64, slot int32, by float64) {
		*squares += float64(by * (totals[slot] + totals[slot] + by))
		totals[slot] += by
	}
	var leftSquares, rightSquares, squares float64
	for _, p := range points {
		move(right, &rightSquares, p.slot, p.value)
		squares += float64(p.value * p.value)
	}
	best, n := cut{points: points}, float64(len(points))
	whole := rightSquares / n
	variance := max((squares-whole)/n, 1e-7) // rounding is no variance
	for i := 1; i <= len(points)-leastSide; i++ {
		p := points[i-1]
		move(left, &leftSquares, p.slot, p.value)
		move(right, &rightSquares, p.slot, -p.value)
		if i < leastSide || p.x == points[i].x {
			continue
		}
		gain := leftSquares/float64(i) + rightSquares/(n-float64(i)) - whole
		if 2*i <= len(points) || best.at == 0 {
			best.middleStrength = gain / variance
		}
		if gain > best.gain || best.at == 0 {
			best.at, best.gain, best.strength = i, gain, gain/variance
		}
	}
	if best.strength <= significance {
		best.gain = 0
	}
	return best
}
