package nn

import (
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// An Embedding learns a few inputs for each number that has bins, and then for each lookup.
//
// A number's units are linear in the clipped number and its bins' values, so each
// is a broken line with a corner at every edge. A lookup's are a row of a table.
type Embedding struct {
	Bins        []int   `json:"bins,omitempty"` // of each number
	NumberUnits int     `json:"number_units,omitempty"`
	Gain        float32 `json:"gain,omitempty"` // multiplies the bins' values, and so the pace at which lines bend

	Categories    int `json:"categories,omitempty"` // the lookups in a row
	Values        int `json:"values,omitempty"`     // the rows of the table that they share
	CategoryUnits int `json:"category_units,omitempty"`
}

// Units counts the inputs that the embedding makes.
func (e *Embedding) Units() int { return len(e.Bins)*e.NumberUnits + e.Categories*e.CategoryUnits }

func (e *Embedding) fits(inputs int) bool {
	counts := append([]int{e.NumberUnits, e.Categories, e.Values, e.CategoryUnits}, e.Bins...)
	return slices.Min(counts) >= 0 && slices.Max(counts) <= MaxIndex && e.Units() <= inputs && e.Gain-e.Gain == 0 &&
		(len(e.Bins) == 0 || e.NumberUnits > 0) && (e.Values == 0 || e.CategoryUnits > 0)
}

// embed completes a pass's inputs. If there is a tape, it records there, from panel first on, what their gradient needs.
func (e *Engine) embed(p *pass, spans []span, t *tape, first int) {
	layout, inputs := &spans[0].block.Examples.Layout, &p.values[0]
	if e.net.numbers.Rows > 0 {
		e.embedNumbers(p, layout, len(spans), t, first)
	}
	if layout.Numbers > 0 {
		e.clip(layout, inputs.data, kernel.Shape{Panels: len(spans), Units: layout.Numbers, Stride: inputs.stride})
	}
	if layout.Lookups == 0 {
		return
	}
	for panel, s := range spans {
		e.eachLookup(s, inputs.from(panel), func(units []float32, at int) {
			for j, x := range e.weights[e.net.categories.Offset+at:][:e.net.categories.Columns] {
				units[j*lanes] = x
			}
		})
	}
}

func (e *Engine) clip(l *Layout, x []float32, shape kernel.Shape) {
	if l.Clip > 0 {
		e.kernels.Clip(shape, x, 1/(l.Clip*l.Clip))
	}
}

func (e *Engine) embedNumbers(p *pass, l *Layout, panels int, t *tape, first int) {
	embedding, weight, inputs, encoding := &e.net.Embedding, &e.net.numbers, &p.values[0], &p.encoding
	number := 0
	for i := range l.Expansions {
		x := &l.Expansions[i]
		bins := x.bins()
		if bins == 0 {
			continue
		}
		for panel := range panels {
			from, to := inputs.from(panel)[x.Number*lanes:][:lanes], encoding.from(panel)
			copy(to, from)
			e.kernels.PiecewiseLinear(kernel.Shape{Panels: 1, Units: bins}, to[lanes:], from, x.Edges, x.Edges[1:], x.Fill, embedding.Gain)
			clear(to[(1+bins)*lanes : Padded(1+bins)*lanes])
		}
		e.clip(l, encoding.data, kernel.Shape{Panels: panels, Units: 1, Stride: encoding.stride})
		row := number * embedding.NumberUnits
		e.kernels.Multiply(inputs.data[(e.net.givenInputs()+row)*lanes:], inputs.stride, nil, &kernel.Product{
			Rows: embedding.NumberUnits, Depth: 1 + bins, Panels: panels,
			A: e.weights[weight.Offset+row*weight.Stride:], ARow: weight.Stride, AGroup: lanes,
			B: encoding.data, BPanel: encoding.stride,
		})
		if t != nil {
			e.record(t, t.encoded[number], first, encoding, kernel.Shape{Panels: panels, Units: 1 + bins})
		}
		number++
	}
}

// eachLookup visits the lookups of a span's rows, each with its units in a panel of
// inputs, where they lie a vector apart, and with its value's place in the table.
func (e *Engine) eachLookup(s span, panel []float32, visit func(units []float32, at int)) {
	examples, table := s.block.Examples, &e.net.categories
	first := e.net.Inputs() - examples.Lookups*table.Columns
	for lane, row := range s.rows() {
		for i, value := range examples.Row(int(row))[examples.Numbers+examples.Categories:][:examples.Lookups] {
			if value >= 0 {
				visit(panel[(first+i*table.Columns)*lanes+lane:], int(value)*table.Stride)
			}
		}
	}
}

// The strips that come before the layers. One of numbers counts them, not their units.
const (
	numberStrip = -1 - iota
	categoryStrip
	scaleStrip
)

func (n *Network) inputStrips() (strips []strip) {
	const numbers = 8 // about the work of a layer's strip
	for first := 0; first < len(n.Embedding.Bins); first += numbers {
		strips = append(strips, strip{numberStrip, first, min(numbers, len(n.Embedding.Bins)-first)})
	}
	if n.categories.Rows > 0 {
		strips = append(strips, strip{layer: categoryStrip})
	}
	if n.InputScale {
		strips = append(strips, strip{layer: scaleStrip})
	}
	return strips
}

func (e *Engine) accumulateInputs(b *accumulator, s strip) {
	switch embedding := &e.net.Embedding; s.layer {
	case numberStrip:
		for number := s.first; number < s.first+s.units; number++ {
			row := number * embedding.NumberUnits
			e.addProducts(b, &e.net.numbers, row, embedding.NumberUnits,
				&b.inputDeltas, e.net.givenInputs()+row, b.encoded[number], 1+embedding.Bins[number])
		}
	case categoryStrip:
		e.addLookups(b)
	case scaleStrip:
		e.addRows(b, e.net.scale.quantity, e.net.scale.Offset, b.scaleDeltas.from(b.first), e.net.Inputs(), b.scaleDeltas.stride)
	}
}

// addLookups totals a block's gradient for each value that it has, in row order, and then rounds the totals.
func (e *Engine) addLookups(b *accumulator) {
	table := &e.net.categories
	scale, peak := e.scales.factor(table.quantity), b.peaks[table.quantity]
	for panel := b.first; panel < b.first+b.panels; panel++ {
		e.eachLookup(b.spans[panel], b.inputDeltas.from(panel), func(units []float32, at int) {
			totals := b.totals[at:][:table.Columns]
			for j := range totals {
				totals[j] += units[j*lanes]
			}
		})
	}
	for panel := b.first; panel < b.first+b.panels; panel++ {
		e.eachLookup(b.spans[panel], b.inputDeltas.from(panel), func(_ []float32, at int) {
			totals, sum := b.totals[at:][:table.Columns], b.sum[table.Offset+at:]
			for j, total := range totals {
				if total != 0 { // a value's later rows find it zero
					peak, totals[j] = max(peak, kernel.RoundAndAdd(&sum[j], total, scale)), 0
				}
			}
		})
	}
	b.peaks[table.quantity] = peak
}
