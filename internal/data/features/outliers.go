package features

import (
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
	// extremes is how many values at each end are looked at, so that several codes or slips cannot hide each other.
	extremes = 8

	// leastOrdinary is the fewest values that can make another look out of place.
	leastOrdinary = 4

	// A value is wild beyond this many times the range of the rest, and more if their tail is heavy.
	wildRanges = 10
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

// topValues lists the highest values of sign·x, from the highest down.
func topValues(numbers iter.Seq2[int, float64], sign float64) (top []extreme) {
	for row, x := range numbers {
		if x *= sign; len(top) == 2*extremes && x < top[len(top)-1].value {
			continue
		}
		at := 0
		for at < len(top) && top[at].value > x {
			at++
		}
		if at == len(top) || top[at].value != x {
			top = slices.Insert(top, at, extreme{x, row, 0})
			top = top[:min(len(top), 2*extremes)]
		}
		top[at].rows++
	}
	return top
}

// CheckOutliers refuses a numeric target with a code for missing, or with a slip, far outside its other values,
// since squared error would learn little else. Among classes it refuses only a negative one.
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
	values := summary{sorted: slices.Compact(exact.Sort(sample))}
	spread := values.quantile(3, 4) - values.quantile(1, 4)
	ends := map[float64][]extreme{-1: topValues(numbers, -1), 1: topValues(numbers, 1)}
	for _, sign := range []float64{-1, 1} {
		top, far := ends[sign], -ends[-sign][0].value
		for cut := 1; cut <= min(extremes, len(top)-leastOrdinary); cut++ {
			e, edge := top[cut-1], top[cut].value
			value, gap, span := sign*e.value, e.value-edge, edge-far
			spacing := edge - top[min(cut+extremes, len(top))-1].value
			code := e.rows > 1 && gap > 2*spacing &&
				(isNines(value) || value == math.Trunc(value) && ((value == -1 || value <= -9) && sign*edge >= 0 || gap > span && e.rows > 2 && len(values.sorted) > 2*extremes))
			wild := gap > wildRanges*span*max(span/(4*spread), 1)
			if value == 0 || !code && !wild || classify && value > 0 {
				continue
			}
			// Any that are further out are as doubtful.
			if i := slices.IndexFunc(top[:cut], func(e extreme) bool { return !t.Conventions.Vouches(column.Name, sign*e.value) }); i >= 0 {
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
