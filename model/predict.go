package model

import (
	"errors"
	"math"

	"github.com/lockstep-train/lockstep/nn"
)

// A Predictor applies a model. It is for one goroutine at a time.
type Predictor struct {
	*Model
	network *nn.Predictor
}

// Predictor returns a predictor that computes on cpu.
func (m *Model) Predictor(cpu *nn.CPU) *Predictor {
	return &Predictor{m, nn.NewPredictor(cpu, m.Networks...)}
}

// ErrOverflow reports inputs that the weights take beyond float32.
var ErrOverflow = errors.New("the model's outputs are not finite")

// Predict returns, row by row, each class's probability, or the amount in the target's own units.
func (p *Predictor) Predict(examples *nn.Examples) ([]float64, error) {
	outputs, target := p.network.Predict(examples), &p.Encoding.Target
	if !finite(outputs) {
		return nil, ErrOverflow
	}
	predictions := make([]float64, 0, examples.Len()*max(len(target.Classes), 1))
	for width := p.Networks[0].Outputs(); len(outputs) > 0; outputs = outputs[width:] {
		switch y := float64(outputs[0]); {
		case target.Classes == nil:
			if y = math.FMA(y, target.Scale, target.Center); target.NonNegative {
				y = max(y, 0)
			}
			predictions = append(predictions, y)
		case width == 1:
			predictions = append(predictions, 1-y, y)
		default: // separate sigmoids do not sum to 1 by themselves
			total := 0.0
			for _, y := range outputs[:width] {
				total += float64(y)
			}
			for _, y := range outputs[:width] {
				predictions = append(predictions, float64(y)/total)
			}
		}
	}
	return predictions, nil
}
