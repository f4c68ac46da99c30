package features

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/table"
)

// Weights say how much each row counts. Once fitted, their mean over the training rows is 1.
type Weights struct {
	cells   []float64 // nil if every row's is 1
	answers *Answers
	factors []float64 // by class, or one for all
}

// NewWeights checks a column of weights, which may be nil, on the rows that have an answer.
func NewWeights(tab *table.Table, column *table.Column, answers *Answers) (*Weights, error) {
	w := &Weights{answers: answers, factors: []float64{1}}
	if column == nil {
		return w, nil
	}
	w.cells = column.Numbers
	some := false
	for row, x := range w.cells {
		switch {
		case math.IsNaN(answers.At(row)):
		case x != x:
			return nil, fault.Inputf("%s: the weight %q is missing; 0 leaves a row out", tab.Where(row), column.Name)
		case x < 0 || x > largestAmount:
			return nil, fault.Inputf("%s: the weight %q is %g, and must be from 0 to %g", tab.Where(row), column.Name, x, largestAmount)
		default:
			some = some || x > 0
		}
	}
	if !some {
		return nil, fault.Inputf("%s: the weight %q is 0 in every row", tab.Name, column.Name)
	}
	return w, nil
}

// Counts reports whether a row has any weight.
func (w *Weights) Counts(row int) bool { return w.cells == nil || w.cells[row] > 0 }

// At returns a row's weight.
func (w *Weights) At(row int) float64 {
	if w.cells == nil {
		return w.factors[w.class(row)]
	}
	return float64(w.factors[w.class(row)] * w.cells[row])
}

func (w *Weights) class(row int) int {
	if len(w.factors) == 1 {
		return 0
	}
	return int(w.answers.At(row))
}

// Fit scales the weights. If balanced is the number of classes, and not 0, it gives each class the same total.
func (w *Weights) Fit(rows *split.Split, balanced int) {
	totals, present := make([]float64, max(balanced, 1)), 0.0
	w.factors = make([]float64, len(totals))
	for i := range w.factors {
		w.factors[i] = 1
	}
	for row := range rows.Rows(split.Training) {
		totals[w.class(int(row))] += w.At(int(row))
	}
	for _, total := range totals {
		if total > 0 {
			present++
		}
	}
	for i, total := range totals {
		if total > 0 {
			w.factors[i] = float64(rows.Training) / (present * total)
		}
	}
}
