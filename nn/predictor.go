package nn

import (
	"github.com/lockstep-train/lockstep/internal/exact"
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
	net, rows := pr.engines[0].net, make([]int32, examples.Len())
	for i := range rows {
		rows[i] = int32(i)
	}
	for _, e := range pr.engines {
		if !e.packed {
			e.packFor(len(rows))
		}
	}
	outputs := make([]float32, len(rows)*net.Outputs())
	predict(outputs, pr.engines, net.Output, examples, rows)
	return outputs
}

// Logits sets out, row by row, to the last layer's sums for some rows, before their activation and without dropout.
func (e *Engine) Logits(out, weights []float32, examples *Examples, rows []int32) {
	e.weights = weights
	e.packFor(len(rows))
	predict(out, []*Engine{e}, Linear, examples, rows)
}

// predict sets out, row by row, to an activation of the total of the engines' logits.
func predict(out []float32, engines []*Engine, activation Activation, examples *Examples, rows []int32) {
	lead := engines[0]
	lead.cpu.team.Run(exact.CeilDiv(len(rows), passRows), func(thread, task int) {
		first := task * passRows
		block := &Block{Examples: examples, Rows: rows[first:min(first+passRows, len(rows))]}
		total, panels := lead.infer(thread, block), kernel.Vectors(len(block.Rows))
		for _, e := range engines[1:] {
			z := e.infer(thread, block)
			for panel := range panels {
				sums := total.from(panel)
				for i, x := range z.from(panel)[:z.units*lanes] {
					sums[i] += x
				}
			}
		}
		activation.forward(lead.kernels, total.shape(panels), total.data, nil)
		total.byRow(out[first*total.units:], len(block.Rows))
	})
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

func (m *matrix) byRow(out []float32, rows int) {
	for row := range rows {
		units := m.from(row / lanes)[row%lanes:]
		for unit := range m.units {
			out[row*m.units+unit] = units[unit*lanes]
		}
	}
}
