package nn

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func stack(widths []int, hidden, output Activation) Architecture {
	return Architecture{Widths: widths, Hidden: hidden, Output: output}
}

func testCPU(t testing.TB, threads int, kernels string) *CPU {
	t.Helper()
	cpu, err := NewCPU(threads, kernels)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(cpu.Close)
	return cpu
}

// randomExamples gives the network's last hot inputs to one category, which is sometimes missing.
func randomExamples(r *rand.Rand, net *Network, hot, rows int) *Examples {
	e := &Examples{Layout: Layout{Numbers: net.Inputs() - hot, Categories: min(hot, 1)}}
	for range rows {
		for range e.Numbers {
			e.Cells = append(e.Cells, float32(r.NormFloat64()))
		}
		if hot > 0 {
			index := e.Numbers + r.IntN(hot+1)
			if index == net.Inputs() {
				index = -1
			}
			e.Cells = append(e.Cells, float32(index))
		}
		e.Cells = append(e.Cells, float32(r.IntN(max(net.Outputs(), 2))))
	}
	return e
}

func cut(examples *Examples, rows []int, size int) (blocks []Block) {
	for chunk := range slices.Chunk(rows, size) {
		b := Block{Examples: examples, Key: uint64(len(blocks))}
		for _, row := range chunk {
			b.Rows = append(b.Rows, int32(row))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

type trainer struct {
	engine    *Engine
	optimizer *Optimizer
	state     *State
	sum       *Sum
	repeats   int
}

func newTrainer(net *Network, objective Objective, rule Rule, cpu *CPU) *trainer {
	return &trainer{
		engine: must(NewEngine(net, objective, cpu)), optimizer: NewOptimizer(net, rule, cpu),
		state: net.NewState(net.Initialize(Init{FanIn, FanIn, 1}, 1), rule), sum: net.NewSum(),
	}
}

func (t *trainer) step(blocks []Block, rate float64) (float64, error) {
	for ; ; t.repeats++ {
		t.engine.Gradient(t.sum, t.state, blocks)
		if loss, applied, err := t.optimizer.Apply(t.state, t.sum, countRows(blocks), len(blocks), rate); applied || err != nil {
			return loss, err
		}
	}
}
