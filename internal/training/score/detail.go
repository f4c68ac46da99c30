package score

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/exact"
)

// Counts are of the rows that are positive, those predicted to be, and those that are both: in rows, or in their weights.
type Counts[T int | float64] struct{ Actual, Predicted, TruePositives T }

// FalsePositives counts the negative rows that were predicted positive.
func (c Counts[T]) FalsePositives() T { return c.Predicted - c.TruePositives }

// FalseNegatives counts the positive rows that were predicted negative.
func (c Counts[T]) FalseNegatives() T { return c.Actual - c.TruePositives }

// Precision is 0 if no row was predicted positive.
func (c Counts[T]) Precision() float64 { return ratio(c.TruePositives, c.Predicted) }

// Recall is 0 if no row is positive.
func (c Counts[T]) Recall() float64 { return ratio(c.TruePositives, c.Actual) }

// F1 is the harmonic mean of precision and recall.
func (c Counts[T]) F1() float64 { return ratio(2*c.TruePositives, c.Actual+c.Predicted) }

// ratio is 0 if the whole is.
func ratio[T int | float64](part, whole T) float64 { return float64(part) / float64(cmp.Or(whole, 1)) }

// Counts returns a class's against the rest, over all rows. The other details are of the rows that Kept counts.
func (t *Tally) Counts(class int) Counts[int] { return t.model.counts[class] }

// Kept counts the rows that are remembered one by one: all, or a random sample if they are many.
func (t *Tally) Kept() int { return len(t.answers) }

func (t *Tally) prediction(row int) []float64 {
	return t.predictions[row*len(t.target.Classes):][:len(t.target.Classes)]
}

// A Curve follows one class against the rest as the threshold falls, from no row predicted positive to all.
type Curve struct {
	Recall, FalsePositiveRate []float64 // the shares predicted positive, of the class and of the rest
	Share                     float64   // of the rows that are of the class
}

// Curve weighs the rows. It returns nil if no row, or every row, is of the class.
func (t *Tally) Curve(class int) *Curve {
	probabilities, members, count := make([]float64, t.Kept()), make([]bool, t.Kept()), 0
	rows, weights := make([]int32, t.Kept()), slices.Repeat([]float64{1}, t.Kept())
	share := 0.0
	for i := range rows {
		rows[i] = int32(i)
	}
	probability := func(row int32) float64 { return t.prediction(int(row))[class] }
	for i, row := range exact.SortBy(rows, probability) {
		if t.weights != nil {
			weights[i] = t.weights[row]
		}
		if probabilities[i], members[i] = probability(row), int(t.answers[row]) == class; members[i] {
			count, share = count+1, share+weights[i]
		}
	}
	if count == 0 || count == t.Kept() {
		return nil
	}
	recall, falsePositiveRate, _ := stat.ROC(nil, probabilities, members, weights)
	return &Curve{recall, falsePositiveRate, share / floats.Sum(weights)}
}

// Area is that under the ROC curve.
func (c *Curve) Area() float64 { return integrate.Trapezoidal(c.FalsePositiveRate, c.Recall) }

// Precision returns that at each threshold. The first, at which no row is predicted positive, takes the second's.
func (c *Curve) Precision() []float64 {
	precision := make([]float64, len(c.Recall))
	for i := range precision {
		truePositives := c.Share * c.Recall[max(i, 1)]
		precision[i] = truePositives / (truePositives + (1-c.Share)*c.FalsePositiveRate[max(i, 1)])
	}
	return precision
}

// confidence returns the probability that a row is of the positive class, or among more
// than two classes that it is of its likeliest, and whether it is.
func (t *Tally) confidence(row int) (probability float64, correct bool) {
	class, prediction := t.target.Positive, t.prediction(row)
	if len(prediction) > 2 {
		class = floats.MaxIdx(prediction)
	}
	return prediction[class], int(t.answers[row]) == class
}

// At counts as predicted the rows whose probability of the positive class reaches a threshold.
// Among more than two classes it is that of the likeliest, and a true positive is a right answer.
func (t *Tally) At(threshold float64) (o Counts[int]) {
	for row := range t.answers {
		probability, correct := t.confidence(row)
		if correct {
			o.Actual++
		}
		if probability >= threshold {
			o.Predicted++
			if correct {
				o.TruePositives++
			}
		}
	}
	return o
}

// A Bin is the rows with like probabilities: their mean, and the share of them in which it came true.
type Bin struct {
	Rows                int
	Predicted, Observed float64
}

// Calibration sorts the probabilities that At uses into bins of equal width, and returns those that have rows.
func (t *Tally) Calibration(count int) []Bin {
	bins := make([]Bin, count)
	for row := range t.answers {
		probability, correct := t.confidence(row)
		b := &bins[max(0, min(int(probability*float64(count)), count-1))] // a linear output can be anything
		b.Rows, b.Predicted = b.Rows+1, b.Predicted+probability
		if correct {
			b.Observed++
		}
	}
	bins = slices.DeleteFunc(bins, func(b Bin) bool { return b.Rows == 0 })
	for i, b := range bins {
		bins[i] = Bin{b.Rows, b.Predicted / float64(b.Rows), b.Observed / float64(b.Rows)}
	}
	return bins
}

// A Mistake is one class taken for another, in some rows.
type Mistake struct{ Actual, Predicted, Rows int }

// Mistakes lists them from the commonest down.
func (t *Tally) Mistakes() []Mistake {
	found := map[[2]int]Mistake{}
	for row, answer := range t.answers {
		if pair := [2]int{int(answer), floats.MaxIdx(t.prediction(row))}; pair[0] != pair[1] {
			found[pair] = Mistake{pair[0], pair[1], found[pair].Rows + 1}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Mistake) int {
		return cmp.Or(b.Rows-a.Rows, a.Actual-b.Actual, a.Predicted-b.Predicted)
	})
}

// Values returns the kept rows' answers and predictions, which the caller must not change.
func (t *Tally) Values() (actual, predicted []float64) { return t.answers, t.predictions }

// Within returns, for each share of the rows, the least distance that their predictions are within.
func (t *Tally) Within(shares ...float64) (distances []float64) {
	errors := make([]float64, t.Kept())
	for row, answer := range t.answers {
		errors[row] = math.Abs(t.predictions[row] - answer)
	}
	slices.Sort(errors)
	for _, share := range shares {
		distances = append(distances, stat.Quantile(share, stat.Empirical, errors, nil))
	}
	return distances
}
