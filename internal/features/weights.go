package features

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/split"
	"github.com/lockstep-train/lockstep/internal/table"
)

// Weights say how much each row counts. Once fitted, their mean over the training and validation rows is 1.
type Weights struct {
	cells   []float64 // nil if every row's is 1
	answers *Answers
	factors []float64 // by class, or one for all
}

// NewWeights checks a column of weights, which may be nil, on the rows that have an answer.
func NewWeights(tab *table.Table, column *table.Column, answers *Answers) (*Weights, error) {
	w := &Weights{answers: answers}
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
func (w *Weights) Counts(row int) bool { return w.given(row) > 0 }

// Cell returns a row's weight. However others outweigh it, it stays above 0, where float32 would lose it.
func (w *Weights) Cell(row int) float32 {
	const least = 1e-12
	return float32(max(w.factors[w.class(row)]*w.given(row), least))
}

func (w *Weights) given(row int) float64 {
	if w.cells == nil {
		return 1
	}
	return w.cells[row]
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
	for row, side := range rows.Sides {
		if side.Fits() {
			totals[w.class(row)] += w.given(row)
		}
	}
	for _, total := range totals {
		if total > 0 {
			present++
		}
	}
	for i, total := range totals {
		if total > 0 {
			w.factors[i] = min(float64(rows.Fitting())/(present*total), math.MaxFloat64)
		}
	}
}
