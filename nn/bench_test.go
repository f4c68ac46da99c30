package nn

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/nn/internal/kernel"
)

var benchmarkShapes = []struct {
	name  string
	arch  Architecture
	batch int
}{
	{"tiny", stack([]int{7, 4, 2}, Sigmoid, Softmax), 8192},
	{"small", stack([]int{110, 10, 10, 2}, Sigmoid, Softmax), 256},
	{"medium", stack([]int{110, 256, 256, 256, 2}, ReLU, Softmax), 512},
	{"wide", stack([]int{784, 1024, 1024, 10}, ReLU, Softmax), 1024},
	{"odd", stack([]int{53, 300, 37, 1000}, Tanh, Softmax), 400},
}

// eachShape gives measure a network, one step's blocks of dense rows, and a CPU of each vector set.
func eachShape(b *testing.B, threads int, measure func(*testing.B, *Network, []Block, *CPU)) {
	for _, shape := range benchmarkShapes {
		for _, set := range kernel.Sets {
			if set.PeakLoop == nil {
				continue
			}
			b.Run(shape.name+"/"+set.Name, func(b *testing.B) {
				net, r := must(NewNetwork(shape.arch)), rand.New(rand.NewPCG(1, 1))
				examples := randomExamples(r, net, 0, 8192)
				measure(b, net, cut(examples, r.Perm(examples.Len())[:shape.batch], min(64, shape.batch/8)), testCPU(b, threads, set.Name))
			})
		}
	}
}

// againstPeak times work in turns with the core's peak loop, so that both see the
// same clock speed and neighbours, and reports the share of the peak that the
// network's matrix products reach.
func againstPeak(b *testing.B, net *Network, blocks []Block, cpu *CPU, work func()) (share float64) {
	var flops, peakFlops float64
	var spent, peakSpent time.Duration
	rows := countRows(blocks)
	for i, l := range net.Layers {
		products := min(2+i, 3) // forward, gradient, and backward but for the first layer
		flops += float64(2 * products * rows * l.Weight.Rows * l.Weight.Columns)
	}
	work() // the first step finds its scales and its memory
	for b.Loop() {
		start := time.Now()
		work()
		spent += time.Since(start)
		if peakSpent < spent/8 {
			start = time.Now()
			peakFlops += float64(cpu.kernels.PeakLoop(200_000))
			peakSpent += time.Since(start)
		}
	}
	rate, peak := flops*float64(b.N)/spent.Seconds(), float64(cpu.Threads())*peakFlops/peakSpent.Seconds()
	b.ReportMetric(float64(spent.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(rows*b.N)/spent.Seconds(), "rows/s")
	b.ReportMetric(rate/1e9, "GFLOP/s")
	b.ReportMetric(100*rate/peak, "%peak")
	return rate / peak
}

// BenchmarkGradient counts the matrix products' operations against the time of
// a whole gradient on one core, so activations, gathers and rounding count against them.
func BenchmarkGradient(b *testing.B) {
	const target = 0.70 // for networks wide enough that the products are most of the work
	eachShape(b, 1, func(b *testing.B, net *Network, blocks []Block, cpu *CPU) {
		engine, sum := must(NewEngine(net, Objective{Loss: CrossEntropy}, cpu)), net.NewSum()
		state := net.NewState(net.Initialize(Init{FanIn, Zero, 1}, 1), Rule{Method: AdamW})
		share := againstPeak(b, net, blocks, cpu, func() { engine.Gradient(sum, state, blocks) })
		if net.Parameters() > 100_000 && share < target {
			b.Errorf("%.0f%% of the core's peak, below the target of %.0f%%", 100*share, 100*target)
		}
	})
}

// BenchmarkStep adds AdamW's update.
func BenchmarkStep(b *testing.B) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			eachShape(b, threads, func(b *testing.B, net *Network, blocks []Block, cpu *CPU) {
				t := newTrainer(net, Objective{Loss: CrossEntropy}, Rule{Method: AdamW, Momentum: 0.9, Beta2: 0.999}, cpu)
				b.ReportAllocs()
				againstPeak(b, net, blocks, cpu, func() { must(t.step(blocks, 1e-5)) })
			})
		})
	}
}
