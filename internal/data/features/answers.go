package features

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// Answers reads a target from a table's column.
type Answers struct {
	column  *table.Column
	numbers []float64 // the classes of a numeric target
	classes []int32   // of any other, by slot
}

// largestValue keeps sums of squared errors finite.
const largestValue = 1e100

// Answers binds the column that Want asks for, and checks that every cell is missing or can be scored.
func (t *Target) Answers(tab *table.Table, column *table.Column) (*Answers, error) {
	a := &Answers{column: column}
	var keys []string
	for _, class := range t.Classes {
		if keys = append(keys, t.Match.key(class)); t.Numeric {
			x, _ := table.ParseNumber(class)
			a.numbers = append(a.numbers, x)
		}
	}
	a.classes = t.Match.lookup(column, indexes(keys))

	for row := range tab.Rows {
		answer := a.At(row)
		if t.Classes == nil && math.Abs(answer) > largestValue {
			return nil, inputerr.Errorf("%s: column %q is too large to learn or to score", tab.Where(row), column.Name)
		} else if t.Classes != nil && answer < 0 {
			return nil, inputerr.Errorf("%s: column %q is %s, which is not one of the model's classes, %s", tab.Where(row), column.Name, a.spell(row), phrase.Some(t.Classes))
		}
	}
	return a, nil
}

func (a *Answers) spell(row int) string {
	if a.column.Kind == table.Category {
		return fmt.Sprintf("%q", a.column.Values[a.column.Codes[row]])
	}
	return fmt.Sprint(a.column.Numbers[row])
}

// At returns a row's value or the index of its class, or NaN if it has none.
func (a *Answers) At(row int) float64 {
	if a.column.Kind == table.Category {
		if code := a.column.Codes[row]; code != table.Missing {
			return float64(a.classes[slot(code)])
		}
		return math.NaN()
	}
	x := a.column.Numbers[row]
	if a.numbers == nil || x != x {
		return x
	}
	if class, known := slices.BinarySearch(a.numbers, x); known {
		return float64(class)
	}
	return -1
}
