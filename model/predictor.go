package model

import (
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/nn"
)

// A Predictor applies a model to rows that are already encoded, as the trainer has them.
// It is for one goroutine at a time. Programs with raw columns use [Model.Predict].
type Predictor struct {
	*Model
	CPU     *nn.CPU
	network *infer.Predictor
}

// Predictor returns a predictor that computes on cpu.
func (m *Model) Predictor(cpu *nn.CPU) *Predictor { return &Predictor{Model: m, CPU: cpu} }

// Predict returns, row by row, each class's probability, or the amount in the target's own units.
func (p *Predictor) Predict(examples *nn.Examples) ([]float64, error) {
	if p.network == nil {
		p.network = infer.NewPredictor(p.CPU, p.Networks, &p.Encoding.Target)
	}
	predictions, err := p.network.Append(nil, examples)
	if err != nil {
		return nil, err
	}
	return predictions, nil
}
