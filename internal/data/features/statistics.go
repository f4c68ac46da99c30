package features

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/exact"
)

// A summary describes a column's training and validation rows. Its figures reach the model, so
// they are summed in row order with no fused operations. gonum's depend on the CPU.
type summary struct {
	cells []float64
	part  Part
	rows  *split.Split

	least, most float64   // least is above most if there are no values
	sorted      []float64 // a sample
}

func summarize(cells []float64, part Part, rows *split.Split, sample []int32) summary {
	s := summary{cells: cells, part: part, rows: rows, sorted: make([]float64, 0, len(sample))}
	for _, row := range sample {
		if x := part.of(cells[row]); x == x {
			s.sorted = append(s.sorted, x+0) // the sum makes -0 into 0
		}
	}
	s.sorted = exact.Sort(s.sorted)

	least, most := math.Inf(1), math.Inf(-1)
	for row, cell := range cells {
		if x := part.of(cell); (x < least || x > most) && rows.Sides[row].Fits() {
			least, most = min(least, x+0), max(most, x+0)
		}
	}
	if s.least, s.most = least, most; len(s.sorted) == 0 { // the sample missed a column that is nearly empty
		s.sorted = []float64{least}
	}
	return s
}

func (s *summary) hasMissing() bool {
	for row, cell := range s.cells {
		if cell != cell && s.rows.Sides[row].Fits() {
			return true
		}
	}
	return false
}

// moments sums differences from the median, so that large numbers that lie close together keep their digits.
func (s *summary) moments() (mean, deviation float64) {
	var count, sum, squares float64
	median := quantile(s.sorted, 1, 2)
	for row, cell := range s.cells {
		if d := s.part.of(cell) - median; d == d && s.rows.Sides[row].Fits() {
			count, sum, squares = count+1, sum+d, squares+float64(d*d)
		}
	}
	shift := sum / count
	return median + shift, math.Sqrt(max(squares/count-float64(shift*shift), 0))
}

// quantile returns the value nearest to i/n of the way through some sorted ones.
func quantile(sorted []float64, i, n int) float64 {
	return sorted[min(len(sorted)*i/n, len(sorted)-1)]
}

// typicalDistance is the median distance of the other values from the median, or 0 if there are none.
// It scales a column that is mostly one value, where one outlier would decide the deviation.
func (s *summary) typicalDistance() float64 {
	distances := []float64{0}
	for _, x := range s.sorted {
		if d := math.Abs(x - quantile(s.sorted, 1, 2)); d > 0 {
			distances = append(distances, d)
		}
	}
	return exact.Sort(distances)[len(distances)/2]
}

// edges cuts the sample into at most this many bins of equal count, and adds their edges to some others.
// A common value counts for no more than one bin, so that a column of mostly zeros spends its
// bins on the rest. It gives none for one bin, which adds nothing to the number itself.
func (s *summary) edges(bins int, edges []float64) []float64 {
	thin := slices.Clone(s.sorted)
	for before := 0; before != len(thin); {
		before = len(thin)
		most, kept := (before+bins-1)/bins, thin[:0]
		for _, x := range thin {
			if len(kept) < most || kept[len(kept)-most] != x {
				kept = append(kept, x)
			}
		}
		thin = kept
	}
	for i := range bins + 1 {
		edges = append(edges, quantile(thin, i, bins))
	}
	slices.Sort(edges)
	if edges = slices.Compact(edges); len(edges) < 3 {
		return nil
	}
	return edges
}
