package features

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/parallel"
)

const (
	// A table is screened if it has more numbers than manyNumbers, and fewer training rows than rowsPerNumber for each.
	manyNumbers, rowsPerNumber = 192, 20

	// leastKept is the numbers that pass whatever they show, for the sake of weak ones.
	leastKept = 32
)

// Screen leaves out the numbers that alone tell no more of the target than chance, if there are
// so many that a network would learn the rows by them before it found the few that matter.
// It keeps them all if together they show more than chance, as where each holds a little of the answer.
func Screen(columns []*table.Column, target *Target, answers *Answers, rows *split.Split, o Options) (kept []*table.Column, notes []Note) {
	numbers := slices.DeleteFunc(slices.Clone(columns), func(c *table.Column) bool { return c.Kind != table.Number || slices.Contains(o.Numeric, c.Name) })
	if len(numbers) <= manyNumbers || rows.Training >= rowsPerNumber*len(numbers) {
		return columns, nil
	}
	type scored struct {
		column *table.Column
		cut
	}
	known, scores := outcomes(target, answers, rows, rows.Sample(quantileRows)), make([]scored, len(numbers))
	parallel.For(len(numbers), func(i int) {
		c := bestCut(sortedPoints(numbers[i].Numbers, "", known), target.Outputs())
		c.points, scores[i].column = nil, numbers[i] // only the figures are needed
		scores[i].cut = c
	})
	slices.SortStableFunc(scores, func(a, b scored) int { return cmp.Compare(b.strength, a.strength) })
	dropped, excess := map[*table.Column]bool{}, 0.0
	for i, s := range scores {
		if s.strength <= significance {
			if excess += s.middleStrength - 1; i >= leastKept {
				dropped[s.column] = true
			}
		}
	}
	if len(dropped) == 0 || excess > 4*math.Sqrt(float64(2*len(numbers))) { // four deviations of a sum of squared normals
		return columns, nil
	}
	note := Note{
		Text:   fmt.Sprintf("The rows are few for %d columns of numbers, so the %d that alone tell no more than chance are left out (--numeric keeps any).", len(numbers), len(dropped)),
		Beside: "alone it tells no more than chance (--numeric keeps it).",
	}
	for _, c := range columns {
		if dropped[c] {
			note.Columns = append(note.Columns, c.Name)
		} else {
			kept = append(kept, c)
		}
	}
	return kept, []Note{note}
}
