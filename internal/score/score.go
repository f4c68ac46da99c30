// Package score measures predictions against answers, beside a constant guess.
package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/lockstep-train/lockstep/internal/features"
)

// Scores is what `lockstep eval --json` prints.
type Scores struct {
	Rows int `json:"rows"`
	*Classification
	*Regression
	Baseline *Scores `json:"baseline,omitempty"` // of always guessing the training rows' class shares or mean
}

// Classification speaks of the positive class if there are two, and of the mean over classes if there are more.
type Classification struct {
	Accuracy  float64  `json:"accuracy"`
	Precision float64  `json:"precision"`
	Recall    float64  `json:"recall"`
	F1        float64  `json:"f1"`
	AUC       *float64 `json:"auc"` // nil if the rows have one class only
	LogLoss   float64  `json:"log_loss"`
	Confusion [][]int  `json:"confusion"` // actual × predicted
	Classes   []string `json:"classes"`
	Positive  string   `json:"positive,omitempty"`
}

// Regression is in the target's own units.
type Regression struct {
	RMSE float64  `json:"rmse"`
	MAE  float64  `json:"mae"`
	R2   *float64 `json:"r2"` // nil if the rows have one value only
}

// Measure scores at least one row. predictions holds each row's class probabilities, or its amount.
func Measure(target *features.Target, answers, predictions []float64) *Scores {
	s := &Scores{Rows: len(answers), Baseline: &Scores{Rows: len(answers)}}
	if target.Classes == nil {
		s.Regression = regress(answers, predictions)
		s.Baseline.Regression = regress(answers, slices.Repeat([]float64{target.Center}, len(answers)))
		return s
	}
	n := len(target.Classes)
	s.Classification = classify(target, answers, func(row int) []float64 { return predictions[row*n:][:n] })
	s.Baseline.Classification = classify(target, answers, func(int) []float64 { return target.Shares })
	return s
}

func regress(answers, predictions []float64) *Regression {
	n := float64(len(answers))
	r := &Regression{RMSE: floats.Distance(answers, predictions, 2) / math.Sqrt(n), MAE: floats.Distance(answers, predictions, 1) / n}
	if r2 := stat.RSquaredFrom(predictions, answers, nil); r2-r2 == 0 && slices.Min(answers) < slices.Max(answers) {
		r.R2 = &r2
	}
	return r
}

// leastProbability keeps one confident mistake from making the log loss infinite.
const leastProbability = 1e-15

func classify(target *features.Target, answers []float64, probabilities func(row int) []float64) *Classification {
	n, rows := len(target.Classes), float64(len(answers))
	c := &Classification{Classes: target.Classes, Confusion: slices.Collect(slices.Chunk(make([]int, n*n), n))}
	actual, predicted, right := make([]float64, n), make([]float64, n), 0.0
	for row, answer := range answers {
		p := probabilities(row)
		truth, guess := int(answer), floats.MaxIdx(p)
		c.Confusion[truth][guess]++
		actual[truth]++
		predicted[guess]++
		c.LogLoss -= math.Log(max(p[truth], leastProbability)) / rows
	}

	var precisions, recalls, f1s, areas []float64
	for class := range n {
		hits := float64(c.Confusion[class][class])
		right += hits
		if n == 2 && class != target.Positive || n > 2 && actual[class]+predicted[class] == 0 {
			continue
		}
		precisions = append(precisions, hits/max(predicted[class], 1))
		recalls = append(recalls, hits/max(actual[class], 1))
		f1s = append(f1s, 2*hits/max(actual[class]+predicted[class], 1))
		if actual[class] > 0 && actual[class] < rows {
			areas = append(areas, area(class, answers, probabilities))
		}
	}
	c.Accuracy, c.Precision, c.Recall, c.F1 = right/rows, stat.Mean(precisions, nil), stat.Mean(recalls, nil), stat.Mean(f1s, nil)
	if areas != nil {
		c.AUC = new(stat.Mean(areas, nil))
	}
	if n == 2 {
		c.Positive = target.Classes[target.Positive]
	}
	return c
}

// area is the area under the ROC curve of one class against the rest.
func area(class int, answers []float64, probabilities func(row int) []float64) float64 {
	chances, members := make([]float64, len(answers)), make([]bool, len(answers))
	for row, answer := range answers {
		chances[row], members[row] = probabilities(row)[class], int(answer) == class
	}
	stat.SortWeightedLabeled(chances, members, nil)
	hits, alarms, _ := stat.ROC(nil, chances, members, nil)
	return scalar.Round(integrate.Trapezoidal(alarms, hits), 12) // or a guess would score 0.49999999999999994
}
