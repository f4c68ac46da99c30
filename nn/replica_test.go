package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// The replicas here are ordinary trainers, each started afresh.
func TestTheOuterStepAveragesReplicas(t *testing.T) {
	net, r := must(NewNetwork(embedded([]int{20, 3}, Tanh, 11))), rand.New(rand.NewPCG(1, 2))
	objective, rates, cpu := Objective{Loss: CrossEntropy}, []float64{0.01, 0.02, 0.01}, testCPU(t, 1, "")
	for _, averaged := range []bool{false, true} {
		rule := Rule{Method: AdamW, Momentum: 0.9, Beta2: 0.95, Averaged: averaged}
		outer := newTrainer(net, objective, Rule{Method: SGD}, cpu)
		outer.state.Step = 70
		outer.state.Scales.SuitReplicas(2)
		ensemble := NewEnsemble([]Member{{net, objective, rule}}, cpu)
		want, wantLoss := make([]float64, net.Parameters()), 0.0
		for range 2 {
			blocks, alone := cut(embeddedExamples(r, net, 90), inOrder(90), 30), newTrainer(net, objective, rule, cpu)
			for i, rate := range rates {
				wantLoss += must(alone.step(blocks[i:i+1], rate)) / 6
			}
			for j, w := range parameters(net, alone.state.Result()) {
				want[j] += w / 2
			}
			ensemble.Each([]int{0}, func(_ int, s *Trainer) {
				s.LocalSteps(outer.sum, outer.state, rates, func(step int) ([]Block, bool) { return blocks[step-70:][:1], true })
			})
		}
		loss, applied, err := net.OuterStep(outer.state, outer.sum, 2, Outer{Round: 3, Rate: 1})
		if !applied {
			t.Fatalf("the first scales do not fit: %v", err)
		}
		clear(outer.sum.Values)
		clear(outer.sum.Peaks)
		ensemble.Each([]int{0}, func(_ int, s *Trainer) {
			blocks := cut(embeddedExamples(r, net, 9), inOrder(9), 9)
			s.LocalSteps(outer.sum, outer.state, []float64{1e-7}, func(int) ([]Block, bool) { return blocks, true })
		})
		if _, applied, _ := outer.state.Advance(outer.sum, 2, 2); !applied {
			t.Error("a round is repeated because it moved little")
		}
		requireClose(t, "weights", parameters(net, outer.state.Weights), want, 1e-6)
		requireClose(t, "loss", []float64{loss}, []float64{wantLoss}, 1e-6)
	}
}

// Every tensor falls alike here, the input scale too, whose own higher rate belongs within a replica.
func TestTheOuterStepStretchesAllButTheFirstFallAndTheAverage(t *testing.T) {
	net := must(NewNetwork(embedded([]int{3}, Tanh, 11)))
	state, sum := net.NewState(make([]float32, net.Size()), Rule{Method: SGD, Averaged: true}), net.NewSum()
	state.Scales.SuitReplicas(2)
	for round, want := range []struct{ weight, average float32 }{{-1, -1}, {-3, -17.0 / 9}, {-6, 0.2*-17/9 + 0.8*-4}} {
		for q, tensor := range net.Tensors() { // each of two replicas falls by 1
			sum.Peaks[q] = math.Float32bits(1)
			for i := tensor.Offset; i < tensor.end(); i++ {
				sum.Values[i] = int32(2 * state.Scales.factor(q))
			}
		}
		if _, applied, err := net.OuterStep(state, sum, 2, Outer{round, 2, 0.5}); !applied || state.Step != 0 {
			t.Fatalf("round %d was not applied, or moved the step: %v", round, err)
		}
		for i, w := range state.Weights {
			if w != want.weight || math.Abs(float64(state.Average[i]-want.average)) > 1e-6 {
				t.Fatalf("after round %d, weight %d is %g with the average %g, want %v", round, i, w, state.Average[i], want)
			}
		}
	}
}

func TestStreamTellsOfEachValueOnceItIsFinal(t *testing.T) {
	for _, arch := range []Architecture{embedded([]int{9, 2}, ELU, 11), embedded([]int{190, 130, 5}, SiLU, 11)} {
		net := must(NewNetwork(arch))
		blocks := cut(embeddedExamples(rand.New(rand.NewPCG(1, 2)), net, 2200), inOrder(2200), 200)
		tr := newTrainer(net, Objective{Loss: CrossEntropy}, Rule{Method: SGD}, testCPU(t, 2, ""))
		must(tr.step(blocks, 0)) // finds the scales
		tr.engine.Gradient(tr.sum, tr.state, blocks)
		var mu sync.Mutex
		want, told := slices.Clone(tr.sum.Values), make([]int32, net.SumSize())
		tr.engine.Stream(tr.sum, tr.state, blocks, func(from, to int) {
			mu.Lock()
			defer mu.Unlock()
			for i := from; i < to; i++ {
				told[i] += tr.sum.Values[i]
			}
		})
		if !slices.Equal(told, want) {
			t.Errorf("%v: the values told of are not the gradient", arch.Widths)
		}
	}
}
