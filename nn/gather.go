package nn

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// gatherInputs expands each span's rows into a panel of a pass, short of what embed does.
func (e *Engine) gatherInputs(p *pass, spans []span) {
	for _, s := range spans {
		p.touched |= s.block.Examples.Warm(s.rows())
	}
	for panel, s := range spans {
		examples, rows := s.block.Examples, s.rows()
		inputs, numbers := p.values[0].from(panel)[:Padded(e.net.Inputs())*lanes], examples.Numbers
		if width := Padded(numbers); numbers > 0 {
			clear(p.rows[len(rows)*width : lanes*width])
			for lane, row := range rows {
				copy(p.rows[lane*width:], examples.Row(int(row))[:numbers])
			}
			e.kernels.Transpose(inputs, kernel.Walk{Row: lanes, Block: lanes * lanes}, p.rows, kernel.Walk{Row: width, Block: lanes}, width/lanes)
		}
		clear(e.expand(&examples.Layout, inputs))
		if examples.Categories == 0 {
			continue
		}
		for lane, row := range rows {
			for _, hot := range examples.Row(int(row))[numbers:][:examples.Categories] {
				if hot >= 0 {
					inputs[int(hot)*lanes+lane] = 1
				}
			}
		}
	}
}

// Warm brings some rows into the cache. Shuffled rows are far apart in memory, and a loop this short
// waits for many lines at once, where copying waits for few. Keep the result, or the compiler may drop the reads.
func (e *Examples) Warm(rows []int32) (touched uint32) {
	cells, width := e.Cells, e.Width()
	for _, row := range rows {
		first := int(row) * width
		for at := first + width - 1; at > first; at -= lanes {
			touched |= math.Float32bits(cells[at])
		}
		touched |= math.Float32bits(cells[first])
	}
	return touched
}

// expand applies a layout's expansions to one panel, and returns the inputs that follow theirs.
func (e *Engine) expand(l *Layout, inputs []float32) (rest []float32) {
	rest = inputs[l.Numbers*lanes:]
	for i := range l.Expansions {
		x := &l.Expansions[i]
		number := inputs[x.Number*lanes:]
		if x.Flag {
			e.kernels.Impute(1, number, rest, x.Fill)
			rest = rest[lanes:]
		}
		if bins := x.bins(); bins > 0 && !l.Embedded {
			e.kernels.PiecewiseLinear(kernel.Shape{Panels: 1, Units: bins}, rest, number, x.Edges, x.Edges[1:], -math.MaxFloat32, 1)
			rest = rest[bins*lanes:]
		}
	}
	return rest
}

// gatherOutcomes fills a pass with what only training needs of the spans' rows.
func (e *Engine) gatherOutcomes(p *pass, spans []span) {
	for panel, s := range spans {
		wanted, weights := p.targets.from(panel)[:p.targets.units*lanes], p.weights[panel*lanes:][:lanes]
		clear(wanted)
		clear(weights)
		examples := s.block.Examples
		for lane, row := range s.rows() {
			var target float32
			if target, weights[lane] = examples.Outcome(examples.Row(int(row))); p.targets.units == 1 {
				wanted[lane] = target
			} else {
				wanted[int(target)*lanes+lane] = 1
			}
		}
		if e.objective.Dropout > 0 {
			keys := random.New(s.block.Key, random.Dropout, uint64(e.step), uint64(s.first))
			for lane := range lanes {
				p.keys[panel*lanes+lane] = uint32(keys.Uint64())
			}
		}
	}
}
