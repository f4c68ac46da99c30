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
	target      *features.Target
	weight      string // the column that weighs the rows, if one does
	rows        int
	total       float64   // of their weights
	constant    []float64 // the guess's prediction
	usual       int       // and its class
	ours, guess errorSums

	mean, spread float64 // of the amounts, by Welford's method

	// For AUC and charts: the answers and predictions of one row in stride, taken at random, since files have cycles.
	stream           random.Stream
	stride           int
	answers, chances []float64
	weights          []float64 // nil if no column gives any
}

// errorSums are one predictor's.
type errorSums struct {
	squares, distances, surprise float64
	actual, predicted, hits      []float64 // by class, in weights
	outcomes                     []Outcome // the same in rows
	confusion                    [][]int   // actual × predicted, in rows; nil for many classes
}

const (
	// maxChances keeps AUC exact up to a million rows of two classes, and within about 0.001 beyond.
	maxChances = 1 << 21

	// maxAmounts places a quantile of the misses to within half a percent of the rows.
	maxAmounts = 1 << 16

	// maxConfusion bounds the classes of a confusion matrix, which grows with their square.
	maxConfusion = 300

	// leastProbability keeps one confident mistake from making the log loss infinite.
	leastProbability = 1e-15
)

// NewTally returns a tally of no rows. weight names the column that weighs them, or is empty.
func NewTally(target *features.Target, weight string) *Tally {
	n := len(target.Classes)
	t := &Tally{target: target, weight: weight, stride: 1, ours: newErrorSums(n), guess: newErrorSums(n)}
	guess := features.Weighting{Mean: *cmp.Or(target.Mean, &target.Center), Shares: target.Shares}
	if w := target.Weighting; w != nil && weight != "" {
		guess = *w
	}
	if t.constant = []float64{guess.Mean}; n > 0 {
		t.constant, t.usual = guess.Shares, floats.MaxIdx(guess.Shares)
	}
	return t
}

func newErrorSums(classes int) errorSums {
	e := errorSums{actual: make([]float64, classes), predicted: make([]float64, classes), hits: make([]float64, classes), outcomes: make([]Outcome, classes)}
	if classes > 0 && classes <= maxConfusion {
		e.confusion = slices.Collect(slices.Chunk(make([]int, classes*classes), classes))
	}
	return e
}

// Rows counts the rows added.
func (t *Tally) Rows() int { return t.rows }

// Guess returns the constant guess's amount, or its class.
func (t *Tally) Guess() (mean float64, class int) { return t.constant[0], t.usual }

// Add takes one row's amount or class, its predicted amount or probabilities, and its weight, which is above 0.
func (t *Tally) Add(answer float64, prediction []float64, weight float64) {
	t.rows, t.total = t.rows+1, t.total+weight
	most := maxChances
	if t.target.Classes == nil {
		t.ours.addAmount(prediction[0]-answer, weight)
		t.guess.addAmount(t.constant[0]-answer, weight)
		before := answer - t.mean
		t.mean += weight * before / t.total
		t.spread += weight * before * (answer - t.mean)
		most = maxAmounts
	} else {
		t.ours.addClass(int(answer), t.target.Decide(prediction), prediction, weight)
		t.guess.addClass(int(answer), t.usual, t.constant, weight)
	}
	if len(t.chances) >= most {
		t.thin()
	}
	if t.stream.Below(t.stride) == 0 {
		t.answers, t.chances = append(t.answers, answer), append(t.chances, prediction...)
		if t.weight != "" {
			t.weights = append(t.weights, weight)
		}
	}
}

// thin drops about half of the rows kept.
func (t *Tally) thin() {
	n, kept := max(len(t.target.Classes), 1), 0
	for i, answer := range t.answers {
		if t.stream.Below(2) == 0 {
			t.answers[kept] = answer
			copy(t.chances[kept*n:][:n], t.chances[i*n:])
			if t.weights != nil {
				t.weights[kept] = t.weights[i]
			}
			kept++
		}
	}
	t.answers, t.chances, t.stride = t.answers[:kept], t.chances[:kept*n], 2*t.stride
	t.weights = t.weights[:min(kept, len(t.weights))]
}

func (e *errorSums) addAmount(miss, weight float64) {
	e.squares, e.distances = e.squares+weight*miss*miss, e.distances+weight*math.Abs(miss)
}

func (e *errorSums) addClass(class, guess int, probabilities []float64, weight float64) {
	e.actual[class] += weight
	e.predicted[guess] += weight
	e.outcomes[class].Actual++
	e.outcomes[guess].Called++
	if guess == class {
		e.hits[class] += weight
		e.outcomes[class].Hits++
	}
	if e.confusion != nil {
		e.confusion[class][guess]++
	}
	e.surprise += weight * Surprise(probabilities[class])
}

// Surprise is a row's log loss, given the probability of its actual class.
func Surprise(probability float64) float64 { return -math.Log(max(probability, leastProbability)) }
