package features

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// An extreme is one of the values at an end of a column, times the sign that makes that end the top.
type extreme struct {
	value       float64
	first, rows int
}

const (
	// extremes is how many values at each end may be codes, so that several cannot hide each other.
	// Typos each have a value of their own, so up to a tenth of all values may be typos, and maxTypos at most.
	extremes, maxTypos = 8, 100

	// leastOrdinary is the fewest values that can make another look out of place, unless they are such as 0, 1 and 2.
	leastOrdinary = 4

	// A value is an outlier beyond this many times the range of the rest, and more if their tail is heavy.
	outlierRanges = 10
)

// counted yields the rows of a numeric target that have a value and some weight. weights may be nil.
func counted(column, weights *table.Column) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for row, x := range column.Numbers {
			if x == x && (weights == nil || weights.Numbers[row] > 0) && !yield(row, x) {
				return
			}
		}
	}
}

// topValues lists the n highest values of sign·x, from the highest down.
func topValues(numbers iter.Seq2[int, float64], sign float64, n int) (top []extreme) {
	for row, x := range numbers {
		if x *= sign; len(top) == n && x < top[n-1].value {
			continue
		}
		at, found := slices.BinarySearchFunc(top, x, func(e extreme, x float64) int { return cmp.Compare(x, e.value) })
		if !found {
			top = slices.Insert(top, at, extreme{x, row, 0})[:min(len(top)+1, n)]
		}
		top[at].rows++
	}
	return top
}

// CheckOutliers refuses a numeric target with a code for missing, or with a typo, far outside its other values,
// since squared error would learn little else, and it would make a false class.
func CheckOutliers(t *table.Table, column, weights *table.Column, classify bool) error {
	var sample []float64
	numbers, stride := counted(column, weights), 1+len(column.Numbers)/quantileRows
	for row, x := range numbers {
		if row%stride == 0 {
			sample = append(sample, x+0)
		}
	}
	if len(sample) == 0 {
		return nil
	}
	values := slices.Compact(exact.Sort(sample))
	spread, many := quantile(values, 3, 4)-quantile(values, 1, 4), len(values) > 2*extremes
	cuts := min(max(len(values)/10, extremes), maxTypos)
	ends := map[float64][]extreme{-1: topValues(numbers, -1, cuts+extremes), 1: topValues(numbers, 1, cuts+extremes)}
	for _, sign := range []float64{-1, 1} {
		top, far := ends[sign], -ends[-sign][0].value
		for cut := 1; cut <= min(cuts, len(top)-2); cut++ {
			e, edge := top[cut-1], top[cut].value
			value, gap, span := sign*e.value, e.value-edge, edge-far
			step, spacing := edge-top[cut+1].value, edge-top[min(cut+extremes, len(top))-1].value
			whole, common := value == math.Trunc(value), many && e.rows > 2
			negative := whole && (value == -1 || value <= -9) && sign*edge >= 0 // where the rest are not

			isolated := gap > 2*spacing && (isNines(value) || negative || whole && common && (gap > span || value <= -9 && gap > outlierRanges*spacing))
			misplaced := negative && cut == 1 && (common && gap != step || namesCount(column.Name)) // however near it is
			code := e.rows > 1 && cut <= extremes && (isolated || misplaced)
			outlier := gap > outlierRanges*span*max(span/(4*spread), 1)
			if len(top)-cut < leastOrdinary {
				code, outlier = code && span <= 2, outlier && span <= 2 && (negative || isNines(value))
			}
			classNumber := classify && value > 0 && e.rows > 1 && !isNines(top[0].value)
			if value == 0 || !code && !outlier || classNumber {
				continue
			}
			// Any that are further out are as doubtful.
			if i := slices.IndexFunc(top[:cut], func(e extreme) bool { return !t.Conventions.DeclaresReal(column.Name, sign*e.value) }); i >= 0 {
				return outlierError(t, column.Name, top[i], sign, min(sign*edge, sign*far), max(sign*edge, sign*far))
			}
		}
	}
	return nil
}

// isNines matches 99, -999, 9999.9 and so on.
func isNines(x float64) bool {
	return math.Abs(x) >= 99 && strings.Trim(strconv.FormatFloat(x, 'f', -1, 64), "-9.") == ""
}

func outlierError(t *table.Table, name string, e extreme, sign, low, high float64) error {
	value, others := strconv.FormatFloat(sign*e.value, 'f', -1, 64), ""
	if e.rows > 1 {
		others = fmt.Sprintf(", as in %s more", phrase.Count(e.rows-1, "row"))
	}
	return inputerr.Errorf("%s: the target %q is %s%s, far outside its other values, which run from %.6g to %.6g.\n"+
		"If that is a slip or a code for missing, correct it or give --missing=%s. If it is real, give --not-missing=%[7]s.",
		t.Where(e.first), name, value, others, low+0, high+0, phrase.ShellWord(name+"="+value))
}

// Dominating warns of one row that has most of the variance that the networks are to learn, and so decides the loss or the scores.
func (b *Binding) Dominating(t *table.Table, column, weights *table.Column) []Note {
	const leastRows = 50 // of fewer, chance alone may give one row that much
	l, cells, beyond := b.Target.Linear, make([]float32, len(b.Numbers)), " that the linear path leaves"
	if l == nil {
		l, beyond = &Linear{}, ""
	}
	residual := func(row int) float64 {
		for _, term := range l.Terms {
			cells[term.Number] = b.scaled(term.Number, row)
		}
		return column.Numbers[row] - l.sum(cells)
	}
	var rows, mean, squares float64
	for row := range counted(column, weights) {
		x := residual(row)
		before := x - mean
		rows, mean = rows+1, mean+before/(rows+1)
		squares += before * (x - mean)
	}
	for row, y := range counted(column, weights) {
		// An exact linear path leaves only rounding, which sways nothing.
		if d := residual(row) - mean; d*d > squares/2 && rows >= leastRows && math.Abs(d) > l.Scale {
			return []Note{{Warning: true, Text: fmt.Sprintf("one row has %.0f%% of the variance of %q%s: %s, where it is %g. That row sways the model or the scores, so check its cells.",
				100*d*d/squares, column.Name, beyond, t.Where(row), y)}}
		}
	}
	return nil
}
