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

// An operand is a layer's weights as a product reads them, row by row.
type operand struct {
	data   []float32
	stride int
	paired bool // each place holds two neighbours in bf16
	panels bool // for a sparse product: 16 rows lie side by side, and the stride is between such panels
}

func newOperand(rows, columns int, paired bool) operand {
	stride := Padded(columns)
	if paired {
		stride = Padded(pairs(columns))
	}
	return operand{data: kernel.Aligned(rows * stride), stride: stride, paired: paired}
}

// pairs counts those that n numbers make. An odd one goes with the zero that pads it.
func pairs(n int) int { return (n + 1) / 2 }

// multiply sets c to the weights times the units of b, plus a bias, which may be nil.
func (e *Engine) multiply(p *pass, c []float32, out kernel.Shape, bias []float32, w operand, b []float32, in kernel.Shape) {
	if w.panels {
		p.sieve.Multiply(c, out.Stride, bias, &kernel.Product{Rows: out.Units, Depth: in.Units, Panels: in.Panels, A: w.data, AGroup: w.stride, B: b, BPanel: in.Stride})
		return
	}
	products := &e.kernels.Products
	if w.paired {
		for panel := range in.Panels {
			units := b[panel*in.Stride:]
			e.bf16.Pair(p.paired.from(panel), units, units[lanes:], pairs(in.Units), 2*lanes)
		}
		products, b, in.Units, in.Stride = &e.bf16.Products, p.paired.data, pairs(in.Units), p.paired.stride
	}
	products.Multiply(c, out.Stride, bias, &kernel.Product{
		Rows: out.Units, Depth: in.Units, Panels: in.Panels, A: w.data, ARow: w.stride, AGroup: lanes, B: b, BPanel: in.Stride,
	})
}

// pairPanels pairs each row of an even panel of x with the same lane of the next panel, for a product that sums over rows.
func (e *Engine) pairPanels(dst *matrix, first int, x []float32, shape kernel.Shape) {
	for i := range shape.Panels / 2 {
		e.bf16.Pair(dst.from(first+i), x[2*i*shape.Stride:], x[(2*i+1)*shape.Stride:], Padded(shape.Units), lanes)
	}
}

// packUnits is the rows of weights that fill a cache line of their transpose in either precision.
const packUnits = 2 * lanes

// pack copies some rows of a layer's weights to where this step's products read them.
func (e *Engine) pack(p *pass, s strip) {
	w, transposed := &e.net.Layers[s.layer].Weight, e.transposed[s.layer]
	rows, first, count := e.weights[w.Offset+s.first*w.Stride:], s.first, s.units
	if e.bf16 != nil {
		narrowed := e.narrowed[s.layer]
		for i := range count { // a row of odd vectors takes the next row's first along, which no product reads
			e.bf16.Narrow(narrowed.data[(first+i)*narrowed.stride:], rows[i*w.Stride:], narrowed.stride/lanes)
		}
	}
	if e.forwards[s.layer].panels {
		e.packForward(p, s)
	}
	if transposed.panels {
		e.packBackward(s)
		return
	}
	if transposed.data == nil { // no gradient flows to the inputs
		return
	}
	if e.bf16 != nil {
		for i := range pairs(count) {
			second := e.zeros
			if 2*i+1 < count {
				second = rows[(2*i+1)*w.Stride:]
			}
			e.bf16.Pair(p.paired.data[i*w.Stride:], rows[2*i*w.Stride:], second, w.Stride/lanes, lanes)
		}
		rows, first, count = p.paired.data, first/2, pairs(count)
	}
	i := 0
	for ; i+lanes <= count; i += lanes {
		e.kernels.Transpose(transposed.data[first+i:], kernel.Walk{Row: transposed.stride, Block: lanes * transposed.stride},
			rows[i*w.Stride:], kernel.Walk{Row: w.Stride, Block: lanes}, w.Stride/lanes)
	}
	for ; i < count; i++ {
		for input, x := range rows[i*w.Stride:][:w.Columns] {
			transposed.data[input*transposed.stride+first+i] = x
		}
	}
}
