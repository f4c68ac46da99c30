package nn

import (
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A Trained network has its weights.
type Trained struct {
	*Network
	Weights []float32
}

// Rescale multiplies the network's logits by a factor, and then adds a bias, which may be nil.
func (t Trained) Rescale(factor float64, bias []float64) {
	last := t.Layers[len(t.Layers)-1]
	for i := last.Weight.Offset; i < last.Bias.end(); i++ {
		t.Weights[i] *= float32(factor)
	}
	for i, x := range bias {
		t.Weights[last.Bias.Offset+i] += float32(x)
	}
}

// A Predictor runs networks forward, adds their last layers' sums, and
// applies the output activation that they share. It is for one goroutine at a time.
type Predictor struct {
	engines []*Engine
}

// NewPredictor returns a predictor that only reads the networks' weights, which must not change while it is in use.
func NewPredictor(cpu *CPU, networks ...Trained) *Predictor {
	pr := &Predictor{}
	for _, n := range networks {
		e := newEngine(n.Network, Objective{}, cpu)
		e.weights, pr.engines = n.Weights, append(pr.engines, e)
	}
	return pr
}

const passRows = passPanels * lanes

// Predict returns the outputs, row by row. It ignores the targets, and no row's outputs depend on another row.
func (pr *Predictor) Predict(examples *Examples) []float32 {
	lead, rows := pr.engines[0], examples.Len()
	outputs := make([]float32, rows*lead.net.Outputs())
	for _, e := range pr.engines {
		if !e.packed {
			e.packFor(rows)
		}
	}
	lead.cpu.team.Run((rows+passRows-1)/passRows, func(thread, task int) {
		var indexes [passRows]int32
		for i := range indexes {
			indexes[i] = int32(task*passRows + i)
		}
		block := &Block{Examples: examples, Rows: indexes[:min(passRows, rows-task*passRows)]}
		total := lead.infer(thread, block)
		for _, e := range pr.engines[1:] {
			z := e.infer(thread, block)
			for panel := range lead.panels(block) {
				sums := total.from(panel)
				for i, x := range z.from(panel)[:z.units*lanes] {
					sums[i] += x
				}
			}
		}
		lead.net.Output.forward(lead.kernels, total.shape(lead.panels(block)), total.data, nil)
		total.byRow(outputs[task*passRows*total.units:], len(block.Rows))
	})
	return outputs
}

// packFor readies the weights for inference, which is in fp32, if there are rows enough to repay that.
func (e *Engine) packFor(rows int) {
	if e.packed = rows >= passRows && e.bf16 == nil; !e.packed {
		return
	} else if e.forwards == nil {
		e.makeForwards()
	}
	for _, s := range e.packs {
		e.packForward(s)
	}
}

// infer takes a block of at most passRows to the last layer's sums, without dropout.
func (e *Engine) infer(thread int, block *Block) *matrix {
	var room [passPanels]span
	p, spans := e.passes[thread], room[:kernel.Vectors(len(block.Rows))]
	for panel := range spans {
		spans[panel] = span{block, panel * lanes}
	}
	e.gatherInputs(p, spans)
	e.embed(p, spans, nil, 0)
	e.forward(p, len(spans), false)
	return &p.values[len(e.net.Layers)]
}

// Logits sets out, row by row, to the last layer's sums for some rows, before their activation and without dropout.
func (e *Engine) Logits(out, weights []float32, examples *Examples, rows []int32) {
	e.weights = weights
	e.packFor(len(rows))
	chunks := slices.Collect(slices.Chunk(rows, passRows))
	e.cpu.team.Run(len(chunks), func(thread, task int) {
		z := e.infer(thread, &Block{Examples: examples, Rows: chunks[task]})
		z.byRow(out[task*passRows*z.units:], len(chunks[task]))
	})
}

func (m *matrix) byRow(out []float32, rows int) {
	for row := range rows {
		units := m.from(row / lanes)[row%lanes:]
		for unit := range m.units {
			out[row*m.units+unit] = units[unit*lanes]
		}
	}
}
