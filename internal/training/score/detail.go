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

// An Outcome counts the rows that are of some kind, those called so, and those that are both.
type Outcome struct{ Actual, Called, Hits int }

// Wrong counts the rows called that are not of the kind.
func (o Outcome) Wrong() int { return o.Called - o.Hits }

// Missed counts the rows of the kind that were not called.
func (o Outcome) Missed() int { return o.Actual - o.Hits }

// Precision is 0 if no row was called.
func (o Outcome) Precision() float64 { return float64(o.Hits) / float64(max(o.Called, 1)) }

// Recall is 0 if no row is of the kind.
func (o Outcome) Recall() float64 { return float64(o.Hits) / float64(max(o.Actual, 1)) }

// F1 is the harmonic mean of precision and recall.
func (o Outcome) F1() float64 { return float64(2*o.Hits) / float64(max(o.Actual+o.Called, 1)) }

// Outcome returns a class's, over all rows. The other details are of the rows that Kept counts.
func (t *Tally) Outcome(class int) Outcome { return t.ours.outcomes[class] }

// Kept counts the rows that are remembered one by one: all, or a random sample if they are many.
func (t *Tally) Kept() int { return len(t.answers) }

func (t *Tally) prediction(row int) []float64 {
	return t.chances[row*len(t.target.Classes):][:len(t.target.Classes)]
}

// A Curve follows one class against the rest as the threshold falls, from calling no row to calling all.
type Curve struct {
	Recall, Alarms []float64 // the shares called, of the class and of the rest
	Share          float64   // of the rows that are of the class
}

// Curve weighs the rows. It returns nil if no row, or every row, is of the class.
func (t *Tally) Curve(class int) *Curve {
	chances, members, count := make([]float64, t.Kept()), make([]bool, t.Kept()), 0
	rows, weights := make([]int32, t.Kept()), slices.Repeat([]float64{1}, t.Kept())
	share := 0.0
	for i := range rows {
		rows[i] = int32(i)
	}
	chance := func(row int32) float64 { return t.prediction(int(row))[class] }
	for i, row := range exact.SortBy(rows, chance) {
		if t.weights != nil {
			weights[i] = t.weights[row]
		}
		if chances[i], members[i] = chance(row), int(t.answers[row]) == class; members[i] {
			count, share = count+1, share+weights[i]
		}
	}
	if count == 0 || count == t.Kept() {
		return nil
	}
	recall, alarms, _ := stat.ROC(nil, chances, members, weights)
	return &Curve{recall, alarms, share / floats.Sum(weights)}
}

// Area is that under the ROC curve.
func (c *Curve) Area() float64 { return integrate.Trapezoidal(c.Alarms, c.Recall) }

// Precision returns that at each threshold. The first, which calls no row, takes the second's.
func (c *Curve) Precision() []float64 {
	precision := make([]float64, len(c.Recall))
	for i := range precision {
		hits := c.Share * c.Recall[max(i, 1)]
		precision[i] = hits / (hits + (1-c.Share)*c.Alarms[max(i, 1)])
	}
	return precision
}

// claim returns the probability that a row is of the positive class, or among more
// than two classes that it is of its likeliest, and whether it is.
func (t *Tally) claim(row int) (probability float64, holds bool) {
	class, prediction := t.target.Positive, t.prediction(row)
	if len(prediction) > 2 {
		class = floats.MaxIdx(prediction)
	}
	return prediction[class], int(t.answers[row]) == class
}

// At calls the rows whose probability of the positive class reaches a threshold.
// Among more than two classes it is that of the likeliest, and a hit is a right answer.
func (t *Tally) At(threshold float64) (o Outcome) {
	for row := range t.answers {
		probability, holds := t.claim(row)
		if holds {
			o.Actual++
		}
		if probability >= threshold {
			if o.Called++; holds {
				o.Hits++
			}
		}
	}
	return o
}

// A Band is the rows with like probabilities: their mean, and the share of them in which it came true.
type Band struct {
	Rows              int
	Claimed, Observed float64
}

// Calibration sorts the probabilities that At uses into bands of equal width, and returns those that have rows.
func (t *Tally) Calibration(count int) []Band {
	bands := make([]Band, count)
	for row := range t.answers {
		probability, holds := t.claim(row)
		b := &bands[max(0, min(int(probability*float64(count)), count-1))] // a linear output can be anything
		if b.Rows, b.Claimed = b.Rows+1, b.Claimed+probability; holds {
			b.Observed++
		}
	}
	bands = slices.DeleteFunc(bands, func(b Band) bool { return b.Rows == 0 })
	for i, b := range bands {
		bands[i] = Band{b.Rows, b.Claimed / float64(b.Rows), b.Observed / float64(b.Rows)}
	}
	return bands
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

// Amounts returns the kept rows' answers and predictions, which the caller must not change.
func (t *Tally) Amounts() (actual, predicted []float64) { return t.answers, t.chances }

// Within returns, for each share of the rows, the least distance that their predictions are within.
func (t *Tally) Within(shares ...float64) (distances []float64) {
	misses := make([]float64, t.Kept())
	for row, answer := range t.answers {
		misses[row] = math.Abs(t.chances[row] - answer)
	}
	slices.Sort(misses)
	for _, share := range shares {
		distances = append(distances, stat.Quantile(share, stat.Empirical, misses, nil))
	}
	return distances
}
