// Package score measures predictions against answers, beside a constant guess.
package score

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Scores is what `lockstep eval --json` prints.
type Scores struct {
	Rows   int    `json:"rows"`
	Weight string `json:"weight,omitempty"` // the column by which the rows were weighted
	*Classification
	*Regression
	Baseline *Scores `json:"baseline,omitempty"` // of always guessing the training rows' class shares or mean

	// Guessing is whether chance could explain the model's predictions.
	Guessing bool `json:"no_better_than_guessing,omitempty"`

	Tally *Tally `json:"-"` // for the detail behind them; nil in scores read from a file
}

// Classification speaks of the positive class if there are two, and of the mean over classes if there are more.
type Classification struct {
	Accuracy  float64  `json:"accuracy"`
	Precision float64  `json:"precision"`
	Recall    float64  `json:"recall"`
	F1        float64  `json:"f1"`
	AUC       *float64 `json:"auc"` // nil if the rows have one class only
	LogLoss   float64  `json:"log_loss"`
	Confusion [][]int  `json:"confusion"` // actual × predicted; nil for many classes
	Classes   []string `json:"classes"`
	Positive  string   `json:"positive,omitempty"`
}

// Regression is in the target's own units.
type Regression struct {
	RMSE float64  `json:"rmse"`
	MAE  float64  `json:"mae"`
	R2   *float64 `json:"r2"` // nil if the rows have one value only
}

// Scores needs at least one row.
func (t *Tally) Scores() *Scores {
	s := &Scores{Rows: t.rows, Weight: t.weight, Baseline: &Scores{Rows: t.rows}, Tally: t}
	if t.target.Classes == nil {
		s.Regression, s.Baseline.Regression = t.regression(t.model), t.regression(t.baseline)
	} else {
		s.Classification, s.Baseline.Classification = t.classification(t.model), t.classification(t.baseline)
		if s.AUC = t.auc(); s.AUC != nil {
			s.Baseline.AUC = new(0.5) // a constant ranks every pair as a tie
		}
	}
	s.Guessing = !t.beatsChance(s)
	return s
}

func (t *Tally) regression(e errorSums) *Regression {
	r := &Regression{RMSE: math.Sqrt(e.squares / t.total), MAE: e.absolutes / t.total}
	if r2 := 1 - e.squares/t.spread; r2-r2 == 0 {
		r.R2 = &r2
	}
	return r
}

// averaged reports whether a class counts towards precision, recall, F1 and AUC.
func (t *Tally) averaged(class int) bool {
	return len(t.target.Classes) > 2 || class == t.target.Positive
}

func (t *Tally) classification(e errorSums) *Classification {
	n := len(t.target.Classes)
	c := &Classification{Classes: t.target.Classes, Confusion: e.confusion, LogLoss: e.logLoss / t.total}
	right := 0.0
	var precisions, recalls, f1s []float64
	for class, w := range e.weighted {
		right += w.TruePositives
		if t.averaged(class) && (n == 2 || w.Actual+w.Predicted > 0) {
			precisions, recalls, f1s = append(precisions, w.Precision()), append(recalls, w.Recall()), append(f1s, w.F1())
		}
	}
	c.Accuracy, c.Precision, c.Recall, c.F1 = right/t.total, stat.Mean(precisions, nil), stat.Mean(recalls, nil), stat.Mean(f1s, nil)
	if n == 2 {
		c.Positive = t.target.Classes[t.target.Positive]
	}
	return c
}

// auc is the mean area under the ROC curve of a class against the rest, or nil if the rows have only one class.
func (t *Tally) auc() *float64 {
	var areas []float64
	for class := range t.target.Classes {
		if !t.averaged(class) {
			continue
		}
		if curve := t.Curve(class); curve != nil {
			areas = append(areas, curve.Area())
		}
	}
	if areas == nil {
		return nil
	}
	return new(stat.Mean(areas, nil))
}
