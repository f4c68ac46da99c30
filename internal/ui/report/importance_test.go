package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/split"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// linear returns a run whose model adds up its columns x0, x1, ... by some weights, and standard normal rows that it predicts exactly.
func linear(t *testing.T, columns, rows int, weights map[int]float32) (*Run, *apply.Sample) {
	net, err := nn.NewNetwork(nn.Architecture{Widths: []int{columns, 1}, Hidden: nn.ReLU, Output: nn.Linear})
	check(t, err)
	m := &model.Model{Networks: []nn.Trained{{Network: net, Weights: make([]float32, net.Size())}}, Encoding: &features.Encoding{Target: features.Target{Scale: 1}}}
	s, r := &apply.Sample{Answers: make([]float64, rows)}, rand.New(rand.NewPCG(1, 2))
	s.Numbers, s.Cells = columns, make([]float32, rows*(columns+1))
	for i := range columns {
		m.Encoding.Numbers, s.Columns = append(m.Encoding.Numbers, features.Number{Name: fmt.Sprint("x", i), Scale: 1}), append(s.Columns, []int{i})
		net.Layers[0].Weight.Row(m.Networks[0].Weights, 0)[i] = weights[i]
		for row := range rows {
			s.Row(row)[i] = float32(r.NormFloat64())
			s.Answers[row] += float64(weights[i] * s.Row(row)[i])
		}
	}
	cpu, err := nn.NewCPU(1, "")
	check(t, err)
	t.Cleanup(cpu.Close)
	return &Run{Model: m, Pool: infer.NewPool(cpu, m.Networks, m.Encoding)}, s
}

// Shuffling a column of weight w makes each miss w times the difference of two standard normals, whose deviation is √2.
func TestImportanceOfALinearModel(t *testing.T) {
	r, sample := linear(t, 3, 4000, map[int]float32{0: 1, 2: -3})
	m, err := measureImportance(r.Pool, sample, 3)
	check(t, err)
	for i, want := range []effect{{Column: "x2", Rise: 3 * math.Sqrt2, Clear: true}, {Column: "x0", Rise: math.Sqrt2, Clear: true}, {Column: "x1"}} {
		if got := m.Effects[i]; got.Column != want.Column || got.Clear != want.Clear || math.Abs(got.Rise-want.Rise) > 0.04*want.Rise {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if m.Searched || m.Loss > 1e-5 {
		t.Errorf("searched: %v, loss %g", m.Searched, m.Loss)
	}
}

func TestAFewColumnsAreFoundAmongThousands(t *testing.T) {
	r, sample := linear(t, 5000, leastRows, map[int]float32{77: 2, 4999: 5})
	m, err := measureImportance(r.Pool, sample, leastPasses)
	check(t, err)
	if got := m.Top(); !m.Searched || !slices.Equal(got, []string{"x4999", "x77"}) {
		t.Errorf("found %v", got)
	}
}

func TestImportanceCostsASmallShareOfTraining(t *testing.T) {
	for _, c := range []struct {
		columns, rows, epochs int
		measured              bool
	}{{10, 100_000, 5, true}, {10, 100_000_000, 20, true}, {5000, 10_000, 30, true}, {5000, 1000, 200, true}, {50_000, 100, 1, false}} {
		r, _ := linear(t, c.columns, 1, nil)
		r.Split, r.TrainedRows = &split.Split{Training: c.rows}, c.rows*c.epochs
		rows, passes := r.importanceBudget(c.rows)
		if share := float64(rows*passes) / float64(3*r.TrainedRows); passes > 0 != c.measured || share > 0.05 || rows > mostRows {
			t.Errorf("%+v: %d passes over %d rows are %.3f of the training", c, passes, rows, share)
		}
	}
}
