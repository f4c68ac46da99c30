package features

import (
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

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
