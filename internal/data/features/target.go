package features

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/nn"
)

// A Target is the column to predict. It has classes, or else a center and a scale.
type Target struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric"`         // its cells are read as numbers, so 1 and 1.0 are one class
	Match   Match  `json:"match,omitempty"` // if they are not

	Classes  []string  `json:"classes,omitempty"`
	Shares   []float64 `json:"shares,omitempty"` // of the training rows
	Positive int       `json:"positive"`         // of two classes, the one that precision and recall speak of

	// The network learns (y-Center)/Scale, where Center is the training rows' mean.
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`

	NonNegative bool    `json:"non_negative,omitempty"` // as every training value was, so predictions are too
	Linear      *Linear `json:"linear,omitempty"`

	// Mean, unless nil, is that of the rows on which a model was continued, and stands for Center as the constant guess.
	Mean *float64 `json:"mean,omitempty"`

	Weighting *Weighting `json:"weighting,omitempty"` // nil without --weight

	// Threshold, unless zero, is the least probability at which the positive class is predicted. It is no part of the file.
	Threshold float64 `json:"-"`
}

// maxClasses is far above any table's real labels.
const maxClasses = 10_000

// distinct lists a column's numbers in order, stopping once there are more than limit, and counts the cells that it read.
func distinct(column *table.Column, limit int) (numbers []float64, cells int) {
	for _, x := range column.Numbers {
		if x != x {
			continue
		}
		cells++
		if at, found := slices.BinarySearch(numbers, x); !found {
			if numbers = slices.Insert(numbers, at, x+0); len(numbers) > limit { // the sum makes -0 into 0
				break
			}
		}
	}
	return numbers, cells
}

// NewTarget finds the classes, if it is to classify, among all rows, so that held-out ones can be scored.
func NewTarget(column *table.Column, classify bool, o Options) (t Target, notes []Note, err error) {
	t = Target{Name: column.Name, Numeric: column.Kind == table.Number}
	if column.Kind == table.Time {
		return t, nil, inputerr.Errorf("the target %q holds dates or times: choose another --target, or name it in --categorical if they are classes", t.Name)
	}
	if !classify {
		return t, nil, nil
	}
	numbers, rows := distinct(column, maxClasses)
	for _, x := range numbers {
		t.Classes = append(t.Classes, strconv.FormatFloat(x, 'f', -1, 64))
	}
	if !t.Numeric {
		t.Match = matchFor(column, o)
		labels, _, _ := t.Match.tally(column, nil)
		for _, l := range labels {
			t.Classes = append(t.Classes, l.spelling)
		}
		rows, notes = total(labels), merged(t.Name, labels)
	}
	switch {
	case len(t.Classes) == 0:
		err = inputerr.Errorf("the target %q has no values", t.Name)
	case identifies(len(t.Classes), rows):
		err = inputerr.Errorf("the target %q looks like an identifier or free text, with few repeats: choose another --target, or --task regress if it is a numeric target", t.Name)
	case len(t.Classes) > maxClasses || column.Overflowed:
		err = inputerr.Errorf("the target %q has more classes than the limit of %d", t.Name, maxClasses)
	}
	return t, notes, err
}

// Fit learns the training rows' mean and spread, or class shares. An empty positive takes the rarer of two classes.
func (t *Target) Fit(answers *Answers, rows *split.Split, positive string) (notes []Note, err error) {
	if t.Classes == nil {
		if positive != "" {
			return nil, inputerr.Errorf("--positive needs classes: give --task classify, or leave it out")
		}
		s := summarize(answers.column.Numbers, "", rows, rows.Sample(quantileRows))
		if t.Center, t.Scale = s.moments(); t.Scale == 0 {
			return nil, inputerr.Errorf("the target %q is %g in every training row, so there is nothing to learn", t.Name, t.Center)
		}
		t.NonNegative = s.least >= 0
		return nil, nil
	}

	t.Shares = make([]float64, len(t.Classes))
	held := make([]bool, len(t.Classes))
	for row, side := range rows.Sides {
		if side.Fits() {
			t.Shares[int(answers.At(row))]++
		} else if side == split.Held {
			held[int(answers.At(row))] = true
		}
	}
	var oneSided []string
	for i, count := range t.Shares {
		if int(count) == rows.Fitting() {
			return nil, inputerr.Errorf("the target %q is %q in every training row, so there is nothing to learn", t.Name, t.Classes[i])
		}
		if t.Shares[i] /= float64(rows.Fitting()); count == 0 || !held[i] && rows.Held > 0 {
			oneSided = append(oneSided, t.Classes[i])
		}
	}
	if oneSided != nil {
		notes = append(notes, Note{Text: fmt.Sprintf("Classes too rare to split, or in too few groups, lack held-out or training rows, so the scores say little of them: %s.", phrase.Some(oneSided))})
	}
	return notes, t.choosePositive(positive)
}

func (t *Target) choosePositive(positive string) error {
	switch {
	case positive != "" && len(t.Classes) > 2:
		return inputerr.Errorf("--positive needs two classes, and the target %q has %d", t.Name, len(t.Classes))
	case positive != "":
		key := t.Match.key(table.CategoryValue(positive))
		if t.Positive = slices.IndexFunc(t.Classes, func(class string) bool { return t.Match.key(class) == key }); t.Positive < 0 {
			return inputerr.Errorf("--positive %q is not a class of %q, which has %s", positive, t.Name, phrase.Some(t.Classes))
		}
	case len(t.Classes) == 2 && t.Shares[1] <= t.Shares[0]:
		t.Positive = 1
	default:
		t.Positive = 0
	}
	return nil
}

// Want asks for the target column as training read it.
func (t *Target) Want() table.Want {
	if t.Numeric {
		return table.Want{Name: t.Name, Kind: table.Number}
	}
	return table.Want{Name: t.Name, Kind: table.Category}
}

// Cell returns what the network is trained towards for an answer, in a row that has these cells.
func (t *Target) Cell(answer float64, cells []float32) float32 {
	switch l := t.Linear; {
	case t.Classes != nil:
		return float32(answer)
	case l != nil:
		return float32((answer - l.sum(cells) - l.Center) / l.Scale)
	}
	return float32((answer - t.Center) / t.Scale)
}

// InverseTransform undoes Cell, for a regression's output.
func (t *Target) InverseTransform(output float64, cells []float32) float64 {
	y := math.FMA(output, t.Scale, t.Center)
	if l := t.Linear; l != nil {
		y = math.FMA(output, l.Scale, l.Center) + l.sum(cells)
	}
	if t.NonNegative {
		return max(y, 0)
	}
	return y
}

// WithThreshold returns the encoding with a threshold for its target.
func (e Encoding) WithThreshold(threshold float64) (*Encoding, error) {
	switch t := &e.Target; {
	case !(threshold > 0 && threshold < 1):
		return nil, inputerr.Errorf("a threshold is a probability above 0 and below 1, and %g is not", threshold)
	case t.Classes == nil:
		return nil, inputerr.Errorf("a threshold needs two classes, and the model is a regression of %q", t.Name)
	case len(t.Classes) != 2:
		return nil, inputerr.Errorf("a threshold needs two classes, and the model's target %q has %d", t.Name, len(t.Classes))
	}
	e.Target.Threshold = threshold
	return &e, nil
}

// Outputs counts the numbers in a prediction: a probability for each class, or one value.
func (t *Target) Outputs() int { return max(len(t.Classes), 1) }

// Decide returns the index of the class to predict.
func (t *Target) Decide(probabilities []float64) int {
	switch {
	case t.Threshold == 0:
		return floats.MaxIdx(probabilities)
	// Probabilities are written as float32, and one that is written as the threshold must reach it.
	case float32(probabilities[t.Positive]) >= float32(t.Threshold):
		return t.Positive
	}
	return 1 - t.Positive
}

// Width returns that of a network's last layer. One sigmoid serves two classes, and gives the second one's probability.
func (t *Target) Width(output nn.Activation) int {
	if len(t.Classes) == 2 && output == nn.Sigmoid {
		return 1
	}
	return t.Outputs()
}
