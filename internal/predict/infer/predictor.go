// Package infer takes a bound table's rows through a model's networks, to probabilities or amounts.
package infer

import (
	"errors"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/nn"
)

// A Predictor is for one goroutine at a time.
type Predictor struct {
	network *nn.Predictor
	width   int // of the networks' last layer
	target  *features.Target
}

// NewPredictor returns a predictor that computes on cpu.
func NewPredictor(cpu *nn.CPU, networks []nn.Trained, target *features.Target) *Predictor {
	return &Predictor{nn.NewPredictor(cpu, networks...), networks[0].Outputs(), target}
}

// ErrOverflow reports inputs that the weights take beyond float32.
var ErrOverflow = errors.New("the model's outputs are not finite")

// Append adds, row by row, each class's probability, or the amount in the target's own units.
// With ErrOverflow, it has added the rows before the one at fault.
func (p *Predictor) Append(predictions []float64, examples *nn.Examples) ([]float64, error) {
	predictions = slices.Grow(predictions, examples.Len()*p.target.Outputs())
	all := p.network.Predict(examples)
	for row := range examples.Len() {
		outputs, total := all[row*p.width:][:p.width], 0.0
		for _, y := range outputs {
			total += float64(y)
		}
		switch t := p.target; {
		case total-total != 0 || total == 0 && p.width > 1:
			return predictions, ErrOverflow
		case t.Classes == nil:
			predictions = append(predictions, t.Amount(total, examples.Row(row)))
		case p.width == 1:
			predictions = append(predictions, 1-total, total)
		default: // separate sigmoids do not sum to 1 by themselves
			for _, y := range outputs {
				predictions = append(predictions, float64(y)/total)
			}
		}
	}
	return predictions, nil
}
