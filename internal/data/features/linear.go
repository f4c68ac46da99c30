package features

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A Linear path adds some numbers, with their tails, to a regression's prediction. The networks learn
// the residual, which is standardized by this Center and Scale in place of the target's.
type Linear struct {
	Terms  []Term  `json:"terms"`
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
}

// A Term is a weight for one of an encoding's numbers, as it is scaled.
type Term struct {
	Number int     `json:"number"`
	Weight float64 `json:"weight"`
	Fill   float32 `json:"fill"`

	// Min and Max bound the number, unless they are equal, so that an outlier cannot move a prediction without limit.
	Min float32 `json:"min,omitempty"`
	Max float32 `json:"max,omitempty"`
}

func (l *Linear) sum(cells []float32) (sum float64) {
	for _, t := range l.Terms {
		z := cells[t.Number]
		if z != z {
			z = t.Fill
		} else if t.Min < t.Max {
			z = min(max(z, t.Min), t.Max)
		}
		sum += float64(t.Weight * float64(z))
	}
	return sum
}

const (
	// A number has a heavy tail if it reaches this many interquartile ranges, where the clip has flattened it.
	heavyTail = 5

	// leastGain is the factor by which a linear path must cut the squared error of the extreme rows.
	// A slope that holds in only half of them gains about 2, and the networks cannot undo it in the rest.
	leastGain = 4

	// A term follows its number to this many times the training rows' range, which a new value of a real tail seldom passes.
	linearRanges = 10

	// maxTerms bounds the time of least squares.
	maxTerms = 128

	// leastLinearRows leaves enough to fit on, once the extreme rows are set aside.
	leastLinearRows = 50
)

// A tail is a heavy-tailed number in a sample of rows.
type tail struct {
	Term
	z         []float64
	extreme   []int   // the rows that are furthest out
	low, high float64 // the range of the others
}

// FitLinear gives a regression a linear path for the heavy-tailed numbers that the target follows all the way out.
// Clipping throws those tails away. But an outlier, or an effect that levels off, must stay clipped, so
// a number is taken only if a fit to the ordinary rows predicts the extreme ones far better with it than without.
func (b *Binding) FitLinear(answers *Answers, rows *split.Split) []Note {
	sample := rows.Sample(quantileRows)
	if b.Target.Classes != nil || b.Clip == 0 || len(sample) < leastLinearRows {
		return nil
	}
	y := make([]float64, len(sample))
	for i, row := range sample {
		y[i] = answers.At(int(row)) - b.Target.Center
	}
	tails := extrapolating(b.tails(sample), y)
	if len(tails) == 0 {
		return nil
	}
	l, weights := &Linear{}, leastSquares(design(tails, len(y)), y, nil)
	var names []string
	for j, t := range tails {
		n, s := &b.Numbers[t.Number], summarize(b.numbers[b.sources[t.Number]].Numbers, "", rows, nil)
		t.Weight, t.Min, t.Max = weights[1+2*j], linearRanges*n.cell(s.least, 1/n.Scale), linearRanges*n.cell(s.most, 1/n.Scale)
		l.Terms, names = append(l.Terms, t.Term), append(names, n.Name)
		for i, z := range t.z {
			y[i] -= float64(t.Weight * z)
		}
	}
	var sum, squares float64
	for _, residual := range y {
		sum += residual
	}
	mean := sum / float64(len(y))
	for _, residual := range y {
		squares += float64((residual - mean) * (residual - mean))
	}
	const rounding = 1e-6 // of float32 cells, which is no residual to learn
	l.Center, l.Scale = b.Target.Center+mean, max(math.Sqrt(squares/float64(len(y))), rounding*b.Target.Scale)
	b.Target.Linear = l
	return []Note{{
		Text:    fmt.Sprintf("The target follows the extreme values of %s, so a linear path beside the networks takes them, up to %d times their training range.", phrase.Some(names), linearRanges),
		Columns: names, Beside: "the target follows its extreme values, so it also has a linear path.",
	}}
}

// scaled returns a row's cell for a plain number, filled if it is missing.
func (b *Binding) scaled(i, row int) float32 {
	n, x := &b.Numbers[i], b.numbers[b.sources[i]].Numbers[row]
	if x != x {
		x = n.Fill
	}
	return n.cell(x, 1/n.Scale)
}

// tails returns the heaviest ones.
func (b *Binding) tails(sample []int32) (tails []tail) {
	reach := make([]float64, len(b.Numbers))
	parallel.For(len(reach), func(i int) {
		for _, row := range sample {
			reach[i] = max(reach[i], math.Abs(float64(b.scaled(i, int(row)))))
		}
	})
	for i, n := range b.Numbers {
		if n.Part == "" && reach[i] > heavyTail {
			tails = append(tails, tail{Term: Term{Number: i, Fill: n.cell(n.Fill, 1/n.Scale)}})
		}
	}
	slices.SortStableFunc(tails, func(a, b tail) int { return cmp.Compare(reach[b.Number], reach[a.Number]) })
	tails = tails[:min(len(tails), maxTerms, len(sample)/10)]
	parallel.For(len(tails), func(j int) {
		t, order := &tails[j], make([]int, len(sample))
		for i, row := range sample {
			t.z, order[i] = append(t.z, float64(b.scaled(t.Number, int(row)))), i
		}
		order = exact.SortBy(order, func(i int) float64 { return -math.Abs(t.z[i]) })
		t.extreme = order[:max(len(sample)/max(100, 3*len(tails)), 3)] // a hundredth, and of all tails together a third at most
		for _, i := range order[len(t.extreme):] {
			t.low, t.high = min(t.low, t.z[i]), max(t.high, t.z[i])
		}
	})
	return tails
}

// design has a constant, and then each tail as it is and clipped. The clipped one stands in for
// what the networks will learn of the ordinary rows, so that the slope is that of the tail.
func design(tails []tail, rows int) [][]float64 {
	columns := [][]float64{slices.Repeat([]float64{1}, rows)}
	for _, t := range tails {
		clipped := make([]float64, rows)
		for i, z := range t.z {
			clipped[i] = z / math.Sqrt(1+float64(z*z)/(robustClip*robustClip))
		}
		columns = append(columns, t.z, clipped)
	}
	return columns
}

// extrapolating returns the tails that gain on their extreme rows, if together they do so too.
func extrapolating(tails []tail, y []float64) (kept []tail) {
	extreme := make([]bool, len(y))
	for _, t := range tails {
		for _, i := range t.extreme {
			extreme[i] = true
		}
	}
	columns := design(tails, len(y))
	weights := leastSquares(columns, y, extreme)
	// squaredError sums over some rows, with some tails held within the range of their ordinary rows.
	squaredError := func(rows []int, held func(j int) bool) (sum float64) {
		for _, i := range rows {
			residual := weights[0] - y[i]
			for j, t := range tails {
				z := t.z[i]
				if held(j) {
					z = min(max(z, t.low), t.high)
				}
				residual += float64(weights[1+2*j]*z) + float64(weights[2+2*j]*columns[2+2*j][i])
			}
			sum += float64(residual * residual)
		}
		return sum
	}
	var rows []int
	noGain := make([]bool, len(tails))
	for j, t := range tails {
		if noGain[j] = leastGain*squaredError(t.extreme, func(int) bool { return false }) >= squaredError(t.extreme, func(other int) bool { return other == j }); !noGain[j] {
			kept, rows = append(kept, t), append(rows, t.extreme...)
		}
	}
	if leastGain*squaredError(rows, func(j int) bool { return noGain[j] }) >= squaredError(rows, func(int) bool { return true }) {
		return nil
	}
	return kept
}

// leastSquares returns the weights of the columns that best give y, over the rows that are not skipped.
// They reach the model, so it sums in row order with no fused operations. gonum's results depend on the CPU.
func leastSquares(columns [][]float64, y []float64, skipped []bool) []float64 {
	n, all := len(columns), slices.Concat(columns, [][]float64{y})
	normal := make([][]float64, n) // the upper triangle of the normal equations, and their right side
	parallel.For(n, func(i int) {
		normal[i] = make([]float64, n+1)
		for j := i; j <= n; j++ {
			sum, other := 0.0, all[j]
			for row, x := range columns[i] {
				if skipped == nil || !skipped[row] {
					sum += float64(x * other[row])
				}
			}
			normal[i][j] = sum
		}
		const ridge = 1e-10 // lets equal or empty columns share a weight
		normal[i][i] += float64(ridge * (normal[i][i] + 1))
	})
	for i, pivot := range normal {
		for j := i + 1; j < n; j++ {
			factor := pivot[j] / pivot[i]
			for k := j; k <= n; k++ {
				normal[j][k] -= float64(factor * pivot[k])
			}
		}
	}
	weights := make([]float64, n)
	for i := n - 1; i >= 0; i-- {
		rest := normal[i][n]
		for j := i + 1; j < n; j++ {
			rest -= float64(normal[i][j] * weights[j])
		}
		weights[i] = rest / normal[i][i]
	}
	return weights
}
