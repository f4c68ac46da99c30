package nn

import "github.com/lockstep-train/lockstep/nn/internal/kernel"

// An operand is a layer's weights, or their transpose, as a product reads them.
type operand struct {
	data   []float32
	stride int // between rows, or panels
	form   form
}

type form int

const (
	inRows   form = iota
	inPairs       // in rows too, but each place holds two neighbours in bf16
	inPanels      // 16 rows side by side, for a product that skips the zeros of its other operand
)

func newOperand(rows, columns int, f form) operand {
	switch f {
	case inPanels:
		m := newMatrix(columns, kernel.Vectors(rows))
		return operand{m.data, m.stride, f}
	case inPairs:
		columns = pairs(columns)
	case inRows:
	}
	return operand{kernel.Aligned(rows * Padded(columns)), Padded(columns), f}
}

// sparseWidth is the least of a layer's inputs and outputs for which skipping zeros repays the finding of them.
const sparseWidth = 64

// forms returns those that suit the products of a layer's inputs and of its deltas. A ReLU leaves about half
// of its outputs zero, and their deltas too. Skipping those changes no finite result, so CPUs may differ in it.
func (e *Engine) forms(layer int) (inputs, deltas form) {
	if e.bf16 != nil {
		return inPairs, inPairs
	}
	if w := &e.net.Layers[layer].Weight; e.net.Hidden == ReLU && e.kernels.SkipsZeros() && min(w.Rows, w.Columns) >= sparseWidth {
		if layer > 0 {
			inputs = inPanels
		}
		if layer+1 < len(e.net.Layers) {
			deltas = inPanels
		}
	}
	return inputs, deltas
}

// multiply sets c to the weights times the units of b, plus a bias, which may be nil.
func (e *Engine) multiply(p *pass, c []float32, out kernel.Shape, bias []float32, w operand, b []float32, in kernel.Shape) {
	product := kernel.Product{Rows: out.Units, Depth: in.Units, Panels: in.Panels, A: w.data, ARow: w.stride, AGroup: lanes, B: b, BPanel: in.Stride}
	switch w.form {
	case inRows:
		e.kernels.Multiply(c, out.Stride, bias, &product)
	case inPanels:
		p.sparse.Multiply(c, out.Stride, bias, &product)
	case inPairs:
		for panel := range in.Panels {
			units := b[panel*in.Stride:]
			e.bf16.Pair(p.paired.from(panel), units, units[lanes:], pairs(in.Units), 2*lanes)
		}
		product.Depth, product.B, product.BPanel = pairs(in.Units), p.paired.data, p.paired.stride
		e.bf16.Multiply(c, out.Stride, bias, &product)
	}
}

// packUnits is the rows of weights that fill a cache line of their transpose in either precision.
const packUnits = 2 * lanes

// makeForwards gives each layer the room that packForward needs, if it needs any.
func (e *Engine) makeForwards() {
	e.forwards = make([]operand, len(e.net.Layers))
	for i, l := range e.net.Layers {
		if f, _ := e.forms(i); f != inRows {
			e.forwards[i] = newOperand(l.Weight.Rows, l.Weight.Columns, f)
		}
		e.packs = appendStrips(e.packs, i, l, packUnits)
	}
}

// packForward copies some rows of a layer's weights to where the forward pass reads them.
func (e *Engine) packForward(s strip) {
	w, to := &e.net.Layers[s.layer].Weight, e.forwards[s.layer]
	switch rows := e.weights[w.Offset+s.first*w.Stride:]; to.form {
	case inRows:
	case inPairs:
		for i := range s.units { // a row of odd vectors takes the next row's first along, which no product reads
			e.bf16.Narrow(to.data[(s.first+i)*to.stride:], rows[i*w.Stride:], to.stride/lanes)
		}
	case inPanels:
		for i := 0; i < s.units; i += lanes {
			e.transposeRows(to.data[(s.first+i)/lanes*to.stride:], lanes, rows[i*w.Stride:], min(lanes, s.units-i), w)
		}
	}
}

// packBackward is packForward for the backward pass, which reads the transpose.
func (e *Engine) packBackward(p *pass, s strip) {
	w, to := &e.net.Layers[s.layer].Weight, e.backwards[s.layer]
	rows, first, count := e.weights[w.Offset+s.first*w.Stride:], s.first, s.units
	switch {
	case to.data == nil: // no gradient flows to the inputs
		return
	case to.form == inPanels:
		for panel := range w.Stride / lanes {
			for i := range count {
				*(*[lanes]float32)(to.data[panel*to.stride+(first+i)*lanes:]) = [lanes]float32(rows[i*w.Stride+panel*lanes:])
			}
		}
		return
	case to.form == inPairs:
		for i := range pairs(count) {
			second := e.zeros
			if 2*i+1 < count {
				second = rows[(2*i+1)*w.Stride:]
			}
			e.bf16.Pair(p.paired.data[i*w.Stride:], rows[2*i*w.Stride:], second, w.Stride/lanes, lanes)
		}
		rows, first, count = p.paired.data, first/2, pairs(count)
	}
	for i := 0; i < count; i += lanes {
		e.transposeRows(to.data[first+i:], to.stride, rows[i*w.Stride:], min(lanes, count-i), w)
	}
}

// transposeRows makes columns of up to 16 rows that are as long as w's.
func (e *Engine) transposeRows(dst []float32, stride int, rows []float32, count int, w *Tensor) {
	if count == lanes {
		e.kernels.Transpose(dst, kernel.Walk{Row: stride, Block: lanes * stride}, rows, kernel.Walk{Row: w.Stride, Block: lanes}, w.Stride/lanes)
		return
	}
	for i := range count {
		for column, x := range rows[i*w.Stride:][:w.Columns] {
			dst[column*stride+i] = x
		}
	}
}

// pairs counts those that n numbers make. An odd one goes with the zero that pads it.
func pairs(n int) int { return (n + 1) / 2 }

// pairPanels pairs each row of an even panel of x with the same lane of the next panel, for a product that sums over rows.
func (e *Engine) pairPanels(dst *matrix, first int, x []float32, shape kernel.Shape) {
	for i := range shape.Panels / 2 {
		e.bf16.Pair(dst.from(first+i), x[2*i*shape.Stride:], x[(2*i+1)*shape.Stride:], Padded(shape.Units), lanes)
	}
}
