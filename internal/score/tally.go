package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/random"
)

// A Tally gathers what the scores need, row by row, in bounded memory.
type Tally struct {
	target      *features.Target
	rows        int
	usual       int // the class of the constant guess
	ours, guess errorSums

	mean, spread float64 // of the amounts, by Welford's method

	// For AUC and charts: the answers and predictions of one row in stride, taken at random, since files have cycles.
	stream           random.Stream
	stride           int
	answers, chances []float64
}

// errorSums are one predictor's.
type errorSums struct {
	squares, distances, surprise float64
	actual, predicted, hits      []float64 // by class
	confusion                    [][]int   // actual × predicted; nil for many classes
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

// NewTally returns a tally of no rows.
func NewTally(target *features.Target) *Tally {
	n := len(target.Classes)
	t := &Tally{target: target, stride: 1, ours: newErrorSums(n), guess: newErrorSums(n)}
	if n > 0 {
		t.usual = floats.MaxIdx(target.Shares)
	}
	return t
}

func newErrorSums(classes int) errorSums {
	e := errorSums{actual: make([]float64, classes), predicted: make([]float64, classes), hits: make([]float64, classes)}
	if classes > 0 && classes <= maxConfusion {
		e.confusion = slices.Collect(slices.Chunk(make([]int, classes*classes), classes))
	}
	return e
}

// Rows counts the rows added.
func (t *Tally) Rows() int { return t.rows }

// Add takes one row's amount or class, and its predicted amount or probabilities.
func (t *Tally) Add(answer float64, prediction []float64) {
	t.rows++
	most := maxChances
	if t.target.Classes == nil {
		t.ours.addAmount(prediction[0] - answer)
		t.guess.addAmount(t.target.Center - answer)
		before := answer - t.mean
		t.mean += before / float64(t.rows)
		t.spread += before * (answer - t.mean)
		most = maxAmounts
	} else {
		t.ours.addClass(int(answer), t.target.Decide(prediction), prediction)
		t.guess.addClass(int(answer), t.usual, t.target.Shares)
	}
	if len(t.chances) >= most {
		t.thin()
	}
	if t.stream.Below(t.stride) == 0 {
		t.answers, t.chances = append(t.answers, answer), append(t.chances, prediction...)
	}
}

// thin drops about half of the rows kept.
func (t *Tally) thin() {
	n, kept := max(len(t.target.Classes), 1), 0
	for i, answer := range t.answers {
		if t.stream.Below(2) == 0 {
			t.answers[kept] = answer
			copy(t.chances[kept*n:][:n], t.chances[i*n:])
			kept++
		}
	}
	t.answers, t.chances, t.stride = t.answers[:kept], t.chances[:kept*n], 2*t.stride
}

func (e *errorSums) addAmount(miss float64) {
	e.squares, e.distances = e.squares+miss*miss, e.distances+math.Abs(miss)
}

func (e *errorSums) addClass(class, guess int, probabilities []float64) {
	e.actual[class]++
	if e.predicted[guess]++; guess == class {
		e.hits[class]++
	}
	if e.confusion != nil {
		e.confusion[class][guess]++
	}
	e.surprise += Surprise(probabilities[class])
}

// Surprise is a row's log loss, given the probability of its actual class.
func Surprise(probability float64) float64 { return -math.Log(max(probability, leastProbability)) }
