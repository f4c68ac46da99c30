package nn

import (
	"cmp"
	"slices"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

// An Engine computes gradients. It is for one goroutine at a time, and
// allocates nothing once it has seen its longest list of blocks and its largest block.
//
// Threads divide a small network's work by rows: each takes whole blocks to a sum
// of its own. A large network's sum is too big to keep twice, so threads fill one
// tape together, a few panels each, and then take strips of the one sum.
type Engine struct {
	net       *Network
	objective Objective
	cpu       *CPU
	kernels   *kernel.Set
	bf16      *kernel.BF16 // nil in fp32

	forwards  []operand // each layer's weights, unless they serve as they lie
	backwards []operand // their transposes, where a gradient flows to the inputs
	zeros     []float32 // in bf16, a row that completes an odd layer
	packs     []strip   // of those two
	strips    []strip   // of the sum
	passes    []*pass   // by thread
	tapes     []*tape   // by thread for a small network, else one
	sums      [][]int32 // by thread for a small network
	groups    [][]Block // each fills a tape
	chunk     int       // the panels that a thread takes at a time
	jobs      struct{ pack, group, propagate, accumulate func(thread, task int) }

	// The call in progress.
	step    int
	weights []float32
	packed  bool // forwards has them too
	scales  Scales
	sum     *Sum
	ready   func(from, to int) // may be nil

	first, last bool // whether the group on the tape is that of the sum
}

const (
	// smallNetwork is the largest that keeps a sum for each thread: 128 KiB of them.
	smallNetwork = 1 << 15

	// From largeNetwork on, the sum does not stay in a core's cache, so a tape is
	// twice as long: passing over the sum less often is then worth more than a warm tape.
	largeNetwork = 1 << 17

	// stripUnits is a multiple of a tile's 6 rows and a vector's 16. Strips are twice that if each thread still gets two.
	stripUnits = 48
)

// NewEngine returns an engine, or the error of [Objective.Check] or [CPU.Check].
func NewEngine(net *Network, objective Objective, cpu *CPU) (*Engine, error) {
	if err := cmp.Or(objective.Check(net), cpu.Check(objective.Precision)); err != nil {
		return nil, err
	}
	e, paired := newEngine(net, objective, cpu), objective.Precision == BF16
	e.jobs.pack, e.jobs.group, e.jobs.propagate, e.jobs.accumulate = e.packJob, e.groupJob, e.propagateJob, e.accumulateJob
	if paired {
		e.bf16, e.zeros = e.kernels.BF16, kernel.Aligned(Padded(slices.Max(net.Widths)))
	}
	e.makeForwards()
	e.backwards = make([]operand, len(net.Layers))
	for i, l := range net.Layers {
		if _, f := e.forms(i); i > 0 || net.learnsInputs() {
			e.backwards[i] = newOperand(l.Weight.Stride, l.Weight.Rows, f)
		}
		units := stripUnits
		if l.Weight.Rows >= 4*stripUnits*cpu.Threads() { // each strip reads all of the layer's inputs
			units *= 2
		}
		e.strips = appendStrips(e.strips, i, l, units)
	}
	e.strips = append(e.strips, net.inputStrips()...)
	if net.size <= smallNetwork && cpu.Threads() > 1 {
		for range cpu.Threads() {
			e.sums = append(e.sums, net.NewSum().Values)
		}
	}
	return e, nil
}

func appendStrips(strips []strip, i int, l Layer, units int) []strip {
	for first := 0; first < l.Weight.Rows; first += units {
		strips = append(strips, strip{i, first, min(units, l.Weight.Rows-first)})
	}
	return strips
}

// newEngine returns an engine that can only go forward.
func newEngine(net *Network, objective Objective, cpu *CPU) *Engine {
	e := &Engine{net: net, objective: objective, cpu: cpu, kernels: cpu.kernels}
	for range cpu.Threads() {
		e.passes = append(e.passes, newPass(net, objective, cpu.kernels))
	}
	return e
}

// Gradient sets sum to the gradient and loss of blocks at the state's weights,
// rounded on its scales. It does not read the state's moments.
func (e *Engine) Gradient(sum *Sum, state *State, blocks []Block) { e.Stream(sum, state, blocks, nil) }

// Stream is Gradient that tells ready, from any of its threads, of each range of the sum's
// values once that is final. Most of a large network's are, well before the end.
func (e *Engine) Stream(sum *Sum, state *State, blocks []Block, ready func(from, to int)) {
	e.step, e.weights, e.scales, e.sum, e.ready, e.packed = state.Step, state.Weights, state.Scales, sum, ready, true
	told := 0
	switch {
	case len(blocks) == 0:
		clear(sum.Values)
	case e.sums != nil:
		e.divideRows(blocks)
	default:
		e.divideStrips(blocks)
		told = e.net.layersEnd()
	}
	if ready != nil {
		ready(told, len(sum.Values))
	}
	clear(sum.Peaks)
	for _, p := range e.passes {
		raise(sum.Peaks, p.peaks)
		clear(p.peaks)
	}
}

func (e *Engine) divideRows(blocks []Block) {
	clear(e.sum.Values)
	for i := range e.packs {
		e.packJob(0, i)
	}
	e.group(blocks, passPanels, e.cpu.Threads())
	e.cpu.team.Run(len(e.groups), e.jobs.group)
	for _, values := range e.sums {
		e.kernels.AddInts(len(values)/lanes, e.sum.Values, values)
		clear(values)
	}
}

func (e *Engine) divideStrips(blocks []Block) {
	threads := e.cpu.Threads()
	clear(e.sum.Values[e.net.layersEnd():]) // strips clear the layers
	e.cpu.team.Run(len(e.packs), e.jobs.pack)
	switch {
	case e.ready != nil: // values are final only in the last group, so the longer that is, the sooner
		e.group(blocks, MaxBlockRows/lanes*threads, 1)
	case e.net.size >= largeNetwork:
		e.group(blocks, 2*passPanels*threads, 1)
	default:
		e.group(blocks, passPanels*threads, 1)
	}
	for i, group := range e.groups {
		e.load(e.tapes[0], group)
		panels := len(e.tapes[0].spans)
		e.first, e.last, e.chunk = i == 0, i == len(e.groups)-1, min(passPanels, e.whole(exact.CeilDiv(panels, threads)))
		e.cpu.team.Run(exact.CeilDiv(panels, e.chunk), e.jobs.propagate)
		e.cpu.team.Run(len(e.strips), e.jobs.accumulate)
	}
}

// group cuts blocks into runs of at most limit panels, or of one larger block, and readies tapes for them.
func (e *Engine) group(blocks []Block, limit, tapes int) {
	e.groups = e.groups[:0]
	longest := limit
	for len(blocks) > 0 {
		n, panels := 1, e.panels(&blocks[0])
		for ; n < len(blocks) && panels+e.panels(&blocks[n]) <= limit; n++ {
			panels += e.panels(&blocks[n])
		}
		e.groups, blocks, longest = append(e.groups, blocks[:n]), blocks[n:], max(longest, panels)
	}
	if e.tapes == nil || cap(e.tapes[0].spans) < longest {
		e.tapes = nil
		for range tapes {
			e.tapes = append(e.tapes, newTape(e.net, longest, e.bf16 != nil))
		}
	}
}

func (e *Engine) packJob(thread, task int) {
	e.packForward(e.packs[task])
	e.packBackward(e.passes[thread], e.packs[task])
}

func (e *Engine) groupJob(thread, task int) {
	p, t := e.passes[thread], e.tapes[thread]
	e.load(t, e.groups[task])
	for first := 0; first < len(t.spans); first += passPanels {
		e.propagate(p, t, first, passPanels)
	}
	for _, s := range e.strips {
		e.accumulate(p, t, s, e.sums[thread])
	}
}

func (e *Engine) propagateJob(thread, task int) {
	e.propagate(e.passes[thread], e.tapes[0], task*e.chunk, e.chunk)
}

func (e *Engine) accumulateJob(thread, task int) {
	s := e.strips[task]
	var ranges [2]struct{ from, to int } // of the strip's weights and biases
	if s.layer >= 0 {
		l := &e.net.Layers[s.layer]
		ranges[0].from, ranges[1].from = l.Weight.Offset+s.first*l.Weight.Stride, l.Bias.Offset+s.first
		ranges[0].to, ranges[1].to = ranges[0].from+s.units*l.Weight.Stride, ranges[1].from+Padded(s.units)
	}
	for _, r := range ranges {
		if e.first { // clearing only now leaves the strip in this thread's cache
			clear(e.sum.Values[r.from:r.to])
		}
	}
	e.accumulate(e.passes[thread], e.tapes[0], s, e.sum.Values)
	for _, r := range ranges {
		if e.last && e.ready != nil && r.to > 0 {
			e.ready(r.from, r.to)
		}
	}
}

// propagate takes up to limit of a tape's panels through the network and back.
func (e *Engine) propagate(p *pass, t *tape, first, limit int) {
	spans := t.spans[first:min(first+limit, len(t.spans))]
	e.gatherInputs(p, spans)
	e.gatherOutcomes(p, spans) // second, when the rows are in cache
	e.embed(p, spans, t, first)
	e.forward(p, len(spans), true)
	e.backward(p, t, first, len(spans))
}
