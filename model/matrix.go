package model

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/nn"
)

// PredictMatrix answers for each row of x, whose columns have the given names.
// With nil names they are [Model.Columns], in that order. The result has a column
// for the probability of each of [Model.Classes], or for regression one for the predicted value.
//
// NaN is a missing value, and a time is seconds since 1970 in UTC. A category's cell
// is its label, such as the code 3, or 1 and 0 for yes and no, and never an index:
// a model with a category whose labels are all words needs [Model.PredictRows].
func (m *Model) PredictMatrix(x mat.Matrix, names []string) (*mat.Dense, error) {
	p := m.prepared()
	rows, width := x.Dims()
	positions, err := p.positions(names, width)
	if err != nil {
		return nil, err
	}
	if rows == 0 {
		return new(mat.Dense), nil
	}
	batch := infer.Batch{Rows: rows, Table: new(table.Table)} // an empty table names a row by its number
	batch.Encode = func(e *infer.Encoder, first, end int) (*nn.Examples, error) {
		builder := p.builders.Get().(*table.Builder)
		defer p.builders.Put(builder)
		builder.Reset(first)
		cells := make([]float64, width)
		for row := first; row < end; row++ {
			mat.Row(cells, row, x)
			for i, position := range positions {
				if p.pool.Wants[i].Kind == table.Time {
					builder.Put(i, table.Seconds(cells[position]))
				} else {
					builder.Put(i, table.Float(cells[position]))
				}
			}
			_ = builder.EndRow() // Table gives the error
		}
		t, err := builder.Table()
		if err != nil {
			return nil, err
		}
		return e.EncodeRange(p.pool.Bind(t.Columns), 0, t.Rows), nil
	}
	outputs := m.Encoding.Target.Outputs()
	numbers := make([]float64, rows*outputs)
	line := infer.Pipeline{Pool: p.pool, Prepare: func(part *infer.Part) { copy(numbers[part.First*outputs:], part.Predictions) }}
	if err := line.Run(batch); err != nil {
		return nil, public(err)
	}
	return mat.NewDense(rows, outputs, numbers), nil
}

// positions finds the model's columns in a matrix.
func (p *predictor) positions(names []string, width int) ([]int, error) {
	for _, c := range p.pool.Categories {
		if c.Match != features.YesNo && !slices.ContainsFunc(c.Values, isNumber) {
			return nil, fmt.Errorf("the labels of column %q are words, which a matrix cannot hold: use PredictRows", c.Name)
		}
	}
	switch {
	case names != nil && len(names) != width:
		return nil, fmt.Errorf("the matrix has %d columns, but %d names are given", width, len(names))
	case names != nil:
		return table.Positions("the matrix", names, p.pool.Wants)
	case width != len(p.pool.Wants):
		return nil, fmt.Errorf("the matrix has %d columns and the model %d: give their names", width, len(p.pool.Wants))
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
