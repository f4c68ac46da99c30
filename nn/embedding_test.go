package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/internal/reference"
)

const (
	embeddedHot = 3 // the inputs of the one-hot category
	tableValues = 7
)

// embedded has one number without bins and some with, of which the first has a flag, one category and two lookups.
func embedded(widths []int, hidden Activation, numbers int) Architecture {
	e := Embedding{NumberUnits: 3, Gain: 1.5, Categories: 2, Values: tableValues, CategoryUnits: 5}
	for i := range numbers {
		e.Bins = append(e.Bins, []int{2, 17, 15}[i%3])
	}
	inputs := 1 + numbers + 1 + embeddedHot + e.Units()
	return Architecture{Widths: append([]int{inputs}, widths...), Hidden: hidden, Output: Softmax, Embedding: e, InputScale: true}
}

func embeddedExamples(r *rand.Rand, net *Network, rows int) *Examples {
	bins := net.Embedding.Bins
	e := &Examples{Layout: Layout{Numbers: 1 + len(bins), Embedded: true, Clip: 2, Categories: 1, Lookups: 2, Weighted: true}}
	for i, n := range bins {
		x := Expansion{Number: 1 + i, Flag: i == 0, Fill: 0.3}
		for edge := range n + 1 {
			x.Edges = append(x.Edges, 3*float32(edge)/float32(n)-1.5)
		}
		e.Expansions = append(e.Expansions, x)
	}
	for range rows {
		for i := range e.Numbers {
			if e.Cells = append(e.Cells, float32(r.NormFloat64())); i == 1 && r.IntN(4) == 0 {
				e.Cells[len(e.Cells)-1] = float32(math.NaN())
			}
		}
		e.Cells = append(e.Cells, float32(e.Dense()+r.IntN(embeddedHot)), float32(r.IntN(4)-1), float32(3+r.IntN(4)), 2*r.Float32(), float32(r.IntN(net.Outputs())))
	}
	return e
}

// embeddedInputs follows docs/formats.md from one row's cells to the first layer's inputs.
func embeddedInputs(net *Network, l *Layout, cells []float32, front []float64) (inputs []float64) {
	e := net.Embedding
	numbers, table, scale := front, front[net.numbers.Rows*net.numbers.Columns:], front[len(front)-net.Inputs():]
	filled := func(i int) float64 {
		if cells[i] != cells[i] {
			return float64(l.Expansions[0].Fill)
		}
		return float64(cells[i])
	}
	for i := range l.Numbers {
		inputs = append(inputs, filled(i)/math.Hypot(1, filled(i)/float64(l.Clip)))
	}
	inputs = append(inputs, make([]float64, 1+embeddedHot)...)
	if inputs[int(cells[l.Numbers])] = 1; cells[1] != cells[1] {
		inputs[l.Numbers] = 1
	}
	for _, x := range l.Expansions {
		for range e.NumberUnits {
			unit := numbers[0] * inputs[x.Number]
			for bin := range x.bins() {
				share := func(v float64) float64 {
					return min(max((v-float64(x.Edges[bin]))/float64(x.Edges[bin+1]-x.Edges[bin]), 0), 1)
				}
				unit += numbers[1+bin] * float64(e.Gain) * (share(filled(x.Number)) - share(float64(x.Fill)))
			}
			inputs, numbers = append(inputs, unit), numbers[net.numbers.Columns:]
		}
	}
	for _, value := range cells[l.Numbers+1:][:l.Lookups] {
		units := make([]float64, e.CategoryUnits)
		if value >= 0 {
			copy(units, table[int(value)*e.CategoryUnits:])
		}
		inputs = append(inputs, units...)
	}
	for i := range inputs {
		inputs[i] *= scale[i]
	}
	return inputs
}

func TestGradientOfEmbeddingsInputScaleAndRowWeightsMatchesFiniteDifferences(t *testing.T) {
	const rows = 37
	for _, hidden := range []Activation{SiLU, ELU} {
		net, r := must(NewNetwork(embedded([]int{6, 3}, hidden, 3))), rand.New(rand.NewPCG(1, 2))
		examples := embeddedExamples(r, net, rows)
		if !examples.Fits(net) || examples.Check(net) != nil {
			t.Fatal("the examples do not fit")
		}
		tr := newTrainer(net, Objective{CrossEntropy, 0.2, 5, FP32}, Rule{Method: SGD}, testCPU(t, 1, ""))
		for _, tensor := range net.Tensors()[2*len(net.Layers):] {
			for at := range tensor.Rows * tensor.Columns {
				tensor.Row(tr.state.Weights, at/tensor.Columns)[at%tensor.Columns] = float32(r.NormFloat64() / 2)
			}
		}
		loss := must(tr.step(cut(examples, inOrder(rows), 32), 0))

		ref := reference.Network{Widths: net.Widths, Hidden: string(hidden), Output: "softmax", Loss: "cross-entropy"}
		var targets []float64
		for row := range rows {
			target, weight := examples.Outcome(examples.Row(row))
			targets, ref.Weights = append(targets, float64(target)), append(ref.Weights, float64(weight))
		}
		layers := must(NewNetwork(stack(net.Widths, hidden, Softmax))).Parameters()
		run := func(w []float64) (*mat.Dense, float64) {
			x := mat.NewDense(rows, net.Inputs(), nil)
			for row := range rows {
				x.SetRow(row, embeddedInputs(net, &examples.Layout, examples.Row(row), w[layers:]))
			}
			outputs, loss, _ := ref.Gradient(w[:layers], x, targets)
			return outputs, loss
		}
		weights, got := parameters(net, tr.state.Weights), parameters(net, tr.state.Moments[0])
		outputs, _ := run(weights)
		for i, y := range NewPredictor(tr.engine.cpu, Trained{net, tr.state.Weights}).Predict(examples) {
			if want := outputs.RawMatrix().Data[i]; math.Abs(float64(y)-want) > 2e-6 {
				t.Fatalf("output %d is %g, want %g", i, y, want)
			}
		}

		ref.Masks = masks(tr.engine, rows)
		_, wantLoss := run(weights)
		requireClose(t, "loss", []float64{loss}, []float64{wantLoss}, 2e-6)
		want := fd.Gradient(nil, func(w []float64) float64 {
			_, loss := run(w)
			return loss
		}, weights, &fd.Settings{Formula: fd.Central, Step: 1e-6})
		for _, tensor := range net.Tensors() {
			n := tensor.Rows * tensor.Columns
			requireClose(t, fmt.Sprint(hidden, " ", tensor.Name), got[:n], want[:n], 1e-4)
			got, want = got[n:], want[n:]
		}
	}
}

func TestAPredictorAddsItsNetworksRescaledLogits(t *testing.T) {
	cpu, r := testCPU(t, 2, ""), rand.New(rand.NewPCG(3, 3))
	var networks []Trained
	var examples *Examples
	want := make([]float64, 300*2)
	for i, hidden := range []Activation{SiLU, ReLU} {
		net := must(NewNetwork(embedded([]int{20 + i, 2}, hidden, 2)))
		if i == 0 {
			examples = embeddedExamples(r, net, 300)
		}
		n, logits := Trained{net, net.Initialize(Init{FanIn, FanIn, 1}, uint64(i))}, make([]float32, len(want))
		must(NewEngine(net, Objective{CrossEntropy, 0.5, 1, FP32}, cpu)).Logits(logits, n.Weights, examples, cut(examples, inOrder(300), 300)[0].Rows)
		factor, bias := 0.5+float64(i), []float64{0, 0.25}
		for j, z := range logits {
			want[j] += factor*float64(z) + bias[j%2]
		}
		n.Rescale(factor, bias)
		networks = append(networks, n)
	}
	for row, p := range slices.Collect(slices.Chunk(NewPredictor(cpu, networks...).Predict(examples), 2)) {
		if want := 1 / (1 + math.Exp(want[2*row]-want[2*row+1])); math.Abs(float64(p[1])-want) > 1e-6 {
			t.Fatalf("row %d: got %g, want %g", row, p[1], want)
		}
	}
}
