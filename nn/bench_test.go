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

// eachShape gives measure a trainer for each vector set and precision, and one step's blocks of dense rows.
func eachShape(b *testing.B, threads int, measure func(*testing.B, *trainer, []Block)) {
	for _, shape := range benchmarkShapes {
		for _, set := range kernel.Sets {
			for _, precision := range []Precision{FP32, BF16} {
				if set.PeakLoop == nil || precision == BF16 && set.BF16 == nil {
					continue
				}
				b.Run(fmt.Sprint(shape.name, "/", set.Name, "/", precision), func(b *testing.B) {
					net, r := must(NewNetwork(shape.arch)), rand.New(rand.NewPCG(1, 1))
					examples, rule := randomExamples(r, net, 0, 8192), Rule{Method: AdamW, Momentum: 0.9, Beta2: 0.999}
					t := newTrainer(net, Objective{Loss: CrossEntropy, Precision: precision}, rule, testCPU(b, threads, set.Name))
					measure(b, t, cut(examples, r.Perm(examples.Len())[:shape.batch], min(64, shape.batch/8)))
				})
			}
		}
	}
}

// againstPeak times work in turns with the core's peak loop, so that both see the
// same clock speed and neighbours, and reports the share of the peak that the
// network's matrix products reach.
func againstPeak(b *testing.B, e *Engine, blocks []Block, work func()) (share float64) {
	net, cpu, peakLoop := e.net, e.cpu, e.kernels.PeakLoop
	if e.bf16 != nil {
		peakLoop = e.bf16.PeakLoop
	}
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
			peakFlops += float64(peakLoop(200_000))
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
// Operations on zeros count too, even where they are skipped, so a network of ReLUs can pass 100%.
func BenchmarkGradient(b *testing.B) {
	const target = 0.70 // for networks wide enough that the products are most of the work
	eachShape(b, 1, func(b *testing.B, t *trainer, blocks []Block) {
		share := againstPeak(b, t.engine, blocks, func() { t.engine.Gradient(t.sum, t.state, blocks) })
		if t.engine.net.Parameters() > 100_000 && share < target {
			b.Errorf("%.0f%% of the core's peak, below the target of %.0f%%", 100*share, 100*target)
		}
	})
}

// BenchmarkStep adds AdamW's update.
func BenchmarkStep(b *testing.B) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			eachShape(b, threads, func(b *testing.B, t *trainer, blocks []Block) {
				b.ReportAllocs()
				againstPeak(b, t.engine, blocks, func() { must(t.step(blocks, 1e-5)) })
			})
		})
	}
}
