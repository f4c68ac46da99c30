package score

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/random"
)

// A Tally gathers what the scores need, row by row, in bounded memory.
type Tally struct {
	target          *features.Target
	weight          string // the column that weighs the rows, if one does
	rows            int
	total           float64   // of their weights
	constant        []float64 // the guess's prediction
	majority        int       // and its class
	model, baseline errorSums

	mean, spread float64 // of a numeric target, by Welford's method

	// For AUC and charts: the answers and predictions of one row in stride, taken at random, since files have cycles.
	stream               random.Stream
	stride               int
	answers, predictions []float64
	weights              []float64 // nil if no column gives any
}

// errorSums are one predictor's.
type errorSums struct {
	squares, absolutes, logLoss float64
	weighted                    []Counts[float64] // by class
	counts                      []Counts[int]     // the same in rows
	confusion                   [][]int           // actual × predicted, in rows; nil for many classes
}

const (
	// maxProbabilities keeps AUC exact up to a million rows of two classes, and within about 0.001 beyond.
	maxProbabilities = 1 << 21

	// maxValues places a quantile of the errors to within half a percent of the rows.
	maxValues = 1 << 16

	// maxConfusion bounds the classes of a confusion matrix, which grows with their square.
	maxConfusion = 300

	// leastProbability keeps one confident mistake from making the log loss infinite.
	leastProbability = 1e-15
)

// NewTally returns a tally of no rows. weight names the column that weighs them, or is empty.
func NewTally(target *features.Target, weight string) *Tally {
	n := len(target.Classes)
	t := &Tally{target: target, weight: weight, stride: 1, model: newErrorSums(n), baseline: newErrorSums(n)}
	guess := features.Weighting{Mean: *cmp.Or(target.Mean, &target.Center), Shares: target.Shares}
	if w := target.Weighting; w != nil && weight != "" {
		guess = *w
	}
	t.constant = []float64{guess.Mean}
	if n > 0 {
		t.constant, t.majority = guess.Shares, floats.MaxIdx(guess.Shares)
	}
	return t
}

func newErrorSums(classes int) errorSums {
	e := errorSums{weighted: make([]Counts[float64], classes), counts: make([]Counts[int], classes)}
	if classes > 0 && classes <= maxConfusion {
		e.confusion = slices.Collect(slices.Chunk(make([]int, classes*classes), classes))
	}
	return e
}

// Rows counts the rows added.
func (t *Tally) Rows() int { return t.rows }

// Baseline returns the constant guess's value, or its class.
func (t *Tally) Baseline() (mean float64, class int) { return t.constant[0], t.majority }

// Add takes one row's value or class, its predicted value or probabilities, and its weight, which is above 0.
func (t *Tally) Add(answer float64, prediction []float64, weight float64) {
	t.rows, t.total = t.rows+1, t.total+weight
	most := maxProbabilities
	if t.target.Classes == nil {
		t.model.addValue(prediction[0]-answer, weight)
		t.baseline.addValue(t.constant[0]-answer, weight)
		before := answer - t.mean
		t.mean += weight * before / t.total
		t.spread += weight * before * (answer - t.mean)
		most = maxValues
	} else {
		t.model.addClass(int(answer), t.target.Decide(prediction), prediction, weight)
		t.baseline.addClass(int(answer), t.majority, t.constant, weight)
	}
	if len(t.predictions) >= most {
		t.subsample()
	}
	if t.stream.Below(t.stride) == 0 {
		t.answers, t.predictions = append(t.answers, answer), append(t.predictions, prediction...)
		if t.weight != "" {
			t.weights = append(t.weights, weight)
		}
	}
}

// subsample drops about half of the rows kept.
func (t *Tally) subsample() {
	n, kept := max(len(t.target.Classes), 1), 0
	for i, answer := range t.answers {
		if t.stream.Below(2) == 0 {
			t.answers[kept] = answer
			copy(t.predictions[kept*n:][:n], t.predictions[i*n:])
			if t.weights != nil {
				t.weights[kept] = t.weights[i]
			}
			kept++
		}
	}
	t.answers, t.predictions, t.stride = t.answers[:kept], t.predictions[:kept*n], 2*t.stride
	t.weights = t.weights[:min(kept, len(t.weights))]
}

func (e *errorSums) addValue(residual, weight float64) {
	e.squares, e.absolutes = e.squares+weight*residual*residual, e.absolutes+weight*math.Abs(residual)
}

func (e *errorSums) addClass(class, predicted int, probabilities []float64, weight float64) {
	count(e.weighted, class, predicted, weight)
	count(e.counts, class, predicted, 1)
	if e.confusion != nil {
		e.confusion[class][predicted]++
	}
	e.logLoss += weight * LogLoss(probabilities[class])
}

func count[T int | float64](byClass []Counts[T], actual, predicted int, weight T) {
	byClass[actual].Actual += weight
	byClass[predicted].Predicted += weight
	if predicted == actual {
		byClass[actual].TruePositives += weight
	}
}

// LogLoss is a row's log loss, given the probability of its actual class.
func LogLoss(probability float64) float64 { return -math.Log(max(probability, leastProbability)) }
