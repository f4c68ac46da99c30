package features

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/table"
)

// A Target is the column to predict. It has classes, or else a center and a scale.
type Target struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric"` // its cells are read as numbers, so 1 and 1.0 are one class

	Classes  []string  `json:"classes,omitempty"`
	Shares   []float64 `json:"shares,omitempty"` // of the training rows
	Positive int       `json:"positive"`         // of two classes, the one that precision and recall speak of

	// The network learns (y-Center)/Scale, where Center is the training rows' mean.
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
}

const (
	// maxClasses is far above any table's real labels.
	maxClasses = 10_000

	// largestAmount keeps sums of squared errors finite.
	largestAmount = 1e100

	// fewNumbers is the most whole numbers that are taken for class codes rather than amounts: the digits.
	fewNumbers = 10
)

// Labelled lists the rows in which the target column has a value.
func Labelled(column *table.Column) (rows []int32) {
	for row, code := range column.Codes {
		if code >= 0 {
			rows = append(rows, int32(row))
		}
	}
	for row, x := range column.Numbers {
		if !math.IsNaN(x) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// LooksLikeClasses reports whether a target column holds text, two numbers, or a few whole ones.
func LooksLikeClasses(column *table.Column) bool {
	seen, whole := map[float64]bool{}, true
	for _, x := range column.Numbers {
		if math.IsNaN(x) {
			continue
		}
		seen[x], whole = true, whole && x == math.Trunc(x)
		if len(seen) > fewNumbers || len(seen) > 2 && !whole {
			return false
		}
	}
	return true
}

// label spells a row's class.
func label(column *table.Column, row int32) string {
	if column.Kind == table.Number {
		return strconv.FormatFloat(cmp.Or(column.Numbers[row], 0), 'f', -1, 64) // -0 is 0
	}
	return column.Values[column.Codes[row]]
}

// FitAmounts fits a target for regression.
func FitAmounts(column *table.Column, training []int32) (Target, error) {
	t := Target{Name: column.Name, Numeric: true}
	if t.Center, t.Scale = moments(present(column, training)); t.Scale == 0 {
		return t, fault.Inputf("the target %q is %g in every training row, so there is nothing to learn", t.Name, t.Center)
	} else if !isFinite(t.Scale) {
		return t, fault.Inputf("the target %q has numbers too large to scale", t.Name)
	}
	return t, nil
}

// FitClasses fits a target for classification. The classes are those of all
// labelled rows, so that held-out rows can be scored. An empty positive takes the rarer of two.
func FitClasses(column *table.Column, labelled, training []int32, positive string) (Target, error) {
	t := Target{Name: column.Name, Numeric: column.Kind == table.Number}
	counts := map[string]int{}
	for _, row := range labelled {
		counts[label(column, row)] = 0
	}
	if len(counts) > maxClasses || identifies(len(counts), len(labelled)) {
		return t, fault.Inputf("the target %q has %d different values in %d rows, too many to be classes: choose another --target, or --task regress if they are amounts", t.Name, len(counts), len(labelled))
	}
	for _, row := range training {
		counts[label(column, row)]++
	}
	t.Classes = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		if t.Numeric {
			x, _ := table.ParseNumber(a)
			y, _ := table.ParseNumber(b)
			return cmp.Compare(x, y)
		}
		return cmp.Compare(a, b)
	})
	for _, class := range t.Classes {
		if counts[class] == len(training) {
			return t, fault.Inputf("the target %q is %q in every training row, so there is nothing to learn", t.Name, class)
		}
		t.Shares = append(t.Shares, float64(counts[class])/float64(len(training)))
	}

	switch {
	case positive != "" && len(t.Classes) > 2:
		return t, fault.Inputf("--positive needs two classes, and the target %q has %d", t.Name, len(t.Classes))
	case positive != "":
		if t.Positive = slices.Index(t.Classes, table.CategoryValue(positive)); t.Positive < 0 {
			return t, fault.Inputf("--positive %q is not a class of %q, which has %q and %q", positive, t.Name, t.Classes[0], t.Classes[1])
		}
	case len(t.Classes) == 2 && t.Shares[1] <= t.Shares[0]:
		t.Positive = 1
	}
	return t, nil
}

// Want asks for the target column as training read it.
func (t *Target) Want() table.Want {
	if t.Numeric {
		return table.Want{Name: t.Name, Kind: table.Number}
	}
	return table.Want{Name: t.Name, Kind: table.Category}
}

// Answers returns the amount, or the index of the class, in each of the labelled rows of a table's column.
func (t *Target) Answers(tab *table.Table, column *table.Column, rows []int32) ([]float64, error) {
	if t.Classes == nil {
		if i := slices.IndexFunc(rows, func(row int32) bool { return math.Abs(column.Numbers[row]) > largestAmount }); i >= 0 {
			return nil, fault.Inputf("%s, line %d: column %q is too large to score", tab.Name, tab.Line(int(rows[i])), column.Name)
		}
		return present(column, rows), nil
	}
	indexes := make(map[string]int, len(t.Classes))
	for i, class := range t.Classes {
		indexes[class] = i
	}
	answers := make([]float64, len(rows))
	for i, row := range rows {
		index, known := indexes[label(column, row)]
		if !known {
			return nil, fault.Inputf("%s, line %d: column %q is %q, which is not one of the model's classes, such as %q and %q",
				tab.Name, tab.Line(int(row)), column.Name, label(column, row), t.Classes[0], t.Classes[1])
		}
		answers[i] = float64(index)
	}
	return answers, nil
}

// Cell returns what the network is trained towards for an answer.
func (t *Target) Cell(answer float64) float32 {
	if t.Classes == nil {
		return float32((answer - t.Center) / t.Scale)
	}
	return float32(answer)
}
