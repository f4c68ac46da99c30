package nn

import (
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// sparseWidth is the least of a layer's inputs and outputs for which skipping zeros repays the finding of them.
const sparseWidth = 64

// sparse reports whether a layer's products should skip the zeros that a ReLU leaves in its
// outputs, and in their gradient. That does not change the gradient, so CPUs may differ in it.
func (e *Engine) sparse(layer int) (inputs, deltas bool) {
	w := &e.net.Layers[layer].Weight
	worth := e.net.Hidden == ReLU && e.objective.Precision != BF16 && e.kernels.SkipsZeros() && min(w.Rows, w.Columns) >= sparseWidth
	return worth && layer > 0, worth && layer+1 < len(e.net.Layers)
}

// newSieve returns nil if no layer needs one.
func (e *Engine) newSieve() *kernel.Sieve {
	for i := range e.net.Layers {
		if inputs, deltas := e.sparse(i); inputs || deltas {
			return e.kernels.NewSieve(max(passRows, stripUnits), max(slices.Max(e.net.Widths[1:]), MaxBlockRows))
		}
	}
	return nil
}

// newPanelOperand returns an operand for a sparse product.
func newPanelOperand(rows, columns int) operand {
	m := newMatrix(columns, kernel.Vectors(rows))
	return operand{data: m.data, stride: m.stride, panels: true}
}

// packForward copies some rows of a layer's weights to where the sparse product of its inputs reads them.
func (e *Engine) packForward(p *pass, s strip) {
	w, to := &e.net.Layers[s.layer].Weight, e.forwards[s.layer]
	for row := s.first; row < s.first+s.units; row += lanes {
		panel, rows := to.data[row/lanes*to.stride:], e.weights[w.Offset+row*w.Stride:]
		if row+lanes <= w.Rows {
			e.kernels.Transpose(panel, kernel.Walk{Row: lanes, Block: lanes * lanes}, rows, kernel.Walk{Row: w.Stride, Block: lanes}, w.Stride/lanes)
			continue
		}
		for i := range w.Rows - row {
			for input, x := range rows[i*w.Stride:][:w.Columns] {
				panel[input*lanes+i] = x
			}
		}
	}
}

// packBackward is packForward for the product of its deltas.
func (e *Engine) packBackward(s strip) {
	w, to := &e.net.Layers[s.layer].Weight, e.transposed[s.layer]
	for panel := range w.Stride / lanes {
		for row := s.first; row < s.first+s.units; row++ {
			*(*[lanes]float32)(to.data[panel*to.stride+row*lanes:]) = [lanes]float32(e.weights[w.Offset+row*w.Stride+panel*lanes:])
		}
	}
}
