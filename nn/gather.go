package nn

import (
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// gatherInputs expands up to 16 rows into one panel of a pass and returns their targets.
func (e *Engine) gatherInputs(p *pass, panel int, examples *Examples, rows []int32) (targets [lanes]float32) {
	width := len(p.rows) / lanes
	clear(p.rows)
	for lane, row := range rows {
		targets[lane] = examples.Expand(p.rows[lane*width:][:e.net.Inputs()], int(row))
	}
	e.kernels.Transpose(p.values[0].from(panel), kernel.Walk{Row: lanes, Block: lanes * lanes},
		p.rows, kernel.Walk{Row: width, Block: lanes}, width/lanes)
	return targets
}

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
	*weights = [lanes]float32(ones)
	clear(weights[len(rows):])

	if e.objective.Dropout > 0 {
		keys := random.New(s.block.Key, random.Dropout, uint64(e.step), uint64(s.first))
		for lane := range lanes {
			p.keys[panel*lanes+lane] = uint32(keys.Uint64())
		}
	}
}
