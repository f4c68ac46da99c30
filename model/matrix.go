package model

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
)

// PredictMatrix answers for each row of x, whose columns have the given names.
// With nil names they are [Model.Columns], in that order. The result has a column
// for the probability of each of [Model.Classes], or one for the amount.
//
// NaN is a missing value, and a time is seconds since 1970 in UTC. A category's cell
// is its label, such as the code 3, or 1 and 0 for yes and no, and never an index:
// a model with a category whose labels are all words needs [Model.PredictRows].
func (m *Model) PredictMatrix(x mat.Matrix, names []string) (*mat.Dense, error) {
	w := m.prepared()
	rows, width := x.Dims()
	positions, err := w.positions(names, width)
	if err != nil {
		return nil, err
	}
	if rows == 0 {
		return new(mat.Dense), nil
	}
	outputs := m.Encoding.Target.Outputs()
	numbers := make([]float64, rows*outputs)
	err = w.inParts(rows, func(first, end int) error {
		builder := w.builders.Get().(*table.Builder)
		defer w.builders.Put(builder)
		builder.Reset(first)
		cells := make([]float64, width)
		for row := first; row < end; row++ {
			mat.Row(cells, row, x)
			for i, position := range positions {
				if w.pool.Wants[i].Kind == table.Time {
					builder.Put(i, table.Seconds(cells[position]))
				} else {
					builder.Put(i, table.Float(cells[position]))
				}
			}
			_ = builder.EndRow() // Table gives the error
		}
		t, err := builder.Table()
		if err == nil {
			_, err = w.pool.Append(numbers[:first*outputs], t, w.pool.Bind(t.Columns), 0, t.Rows)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return mat.NewDense(rows, outputs, numbers), nil
}

// positions finds the model's columns in a matrix.
func (w *workshop) positions(names []string, width int) ([]int, error) {
	for _, c := range w.pool.Categories {
		if c.Match != features.YesNo && !slices.ContainsFunc(c.Values, isNumber) {
			return nil, fmt.Errorf("the labels of column %q are words, which a matrix cannot hold: use PredictRows", c.Name)
		}
	}
	switch {
	case names != nil && len(names) != width:
		return nil, fmt.Errorf("the matrix has %d columns, but %d names are given", width, len(names))
	case names != nil:
		return table.Positions("the matrix", names, w.pool.Wants)
	case width != len(w.pool.Wants):
		return nil, fmt.Errorf("the matrix has %d columns and the model %d: give their names", width, len(w.pool.Wants))
	}
	positions := make([]int, width)
	for i := range positions {
		positions[i] = i
	}
	return positions, nil
}

func isNumber(label string) bool {
	_, ok := table.ParseNumber(label)
	return ok
}
