package features

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// Weights say how much each row counts. Once fitted, their mean over the training and validation rows is 1.
type Weights struct {
	column  *table.Column // nil if every row's is 1
	answers *Answers
	factors []float64 // by class, or one for all
}

// NewWeights checks a column of weights, which may be nil, on the rows that have an answer.
func NewWeights(tab *table.Table, column *table.Column, answers *Answers) (*Weights, error) {
	w := &Weights{column: column, answers: answers}
	if column == nil {
		return w, nil
	}
	for row, x := range column.Numbers {
		switch {
		case math.IsNaN(answers.At(row)):
		case x != x:
			return nil, inputerr.Errorf("%s: the weight %q is missing; 0 leaves a row out", tab.Where(row), column.Name)
		case x < 0 || x > largestValue:
			return nil, inputerr.Errorf("%s: the weight %q is %g, and must be from 0 to %g", tab.Where(row), column.Name, x, largestValue)
		}
	}
	return w, nil
}

// Counts reports whether a row has any weight.
func (w *Weights) Counts(row int) bool { return w.Given(row) > 0 }

// Cell returns a row's weight. However others outweigh it, it stays above 0, where float32 would lose it.
func (w *Weights) Cell(row int) float32 {
	const least = 1e-12
	return float32(max(w.factors[w.class(row)]*w.Given(row), least))
}

// Given returns a row's cell in the column of weights, which is what it counts for in a score.
func (w *Weights) Given(row int) float64 {
	if w.column == nil {
		return 1
	}
	return w.column.Numbers[row]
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
			totals[w.class(row)] += w.Given(row)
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

// A Weighting names the column by which a model's rows were weighted, and has the constant guess that suits those weights.
type Weighting struct {
	Column string    `json:"column"`
	Mean   float64   `json:"mean,omitempty"`
	Shares []float64 `json:"shares,omitempty"`
}

// Weighting describes the training and validation rows. It is nil if there is no column of weights.
func (w *Weights) Weighting(rows *split.Split, classes int) *Weighting {
	if w.column == nil {
		return nil
	}
	g, total := &Weighting{Column: w.column.Name, Shares: make([]float64, classes)}, 0.0
	for row, side := range rows.Sides {
		if !side.Fits() {
			continue
		}
		if total += w.Given(row); classes > 0 {
			g.Shares[int(w.answers.At(row))] += w.Given(row)
		} else {
			g.Mean += float64(w.Given(row) * w.answers.At(row))
		}
	}
	g.Mean /= total
	for i := range g.Shares {
		g.Shares[i] /= total
	}
	return g
}
