package nn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/reference"
)

var heads = []struct {
	output  Activation
	loss    Loss
	outputs int
}{
	{Softmax, CrossEntropy, 2}, {Softmax, CrossEntropy, 19}, {Softmax, SquaredError, 3},
	{Sigmoid, BinaryCrossEntropy, 1}, {Sigmoid, BinaryCrossEntropy, 4}, {Sigmoid, SquaredError, 1},
	{Linear, SquaredError, 1},
}

// unpad lists a flat slice's parameters as the reference wants them.
func unpad(net *Network, value func(tensor, at int) float64) (parameters []float64) {
	for i, t := range net.Tensors() {
		for at := range t.Rows * t.Columns {
			parameters = append(parameters, value(i, t.Offset+at/t.Columns*t.Stride+at%t.Columns))
		}
	}
	return parameters
}

func parameters(net *Network, flat []float32) []float64 {
	return unpad(net, func(_, at int) float64 { return float64(flat[at]) })
}

func dense(net *Network, examples *Examples) (x *mat.Dense, targets []float64) {
	x = mat.NewDense(examples.Len(), net.Inputs(), nil)
	for row := range examples.Len() {
		cells := examples.Row(row)
		for i, v := range cells[:len(cells)-1] {
			if i < examples.Numbers {
				x.Set(row, i, float64(v))
			} else if v >= 0 {
				x.Set(row, int(v), 1)
			}
		}
		targets = append(targets, float64(cells[len(cells)-1]))
	}
	return x, targets
}

func inOrder(rows int) []int {
	order := make([]int, rows)
	for i := range order {
		order[i] = i
	}
	return order
}

// masks returns the dropout of the rows that the engine's first thread saw last.
func masks(e *Engine, rows int) (masks []*mat.Dense) {
	for layer, units := range e.net.Widths[1:len(e.net.Layers)] {
		panels := Padded(rows) / lanes
		ones := newMatrix(units, panels)
		for i := range ones.data {
			ones.data[i] = 1
		}
		e.drop(e.passes[0], layer, ones.shape(panels), ones.data, ones.data)
		mask := mat.NewDense(rows, units, nil)
		mask.Apply(func(row, unit int, _ float64) float64 { return float64(ones.from(row / lanes)[unit*lanes+row%lanes]) }, mask)
		masks = append(masks, mask)
	}
	return masks
}

func requireClose(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if miss := floats.Distance(got, want, math.Inf(1)) / floats.Norm(want, math.Inf(1)); !(miss <= tolerance) {
		t.Errorf("%s: off by %.2g of the largest value, want at most %g", what, miss, tolerance)
	}
}

func TestGradientMatchesReferenceAndFiniteDifferences(t *testing.T) {
	const rows = 37
	for _, hidden := range HiddenActivations {
		for _, head := range heads {
			for _, c := range []struct {
				widths  []int
				dropout float64
			}{{[]int{7}, 0}, {[]int{7, 18, 5}, 0}, {[]int{7, 9, 5}, 0.3}} {
				t.Run(fmt.Sprint(hidden, head, c), func(t *testing.T) {
					net := must(NewNetwork(stack(append(c.widths, head.outputs), hidden, head.output)))
					examples := randomExamples(rand.New(rand.NewPCG(1, 2)), net, 3, rows)
					blocks := cut(examples, inOrder(rows), 32)
					tr := newTrainer(net, Objective{head.loss, c.dropout, 5, FP32}, Rule{Method: SGD}, testCPU(t, 1, ""))
					loss := must(tr.step(blocks, 0)) // at rate 0 the velocity is left holding the gradient
					got, weights := parameters(net, tr.state.Moments[0]), parameters(net, tr.state.Weights)

					ref := reference.Network{Widths: net.Widths, Hidden: string(hidden), Output: string(head.output), Loss: string(head.loss)}
					x, targets := dense(net, examples)
					outputs, _, _ := ref.Gradient(weights, x, targets)
					for i, y := range NewPredictor(tr.engine.cpu, Trained{net, tr.state.Weights}).Predict(examples) {
						if want := outputs.RawMatrix().Data[i]; math.Abs(float64(y)-want) > 2e-6 {
							t.Fatalf("output %d is %g, want %g", i, y, want)
						}
					}

					ref.Masks = masks(tr.engine, rows)
					_, wantLoss, want := ref.Gradient(weights, x, targets)
					requireClose(t, "loss", []float64{loss}, []float64{wantLoss}, 2e-6)
					differences := fd.Gradient(nil, func(w []float64) float64 {
						_, loss, _ := ref.Gradient(w, x, targets)
						return loss
					}, weights, &fd.Settings{Formula: fd.Central, Step: 1e-7})
					for i, tensor := range net.Tensors() {
						n := tensor.Rows * tensor.Columns
						requireClose(t, fmt.Sprint("reference, tensor ", i), got[:n], want[:n], 2e-5)
						requireClose(t, fmt.Sprint("finite differences, tensor ", i), got[:n], differences[:n], 1e-4)
						got, want, differences = got[n:], want[n:], differences[n:]
					}
				})
			}
		}
	}
}

// The network is large enough for threads to share one sum.
func TestOptimizersFollowTheirFormulas(t *testing.T) {
	const rate, decay, rows = 0.01, 0.3, 150
	net := must(NewNetwork(stack([]int{21, 200, 170, 3}, Tanh, Softmax)))
	ref := reference.Network{Widths: net.Widths, Hidden: "tanh", Output: "softmax", Loss: "cross-entropy"}
	examples := randomExamples(rand.New(rand.NewPCG(3, 4)), net, 4, rows)
	x, targets := dense(net, examples)
	decays := unpad(net, func(tensor, _ int) float64 { return decay * float64(1-tensor%2) })

	for _, rule := range []Rule{
		{Method: SGD, WeightDecay: decay},
		{Method: SGD, Momentum: 0.9, WeightDecay: decay},
		{Method: AdamW, Momentum: 0.9, Beta2: 0.95, WeightDecay: decay, Averaged: true},
	} {
		tr := newTrainer(net, Objective{Loss: CrossEntropy}, rule, testCPU(t, 2, ""))
		w := parameters(net, tr.state.Weights)
		m, v := make([]float64, len(w)), make([]float64, len(w))
		average := make([]float64, len(w))
		for step := 1.0; step <= 5; step++ {
			must(tr.step(cut(examples, inOrder(rows), 40), rate))
			_, _, gradient := ref.Gradient(w, x, targets)
			for i, g := range gradient {
				if w[i] *= 1 - rate*decays[i]; rule.Method == SGD {
					m[i] = rule.Momentum*m[i] + g
					w[i] -= rate * m[i]
					continue
				}
				m[i], v[i] = 0.9*m[i]+0.1*g, 0.95*v[i]+0.05*g*g
				w[i] -= rate * m[i] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[i]/(1-math.Pow(0.95, step))) + 1e-8)
			}
			for i := range w {
				average[i] += (w[i] - average[i]) * 8 / (step + 7)
			}
		}
		if rule.Averaged && !(floats.Distance(parameters(net, tr.state.Average), average, 1)/float64(len(w)) < 2e-7) {
			t.Error("the average is off")
		}
		// AdamW magnifies the rounding of the few gradients that are nearly zero, so compare in the mean.
		if miss := floats.Distance(parameters(net, tr.state.Weights), w, 1) / float64(len(w)); !(miss < 2e-7) {
			t.Errorf("%+v: weights are off by %g on average", rule, miss)
		}
	}
}

func TestSameBitsHoweverTheWorkIsDivided(t *testing.T) {
	for _, arch := range []Architecture{
		stack([]int{13, 10, 1}, Sigmoid, Sigmoid), stack([]int{40, 190, 130, 5}, ReLU, Softmax),
		embedded([]int{9, 2}, ELU, 11), embedded([]int{190, 130, 5}, SiLU, 11), embedded([]int{75, 64, 67}, ReLU, 11),
	} {
		net := must(NewNetwork(arch))
		objective := Objective{map[Activation]Loss{Sigmoid: BinaryCrossEntropy, Softmax: CrossEntropy}[arch.Output], 0.2, 9, FP32}
		r := rand.New(rand.NewPCG(5, 6))
		examples := randomExamples(r, net, 6, 300)
		if arch.InputScale {
			examples = embeddedExamples(r, net, 300)
		}
		blocks := slices.Concat(cut(examples, inOrder(130), 23), cut(examples, inOrder(300)[130:], 169))

		train := func(t *testing.T, kernels string, threads, machines int) []float32 {
			cpu := testCPU(t, threads, kernels)
			if err := cpu.Check(objective.Precision); err != nil {
				t.Skip(err)
			}
			tr, part := newTrainer(net, objective, Rule{Method: AdamW, Momentum: 0.9, Beta2: 0.99, Averaged: true}, cpu), net.NewSum()
			for tr.state.Step < 2 {
				shares := make([][]Block, machines)
				for _, i := range r.Perm(len(blocks)) {
					machine := r.IntN(machines)
					shares[machine] = append(shares[machine], blocks[i])
				}
				tr.engine.Gradient(tr.sum, tr.state, nil)
				for _, share := range shares {
					tr.engine.Gradient(part, tr.state, share)
					cpu.Add(tr.sum, part)
				}
				if _, _, err := tr.optimizer.Apply(tr.state, tr.sum, 300, len(blocks), 0.01); err != nil {
					t.Fatal(err)
				}
			}
			logits := make([]float32, len(blocks[6].Rows)*net.Outputs())
			tr.engine.Logits(logits, tr.state.Average, examples, blocks[6].Rows)
			return slices.Concat(tr.state.Weights, tr.state.Average, logits, NewPredictor(cpu, Trained{net, tr.state.Average}).Predict(examples))
		}
		sets := []string{"portable", "avx512", "avx2", "neon"}
		if testing.Short() { // the portable set is very slow under the race detector, which it has nothing to show
			sets = KernelSets()[:1]
		}
		for _, objective.Precision = range []Precision{FP32, BF16} {
			if testCPU(t, 1, sets[0]).Check(objective.Precision) != nil {
				continue
			}
			want := train(t, sets[0], 1, 1)
			for _, kernels := range sets {
				t.Run(fmt.Sprint(arch.Widths, objective.Precision, "/", kernels), func(t *testing.T) {
					for _, c := range [][2]int{{1, 3}, {2, 1}, {5, 4}} {
						if !slices.Equal(train(t, kernels, c[0], c[1]), want) {
							t.Errorf("%d threads on %d machines give other weights", c[0], c[1])
						}
					}
				})
			}
		}
	}
}

// Widths and blocks are odd in every way that pairing could trip on: units, vectors and panels.
func TestBF16GradientIsCloseToFP32(t *testing.T) {
	for _, arch := range []Architecture{stack([]int{1, 3}, Tanh, Softmax), stack([]int{37, 75, 16, 33, 3}, Tanh, Softmax), embedded([]int{47, 2}, SiLU, 11)} {
		net, r := must(NewNetwork(arch)), rand.New(rand.NewPCG(1, 2))
		examples := randomExamples(r, net, 0, 150)
		if arch.InputScale {
			examples = embeddedExamples(r, net, 150)
		}
		gradient := func(p Precision) []float64 {
			tr := newTrainer(net, Objective{CrossEntropy, 0.1, 1, p}, Rule{Method: SGD}, testCPU(t, 1, "portable"))
			must(tr.step(cut(examples, inOrder(150), 47), 0))
			return parameters(net, tr.state.Moments[0])
		}
		got, want := gradient(BF16), gradient(FP32)
		if slices.Equal(got, want) {
			t.Errorf("%v: bf16 changes nothing", arch.Widths)
		}
		for _, tensor := range net.Tensors() {
			n := tensor.Rows * tensor.Columns
			requireClose(t, fmt.Sprint(arch.Widths, tensor.Name), got[:n], want[:n], 0.02)
			got, want = got[n:], want[n:]
		}
	}
}

func TestSteadyStepAllocatesNothing(t *testing.T) {
	for _, widths := range [][]int{{9, 8, 2}, {100, 200, 100, 2}} {
		for _, threads := range []int{1, 3} {
			net := must(NewNetwork(stack(widths, ReLU, Softmax)))
			blocks := cut(randomExamples(rand.New(rand.NewPCG(7, 8)), net, 3, 200), inOrder(200), 32)
			tr := newTrainer(net, Objective{CrossEntropy, 0.1, 1, FP32}, Rule{Method: AdamW}, testCPU(t, threads, ""))
			if n := testing.AllocsPerRun(10, func() { must(tr.step(blocks, 1e-4)) }); n != 0 {
				t.Errorf("%v on %d threads: %g allocations a step", widths, threads, n)
			}
		}
	}
}

func TestDropoutSilencesItsShareAndKeepsTheMean(t *testing.T) {
	net := must(NewNetwork(stack([]int{2, 300, 300, 1}, ReLU, Linear)))
	blocks := cut(randomExamples(rand.New(rand.NewPCG(1, 1)), net, 0, 128), inOrder(128), 64)
	tr := newTrainer(net, Objective{SquaredError, 0.25, 3, FP32}, Rule{Method: SGD}, testCPU(t, 1, ""))
	var all []*mat.Dense
	for range 2 {
		must(tr.step(blocks, 0))
		all = append(all, masks(tr.engine, 128)...)
	}
	for i, a := range all {
		if mean := mat.Sum(a) / (128 * 300); math.Abs(mean-1) > 0.01 || mat.Min(a) != 0 || float32(mat.Max(a)) != 4.0/3 {
			t.Errorf("mask %d has mean %g and range %g to %g", i, mean, mat.Min(a), mat.Max(a))
		}
		for j, b := range all[:i] {
			if joint := floats.Dot(a.RawMatrix().Data, b.RawMatrix().Data) / (128 * 300); math.Abs(joint-1) > 0.02 {
				t.Errorf("masks %d and %d are not independent: mean product %g", j, i, joint)
			}
		}
	}
}

func TestScalesFollowTheDataWithOneRepeat(t *testing.T) {
	net := must(NewNetwork(stack([]int{1, 1}, ReLU, Linear)))
	tr := newTrainer(net, Objective{Loss: SquaredError}, Rule{Method: SGD}, testCPU(t, 1, ""))
	clear(tr.state.Weights)
	for _, c := range []struct {
		target  float32
		repeats int
	}{{1, 1}, {2, 0}, {1e6, 1}, {0, 0}, {1e6, 0}, {1e-6, 1}} {
		// Every block is at the peak, which is the worst case for overflow.
		examples := &Examples{Layout: Layout{Numbers: 1}, Cells: []float32{1, c.target}}
		tr.repeats = 0
		must(tr.step(cut(examples, make([]int, 256), 1), 0))
		if got := -tr.state.Moments[0][0]; tr.repeats != c.repeats || math.Abs(float64(got-c.target)) > 1e-5*float64(c.target) {
			t.Errorf("target %g: gradient %g after %d repeats, want %d", c.target, got, tr.repeats, c.repeats)
		}
	}
}

func TestDivergenceIsReportedBeforeTheWeightsChange(t *testing.T) {
	net := must(NewNetwork(stack([]int{4, 8, 1}, ReLU, Linear)))
	blocks := cut(randomExamples(rand.New(rand.NewPCG(1, 1)), net, 0, 64), inOrder(64), 64)
	tr := newTrainer(net, Objective{Loss: SquaredError}, Rule{Method: SGD}, testCPU(t, 1, ""))
	for range 100 {
		before := slices.Clone(tr.state.Weights)
		if _, err := tr.step(blocks, 1e4); err != nil {
			if !errors.Is(err, ErrDiverged) || !slices.Equal(before, tr.state.Weights) {
				t.Errorf("got %v, or changed weights", err)
			}
			return
		}
	}
	t.Error("a rate of 10,000 did not diverge")
}

// The ten million rows are 200 shuffles of 50,000, so every block differs while the true mean is cheap to find.
func TestFullBatchOfTenMillionRowsMatchesReference(t *testing.T) {
	if testing.Short() || len(KernelSets()) == 1 {
		t.Skip("too slow with -short or portable kernels")
	}
	net, r := must(NewNetwork(stack([]int{7, 8, 2}, Tanh, Softmax))), rand.New(rand.NewPCG(9, 9))
	examples := randomExamples(r, net, 3, 50_000)
	var blocks []Block
	for range 200 {
		blocks = append(blocks, cut(examples, r.Perm(examples.Len()), MaxBlockRows)...)
	}
	tr := newTrainer(net, Objective{Loss: CrossEntropy}, Rule{Method: SGD}, testCPU(t, 2, ""))
	loss := must(tr.step(blocks, 0))
	x, targets := dense(net, examples)
	ref := reference.Network{Widths: net.Widths, Hidden: "tanh", Output: "softmax", Loss: "cross-entropy"}
	_, wantLoss, want := ref.Gradient(parameters(net, tr.state.Weights), x, targets)
	requireClose(t, "loss", []float64{loss}, []float64{wantLoss}, 1e-5)
	requireClose(t, "gradient", parameters(net, tr.state.Moments[0]), want, 2e-5)
}
