package ensemble

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
	"github.com/lockstep-train/lockstep/nn"
)

const validationRows = 100

// A script is an exchange whose step adds 1 to a member's only weight, which so tells the steps behind it.
// The function says how wrong a member is with such a weight.
type script struct {
	miss   func(member int, weight float64) float64
	net    *nn.Network
	inTurn bool // the fits go one after another, the last first
}

func (s *script) Train(ctx context.Context, fits []*fit.Fit, validation *fit.Validation, observe fit.Observer) error {
	if !s.inTurn {
		return fit.Train(ctx, fits, s, validation, observe)
	}
	for _, f := range slices.Backward(fits) {
		if err := fit.Train(ctx, []*fit.Fit{f}, s, validation, observe); err != nil {
			return err
		}
	}
	return nil
}

func (*script) Begin([]*fit.Fit)           {}
func (*script) Stride() int                { return 1 }
func (*script) Sync(context.Context) error { return nil }

func (s *script) NewState(_ int, weights []float32) *nn.State {
	return s.net.NewState(weights, nn.Rule{Method: nn.SGD})
}

func (*script) Step(_ context.Context, fits []*fit.Fit) (outcomes []fit.Outcome, _ error) {
	for _, f := range fits {
		f.Weights[0]++
		f.Step++
		outcomes = append(outcomes, fit.Outcome{Applied: true})
	}
	return outcomes, nil
}

func (s *script) Logits(_ context.Context, members []int, weights [][]float32) (logits [][]float32, _ error) {
	for i, m := range members {
		logits = append(logits, slices.Repeat([]float32{float32(s.miss(m, float64(weights[i][0])))}, validationRows))
	}
	return logits, nil
}

// scripted returns a training of 10 steps an epoch and 200 epochs, in which every validation row's target is 0.
// If it continues from a model, the members' weights begin at 1000.
func scripted(members int, refit, continues bool) *Training {
	net, _ := nn.NewNetwork(nn.Architecture{Widths: []int{1, 1}, Hidden: nn.ReLU, Output: nn.Linear})
	s := &recipe.Settings{Epochs: 200, Refit: refit, Init: nn.Init{Weights: nn.Zero, Biases: nn.Zero}}
	s.Members = slices.Repeat([]*recipe.Settings{s}, members)
	if continues {
		start := nn.Trained{Network: net, Weights: make([]float32, net.Size())}
		start.Weights[0] = 1000 / float32(members)
		s.Start = &recipe.Start{Networks: slices.Repeat([]nn.Trained{start}, members)}
	}
	rows := NewRows(nn.Linear, 1, make([]float32, validationRows), slices.Repeat([]float32{1}, validationRows))
	return New(s, slices.Repeat([]nn.Member{{Network: net}}, members), shard.NewPlan(1000, validationRows, 100, 1), rows, &script{net: net})
}

func play(c *Training, miss func(member int, weight float64) float64) error {
	c.trainer.(*script).miss = miss
	taken, before := 0, 0
	return c.Run(context.Background(), func(reports []fit.Report) error {
		step, steps := c.Progress()
		if len(reports) > 0 && reports[0].Steps > 0 {
			taken++
		}
		if step < before || step > steps || c.Step() != step || step != taken && !c.trainer.(*script).inTurn {
			return errors.New("the count of steps is wrong")
		}
		before = step
		return nil
	})
}

func TestMembersStopSeparatelyAndTheChosenAreRefitted(t *testing.T) {
	misses := func(member int, steps float64) float64 {
		return []float64{1 + math.Abs(steps-200)/100, 1 + 50/steps, 9, 3 + 1000/steps}[member] // overfits, never stops gaining, is useless, lags
	}
	for _, refit := range []bool{false, true} {
		c := scripted(4, refit, false)
		if err := play(c, misses); err != nil {
			t.Fatal(err)
		}
		got := c.Summary().Members
		if got[0].BestStep != 200 || got[0].LastStep != 450 || got[1].BestStep != 2000 || got[2].LastStep > 200 || got[2].Weight != 0 || got[3].LastStep != 2000 {
			t.Errorf("got %+v", got)
		}
		networks, passes := c.Networks(), map[bool]float64{false: 1, true: 1.1}[refit]
		if len(networks) != 2 {
			t.Fatalf("%d networks", len(networks))
		}
		for m, n := range networks {
			if want := passes * float64(got[m].BestStep) * got[m].Weight; math.Abs(float64(n.Weights[0])/want-1) > 1e-4 {
				t.Errorf("refit %t: network %d has the weight %g, want %g", refit, m, n.Weights[0], want)
			}
		}
		if want := map[bool]int{false: 200_000, true: 420_000}[refit]; c.Rows() != want {
			t.Errorf("refit %t: %d rows, want %d", refit, c.Rows(), want)
		}
	}
}

func TestTheOrderOfTheFitsChangesNothing(t *testing.T) {
	misses := func(member int, steps float64) float64 { return 1 + math.Abs(steps-100*float64(1+3*member))/1000 }
	together, inTurn := scripted(3, true, false), scripted(3, true, false)
	inTurn.trainer.(*script).inTurn = true
	if err := errors.Join(play(together, misses), play(inTurn, misses)); err != nil || !reflect.DeepEqual(together.State, inTurn.State) || together.Step() != inTurn.Step() {
		t.Errorf("got %+v and %+v (%v)", together.Summary(), inTurn.Summary(), err)
	}
}

func TestAMembersStartIsACandidate(t *testing.T) {
	c := scripted(2, false, true)
	err := play(c, func(member int, weight float64) float64 {
		return []float64{1 + (weight - 1000), 1 + math.Abs(weight-1100)/100}[member] // one only loses, and the other gains for 100 steps
	})
	s := c.Summary()
	if err != nil || s.KeptStart || math.Abs(*s.StartLoss-1.5*1.5/2) > 1e-9 || s.Members[0].BestStep != 0 || s.Members[1].BestStep != 100 || !c.Valid() {
		t.Fatalf("got %+v (%v)", s, err)
	}
	for m, n := range c.Networks() {
		if want := float64(1000+s.Members[m].BestStep) * s.Members[m].Weight; math.Abs(float64(n.Weights[0])/want-1) > 1e-4 {
			t.Errorf("network %d has the weight %g, want %g", m, n.Weights[0], want)
		}
	}
}

func TestAStartWhoseErrorsCancelBeatsBetterMembers(t *testing.T) {
	c := scripted(2, true, true)
	err := play(c, func(member int, weight float64) float64 {
		if weight == 1000 {
			return []float64{2, -2}[member]
		}
		return 1
	})
	if s := c.Summary(); err != nil || !s.KeptStart || s.Loss != 0 || c.Step() != c.Searched || c.Networks()[1].Weights[0] != 500 {
		t.Errorf("got %+v (%v)", s, err)
	}
}

func TestADivergingMemberIsLeftOut(t *testing.T) {
	c := scripted(3, true, false)
	err := play(c, func(member int, steps float64) float64 {
		if member == 1 { // it leads until then
			return 1 / max(100-steps, 0)
		}
		return 1
	})
	if got := c.Summary().Members; err != nil || !got[1].Diverged || got[1].Weight != 0 || math.Abs(got[0].Weight-0.5) > 1e-9 || len(c.Networks()) != 2 || !c.Valid() {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestWhenEveryMemberDivergesOnlyAStartIsLeft(t *testing.T) {
	if err := play(scripted(2, true, false), func(int, float64) float64 { return math.Inf(1) }); !errors.Is(err, nn.ErrDiverged) {
		t.Errorf("got %v", err)
	}
	c := scripted(2, false, true)
	if err := play(c, func(_ int, weight float64) float64 { return 1 / max(1030-weight, 0) }); err != nil || !c.KeptStart || c.Networks()[0].Weights[0] != 500 || !c.Valid() {
		t.Errorf("got %+v (%v)", c.Summary(), err)
	}
}

// Checkpoints are named by the step, so it must never fall.
func TestARefitThatDivergesKeepsItsSteps(t *testing.T) {
	c := scripted(2, true, false)
	if err := play(c, func(member int, steps float64) float64 { return 1 + math.Abs(steps-float64(200+400*member))/1000 }); err != nil {
		t.Fatal(err)
	}
	before := c.Step()
	if c.Members[1].Diverged, c.Members[1].Stopped = true, true; c.Step() != before || before != c.Searched+660 {
		t.Errorf("the step went from %d to %d", before, c.Step())
	}
}
