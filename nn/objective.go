package nn

import (
	"fmt"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A Loss measures one row's error.
type Loss string

// The losses.
const (
	CrossEntropy       Loss = "cross-entropy"        // for Softmax outputs
	BinaryCrossEntropy Loss = "binary-cross-entropy" // for Sigmoid outputs, summed over them
	SquaredError       Loss = "squared-error"        // half the sum of squares, for any outputs
)

// Losses lists them all. A new one needs a line in [Objective.Check], a case in measure, and a kernel in internal/kernel/gen/kernels.go.
var Losses = []Loss{CrossEntropy, BinaryCrossEntropy, SquaredError}

// A Precision is that of the operands of the layers' products in a gradient. Weights,
// sums and everything else are float32 in both, and so are logits and predictions.
type Precision string

// The precisions. An objective that names none has FP32.
const (
	FP32 Precision = "fp32"
	BF16 Precision = "bf16"
)

// An Objective is what an engine differentiates.
type Objective struct {
	Loss    Loss
	Dropout float64 // the share of hidden units silenced for each row
	Seed    uint64  // of the dropout

	Precision Precision
}

// Check reports an objective that does not suit the network.
func (o Objective) Check(net *Network) error {
	suits := map[Loss]bool{CrossEntropy: net.Output == Softmax, BinaryCrossEntropy: net.Output == Sigmoid, SquaredError: true}
	if !suits[o.Loss] {
		return fmt.Errorf("the loss %q does not go with %s outputs", o.Loss, net.Output)
	}
	if !(o.Dropout >= 0 && o.Dropout < 1) {
		return fmt.Errorf("dropout %g is not in [0, 1)", o.Dropout)
	}
	if o.Precision != "" && o.Precision != FP32 && o.Precision != BF16 {
		return fmt.Errorf("%q is not a precision", o.Precision)
	}
	return nil
}

// forward applies the activation to x in place. SiLU also sets slopes.
func (a Activation) forward(k *kernel.Set, shape kernel.Shape, x, slopes []float32) {
	switch a {
	case SiLU:
		k.SiLU(shape, x, slopes)
	case ELU:
		k.ELU(shape, x)
	case ReLU:
		k.ReLU(shape, x)
	case Sigmoid:
		k.Sigmoid(shape, x)
	case Tanh:
		k.Tanh(shape, x)
	case Softmax:
		k.Softmax(shape, x)
	case Linear:
	}
}

// backward takes delta from the activation's outputs y to its inputs.
func (a Activation) backward(k *kernel.Set, shape kernel.Shape, delta, y, slopes []float32) {
	switch a {
	case SiLU:
		k.Times(shape, delta, slopes)
	case ELU:
		k.ELUBack(shape, delta, y)
	case ReLU:
		k.ReLUBack(shape, delta, y)
	case Sigmoid:
		k.SigmoidBack(shape, delta, y)
	case Tanh:
		k.TanhBack(shape, delta, y)
	case Softmax:
		k.SoftmaxBack(shape, delta, y)
	case Linear:
	}
}

// measure takes the last layer's sums z to each row's loss and its gradient in z.
// The cross-entropies include their activation, which is both simpler and more exact.
func (l Loss) measure(k *kernel.Set, output Activation, shape kernel.Shape, delta, z, target, loss, weight []float32) {
	switch l {
	case CrossEntropy:
		k.CrossEntropy(shape, delta, z, target, loss, weight)
	case BinaryCrossEntropy:
		k.BinaryCrossEntropy(shape, delta, z, target, loss, weight)
	case SquaredError:
		output.forward(k, shape, z, nil)
		k.SquaredError(shape, delta, z, target, loss, weight)
		output.backward(k, shape, delta, z, nil)
	}
}
