package nn

import (
	"fmt"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A Precision is that of the operands of the layers' products in a gradient. Weights,
// sums and everything else are float32 in both, and so are logits and predictions.
type Precision string

// The precisions. An objective that names none has FP32.
const (
	FP32 Precision = "fp32"
	BF16 Precision = "bf16"
)

// Check says why the CPU cannot compute gradients in a precision, if it cannot.
func (c *CPU) Check(p Precision) error {
	if p == BF16 && c.kernels.BF16 == nil {
		return fmt.Errorf("bf16 needs a CPU with AVX-512 BF16, and the %s kernels lack it", c.Kernels())
	}
	return nil
}

// pairs counts those that n numbers make. An odd one goes with the zero that pads it.
func pairs(n int) int { return (n + 1) / 2 }

// pairPanels pairs each row of an even panel of x with the same lane of the next panel, for a product that sums over rows.
func (e *Engine) pairPanels(dst *matrix, first int, x []float32, shape kernel.Shape) {
	for i := range shape.Panels / 2 {
		e.bf16.Pair(dst.from(first+i), x[2*i*shape.Stride:], x[(2*i+1)*shape.Stride:], Padded(shape.Units), lanes)
	}
}
