package nn

import (
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// gatherInputs expands up to 16 rows into one panel of a pass and returns their targets.
func (e *Engine) gatherInputs(p *pass, panel int, examples *Examples, rows []int32) (targets [lanes]float32) {
	inputs, numbers := p.values[0].from(panel)[:padded(e.net.Inputs())*lanes], examples.Numbers
	width := padded(numbers)
	clear(p.rows[len(rows)*width : lanes*width])
	for lane, row := range rows {
		cells := examples.Row(int(row))
		copy(p.rows[lane*width:], cells[:numbers])
		targets[lane] = cells[len(cells)-1]
	}
	if numbers > 0 {
		e.kernels.Transpose(inputs, kernel.Walk{Row: lanes, Block: lanes * lanes}, p.rows, kernel.Walk{Row: width, Block: lanes}, width/lanes)
	}
	clear(e.expand(&examples.Layout, inputs))
	if examples.Categories == 0 {
		return targets
	}
	for lane, row := range rows {
		for _, hot := range examples.Row(int(row))[numbers:][:examples.Categories] {
			if hot >= 0 {
				inputs[int(hot)*lanes+lane] = 1
			}
		}
	}
	return targets
}

// expand applies a layout's expansions and clip to one panel, and returns the inputs that follow theirs.
func (e *Engine) expand(l *Layout, inputs []float32) (rest []float32) {
	rest = inputs[l.Numbers*lanes:]
	for i := range l.Expansions {
		x := &l.Expansions[i]
		number := inputs[x.Number*lanes:]
		if x.Flag {
			e.kernels.Impute(1, number, rest, x.Fill)
			rest = rest[lanes:]
		}
		if bins := len(x.Edges) - 1; bins > 0 {
			e.kernels.Ramps(kernel.Shape{Panels: 1, Units: bins}, rest, number, x.Edges, x.Edges[1:])
			rest = rest[bins*lanes:]
		}
	}
	if l.Clip > 0 && l.Numbers > 0 {
		e.kernels.Clip(kernel.Shape{Panels: 1, Units: l.Numbers}, inputs, 1/(l.Clip*l.Clip))
	}
	return rest
}

var ones = [lanes]float32{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}

// gather fills one panel of a pass with all that training needs of a span's rows.
func (e *Engine) gather(p *pass, panel int, s span) {
	rows := s.block.Rows[s.first:min(s.first+lanes, len(s.block.Rows))]
	targets := e.gatherInputs(p, panel, s.block.Examples, rows)

	wanted := p.targets.from(panel)[:p.targets.units*lanes]
	if p.targets.units == 1 {
		copy(wanted, targets[:])
	} else {
		clear(wanted)
		for lane, class := range targets {
			wanted[int(class)*lanes+lane] = 1
		}
	}

	weights := (*[lanes]float32)(p.weights[panel*lanes:])
	*weights = ones
	clear(weights[len(rows):])

	if e.objective.Dropout > 0 {
		keys := random.New(s.block.Key, random.Dropout, uint64(e.step), uint64(s.first))
		for lane := range lanes {
			p.keys[panel*lanes+lane] = uint32(keys.Uint64())
		}
	}
}
