package nn

import "github.com/lockstep-train/lockstep/nn/internal/kernel"

// A Predictor runs a network forward. It is for one goroutine at a time.
type Predictor struct {
	engine *Engine
}

// NewPredictor returns a predictor that reads weights and never changes them.
func NewPredictor(net *Network, weights []float32, cpu *CPU) *Predictor {
	e := newEngine(net, Objective{}, cpu)
	e.weights = weights
	return &Predictor{e}
}

// Predict returns the network's outputs, row by row. It ignores the targets,
// and no row's outputs depend on another row.
func (pr *Predictor) Predict(examples *Examples) []float32 {
	e, rows := pr.engine, examples.Len()
	width, chunk := e.net.Outputs(), passPanels*lanes
	outputs := make([]float32, rows*width)
	e.cpu.team.Run((rows+chunk-1)/chunk, func(thread, task int) {
		p, first := e.passes[thread], task*chunk
		count := min(chunk, rows-first)
		panels := kernel.Vectors(count)
		for panel := range panels {
			var indexes [lanes]int32
			for lane := range indexes {
				indexes[lane] = int32(first + panel*lanes + lane)
			}
			e.gatherInputs(p, panel, examples, indexes[:min(lanes, count-panel*lanes)])
		}
		e.forward(p, panels)
		y := &p.values[len(e.net.Layers)]
		e.net.Output.forward(e.kernels, y.shape(panels), y.data)
		for row := range count {
			for unit := range width {
				outputs[(first+row)*width+unit] = y.from(row / lanes)[unit*lanes+row%lanes]
			}
		}
	})
	return outputs
}
