package model

import (
	"errors"
	"slices"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

// A Prediction is the model's answer for one row.
type Prediction struct {
	// Class is the likeliest class, or the one that [Model.WithThreshold] decides. It is "" for regression.
	Class string

	// Probabilities has one for each of [Model.Classes], in that order. It is nil for regression.
	Probabilities []float64

	// Amount is a regression's predicted value, in the target's own units. It is 0 for classification.
	Amount float64

	// Unknown names the columns whose label the model has no input for. That is no error.
	Unknown []string
}

// A RowError is a row that cannot be predicted.
type RowError struct {
	Row    int    // its index, from 0; the message counts from 1
	Column string // "" if the error is not about one cell
	Err    error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// ErrOverflow is wrapped by the error for a row whose numbers take the networks beyond float32.
var ErrOverflow = infer.ErrOverflow

// public gives a caller a type that it can name.
func public(err error) error {
	if cell, ok := errors.AsType[*table.CellError](err); ok {
		return &RowError{cell.Row, cell.Column, cell.Err}
	}
	return err
}

// A predictor is what a model prepares for its first prediction.
type predictor struct {
	once     sync.Once
	pool     *infer.Pool
	builders sync.Pool
}

func (m *Model) prepared() *predictor {
	p := &m.predictor
	p.once.Do(func() {
		p.pool = infer.NewPool(nil, m.Networks, m.Encoding)
		p.builders.New = func() any { return table.NewBuilder(p.pool.Wants, table.Options{Conventions: m.Encoding.Conventions}) }
	})
	return p
}

// Predict answers for one row, which has a value for each of [Model.Columns].
// The package's documentation lists what a value may be. Its error is a [*RowError].
func (m *Model) Predict(row map[string]any) (Prediction, error) {
	predictions, err := m.PredictRows([]map[string]any{row})
	if err != nil {
		return Prediction{}, err
	}
	return predictions[0], nil
}

// PredictRows is [Model.Predict] for many rows, and is several times faster for each.
func (m *Model) PredictRows(rows []map[string]any) ([]Prediction, error) {
	p := m.prepared()
	builder := p.builders.Get().(*table.Builder)
	defer p.builders.Put(builder)
	builder.Reset(0)
	for _, row := range rows {
		if p.add(builder, row) != nil {
			break
		}
	}
	t, err := builder.Table()
	if err != nil {
		return nil, public(err)
	}
	outputs := m.Encoding.Target.Outputs()
	numbers, predictions := make([]float64, len(rows)*outputs), make([]Prediction, len(rows))
	line := infer.Pipeline{Pool: p.pool, Prepare: func(part *infer.Part) {
		copy(numbers[part.First*outputs:], part.Predictions)
		for row := part.First; row < part.End; row++ {
			predictions[row] = describe(part.Binding, row, slices.Clip(numbers[row*outputs:][:outputs]))
		}
	}}
	if err := line.Run(p.pool.Batch(t)); err != nil {
		return nil, public(err)
	}
	return predictions, nil
}

// add walks the whole map only if some column is not there under its exact name.
func (p *predictor) add(builder *table.Builder, row map[string]any) error {
	exact := true
	for i, want := range p.pool.Wants {
		if value, ok := row[want.Name]; ok {
			builder.Put(i, table.ValueOf(value))
		} else {
			exact = false
		}
	}
	if !exact {
		for name, value := range row {
			if !builder.Wants(name) {
				builder.Set(name, table.ValueOf(value))
			}
		}
	}
	return builder.EndRow()
}

func describe(b *features.Binding, row int, numbers []float64) (p Prediction) {
	if t := &b.Target; t.Classes == nil {
		p.Amount = numbers[0]
	} else {
		p.Class, p.Probabilities = t.Classes[t.Decide(numbers)], numbers
	}
	for i := range b.Categories {
		if b.Unseen(i, row) {
			p.Unknown = append(p.Unknown, b.Categories[i].Name)
		}
	}
	return p
}

// WithThreshold returns a model that shares m's weights, and predicts the class [Model.Positive]
// whenever its probability is at least the threshold. The model must have two classes, and the
// threshold be above 0 and below 1. [Model.Encode] does not keep it.
func (m *Model) WithThreshold(threshold float64) (*Model, error) {
	encoding, err := m.Encoding.WithThreshold(threshold)
	if err != nil {
		return nil, err
	}
	return &Model{Networks: m.Networks, Encoding: encoding, Trained: m.Trained}, nil
}
