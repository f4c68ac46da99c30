package nn

import (
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// forward carries a pass's inputs to the last layer's sums, before their activation.
func (e *Engine) forward(p *pass, panels int, training bool) {
	in := &p.passed[0]
	if e.net.InputScale {
		e.kernels.Scale(in.shape(panels), in.data, p.values[0].data, e.weights[e.net.scale.Offset:])
	}
	for i, l := range e.net.Layers {
		out, w := &p.values[i+1], operand{data: e.weights[l.Weight.Offset:], stride: l.Weight.Stride}
		if e.packed && e.forwards[i].data != nil {
			w = e.forwards[i]
		}
		e.multiply(p, out.data, out.shape(panels), e.weights[l.Bias.Offset:], w, in.data, in.shape(panels))
		if i+1 == len(e.net.Layers) {
			return
		}
		e.net.Hidden.forward(e.kernels, out.shape(panels), out.data, p.slopes[i].data)
		if in = out; training {
			in = &p.passed[i+1]
			e.drop(p, i, out.shape(panels), in.data, out.data)
		}
	}
}

// backward carries the loss's gradient from the last layer's sums to every other
// layer's, and records it on the tape from panel first on, with each layer's inputs.
func (e *Engine) backward(p *pass, t *tape, first, panels int) {
	last := len(e.net.Layers) - 1
	z := &p.values[last+1]
	e.objective.Loss.measure(e.kernels, e.net.Output, z.shape(panels),
		t.deltas[last].from(first), z.data, p.targets.data, t.losses[first*lanes:], p.weights)

	for i := last; i > 0; i-- {
		shape, delta := p.passed[i].shape(panels), t.deltas[i-1].from(first)
		e.inputGradient(p, delta, t, i, first, shape)
		e.drop(p, i-1, shape, delta, delta)
		e.net.Hidden.backward(e.kernels, shape, delta, p.values[i].data, p.slopes[i-1].data)
	}
	for i := range t.inputs {
		in, at, shape := &p.passed[i], first, p.passed[i].shape(panels)
		if e.bf16 != nil {
			e.pairPanels(&t.paired[i], first/2, t.deltas[i].from(first), t.deltas[i].shape(panels))
			e.pairPanels(&p.paired, 0, in.data, shape)
			in, at, shape.Panels = &p.paired, first/2, panels/2
		}
		e.record(t, t.inputs[i], at, in, shape)
	}
	if !e.net.learnsInputs() {
		return
	}
	shape, delta := p.values[0].shape(panels), t.inputDeltas.from(first)
	if !e.net.InputScale {
		e.inputGradient(p, delta, t, 0, first, shape)
		return
	}
	scaled := t.scaleDeltas.from(first)
	e.inputGradient(p, scaled, t, 0, first, shape)
	e.kernels.Scale(shape, delta, scaled, e.weights[e.net.scale.Offset:])
	e.kernels.Times(shape, scaled, p.values[0].data)
}

// inputGradient takes the gradient in a layer's sums to delta, the gradient in its inputs.
func (e *Engine) inputGradient(p *pass, delta []float32, t *tape, layer, first int, shape kernel.Shape) {
	above := &t.deltas[layer]
	e.multiply(p, delta, shape, nil, e.backwards[layer], above.from(first), above.shape(shape.Panels))
}

// record transposes what some weights were multiplied by onto a part of the tape, from panel first on.
func (e *Engine) record(t *tape, part []float32, first int, in *matrix, shape kernel.Shape) {
	for panel := range shape.Panels {
		e.kernels.Transpose(part[(first+panel)*lanes*lanes:], kernel.Walk{Row: lanes, Block: t.stride},
			in.from(panel), kernel.Walk{Row: lanes, Block: lanes * lanes}, kernel.Vectors(shape.Units))
	}
}

// drop applies a layer's dropout. The mask is a hash, so both directions get the same one without storing it.
func (e *Engine) drop(p *pass, layer int, shape kernel.Shape, y, x []float32) {
	if share := e.objective.Dropout; share > 0 {
		salt := random.New(e.objective.Seed, random.Dropout, uint64(e.step), uint64(layer))
		e.kernels.Dropout(shape, y, x, p.keys, uint32(salt.Uint64()), float32(share*(1<<24)), float32(1/(1-share)))
	}
}

// A strip is some of one layer's units: the share of a gradient that one thread takes at a time.
// A negative layer is one of the tensors that come before the layers.
type strip struct{ layer, first, units int }

// An accumulator is one block's place on a tape, and where its gradient goes.
type accumulator struct {
	*tape
	products      *kernel.Products
	sparse        *kernel.Sparse // in place of those, if the deltas are sparse
	first, panels int
	sum           []int32
	peaks         []uint32
}

// accumulate adds each block's gradient for a strip: the weights' is delta times
// input, summed over the block's rows, and the biases' is the sum of delta.
func (e *Engine) accumulate(p *pass, t *tape, s strip, sum []int32) {
	b := accumulator{tape: t, products: &e.kernels.Products, sum: sum, peaks: p.peaks}
	for i := range t.blocks {
		b.first, b.panels = b.first+b.panels, e.panels(&t.blocks[i])
		if s.layer < 0 {
			e.accumulateInputs(&b, s)
			continue
		}
		l, deltas := &e.net.Layers[s.layer], &t.deltas[s.layer]
		place, operand := b, deltas
		if _, f := e.forms(s.layer); f == inPairs {
			place.products, place.first, place.panels, operand = &e.bf16.Products, b.first/2, b.panels/2, &t.paired[s.layer]
		} else if f == inPanels {
			place.sparse = p.sparse
		}
		e.addProducts(&place, &l.Weight, s.first, s.units, operand, s.first, t.inputs[s.layer], l.Weight.Columns)
		e.addRows(&b, l.Bias.quantity, l.Bias.Offset+s.first, deltas.from(b.first)[s.first*lanes:], s.units, deltas.stride)
		if s.layer == 0 && s.first == 0 { // one strip takes the loss along
			e.addRows(&b, len(b.peaks)-1, e.net.size, t.losses[b.first*lanes:], 1, lanes)
		}
	}
}

// addProducts adds to some rows of a weight the products of as many units of deltas with its recorded inputs.
func (e *Engine) addProducts(b *accumulator, weight *Tensor, row, rows int, deltas *matrix, unit int, inputs []float32, columns int) {
	sum, scale, peak := b.sum[weight.Offset+row*weight.Stride:], e.scales.factor(weight.quantity), &b.peaks[weight.quantity]
	product := kernel.Product{
		Rows: rows, Depth: b.panels * lanes, Panels: kernel.Vectors(columns),
		A: deltas.from(b.first)[unit*lanes:], ARow: lanes, AGroup: deltas.stride,
		B: inputs[b.first*lanes*lanes:], BPanel: b.stride,
	}
	if b.sparse != nil {
		*peak = max(*peak, b.sparse.Accumulate(sum, weight.Stride, scale, &product))
	} else {
		*peak = max(*peak, b.products.Accumulate(sum, weight.Stride, scale, &product))
	}
}

// addRows adds the block's totals of some units of x to the sum, from an offset on.
func (e *Engine) addRows(b *accumulator, quantity, offset int, x []float32, units, stride int) {
	shape := kernel.Shape{Panels: b.panels, Units: units, Stride: stride}
	b.peaks[quantity] = max(b.peaks[quantity], e.kernels.SumRows(shape, b.sum[offset:], x, e.scales.factor(quantity)))
}
