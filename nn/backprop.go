package nn

import (
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// forward carries a pass's inputs to the last layer's sums, before their activation.
func (e *Engine) forward(p *pass, panels int) {
	for i, l := range e.net.Layers {
		in, out := &p.dropped[i], &p.values[i+1]
		e.kernels.Multiply(out.data, out.stride, e.weights[l.Bias.Offset:], &kernel.Product{
			Rows: out.units, Depth: in.units, Panels: panels,
			A: e.weights[l.Weight.Offset:], ARow: l.Weight.Stride, AGroup: lanes,
			B: in.data, BPanel: in.stride,
		})
		if i+1 < len(e.net.Layers) {
			e.net.Hidden.forward(e.kernels, out.shape(panels), out.data)
			e.drop(p, i, out.shape(panels), p.dropped[i+1].data, out.data)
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

	for i := last; i >= 0; i-- {
		in, above := &p.dropped[i], &t.deltas[i]
		for panel := range panels {
			e.kernels.Transpose(t.inputs[i][(first+panel)*lanes*lanes:], kernel.Walk{Row: lanes, Block: t.stride},
				in.from(panel), kernel.Walk{Row: lanes, Block: lanes * lanes}, kernel.Vectors(in.units))
		}
		if i == 0 {
			return
		}
		delta := t.deltas[i-1].from(first)
		e.kernels.Multiply(delta, in.stride, nil, &kernel.Product{
			Rows: in.units, Depth: above.units, Panels: panels,
			A: e.transposed[i], ARow: padded(above.units), AGroup: lanes,
			B: above.from(first), BPanel: above.stride,
		})
		e.drop(p, i-1, in.shape(panels), delta, delta)
		e.net.Hidden.backward(e.kernels, in.shape(panels), delta, p.values[i].data)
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
type strip struct{ layer, first, units int }

// accumulate adds each block's gradient for a strip: the weights' is delta times
// input, summed over the block's rows, and the biases' is the sum of delta.
func (e *Engine) accumulate(t *tape, s strip, sum []int32, peaks []uint32) {
	l, deltas := &e.net.Layers[s.layer], &t.deltas[s.layer]
	weight, bias := 2*s.layer, 2*s.layer+1
	first := 0
	for i := range t.blocks {
		panels := t.blocks[i].panels()
		delta := deltas.from(first)[s.first*lanes:]
		peaks[weight] = max(peaks[weight], e.kernels.Accumulate(
			sum[l.Weight.Offset+s.first*l.Weight.Stride:], l.Weight.Stride, e.scales.factor(weight), &kernel.Product{
				Rows: s.units, Depth: panels * lanes, Panels: l.Weight.Stride / lanes,
				A: delta, ARow: lanes, AGroup: deltas.stride,
				B: t.inputs[s.layer][first*lanes*lanes:], BPanel: t.stride,
			}))
		peaks[bias] = max(peaks[bias], e.kernels.SumRows(kernel.Shape{Panels: panels, Units: s.units, Stride: deltas.stride},
			sum[l.Bias.Offset+s.first:], delta, e.scales.factor(bias)))
		if s.layer == 0 && s.first == 0 { // one strip takes the loss along
			loss := len(peaks) - 1
			peaks[loss] = max(peaks[loss], e.kernels.SumRows(kernel.Shape{Panels: panels, Units: 1, Stride: lanes},
				sum[e.net.size:], t.losses[first*lanes:], e.scales.factor(loss)))
		}
		first += panels
	}
}

// transpose copies a strip's weights to where backward reads them by column.
// The first layer needs none, since no gradient flows to the inputs.
func (e *Engine) transpose(s strip) {
	if s.layer == 0 {
		return
	}
	w, out := e.net.Layers[s.layer].Weight, e.transposed[s.layer]
	stride, unit, end := padded(w.Rows), s.first, s.first+s.units
	for ; unit+lanes <= end; unit += lanes {
		e.kernels.Transpose(out[unit:], kernel.Walk{Row: stride, Block: lanes * stride},
			e.weights[w.Offset+unit*w.Stride:], kernel.Walk{Row: w.Stride, Block: lanes}, w.Stride/lanes)
	}
	for ; unit < end; unit++ {
		for input, x := range w.Row(e.weights, unit) {
			out[input*stride+unit] = x
		}
	}
}
