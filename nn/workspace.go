package nn

import (
	"slices"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// A matrix holds one layer's units for some panels of rows. Units are padded to
// whole vectors with zeros, so that it can be transposed in square blocks.
type matrix struct {
	data          []float32
	units, stride int
}

func newMatrix(units, panels int) matrix {
	// One vector more keeps the panels of wide layers out of each other's cache sets.
	stride := (Padded(units) + 1) * lanes
	return matrix{kernel.Aligned(panels * stride), units, stride}
}

func (m *matrix) from(panel int) []float32 { return m.data[panel*m.stride:] }

func (m *matrix) shape(panels int) kernel.Shape {
	return kernel.Shape{Panels: panels, Units: m.units, Stride: m.stride}
}

// A pass is one thread's room for carrying a few panels through the network.
type pass struct {
	rows     []float32 // one panel's numbers, row by row
	encoding matrix    // what one number's embedding takes
	values   []matrix  // the inputs, then each layer's outputs
	passed   []matrix  // the same after the input scale or dropout; the very same where there is none
	slopes   []matrix  // of each hidden layer's activation, if it needs them
	paired   matrix    // in bf16, the operand that is in use
	sparse   *kernel.Sparse
	targets  matrix
	weights  []float32 // of each row: 0 where it only pads a panel
	keys     []uint32  // of each row's dropout
	peaks    []uint32
	touched  uint32 // for Examples.Warm
}

// passPanels uses each weight for 128 rows while it is in cache. More would push the rows out.
const passPanels = 8

func newPass(net *Network, objective Objective, kernels *kernel.Set) *pass {
	const panels = passPanels
	p := &pass{
		sparse:   kernels.NewSparse(),
		rows:     kernel.Aligned(lanes * Padded(net.Inputs())),
		encoding: newMatrix(net.numbers.Columns, panels),
		slopes:   make([]matrix, len(net.Layers)),
		targets:  newMatrix(net.Outputs(), panels),
		weights:  kernel.Aligned(panels * lanes),
		keys:     make([]uint32, panels*lanes),
		peaks:    make([]uint32, net.Quantities(), net.Quantities()+lanes), // a cache line of its own
	}
	if objective.Precision == BF16 {
		p.paired = newMatrix(slices.Max(net.Widths), panels)
	}
	for i, width := range net.Widths {
		m := newMatrix(width, panels)
		p.values = append(p.values, m)
		hidden := i > 0 && i < len(net.Layers)
		if hidden && objective.Dropout > 0 || i == 0 && net.InputScale {
			m = newMatrix(width, panels)
		}
		if p.passed = append(p.passed, m); hidden && net.Hidden == SiLU {
			p.slopes[i-1] = newMatrix(width, panels)
		}
	}
	return p
}

// A tape records what passes found for some whole blocks, which is all that their gradients need.
type tape struct {
	blocks []Block
	spans  []span // where each panel's rows come from

	deltas []matrix    // of each layer: the loss's gradient in its sums
	paired []matrix    // in bf16, the same in half the panels
	inputs [][]float32 // of each layer, transposed: for each vector of units, every row's, or in bf16 every pair's
	stride int         // between those vectors of units
	losses []float32

	// These are for a network that learns its inputs.
	inputDeltas, scaleDeltas matrix
	encoded                  [][]float32 // of each number's embedding, transposed as inputs are
	totals                   []float32   // one block's gradient in the categories' embedding, and zero between blocks
}

// A span is up to one panel of a block's rows. Blocks never share a panel.
type span struct {
	block *Block
	first int
}

func (s span) rows() []int32 {
	rows := s.block.Rows
	return rows[min(s.first, len(rows)):min(s.first+lanes, len(rows))]
}

func newTape(net *Network, panels int, paired bool) *tape {
	t := &tape{spans: make([]span, 0, panels), stride: (panels*lanes + 1) * lanes, losses: kernel.Aligned(panels * lanes)}
	for _, l := range net.Layers {
		t.deltas = append(t.deltas, newMatrix(l.Weight.Rows, panels))
		t.inputs = append(t.inputs, kernel.Aligned(kernel.Vectors(l.Weight.Columns)*t.stride))
		if paired {
			t.paired = append(t.paired, newMatrix(l.Weight.Rows, panels/2))
		}
	}
	if net.learnsInputs() {
		t.inputDeltas, t.scaleDeltas = newMatrix(net.Inputs(), panels), newMatrix(net.scale.Columns, panels)
		t.totals = make([]float32, net.categories.Rows*net.categories.Stride)
	}
	for _, bins := range net.Embedding.Bins {
		t.encoded = append(t.encoded, kernel.Aligned(kernel.Vectors(1+bins)*t.stride))
	}
	return t
}

// whole rounds a count of panels up to what the precision takes: bf16 pairs each with the next.
func (e *Engine) whole(panels int) int {
	if e.bf16 != nil {
		return 2 * pairs(panels)
	}
	return panels
}

func (e *Engine) panels(b *Block) int { return e.whole(kernel.Vectors(len(b.Rows))) }

// load points a tape at blocks.
func (e *Engine) load(t *tape, blocks []Block) {
	t.blocks, t.spans = blocks, t.spans[:0]
	for i := range blocks {
		for panel := range e.panels(&blocks[i]) {
			t.spans = append(t.spans, span{&blocks[i], panel * lanes})
		}
	}
}

// Bytes estimates the memory that a network takes on so many threads, beside its weights: in a [Predictor], and in an [Engine].
func (n *Network) Bytes(threads int) (predictor, engine int) {
	units := 0
	for _, width := range n.Widths {
		units += Padded(width)
	}
	pass, tape := units+n.scale.Columns, 2*units-Padded(n.Inputs())
	if n.learnsInputs() {
		tape += n.Inputs() + n.scale.Columns
	}
	predictor = 4 * (n.size + threads*passRows*pass) // it packs a copy of the weights, and an engine their transpose too
	return predictor, predictor + 4*(n.size+2*threads*passRows*tape)
}
