package ensemble

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep-train/lockstep/nn"
)

func ones(n int) []float32 { return slices.Repeat([]float32{1}, n) }

func TestSlopesMatchFiniteDifferences(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		output nn.Activation
		width  int
	}{{nn.Softmax, 3}, {nn.Sigmoid, 1}, {nn.Sigmoid, 3}, {nn.Linear, 1}} {
		var targets, weights []float32
		logits := make([][]float32, 2)
		for range 50 {
			targets, weights = append(targets, float32(r.IntN(max(c.width, 2)))), append(weights, r.Float32())
			for i := range 2 * c.width {
				logits[i%2] = append(logits[i%2], float32(r.NormFloat64()))
			}
		}
		rows, x := NewRows(c.output, c.width, targets, weights), []float64{0.4, 0.9, 0.1, -0.2, 0.3}[:2+c.width]
		got := make([]float64, len(x))
		rows.evaluate(logits, x[:2], x[2:], got)
		want := fd.Gradient(nil, func(x []float64) float64 { return rows.evaluate(logits, x[:2], x[2:], nil) }, x, &fd.Settings{Formula: fd.Central, Step: 1e-3})
		if !floats.EqualApprox(got, want, 1e-4) {
			t.Errorf("%v: got %v, want %v", c, got, want)
		}
	}
}

// One network is twice too sure and too high, on a class of about 2%, and the other is noise.
func TestFitCalibratesAndDropsAUselessNetwork(t *testing.T) {
	const n = 40_000
	r, targets, logits := rand.New(rand.NewPCG(2, 2)), make([]float32, n), [][]float32{make([]float32, n), make([]float32, n)}
	for i := range targets {
		z := 1.5*r.NormFloat64() - 5
		if r.Float64() < 1/(1+math.Exp(-z)) {
			targets[i] = 1
		}
		logits[0][i], logits[1][i] = float32(2*z+5), float32(3*r.NormFloat64())
	}
	rows := NewRows(nn.Sigmoid, 1, targets, ones(n))
	b, loss := rows.Fit(logits)
	if math.Abs(b.Members[0]-0.5) > 0.03 || b.Members[1] != 0 || math.Abs(b.Bias[0]+2.5) > 0.15 || !(loss < rows.Loss(logits[0])) {
		t.Errorf("got %+v with a loss of %g, want weights of 0.5 and 0 and a bias of -2.5", b, loss)
	}
}

func TestRegressionsAreWeightedByTheirPrecision(t *testing.T) {
	const n = 20_000
	r, targets, logits := rand.New(rand.NewPCG(3, 3)), make([]float32, n), [][]float32{make([]float32, n), make([]float32, n)}
	for i := range targets {
		y := r.NormFloat64()
		targets[i], logits[0][i], logits[1][i] = float32(y), float32(y+0.01*r.NormFloat64()), float32(y+0.01*math.Sqrt2*r.NormFloat64())
	}
	if b, _ := NewRows(nn.Linear, 1, targets, ones(n)).Fit(logits); math.Abs(b.Members[0]-2.0/3) > 0.02 || math.Abs(floats.Sum(b.Members)-1) > 1e-9 {
		t.Errorf("got %+v, want weights of 2/3 and 1/3", b)
	}
}

func TestAFewRowsThatAreAllRightDoNotMakeAModelSure(t *testing.T) {
	logits := []float32{2, -2, 2, -2, 2, -2}
	if b, _ := NewRows(nn.Sigmoid, 1, []float32{1, 0, 1, 0, 1, 0}, ones(6)).Fit([][]float32{logits, logits}); floats.Sum(b.Members) > 1.3 || b.Members[0] != b.Members[1] {
		t.Errorf("got %+v", b)
	}
}

func BenchmarkFit(b *testing.B) {
	const rows, members = 5000, 24
	r, targets, logits := rand.New(rand.NewPCG(1, 1)), make([]float32, rows), make([][]float32, members)
	for row := range targets {
		targets[row] = float32(r.IntN(2))
		for m := range logits {
			logits[m] = append(logits[m], 0, targets[row]+float32(r.NormFloat64()))
		}
	}
	validation := NewRows(nn.Softmax, 2, targets, slices.Repeat([]float32{1}, rows))
	for b.Loop() {
		validation.Fit(logits)
	}
}
